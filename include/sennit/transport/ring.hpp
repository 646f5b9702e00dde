// A one-way queue of frames in memory that two processes share, with the flags that let either end sleep.
//
// A record starts with one word, {size, lap}, so a small frame and its ready stamp cross together.
// Records never wrap: a marker sends the reader back to the start, and the last line is kept for it. Each end keeps
// its own place privately and trusts nothing that the other wrote.
//
// Sleep: one end stores its flag and then looks for work; the other stores work and then looks at the flag. All four
// accesses are sequentially consistent, so at least one end sees the other. That fence would double the cost of a small
// frame, so a busy reader can waive it by declaring that it spins. A record written as it takes that back can miss the
// flag, and so a reader that has ever spun must look again from time to time: see shm::arm().
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/hints.hpp>
#include <sennit/transport/ring_layout.hpp>
#include <sennit/transport/short_run.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace sennit::detail {

template <class Memory = hardware_memory>
class ring_writer {
 public:
  // Never has room.
  ring_writer() = default;
  // It wraps after `used_bytes` of the memory, until widen().
  ring_writer(mutable_bytes memory, std::uint32_t origin, std::size_t used_bytes = unlimited) noexcept
      : place_(memory, origin), turn_(memory.data() + std::min(memory.size(), used_bytes) - cache_line) {}

  [[nodiscard, gnu::always_inline]] bool is_short(std::size_t frame) const noexcept { return place_.is_short(frame); }
  [[nodiscard]] bool narrow() const noexcept { return turn_ != place_.last_line; }
  [[nodiscard]] bool would_wrap(std::size_t frame) const noexcept {
    return place_.record_bytes(frame) > static_cast<std::size_t>(turn_ - place_.at);
  }
  [[nodiscard]] std::size_t used_bytes() const noexcept {
    return static_cast<std::size_t>(turn_ - place_.base) + cache_line;
  }
  // Takes more of the memory into use, enough for the frame unless the end comes first.
  void widen(std::size_t frame) noexcept {
    const std::size_t step = round_up(place_.record_bytes(frame), ring_layout::narrow_bytes);
    turn_ += std::min(step, static_cast<std::size_t>(place_.last_line - turn_));
  }

  [[nodiscard, gnu::always_inline]] bool has_room(std::size_t frame) const noexcept {
    return place_.record_bytes(frame) <= room_;
  }

  // Looks how far the reader has come. The frame is at most max_frame() of the part in use.
  [[nodiscard, gnu::noinline]] bool make_room(std::size_t frame) noexcept {
    const std::uint64_t consumed = Memory::template load<ring_access::find_room>(place_.base + ring_layout::consumed);
    // The line after a record must be the writer's too, for erase_false_stamp().
    const std::size_t usable = place_.capacity - cache_line;
    std::size_t free = usable - std::min(place_.position() - consumed, usable);
    if (would_wrap(frame)) {
      const std::size_t skipped = static_cast<std::size_t>(place_.last_line - place_.at) + cache_line;
      if (free < skipped + place_.record_bytes(frame) + cache_line) return false;  // it may be longer when not skewed
      free -= skipped;
      std::byte* const marker = place_.at;
      const std::uint64_t word = stamp(ring_layout::wrap_marker);
      place_.wrap();
      erase_false_stamp(place_.at);
      Memory::template store<ring_access::publish_record>(marker, word);
    }
    room_ = std::min(free, static_cast<std::size_t>(turn_ - place_.at));
    return has_room(frame);
  }

