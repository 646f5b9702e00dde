// What the direct paths take in place of a plain buffer, so that a collective needs no copy beside the frame's own.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/iov/copy.hpp>
#include <sennit/wire/little_endian.hpp>

#include <concepts>
#include <cstdint>

namespace sennit::detail {

// A message of one word and then the data.
struct prefixed_bytes {
  std::uint64_t word;
  bytes_view data;

  [[nodiscard]] std::size_t size() const noexcept { return sizeof word + data.size(); }
};

// Takes only a message of this word and then exactly `bytes` of data.
struct prefixed_place {
  std::uint64_t word;
  std::size_t bytes;
  std::byte* out;
  // If there is one, it is shown the data in place of a copy to `out`. It may throw, but not call the engine.
  void (*visit)(const prefixed_place& self, const std::byte* data);

  [[nodiscard]] std::size_t size() const noexcept { return sizeof word + bytes; }

  // `payload` has that size.
  [[nodiscard, gnu::always_inline]] bool take(const std::byte* payload) const {
    if (load_little<std::uint64_t>(payload) != word) return false;
    visit != nullptr ? visit(*this, payload + sizeof word) : copy_small(out, payload + sizeof word, bytes);
    return true;
  }
};

template <class Payload>
concept direct_source = std::same_as<Payload, bytes_view> || std::same_as<Payload, const prefixed_bytes&>;
template <class Payload>
concept direct_sink = std::same_as<Payload, mutable_bytes> || std::same_as<Payload, const prefixed_place&>;

[[gnu::always_inline]] inline void write_payload(std::byte* to, bytes_view data) noexcept {
  copy_small(to, data.data(), data.size(), copy_kind::outbound);
}
[[gnu::always_inline]] inline void write_payload(std::byte* to, const prefixed_bytes& message) noexcept {
  write_payload(to + sizeof message.word, message.data);
  store_little(to, message.word);
}

}  // namespace sennit::detail
