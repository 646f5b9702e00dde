// Scattered file I/O: file<>, its extents and layouts, its collective calls, and the aggregation policies.
#pragma once

#include <sennit/file/collective.hpp>
#include <sennit/file/file.hpp>
#include <sennit/iov/coalesce.hpp>
#include <sennit/iov/pack.hpp>
#include <sennit/iov/vectored.hpp>
