// A ready-made stack that chooses as it opens: shared memory within a host, libfabric between hosts that have a device
// for it, and otherwise TCP. It needs Boost.Asio and libfabric.
#pragma once

#include <sennit/sennit.hpp>
#include <sennit/transport/ofi.hpp>
#include <sennit/transport/tcp.hpp>

namespace sennit {
namespace detail {

struct optional_provider : any_provider {
  static constexpr ofi_profile profile{.optional = true};
};

}  // namespace detail

// It takes the policies that are not routes.
template <class... Policies>
using automatic_communicator = communicator<shm, ofi<detail::optional_provider>, tcp, Policies...>;

}  // namespace sennit
