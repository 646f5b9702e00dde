// SipHash-2-4 (Aumasson and Bernstein): a keyed hash, with which a rank shows that it knows a secret without telling
// it.
#pragma once

#include <sennit/base/cold.hpp>

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

using siphash_key = std::array<std::uint64_t, 2>;

class siphash {
 public:
  [[nodiscard, gnu::cold, gnu::noinline]] static constexpr std::uint64_t of(const siphash_key& key,
                                                                            std::string_view bytes) noexcept {
    siphash state(key);
    std::uint64_t word = 0;
    for (std::size_t at = 0; at < bytes.size(); ++at) {
      word |= std::uint64_t{static_cast<unsigned char>(bytes[at])} << (at % 8 * 8);
      if (at % 8 != 7) continue;
      state.absorb(word);
      word = 0;
    }
    return state.finish(word, bytes.size());
  }

  // Of the words' little-endian bytes.
  [[nodiscard, gnu::cold, gnu::noinline]] static constexpr std::uint64_t of_words(
      const siphash_key& key, std::initializer_list<std::uint64_t> words) noexcept {
    siphash state(key);
    for (const std::uint64_t word : words) state.absorb(word);
    return state.finish(0, 8 * words.size());
  }

  // For text that people type.
  [[nodiscard]] static constexpr siphash_key key_of(std::string_view typed) noexcept {
    return {of({0, 0}, typed), of({0, 1}, typed)};
  }

 private:
  explicit constexpr siphash(const siphash_key& key) noexcept
      : a_(key[0] ^ 0x736f6d6570736575),
        b_(key[1] ^ 0x646f72616e646f6d),
        c_(key[0] ^ 0x6c7967656e657261),
        d_(key[1] ^ 0x7465646279746573) {}

  constexpr void absorb(std::uint64_t word) noexcept {
    d_ ^= word;
    mix(2);
    a_ ^= word;
  }

  constexpr std::uint64_t finish(std::uint64_t last_bytes, std::uint64_t length) noexcept {
    absorb(last_bytes | length << 56);
    c_ ^= 0xff;
    mix(4);
    return a_ ^ b_ ^ c_ ^ d_;
  }

  [[gnu::cold, gnu::noinline]] constexpr void mix(int rounds) noexcept {
    for (; rounds != 0; --rounds) {
      a_ += b_;
      c_ += d_;
      b_ = std::rotl(b_, 13) ^ a_;
      d_ = std::rotl(d_, 16) ^ c_;
      a_ = std::rotl(a_, 32) + d_;
      c_ += b_;
      b_ = std::rotl(b_, 17) ^ c_;
      d_ = std::rotl(d_, 21) ^ a_;
      c_ = std::rotl(c_, 32);
    }
  }

  std::uint64_t a_, b_, c_, d_;
};

}  // namespace sennit::detail
SENNIT_COLD_END
