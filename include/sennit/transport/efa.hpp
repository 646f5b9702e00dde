// The transports for AWS's Elastic Fabric Adapter. Both of its fabrics have the provider name "efa".
#pragma once

#include <sennit/transport/ofi.hpp>

#include <string_view>

namespace sennit {

// Above libfabric's own protocol layer. A packet stays within what that layer sends without a handshake.
struct efa_traits {
  static constexpr std::string_view name = "efa";
  static constexpr ofi_profile profile{.provider = "efa",
                                       .fabric = "efa",
                                       .packet_bytes = 64 * detail::kib,
                                       .eager_bytes = 64 * detail::kib,
                                       .rma_from = detail::mib};
  using aggregation = coalesce<4096>;
};

// On the bare device, with sennit's policies in that layer's place: unordered packets of 8 KiB, sent eagerly up to
// 64 KiB, then under `stream`'s credit window, and from 1 MiB an RDMA read. Needs libfabric 2.1 or later.
struct efa_direct_traits {
  static constexpr std::string_view name = "efa_direct";
  static constexpr ofi_profile profile{.provider = "efa",
                                       .fabric = "efa-direct",
                                       .packet_bytes = 8 * detail::kib,
                                       .eager_bytes = 64 * detail::kib,
                                       .rma_from = detail::mib};
  // The device takes two entries: the header with the short pieces, and one long registered piece.
  using aggregation = coalesce<2048>;
};

using efa = ofi<efa_traits>;
using efa_direct = ofi<efa_direct_traits>;

}  // namespace sennit
