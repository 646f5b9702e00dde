// The memory that the driver shares with the ranks it starts, outside the library under test: what to run, where the
// ranks meet, and what they measured. It starts as zeros. Only rank 0 writes samples, and the driver reads them after
// the ranks have ended.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace bench {

// Text of bounded length that needs no pointer.
struct label {
  label() = default;
  explicit label(std::string_view text) noexcept { text.copy(letters.data(), letters.size() - 1); }
  [[nodiscard]] std::string_view view() const noexcept { return letters.data(); }

  std::array<char, 32> letters{};
};

enum class placement : std::uint8_t {
  apart,     // rank n is pinned to the nth CPU
  together,  // all are pinned to the first
  free,      // the scheduler decides
};

struct assignment {
  label workload;
  std::size_t size = 0;
  placement where = placement::apart;
  bool threads = false;
};

struct sample {
  std::size_t assignment = 0;
  label metric, unit;
  double value = 0;
  double bytes = 0;                 // that one operation moved, if `value` is its time
  std::array<double, 2> line_ns{};  // what a cache line took to cross before and after; 0 if that was not measured
};

struct board {
  static constexpr std::size_t max_ranks = 1024, max_assignments = 1024, max_samples = 16 * max_assignments;
  static constexpr std::size_t stamp_lines = 128;

  // Processors fetch lines in pairs, so unrelated counters keep two lines apart.
  struct alignas(128) counter {
    std::atomic<std::uint64_t> value;
  };

  bool shared;  // false when a launcher started the ranks: each then has a board of its own
  unsigned timeout_s;
  int rounds;
  double host_shmem_kib;  // the host's shared memory before the ranks started
  std::size_t cpu_count, assignment_count, sample_count;
  std::size_t finished;  // the assignments that every rank has come through
  std::array<int, max_ranks> cpus;
  std::array<assignment, max_assignments> assignments;
  std::array<sample, max_samples> samples;

  counter arrivals;
  std::array<double, 2> agreed;
  std::array<std::array<counter, stamp_lines>, 2> lines;
  alignas(4096) std::array<std::byte, std::size_t{4} << 20> scratch;
};

}  // namespace bench
