// The frames that one peer has been sent and has not confirmed, oldest first. It does no I/O.
// Short frames lie in the log itself, and a gathered one is named by its index in the gather_table.
#pragma once

#include <sennit/transport/resilient/gathers.hpp>
#include <sennit/transport/resilient/wire.hpp>

#include <cstdint>
#include <cstring>

namespace sennit::detail {

class resend_log {
 public:
  static constexpr std::uint32_t no_gather = UINT32_MAX;

  struct record {
    std::uint32_t size;
    std::uint32_t gather;
  };

  resend_log() = default;
  // `window` bounds the frames' charges.
  explicit resend_log(std::uint32_t window) noexcept : room_(window) {}

  [[nodiscard]] frame_serial next() const noexcept { return next_; }
  [[nodiscard]] frame_serial oldest() const noexcept { return oldest_.serial; }
  [[nodiscard]] bool empty() const noexcept { return oldest() == next_; }
  [[nodiscard]] bool has_room(std::size_t size) const noexcept { return resend_charge(size) <= room_; }

  // Where the bytes of the next record go. Nothing counts until append().
  [[nodiscard]] std::byte* reserve(std::size_t inline_bytes, chunk_pool& chunks) {
    if (last_ == nullptr || last_->used + sizeof(record) + inline_bytes > resend_chunk::capacity) [[unlikely]] {
      extend(chunks);
    }
    return last_->bytes.data() + last_->used + sizeof(record);
  }

  void append(std::size_t size, std::uint32_t gather = no_gather) noexcept {
    const record entry{static_cast<std::uint32_t>(size), gather};
    std::memcpy(&last_->bytes[last_->used], &entry, sizeof entry);
    last_->used += extent_of(entry);
    room_ -= resend_charge(size);
    next_.advance();
  }

  // Drops the frames before `expected`. False if that names a frame that was never sent.
  [[nodiscard]] bool confirm(frame_serial expected, chunk_pool& chunks, gather_table& gathers) noexcept {
    if (expected - oldest() <= 0) return true;
    if (expected - next_ > 0) return false;
    const bool overtakes = resending_ && expected - again_.serial >= 0;
    for (resend_chunk* first = oldest_.chunk; oldest() != expected;) {
      const record entry = oldest_.read();
      while (first != oldest_.chunk) chunks.give_back(*std::exchange(first, first->next));
      oldest_.pass(entry);
      room_ += resend_charge(entry.size);
      if (entry.gather != no_gather) gathers.on_confirmed(gathers.at(entry.gather));
    }
    // A link that keeps up then stays within a few cache lines.
    if (empty() && oldest_.chunk == last_) oldest_.offset = last_->used = 0;
    if (overtakes) rewind();
    return true;
  }

  // Resending: from rewind() until resending() is false, take each frame with again() and pass_again().
  void rewind() noexcept {
    again_ = oldest_;
    resending_ = !empty();
  }
  [[nodiscard]] bool resending() const noexcept { return resending_; }

  struct frame {
    frame_serial serial;
    record entry;
    const std::byte* bytes;  // unless it is lent
  };

  [[nodiscard]] frame again() noexcept {
    const record entry = again_.read();
    return {again_.serial, entry, again_.chunk->bytes.data() + again_.offset + sizeof entry};
  }
  void pass_again() noexcept {
    again_.pass(again_.read());
    resending_ = again_.serial != next_;
  }

  // The gathers are the caller's to close.
  void clear(chunk_pool& chunks) noexcept {
    for (resend_chunk* chunk = oldest_.chunk; chunk != nullptr;) chunks.give_back(*std::exchange(chunk, chunk->next));
    *this = resend_log();
  }

 private:
  static_assert(sizeof(record) + resend_frame_bytes <= resend_chunk::capacity);

  [[nodiscard]] static std::size_t extent_of(record entry) noexcept {
    return sizeof entry + (entry.gather == no_gather ? round_up(entry.size, sizeof entry) : 0);
  }

  struct place {
    resend_chunk* chunk = nullptr;
    std::size_t offset = 0;
    frame_serial serial{};

    // There must be a record here, or at the start of a later chunk.
    record read() noexcept {
      for (; offset == chunk->used; offset = 0) chunk = chunk->next;
      record entry{};
      std::memcpy(&entry, &chunk->bytes[offset], sizeof entry);
      return entry;
    }
    void pass(record entry) noexcept {
      offset += extent_of(entry);
      serial.advance();
    }
  };

  [[gnu::noinline]] void extend(chunk_pool& chunks) {
    resend_chunk& fresh = chunks.take();
    (last_ != nullptr ? last_->next : oldest_.chunk) = &fresh;
    last_ = &fresh;
  }

  resend_chunk* last_ = nullptr;
  frame_serial next_;
  std::uint32_t room_ = 0;
  bool resending_ = false;
  place oldest_;
  place again_;
};

}  // namespace sennit::detail
