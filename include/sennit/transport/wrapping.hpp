// What transports that are made of others have in common.
#pragma once

#include <sennit/transport/concept.hpp>
#include <sennit/transport/stalled_peer.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

namespace sennit::detail {

// A transport that takes a second argument is told which rail it is, so that it can pick its own device.
template <transport Transport>
[[nodiscard]] Transport open_on_rail(const transport_setup& setup, [[maybe_unused]] std::size_t rail) {
  if constexpr (std::constructible_from<Transport, const transport_setup&, std::size_t>) {
    return Transport(setup, rail);
  } else {
    return Transport(setup);
  }
}

// "striped<tcp, tcp>", so that ranks with different parts have different fingerprints.
template <const std::string_view& Outer, class... Transports>
struct nested_name {
  static constexpr auto letters = [] {
    std::array<char, Outer.size() + 1 + (... + (std::string_view(Transports::name).size() + 2))> all{};
    auto end = std::copy(Outer.begin(), Outer.end(), all.begin());
    *end++ = '<';
    for (const std::string_view name : {std::string_view(Transports::name)...}) {
      end = std::copy(name.begin(), name.end(), end);
      *end++ = ',';
      *end++ = ' ';
    }
    end[-2] = '>';
    return all;
  }();
  static constexpr std::string_view value{letters.data(), letters.size() - 1};
};

// Passes on the first part's choice of aggregation, if it makes one.
template <class First, class...>
struct first_aggregation {};
template <class First, class... Rest>
  requires requires { typename First::aggregation; }
struct first_aggregation<First, Rest...> {
  using aggregation = typename First::aggregation;
};

}  // namespace sennit::detail
