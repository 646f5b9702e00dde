// The first bytes of every connection between ranks, and the one word that answers them. Nothing after a greeting is
// read until it has named the listener, and proved the secret of the listener's job without showing it.
#pragma once

#include <sennit/base/siphash.hpp>
#include <sennit/os/host.hpp>

#include <endian.h>

#include <array>
#include <concepts>
#include <cstdint>

namespace sennit::detail {

// What the network code needs of a sennit::identity, which is declared in a higher layer.
template <class T>
concept identity_like = requires(const T& who) {
  { who.id } -> std::convertible_to<std::uint64_t>;
  { who.secret } -> std::convertible_to<std::array<std::uint64_t, 2>>;
  { who.where } -> std::convertible_to<location>;
};

struct credentials {
  std::uint64_t id = 0;
  std::array<std::uint64_t, 2> secret{};
};

// Every field is little-endian.
struct greeting {
  static constexpr std::uint64_t version_1 = 0x01'00'74'69'6e'6e'65'73;  // "sennit", 0, 1

  std::uint64_t magic = 0;
  std::uint64_t proof = 0;       // of the secret, over the three fields below
  std::uint64_t generation = 0;  // rises each time that the pair's link is made again
  std::uint64_t callee = 0;
  std::uint64_t caller = 0;

  [[nodiscard]] static greeting to(const credentials& callee, std::uint64_t caller,
                                   std::uint64_t generation = 0) noexcept {
    return {htole64(version_1), htole64(siphash::of_words(callee.secret, {generation, callee.id, caller})),
            htole64(generation), htole64(callee.id), htole64(caller)};
  }

  // Takes the same time wherever the difference lies.
  [[nodiscard]] bool is_for(const credentials& self) const noexcept {
    const greeting right = to(self, le64toh(caller), le64toh(generation));
    return ((magic ^ right.magic) | (proof ^ right.proof) | (callee ^ right.callee)) == 0;
  }
};
static_assert(sizeof(greeting) == 40);

enum class answer : std::uint8_t {
  welcome = 1,
  stranger,   // the greeting is for another rank or job
  unwanted,   // the caller has a connection already, or was cut off
  exhausted,  // the listener's process has no descriptor to spare
  outdated,   // the pair's link has moved on, and the caller should try a later generation
};

// The answer on the wire. It depends on the greeting, so that another service's banner cannot pass for it.
[[nodiscard]] inline std::uint64_t answer_word(const greeting& heard, answer kind) noexcept {
  return heard.callee ^ htole64(greeting::version_1 + static_cast<std::uint64_t>(kind));
}

}  // namespace sennit::detail
