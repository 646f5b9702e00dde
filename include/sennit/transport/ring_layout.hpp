// Where things lie in a ring's memory, and how its shared words are accessed. ring.hpp tells how they are used.
#pragma once

#include <sennit/base/bytes.hpp>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace sennit::detail {

// Every shared access of the ring, by name, so that a model checker can watch and weaken each.
enum class ring_access : std::uint8_t {
  publish_record,
  publish_unfenced,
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
  static constexpr auto order = Access == ring_access::unordered          ? std::memory_order_relaxed
                                : Access == ring_access::publish_unfenced ? std::memory_order_release
                                                                          : std::memory_order_seq_cst;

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

  // What the two flags hold.
  static constexpr std::uint64_t awake = 0;
  static constexpr std::uint64_t asleep = 1;
  static constexpr std::uint64_t spinning = 2;

  static constexpr std::size_t min_bytes = 2048;
  static constexpr std::size_t stamp_bytes = 8;
  static constexpr std::uint32_t wrap_marker = UINT32_MAX;

  // A short frame follows its stamp within one line, and two tiny ones share a line, which halves what a stream of them
  // sends between the caches. Any other frame starts 16 bytes before the next line: its payload is then aligned, and
  // the line that the reader polls is not written until the payload is in place.
  static constexpr std::size_t half_line = cache_line / 2;
  static constexpr std::size_t tiny_frame = half_line - stamp_bytes;
  static constexpr std::size_t short_frame = cache_line - stamp_bytes;
  static constexpr std::size_t long_offset = cache_line - 16;

  // A ring larger than this uses only so much of itself, and as much again each time that its traffic needs more.
  static constexpr std::size_t narrow_bytes = 256 * kib;
  // Its first part where ranks share CPUs, and with them caches.
  static constexpr std::size_t crowded_bytes = 64 * kib;

  // `skew` is how far into its line the record starts.
  [[nodiscard, gnu::always_inline]] static constexpr bool is_short(std::size_t frame, std::size_t skew) noexcept {
    return frame <= tiny_frame || (frame <= short_frame && skew == 0);
  }

  // With the reader's report at most an eighth late, a quarter always fits once it has caught up.
  [[nodiscard]] static constexpr std::size_t max_frame(std::size_t ring_bytes) noexcept {
    return (ring_bytes - records) / 4 / cache_line * cache_line - long_offset;
  }

  // Reading a frame makes the reader's processor prefetch the lines after it, which the writer would then have to take
  // back one by one. So a ring with room to spare leaves a gap after a frame of middling size.
  [[nodiscard]] static constexpr std::size_t long_record_bytes(std::size_t frame, std::size_t capacity) noexcept {
    const std::size_t bytes = round_up(long_offset + frame, cache_line);
    const bool spaced = capacity > narrow_bytes && bytes > 2 * cache_line && bytes < 6 * kib;
    return spaced ? bytes + std::max(bytes, kib) : bytes;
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
        last_line(memory.data() + memory.size() - cache_line),
        capacity(memory.size() - ring_layout::records) {}

  [[nodiscard]] std::byte* start() const noexcept { return base + ring_layout::records; }
  [[nodiscard]] std::uint64_t position() const noexcept {
    return lap_position + static_cast<std::size_t>(at - start());
  }

  // How far into its line the next record starts.
  [[nodiscard]] std::size_t skew() const noexcept { return static_cast<std::size_t>(at - base) % cache_line; }

  [[nodiscard, gnu::always_inline]] bool is_short(std::size_t frame) const noexcept {
    return ring_layout::is_short(frame, skew());
  }
  [[nodiscard, gnu::always_inline]] std::size_t record_bytes(std::size_t frame) const noexcept {
    if (frame <= ring_layout::tiny_frame) [[likely]] {
      return ring_layout::half_line;
    }
    return is_short(frame) ? cache_line : ring_layout::long_record_bytes(frame, capacity) - skew();
  }
  [[nodiscard, gnu::always_inline]] std::byte* frame_start(std::size_t frame) const noexcept {
    return is_short(frame) ? at + ring_layout::stamp_bytes : at - skew() + ring_layout::long_offset;
  }

  void wrap() noexcept {
    lap_position += capacity;
    lap = ring_layout::lap_after(lap);
    at = start();
  }

  std::byte* at = nullptr;
  std::uint32_t lap = 0;
  std::byte* base = nullptr;
  std::byte* last_line = nullptr;
  std::size_t capacity = 0;
  std::uint64_t lap_position = 0;
};

}  // namespace sennit::detail
