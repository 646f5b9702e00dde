// What a message is matched by. A receive's key may hold wildcards; a message's never does.
#pragma once

#include <sennit/base/status.hpp>

#include <array>
#include <cstdint>

namespace sennit::detail {

// The communicator's context id at the receiver in the high half and the tag in the low one, as they go on the wire.
using label = std::uint64_t;

[[nodiscard]] constexpr label context_label(std::uint32_t context) noexcept { return label{context} << 32; }
[[nodiscard]] constexpr label with_tag(label context, int tag) noexcept {
  return context | static_cast<std::uint32_t>(tag);
}
[[nodiscard]] constexpr int tag_of(label both) noexcept { return static_cast<int>(static_cast<std::uint32_t>(both)); }
[[nodiscard]] constexpr std::uint32_t context_of(label both) noexcept { return static_cast<std::uint32_t>(both >> 32); }
[[nodiscard]] constexpr label without_tag(label both) noexcept { return context_label(context_of(both)); }

// No communicator has this context id.
inline constexpr label unmatched_context = context_label(UINT32_MAX);

// A communicator's remote calls need no agreement on ids: they use its own pair with the top bit set. Calls that the
// receiver has put off wait under a third id, which never goes on the wire.
inline constexpr label call_bit = context_label(1U << 31);
inline constexpr label parked_bit = context_label(1U << 30);
[[nodiscard]] constexpr label calls_context(label users) noexcept { return users | call_bit; }
[[nodiscard]] constexpr label replies_context(label users) noexcept { return users | call_bit | context_label(1); }
[[nodiscard]] constexpr label parked_context(label users) noexcept { return users | call_bit | parked_bit; }

// The even context id of the communicator that a label on the wire is for.
[[nodiscard]] constexpr label communicator_of(label what) noexcept {
  return without_tag(what) & ~(call_bit | context_label(1));
}

// Every id under which a communicator holds messages.
[[nodiscard]] constexpr std::array<label, 5> all_contexts(label users) noexcept {
  return {users, users + context_label(1), calls_context(users), replies_context(users), parked_context(users)};
}

// Which fields of a key are wildcards.
inline constexpr unsigned wild_tag = 1;
inline constexpr unsigned wild_source = 2;
inline constexpr unsigned wildcard_classes = 4;

struct match_key {
  label what;
  int source;  // a rank of the job, not of the communicator

  friend bool operator==(const match_key&, const match_key&) = default;

  [[nodiscard]] constexpr unsigned wildcards() const noexcept {
    return (tag_of(what) == any_tag ? wild_tag : 0) | (source == any_source ? wild_source : 0);
  }

  [[nodiscard]] constexpr match_key widened(unsigned wildcards) const noexcept {
    return {(wildcards & wild_tag) != 0 ? with_tag(what, any_tag) : what,
            (wildcards & wild_source) != 0 ? any_source : source};
  }

  [[nodiscard]] constexpr bool covers(match_key message) const noexcept {
    return (what == message.what || what == with_tag(message.what, any_tag)) &&
           (source == message.source || source == any_source);
  }
};

}  // namespace sennit::detail
