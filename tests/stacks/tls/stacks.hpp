// The stacks that the tests of tls share.
#pragma once

#include <sennit/bootstrap/admission.hpp>
#include <sennit/sennit.hpp>
#include <sennit/transport/resilient.hpp>
#include <sennit/transport/tls.hpp>

#include "process/tcp/station.hpp"

namespace sennit::test {

using healing_tls = communicator<shm, resilient<tls>>;
using tls_station = basic_station<tls>;

}  // namespace sennit::test
