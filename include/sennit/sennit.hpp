// The core of sennit: launch, the communicator with its protocols and policies, and shared memory.
// It needs only the standard library and Linux.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/collective/allgather.hpp>
#include <sennit/collective/allreduce.hpp>
#include <sennit/collective/alltoall.hpp>
#include <sennit/collective/barrier.hpp>
#include <sennit/collective/broadcast.hpp>
#include <sennit/collective/gather.hpp>
#include <sennit/collective/neighbors.hpp>
#include <sennit/collective/reduce.hpp>
#include <sennit/collective/reduce_scatter.hpp>
#include <sennit/collective/scan.hpp>
#include <sennit/collective/sparse.hpp>
#include <sennit/communicator.hpp>
#include <sennit/iov/coalesce.hpp>
#include <sennit/iov/pack.hpp>
#include <sennit/iov/vectored.hpp>
#include <sennit/launch.hpp>
#include <sennit/messaging/draft.hpp>
#include <sennit/messaging/mutex.hpp>
#include <sennit/policy/counters.hpp>
#include <sennit/policy/trace.hpp>
#include <sennit/recovery/agree.hpp>
#include <sennit/rma/region.hpp>
#include <sennit/rma/window.hpp>
#include <sennit/transport/shm.hpp>
