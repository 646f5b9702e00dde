// The pieces that every file case moves, the file on tmpfs that they go to, and the check of the result.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

#include "harness/payload.hpp"
#include "harness/trial.hpp"

namespace bench {

// Pieces lie a piece apart in memory. In the file they form runs of 256, with a gap of one piece after each run.
// With several ranks there are no gaps, and the ranks' pieces take turns.
class file_pattern {
 public:
  static constexpr std::size_t run_pieces = 256, usual_bytes = 16 << 20;

  file_pattern(trial& run, std::size_t piece_bytes, std::size_t piece_count)
      : piece(piece_bytes), count(piece_count), run_(run), memory_(2 * piece * count, run.rank()) {
    const auto owner = static_cast<long>(run.agree(::getpid()));
    path = "/dev/shm/sennit-bench-" + std::to_string(owner);
    if (run.rank() == 0) descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
    run.agree();
    if (run.rank() != 0) descriptor = ::open(path.c_str(), O_RDWR);
    run.check(descriptor >= 0, "cannot create a file in /dev/shm");
  }
  explicit file_pattern(trial& run) : file_pattern(run, run.size(), whole_runs(usual_bytes / run.size())) {}
  file_pattern(const file_pattern&) = delete;
  file_pattern& operator=(const file_pattern&) = delete;
  ~file_pattern() { ::close(descriptor); }

  [[nodiscard]] std::byte* memory(std::size_t index) const noexcept { return &memory_.all()[2 * piece * index]; }
  [[nodiscard]] std::uint64_t offset(std::size_t index) const noexcept {
    if (run_.ranks() == 1) return piece * (index + index / run_pieces);
    return piece * (index * static_cast<std::size_t>(run_.ranks()) + static_cast<std::size_t>(run_.rank()));
  }

  // Times `write` or `read`, as the workload's name says, once the file is open. A sample is the time of all pieces.
  template <class Write, class Read>
  void measure(Write write, Read read, double operations = 1) {
    run_.agree();
    if (run_.rank() == 0) ::unlink(path.c_str());
    const auto bytes = static_cast<std::size_t>(static_cast<double>(piece * count) / operations);
    if (run_.workload().starts_with("file-read")) {
      write();
      for (std::size_t index = 0; index < count; ++index) std::memset(memory(index), 0, piece);
      run_.measure(operations, bytes, read);
    } else {
      run_.measure(operations, bytes, write);
    }
    run_.check(memory_.came_from(run_.rank()), "the memory holds wrong bytes");
    std::vector<std::byte> found(piece);
    for (std::size_t index = 0; index < count; ++index) {
      const ssize_t got = ::pread(descriptor, found.data(), piece, static_cast<off_t>(offset(index)));
      run_.check(got == static_cast<ssize_t>(piece) && std::memcmp(found.data(), memory(index), piece) == 0,
                 "the file holds wrong bytes");
    }
  }

  std::size_t piece, count;
  std::string path;
  int descriptor = -1;

 private:
  static std::size_t whole_runs(std::size_t pieces) noexcept {
    return pieces < run_pieces ? pieces : pieces / run_pieces * run_pieces;
  }

  trial& run_;
  payload memory_;
};

}  // namespace bench
