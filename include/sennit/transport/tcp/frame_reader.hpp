// Cuts a byte stream into frames. It does no I/O: its owner fills space() and calls deliver().
// While a long frame is under way, deliver() leaves the buffer empty, so its next bytes may bypass the buffer.
#pragma once

#include <sennit/transport/tcp/framing.hpp>
#include <sennit/wire/little_endian.hpp>

#include <algorithm>
#include <cstring>
#include <memory>

namespace sennit::detail {

class frame_reader {
 public:
  static constexpr std::size_t capacity = 64 * kib;

  // Where the next bytes of the stream go. Empty only if whole frames fill the buffer.
  [[nodiscard]] mutable_bytes space() noexcept {
    if (begin_ != 0) {
      if (begin_ != end_) std::memmove(buffer_.get(), &buffer_[begin_], end_ - begin_);
      end_ -= begin_;
      begin_ = 0;
    }
    // Long frames come in runs. Reading only the head of the next one lets the rest land in place.
    const bool head_only = after_long_ && long_left_ == 0 && end_ < head_bytes;
    return {buffer_.get() + end_, (head_only ? head_bytes : capacity) - end_};
  }

  // The same, for the bytes that follow a long frame whose end is about to be landed.
  [[nodiscard]] mutable_bytes space_after_landing() noexcept { return space().first(head_bytes); }

  void filled(std::size_t bytes) noexcept { end_ += bytes; }

  // What is still to come of the long frame under way.
  [[nodiscard]] std::size_t long_left() const noexcept { return long_left_; }
  // That many of its bytes went straight to their place.
  void landed(std::size_t bytes) noexcept { long_left_ -= bytes; }

  [[nodiscard]] bool empty() const noexcept { return begin_ == end_; }

  // The next frame if all of it is here, and otherwise a view with no data.
  [[nodiscard]] bytes_view peek() const noexcept {
    if (long_left_ != 0 || end_ - begin_ < tcp_framing::prefix_bytes) return {};
    const std::size_t size = next_size();
    if (next_start() + size > end_) return {};
    return {buffer_.get() + next_start(), size};
  }

  void consume(bytes_view frame) noexcept {
    begin_ = static_cast<std::size_t>(frame.data() - buffer_.get()) + frame.size();
    after_long_ = false;
  }

  // Whether the next bytes belong to a frame that peek() need never show.
  [[nodiscard]] bool at_long_frame() const noexcept {
    return long_left_ != 0 || (end_ - begin_ >= tcp_framing::prefix_bytes && next_size() > tcp_framing::whole_bytes);
  }

  // Whether the stream claims a frame longer than any sender makes. deliver() goes no further.
  [[nodiscard]] bool malformed() const noexcept {
    return long_left_ == 0 && end_ - begin_ >= tcp_framing::prefix_bytes && next_size() > tcp_framing::longest_bytes;
  }

  // Hands over all that it can, or frames until the sink is sated, and tells whether that was anything.
  template <class Sink>
  bool deliver(int peer, Sink& sink) {
    const std::size_t start = begin_;
    if (const std::size_t part = std::min(long_left_, end_ - begin_); part != 0) {
      begin_ += part;
      long_left_ -= part;
      sink.on_frame_part(peer, {&buffer_[start], part});
    }
    for (bytes_view frame; (frame = peek()).data() != nullptr;) {
      consume(frame);
      sink.on_frame(peer, frame);
      if (sink.sated()) return true;
    }
    if (long_left_ == 0 && at_long_frame() && end_ >= next_start() + min_frame_bytes && !malformed()) {
      const std::size_t size = next_size();
      const bytes_view head{&buffer_[next_start()], end_ - next_start()};
      begin_ = end_;
      long_left_ = size - head.size();
      after_long_ = true;
      sink.on_frame_head(peer, head, size);
    }
    return begin_ != start;
  }

 private:
  static constexpr std::size_t head_bytes = kib;

  // These three need the prefix to be here.
  [[nodiscard]] std::uint32_t next_prefix() const noexcept { return load_little<std::uint32_t>(&buffer_[begin_]); }
  [[nodiscard]] std::size_t next_size() const noexcept { return next_prefix() & ~tcp_framing::padded; }
  [[nodiscard]] std::size_t next_start() const noexcept {
    return begin_ + tcp_framing::prefix_bytes + (next_prefix() >= tcp_framing::padded ? tcp_framing::padding_bytes : 0);
  }

  std::unique_ptr<std::byte[]> buffer_ = std::make_unique_for_overwrite<std::byte[]>(capacity);
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t long_left_ = 0;
  bool after_long_ = false;
};

}  // namespace sennit::detail
