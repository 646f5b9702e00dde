// What a resilient link adds to the wire: an eight-byte header before every frame. A control frame is a header alone.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/wire/little_endian.hpp>

#include <cstddef>
#include <cstdint>

namespace sennit::detail {

// Counts one direction's frames. It wraps, so only differences mean anything.
class frame_serial {
 public:
  frame_serial() = default;
  [[nodiscard]] static constexpr frame_serial in_word(std::uint32_t word) noexcept {
    return frame_serial(word & ~tag_mask);
  }
  // Its low bits are free for a tag.
  [[nodiscard]] constexpr std::uint32_t word() const noexcept { return word_; }
  [[nodiscard]] constexpr std::uint32_t count() const noexcept { return word_ / step; }

  constexpr void advance() noexcept { word_ += step; }
  friend constexpr bool operator==(frame_serial, frame_serial) = default;
  friend constexpr std::int32_t operator-(frame_serial left, frame_serial right) noexcept {
    return static_cast<std::int32_t>(left.word_ - right.word_) >> 2;
  }

  static constexpr std::uint32_t tag_mask = 3;

 private:
  static constexpr std::uint32_t step = tag_mask + 1;

  explicit constexpr frame_serial(std::uint32_t word) noexcept : word_(word) {}

  std::uint32_t word_ = 0 - 100 * step;  // every link soon passes the wrap, so no fault can hide there
};

struct resend_header {
  static constexpr std::size_t bytes = 8;

  enum class kind : std::uint8_t {
    frame,        // the frame `serial` follows
    ack,          // it only tells `expected`
    ack_request,  // send an ack once all before `serial` have come
    nack,         // an ack request found frames missing
  };

  kind what;
  frame_serial serial;
  frame_serial expected;  // its sender has every frame before this one

  void write(std::byte* place) const noexcept {
    store_little(place, std::uint64_t{expected.word()} << 32 | serial.word() | static_cast<std::uint32_t>(what));
  }

  [[nodiscard]] static resend_header read(const std::byte* place) noexcept {
    const auto both = load_little<std::uint64_t>(place);
    return {static_cast<kind>(both & frame_serial::tag_mask), frame_serial::in_word(static_cast<std::uint32_t>(both)),
            frame_serial::in_word(static_cast<std::uint32_t>(both >> 32))};
  }
};

// What a frame takes of options::resilient.resend_bytes, in KiB. Even the shortest takes one, which bounds their count.
[[nodiscard]] constexpr std::uint32_t resend_charge(std::size_t frame_bytes) noexcept {
  return static_cast<std::uint32_t>(frame_bytes / kib + 1);
}

// The longest frames that are copied as they are sent, and that are gathered.
inline constexpr std::size_t resend_frame_bytes = 16 * kib + 128;
inline constexpr std::size_t resend_gather_bytes = 4 * mib + 128;

}  // namespace sennit::detail