  // Needs has_room(). Returns whether the reader must be woken.
  template <class Fill>
  [[nodiscard, gnu::always_inline]] bool write(std::size_t frame, Fill&& fill) {
    std::byte* const record = place_.at;
    std::byte* const flag = place_.base + ring_layout::reader_asleep;
    const std::size_t bytes = place_.record_bytes(frame);
    const std::uint64_t word = stamp(frame);
    std::byte* const start = place_.frame_start(frame);
    place_.at = record + bytes;
    room_ -= bytes;
    erase_false_stamp(record + bytes);
    fill(start);
    Memory::template store<ring_access::publish_unfenced>(record, word);
    claim_ahead(record, bytes, frame);
    if (Memory::template load<ring_access::unordered>(flag) == ring_layout::spinning) [[likely]] {
      return false;
    }
    Memory::template store<ring_access::publish_record>(record, word);
    return Memory::template load<ring_access::reader_asleep>(flag) == ring_layout::asleep;
  }

  // Call it before waking the reader, so that one sleep costs one wake-up.
  void waking_reader() noexcept {
    Memory::template store<ring_access::unordered>(place_.base + ring_layout::reader_asleep, ring_layout::awake);
  }

  // Try make_room() once more after this, and then sleep.
  void prepare_to_sleep() noexcept {
    Memory::template store<ring_access::writer_sleeps>(place_.base + ring_layout::writer_asleep, ring_layout::asleep);
  }

 private:
  // Each line must be taken back from the reader, who read it last lap, and small frames would fill the store buffer
  // meanwhile. Later frames are probably like this one, so their lines are claimed now.
  [[gnu::always_inline]] static void claim_ahead(std::byte* record, std::size_t bytes, std::size_t frame) noexcept {
    if (bytes <= cache_line) return claim_line(record, 6 * cache_line);
    if (frame > 2 * kib) return;
    const std::size_t ahead = std::max(2 * bytes, 12 * cache_line);
    for (std::size_t line = 0; line < ring_layout::long_offset + frame; line += cache_line) {
      claim_line(record, ahead + line);
    }
  }

  [[nodiscard]] std::uint64_t stamp(std::size_t frame) const noexcept { return frame << 32 | place_.lap; }

  // The line where the reader will look next may hold old payload that happens to read as this lap's stamp.
  [[gnu::always_inline]] void erase_false_stamp(std::byte* line) const noexcept {
    if (static_cast<std::uint32_t>(Memory::template load<ring_access::unordered>(line)) == place_.lap) [[unlikely]] {
      Memory::template store<ring_access::unordered>(line, 0);
    }
  }

  std::size_t room_ = 0;  // known to be free, from place_.at on
  ring_place place_;
  std::byte* turn_ = nullptr;  // the last line in use
};

template <class Memory = hardware_memory>
class ring_reader {
 public:
  // Never has a frame, so that a reader can poll for a ring that has not come yet.
  ring_reader() noexcept {
    alignas(8) static constexpr std::array<std::byte, 8> no_record{};
    place_.at = const_cast<std::byte*>(no_record.data());
    place_.lap = 1;
  }
  ring_reader(mutable_bytes memory, std::uint32_t origin) noexcept : place_(memory, origin) { plan_report(); }

  // The next frame, or a view of null. The writer can still change the bytes, so read each field once.
  [[nodiscard, gnu::always_inline]] bytes_view peek() noexcept {
    const std::uint64_t word = Memory::template load<ring_access::find_record>(place_.at);
    if (static_cast<std::uint32_t>(word) != place_.lap) return {};
    if (!place_.is_short(word >> 32)) [[unlikely]] {
      return peek_long(word >> 32);
    }
    return {place_.at + ring_layout::stamp_bytes, word >> 32};
  }

  // Whether anything has been written at the reader's place, be it only the marker that precedes a frame.
  [[nodiscard, gnu::always_inline]] bool has_record() const noexcept {
    return static_cast<std::uint32_t>(Memory::template load<ring_access::find_record>(place_.at)) == place_.lap;
  }

