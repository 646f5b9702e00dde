// One bounce buffer with its own queue of copies. It stands for one chunk of a device buffer at a time.
#pragma once

#include <sennit/iov/device/concept.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

namespace sennit::detail {

// A copy costs some microseconds whatever its size, which is little beside the time that this much takes.
inline constexpr std::size_t device_chunk_bytes = 256 * kib;

// Each call that returns a bool tells whether the copies that it started or waited for have worked.
template <memory_policy Policy>
class device_bounce {
 public:
  explicit device_bounce(int device) : queue_(device), memory_(queue_.allocate_host(device_chunk_bytes)) {}
  device_bounce(const device_bounce&) = delete;
  device_bounce& operator=(const device_bounce&) = delete;
  ~device_bounce() {
    static_cast<void>(wait());
    if (memory_ != nullptr) queue_.free_host(memory_);
  }

  // Null if the policy had no host memory.
  [[nodiscard]] const std::byte* memory() const noexcept { return memory_; }

  // Starts to bring the chunk in, unless it has been asked for already.
  [[nodiscard]] bool load(mutable_bytes chunk) noexcept {
    if (chunk.data() == chunk_.data()) return true;
    const bool earlier = settle();
    chunk_ = chunk;
    copying_ = true;
    return queue_.to_host(memory_, chunk.data(), chunk.size()) && earlier;
  }

  // Takes bytes for the chunk, in any order, and starts the copy once it has them all.
  [[nodiscard]] bool store(mutable_bytes chunk, std::size_t offset, bytes_view bytes) noexcept {
    bool ok = chunk.data() == chunk_.data() ? wait() : settle();
    chunk_ = chunk;
    std::memcpy(memory_ + offset, bytes.data(), bytes.size());
    add({offset, offset + bytes.size()});
    if (run_count_ == runs_.size() || runs_[0].end - runs_[0].start == chunk.size()) ok = flush() && ok;
    return ok;
  }

  // Starts the copies of what has been stored.
  [[nodiscard]] bool flush() noexcept {
    bool ok = true;
    for (const run& each : std::span(runs_).first(std::exchange(run_count_, 0))) {
      copying_ = true;
      ok = queue_.to_device(chunk_.data() + each.start, memory_ + each.start, each.end - each.start) && ok;
    }
    return ok;
  }

  [[nodiscard]] bool wait() noexcept { return !std::exchange(copying_, false) || queue_.wait(); }

  // Afterwards it stands for no chunk.
  [[nodiscard]] bool settle() noexcept {
    const bool flushed = flush();
    chunk_ = {};
    return wait() && flushed;
  }

 private:
  struct run {
    std::size_t start;
    std::size_t end;
  };

  // Joins the runs that touch.
  void add(run fresh) noexcept {
    for (std::size_t index = run_count_; index-- != 0;) {
      if (runs_[index].start > fresh.end || runs_[index].end < fresh.start) continue;
      fresh = {std::min(fresh.start, runs_[index].start), std::max(fresh.end, runs_[index].end)};
      runs_[index] = runs_[--run_count_];
    }
    runs_[run_count_++] = fresh;
  }

  Policy queue_;
  std::byte* memory_;
  mutable_bytes chunk_;
  std::array<run, 32> runs_{};  // stored, and not yet on their way
  std::size_t run_count_ = 0;
  bool copying_ = false;
};

}  // namespace sennit::detail
