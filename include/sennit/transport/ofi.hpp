// The transport over libfabric's reliable datagram endpoints. Link with -lfabric, version 1.17 or later.
#pragma once

#include <sennit/iov/coalesce.hpp>
#include <sennit/transport/concept.hpp>
#include <sennit/transport/ofi/channel.hpp>

#include <concepts>
#include <cstddef>
#include <string_view>

namespace sennit {

// Leaves the provider to options::ofi, then to FI_PROVIDER, then to libfabric's own order.
struct any_provider {
  static constexpr std::string_view name = "ofi";
  static constexpr ofi_profile profile{};
  // A send has only a few entries, so a piece must be long to earn one.
  using aggregation = coalesce<16384>;
};

template <class Traits>
concept ofi_traits = requires {
  { Traits::name } -> std::convertible_to<std::string_view>;
  { Traits::profile } -> std::convertible_to<ofi_profile>;
  typename Traits::aggregation;
};

template <ofi_traits Traits = any_provider>
class ofi : public detail::ofi_channel {
 public:
  static constexpr std::string_view name = Traits::name;
  using aggregation = typename Traits::aggregation;

  // The rails of a striped transport take distinct devices.
  explicit ofi(const transport_setup& setup, std::size_t rail = 0) : ofi_channel(setup, Traits::profile, rail) {}
};

}  // namespace sennit
