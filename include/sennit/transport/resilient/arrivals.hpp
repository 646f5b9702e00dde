// Which of one peer's frames have come, and how much of its log an ack would free. It does no I/O.
#pragma once

#include <sennit/transport/resilient/wire.hpp>

#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

namespace sennit::detail {

class arrivals {
 public:
  enum class verdict : std::uint8_t { fresh, repeated, impossible };

  arrivals() = default;
  // `window` is that of the peer's log.
  explicit arrivals(std::uint32_t window) noexcept : window_(window) {}

  // Every frame before this one has come.
  [[nodiscard]] frame_serial expected() const noexcept { return expected_; }

  // What an ack would free, in the units of resend_charge().
  [[nodiscard]] std::uint32_t unacked() const noexcept { return unacked_; }
  [[nodiscard]] std::uint32_t window() const noexcept { return window_; }
  void on_ack_sent() noexcept { unacked_ = 0; }

  // The expected frame has come, on a transport that keeps order.
  void take(std::size_t size) noexcept {
    unacked_ += resend_charge(size);
    expected_.advance();
  }

  // Any frame has come, on one that does not.
  [[nodiscard]] verdict admit(frame_serial serial, std::size_t size) {
    if (serial == expected_ && early_count_ == 0) [[likely]] {
      return take(size), verdict::fresh;
    }
    return admit_out_of_turn(serial, size);
  }

 private:
  [[gnu::noinline]] verdict admit_out_of_turn(frame_serial serial, std::size_t size) {
    if (serial - expected_ < 0) return verdict::repeated;
    if (static_cast<std::uint32_t>(serial - expected_) >= window_ || size > resend_gather_bytes)
      return verdict::impossible;
    if (early_.empty()) early_.resize(std::bit_ceil(window_));
    if (slot(serial) != 0) return verdict::repeated;
    slot(serial) = static_cast<std::uint16_t>(resend_charge(size));
    for (++early_count_; slot(expected_) != 0; --early_count_) {
      unacked_ += std::exchange(slot(expected_), std::uint16_t{0});
      expected_.advance();
    }
    return verdict::fresh;
  }

  std::uint16_t& slot(frame_serial serial) noexcept { return early_[serial.count() & (early_.size() - 1)]; }

  frame_serial expected_;
  std::uint32_t unacked_ = 0;
  std::uint32_t window_ = 0;
  std::uint32_t early_count_ = 0;
  std::vector<std::uint16_t> early_;  // the charges of frames that came before their turn
};

}  // namespace sennit::detail
