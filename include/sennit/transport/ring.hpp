// A one-way queue of frames in memory that two processes share, with the flags that let either end sleep.
//
// A record starts on a cache line with one word, {size, lap}, so a small frame and its ready stamp cross together.
// Records never wrap: a marker sends the reader back to the start, and the last line is kept for it. Each end keeps
// its own place privately and trusts nothing that the other wrote.
//
// Sleep: one end stores its flag and then looks for work; the other stores work and then looks at the flag. All four
// accesses are sequentially consistent, so at least one end sees the other.
#pragma once

#include <sennit/base/bytes.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace sennit::detail {

// Every shared access of the ring, by name, so that a model checker can watch and weaken each.
enum class ring_access : std::uint8_t {
  publish_record,
  find_record,
  publish_room,
  find_room,
  reader_sleeps,
  reader_asleep,
  writer_sleeps,
  writer_asleep,
  unordered,  // needs atomicity alone
};

struct hardware_memory {
  template <ring_access Access>
  static constexpr auto order =
      Access == ring_access::unordered ? std::memory_order_relaxed : std::memory_order_seq_cst;

  template <ring_access Access>
  [[gnu::always_inline]] static std::uint64_t load(std::byte* word) noexcept {
    return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(word)).load(order<Access>);
  }
  template <ring_access Access>
  [[gnu::always_inline]] static void store(std::byte* word, std::uint64_t value) noexcept {
    std::atomic_ref(*reinterpret_cast<std::uint64_t*>(word)).store(value, order<Access>);
  }
};

// The control words lie before the records, apart far enough that the prefetcher does not pair their lines.
struct ring_layout {
  static constexpr std::size_t consumed = 0;  // how far the reader has come, counting the skipped end of each lap
  static constexpr std::size_t reader_asleep = 128;
  static constexpr std::size_t writer_asleep = 256;
  static constexpr std::size_t spare = 384;  // for the ring's owner
  static constexpr std::size_t records = 512;

  static constexpr std::size_t min_bytes = 2048;
  static constexpr std::size_t stamp_bytes = 8;
  static constexpr std::uint32_t wrap_marker = UINT32_MAX;

  // With the reader's report at most an eighth late, a quarter always fits once it has caught up.
  [[nodiscard]] static constexpr std::size_t max_frame(std::size_t ring_bytes) noexcept {
    return (ring_bytes - records) / 4 / cache_line * cache_line - stamp_bytes;
  }
  [[nodiscard]] static constexpr std::size_t record_bytes(std::size_t frame) noexcept {
    return round_up(stamp_bytes + frame, cache_line);
  }
  // Never 0, which is what fresh memory holds.
  [[nodiscard]] static constexpr std::uint32_t lap_after(std::uint32_t lap) noexcept {
    return lap == UINT32_MAX ? 1 : lap + 1;
  }
};

// One end's place in a ring: zeroed memory of a whole number of cache lines, from min_bytes to 1 GiB.
struct ring_place {
  ring_place() = default;
  ring_place(mutable_bytes memory, std::uint32_t origin) noexcept
      : at(memory.data() + ring_layout::records),
        lap(ring_layout::lap_after(origin)),
        base(memory.data()),
        last_line(memory.data() + memory.size() - cache_line) {}

  [[nodiscard]] std::byte* start() const noexcept { return base + ring_layout::records; }
  [[nodiscard]] std::size_t capacity() const noexcept {
    return static_cast<std::size_t>(last_line - start()) + cache_line;
  }
  [[nodiscard]] std::uint64_t position() const noexcept {
    return lap_position + static_cast<std::size_t>(at - start());
  }

  void wrap() noexcept {
    lap_position += capacity();
    lap = ring_layout::lap_after(lap);
    at = start();
  }

  std::byte* at = nullptr;
  std::uint32_t lap = 0;
  std::byte* base = nullptr;
  std::byte* last_line = nullptr;
  std::uint64_t lap_position = 0;
};

template <class Memory = hardware_memory>
class ring_writer {
 public:
  // Never has room.
  ring_writer() = default;
  ring_writer(mutable_bytes memory, std::uint32_t origin) noexcept : place_(memory, origin) {}

  [[nodiscard, gnu::always_inline]] bool has_room(std::size_t frame) const noexcept {
    return ring_layout::record_bytes(frame) <= room_;
  }