  // The same as peek() without a call: a view of null also if the next frame is not short.
  [[nodiscard, gnu::always_inline]] bytes_view peek_short(std::uint32_t spins) const noexcept {
    std::uint64_t word = 0;
    while (static_cast<std::uint32_t>(word = Memory::template load<ring_access::find_record>(place_.at)) != place_.lap)
        [[unlikely]] {
      if (--spins == 0) return {};
      relax();
    }
    return place_.is_short(word >> 32) ? bytes_view(place_.at + ring_layout::stamp_bytes, word >> 32) : bytes_view();
  }

  // Returns whether the writer must be woken.
  [[nodiscard, gnu::always_inline]] bool consume(bytes_view frame) noexcept {
    place_.at += place_.record_bytes(frame.size());
    return place_.at >= report_at_ && report();
  }

  // At most `frames` frames, or half as many of those that take a whole line.
  [[nodiscard, gnu::always_inline]] short_run<Memory> run(std::size_t frames) const noexcept {
    const auto until_report = static_cast<std::size_t>(std::max<std::ptrdiff_t>(report_at_ - place_.at, 0));
    return {place_, place_.at + std::min(until_report, frames * ring_layout::half_line)};
  }
  // Consumes what has been popped from it.
  [[nodiscard, gnu::always_inline]] bool consume(const short_run<Memory>& rest) noexcept {
    place_.at = rest.position();
    return place_.at >= report_at_ && report();
  }

  // Changes with each frame that is consumed.
  [[nodiscard]] const std::byte* position() const noexcept { return place_.at; }

  // The writer has put a record past the end. Nothing more will be read.
  [[nodiscard]] bool broken() const noexcept { return broken_; }

  // Try peek() once more after this, and then sleep.
  void prepare_to_sleep() noexcept {
    Memory::template store<ring_access::reader_sleeps>(place_.base + ring_layout::reader_asleep, ring_layout::asleep);
  }
  void awake() noexcept { announce(ring_layout::awake); }
  void spinning() noexcept { announce(ring_layout::spinning); }

 private:
  void announce(std::uint64_t state) noexcept {
    Memory::template store<ring_access::unordered>(place_.base + ring_layout::reader_asleep, state);
  }

  [[gnu::noinline]] bytes_view peek_long(std::size_t size) noexcept {
    if (size == ring_layout::wrap_marker) {
      place_.wrap();
      report_at_ = place_.at;  // a frame always follows the marker, and its consume() reports the skipped end
      const std::uint64_t word = Memory::template load<ring_access::find_record>(place_.at);
      if (static_cast<std::uint32_t>(word) != place_.lap) return {};
      size = word >> 32;
      if (place_.is_short(size)) return {place_.frame_start(size), size};
    }
    if (static_cast<std::ptrdiff_t>(place_.record_bytes(size)) > place_.last_line - place_.at) {
      stop();
      return {};
    }
    for (std::size_t line = cache_line; line < std::min(size, 2 * kib); line += cache_line)
      __builtin_prefetch(place_.at + line);
    return {place_.frame_start(size), size};
  }

  [[gnu::noinline]] bool report() noexcept {
    if (place_.at > place_.last_line) return stop(), false;
    plan_report();
    Memory::template store<ring_access::publish_room>(place_.base + ring_layout::consumed, place_.position());
    std::byte* const flag = place_.base + ring_layout::writer_asleep;
    if (Memory::template load<ring_access::writer_asleep>(flag) == ring_layout::awake) return false;
    Memory::template store<ring_access::unordered>(flag, ring_layout::awake);
    return true;
  }

  // At the latest on passing the start of the last line, which is what keeps short frames inside the ring.
  void plan_report() noexcept {
    const auto left = static_cast<std::size_t>(place_.last_line - place_.at) + 1;
    report_at_ = place_.at + std::min(left, std::min(place_.capacity, ring_layout::narrow_bytes) / 8);
  }

  void stop() noexcept {
    broken_ = true;
    place_.at = ring_reader().place_.at;
    place_.lap = 1;
  }

  ring_place place_;
  const std::byte* report_at_ = nullptr;
  bool broken_ = false;
};

}  // namespace sennit::detail
