// A number for a signature, the same under g++ and clang. It covers the width and kind of numbers, the elements of
// sequences, the arguments of templates, and the unqualified names of other types, with the sizes of plain ones.
#pragma once

#include <sennit/os/host.hpp>
#include <sennit/rpc/values.hpp>

#include <array>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace sennit::detail {

[[nodiscard]] constexpr std::uint64_t digest_of(std::initializer_list<std::uint64_t> parts) noexcept {
  std::uint64_t digest = 0;
  for (const std::uint64_t part : parts) {
    digest = (digest ^ part) * 0x9e3779b97f4a7c15;
    digest ^= digest >> 29;
  }
  return digest;
}

// "map" for std::map<int, point>
template <class T>
[[nodiscard]] constexpr auto bare_name() noexcept {
  std::string_view name = __PRETTY_FUNCTION__;
  name.remove_prefix(name.find("T = ") + 4);
  name = name.substr(0, name.find_first_of("<[]"));
  const std::size_t scope = name.rfind(':');
  return scope == std::string_view::npos ? name : name.substr(scope + 1);
}

template <class T>
[[nodiscard]] constexpr std::uint64_t type_digest() noexcept;

template <class T>
inline constexpr std::uint64_t inner_digest = 0;
template <template <class...> class Template, class... Arguments>
inline constexpr std::uint64_t inner_digest<Template<Arguments...>> = digest_of({type_digest<Arguments>()...});
template <class Element, std::size_t Count>
inline constexpr std::uint64_t inner_digest<std::array<Element, Count>> = digest_of({type_digest<Element>(), Count});

template <class T>
[[nodiscard]] constexpr std::uint64_t type_digest() noexcept {
  using bare = std::remove_cvref_t<T>;
  if constexpr (std::is_void_v<bare>) {
    return 'v';
  } else if constexpr (std::is_same_v<bare, bool> || std::is_same_v<bare, char>) {
    return std::is_same_v<bare, bool> ? 'b' : 'c';  // char is signed on some processors only
  } else if constexpr (std::is_arithmetic_v<bare>) {
    return digest_of({std::is_floating_point_v<bare> ? 3U : std::is_signed_v<bare> ? 2U : 1U, sizeof(bare)});
  } else if constexpr (plain_sequence<bare>) {
    return digest_of({4, type_digest<value_of<bare>>()});
  } else {
    return digest_of({fnv_hash(bare_name<bare>()), plain_element<bare> ? sizeof(bare) : 0, inner_digest<bare>});
  }
}

// The high half stands for the name alone, so that a server can tell a wrong signature from an unknown name.
template <class... Types>
[[nodiscard]] constexpr std::uint64_t procedure_key(std::string_view name) noexcept {
  const std::uint64_t named = digest_of({fnv_hash(name)});
  return named >> 32 << 32 | digest_of({named, type_digest<Types>()...}) >> 32;
}

[[nodiscard]] constexpr bool same_name(std::uint64_t one_key, std::uint64_t other_key) noexcept {
  return one_key >> 32 == other_key >> 32;
}

}  // namespace sennit::detail