  // Looks how far the reader has come. The frame is at most max_frame().
  [[nodiscard, gnu::noinline]] bool make_room(std::size_t frame) noexcept {
    const std::size_t needed = ring_layout::record_bytes(frame);
    const std::uint64_t consumed = Memory::template load<ring_access::find_room>(place_.base + ring_layout::consumed);
    // The line after a record must be the writer's too, for erase_false_stamp().
    const std::size_t usable = place_.capacity() - cache_line;
    std::size_t free = usable - std::min(place_.position() - consumed, usable);
    auto ahead = static_cast<std::size_t>(place_.last_line - place_.at);
    if (ahead < needed) {
      if (free < ahead + cache_line + needed) return false;
      free -= ahead + cache_line;
      std::byte* const marker = place_.at;
      const std::uint64_t word = stamp(ring_layout::wrap_marker);
      place_.wrap();
      erase_false_stamp(place_.at);
      Memory::template store<ring_access::publish_record>(marker, word);
      ahead = usable;
    }
    room_ = std::min(free, ahead);
    return needed <= room_;
  }

  // Needs has_room(). Returns whether the reader must be woken.
  template <class Fill>
  [[nodiscard, gnu::always_inline]] bool write(std::size_t frame, Fill&& fill) {
    std::byte* const record = place_.at;
    const std::size_t bytes = ring_layout::record_bytes(frame);
    const std::uint64_t word = stamp(frame);
    place_.at = record + bytes;
    room_ -= bytes;
    erase_false_stamp(record + bytes);
    fill(record + ring_layout::stamp_bytes);
    Memory::template store<ring_access::publish_record>(record, word);
    return Memory::template load<ring_access::reader_asleep>(place_.base + ring_layout::reader_asleep) != 0;
  }

  // Call it before waking the reader, so that one sleep costs one wake-up.
  void waking_reader() noexcept {
    Memory::template store<ring_access::unordered>(place_.base + ring_layout::reader_asleep, 0);
  }

  // Try make_room() once more after this, and then sleep.
  void prepare_to_sleep() noexcept {
    Memory::template store<ring_access::writer_sleeps>(place_.base + ring_layout::writer_asleep, 1);
  }

 private:
  [[nodiscard]] std::uint64_t stamp(std::size_t frame) const noexcept { return frame << 32 | place_.lap; }

  // The line where the reader will look next may hold old payload that happens to read as this lap's stamp.
  [[gnu::always_inline]] void erase_false_stamp(std::byte* line) const noexcept {
    if (static_cast<std::uint32_t>(Memory::template load<ring_access::unordered>(line)) == place_.lap) [[unlikely]] {
      Memory::template store<ring_access::unordered>(line, 0);
    }
  }

  std::size_t room_ = 0;  // known to be free, from place_.at on
  ring_place place_;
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
    if (!fits(word >> 32)) [[unlikely]] {
      return wrap_and_peek(word >> 32);
    }
    return {place_.at + ring_layout::stamp_bytes, word >> 32};
  }

  // Returns whether the writer must be woken.
  [[nodiscard, gnu::always_inline]] bool consume(bytes_view frame) noexcept {
    place_.at += ring_layout::record_bytes(frame.size());
    return reinterpret_cast<std::uintptr_t>(place_.at) >= report_at_ && report();
  }

  // The writer claimed a frame that runs past the end. Nothing more will be read.
  [[nodiscard]] bool broken() const noexcept { return broken_; }

  // Try peek() once more after this, and then sleep.
  void prepare_to_sleep() noexcept {
    Memory::template store<ring_access::reader_sleeps>(place_.base + ring_layout::reader_asleep, 1);
  }
  void awake() noexcept { Memory::template store<ring_access::unordered>(place_.base + ring_layout::reader_asleep, 0); }

 private:
  [[nodiscard]] bool fits(std::size_t frame) const noexcept {
    return ring_layout::stamp_bytes + frame <= static_cast<std::size_t>(place_.last_line - place_.at);
  }

  [[gnu::noinline]] bytes_view wrap_and_peek(std::size_t size) noexcept {
    broken_ = broken_ || size != ring_layout::wrap_marker;
    if (broken_) return {};
    place_.wrap();
    report_at_ = 0;  // a frame always follows the marker, and its consume() reports the skipped end
    const std::uint64_t word = Memory::template load<ring_access::find_record>(place_.at);
    if (static_cast<std::uint32_t>(word) != place_.lap) return {};
    broken_ = !fits(word >> 32);
    return broken_ ? bytes_view{} : bytes_view{place_.at + ring_layout::stamp_bytes, word >> 32};
  }

  [[gnu::noinline]] bool report() noexcept {
    plan_report();
    Memory::template store<ring_access::publish_room>(place_.base + ring_layout::consumed, place_.position());
    std::byte* const flag = place_.base + ring_layout::writer_asleep;
    if (Memory::template load<ring_access::writer_asleep>(flag) == 0) return false;
    Memory::template store<ring_access::unordered>(flag, 0);
    return true;
  }

  void plan_report() noexcept { report_at_ = reinterpret_cast<std::uintptr_t>(place_.at) + place_.capacity() / 8; }

  ring_place place_;
  std::uintptr_t report_at_ = 0;
  bool broken_ = false;
};

}  // namespace sennit::detail
