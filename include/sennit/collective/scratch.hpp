// Working memory for an algorithm, and the copies that a rank makes of its own data. If there is no memory, or a device
// fails, the call is spoiled.
#pragma once

#include <sennit/collective/task.hpp>
#include <sennit/iov/overlap.hpp>

#include <algorithm>
#include <cstring>

namespace sennit::detail::collective {

// Without memory, every part is empty. The round that uses it must end before it goes.
class scratch {
 public:
  scratch(call& owner, std::size_t bytes) noexcept
      : owner_(owner), memory_(bytes == 0 || owner.spoiled() ? nullptr : owner.take(bytes)), bytes_(bytes) {}
  scratch(const scratch&) = delete;
  scratch& operator=(const scratch&) = delete;
  ~scratch() {
    if (memory_ != nullptr) owner_.give_back(memory_, bytes_);
  }

  [[nodiscard]] mutable_bytes part(std::size_t offset, std::size_t bytes) const noexcept {
    return memory_ == nullptr ? mutable_bytes() : mutable_bytes(memory_ + offset, bytes);
  }
  [[nodiscard]] mutable_bytes all() const noexcept { return part(0, bytes_); }
  template <class T>
  [[nodiscard]] std::span<T> as() const noexcept {
    return {reinterpret_cast<T*>(memory_), all().size() / sizeof(T)};
  }

 private:
  call& owner_;
  std::byte* memory_;
  std::size_t bytes_;
};

// Both have the same size. Two devices, or two layouts, meet in the host's memory.
[[gnu::noinline]] inline void copy_any(call& current, cursor from, cursor to) noexcept {
  if (current.spoiled()) return;
  if (from.contiguous()) {
    to.write(from.base(), from.size());
  } else if (to.contiguous()) {
    from.read(to.base(), to.size());
  } else {
    const scratch stage(current, may_overlap(from, to) ? from.size() : std::min(from.size(), mib));
    while (!current.spoiled() && from.remaining() != 0 && !from.failed()) {
      const std::size_t bytes = from.read(stage.all().data(), stage.all().size());
      to.write(stage.all().data(), bytes);
    }
  }
  if (from.failed() || to.failed()) current.spoil(errc::io_error, {device_copy_failed});
}

// The data may be in its place already.
inline void copy_own(call& current, const buffer& from, const buffer& to) noexcept {
  if (current.spoiled()) return;
  if (from.size() != to.size()) {
    current.spoil(errc::invalid_argument,
                  {"this rank's own part has ", from.size(), " bytes, but its place has ", to.size()});
  } else if (from.bytes.data() != to.bytes.data() && to.size() != 0) {
    if (!from.on_host() || !to.on_host()) return copy_any(current, from.start(), to.start());
    std::memmove(to.bytes.data(), from.bytes.data(), to.size());
  }
}

// Runs of bytes that follow one another. In a spoiled call all are empty.
class run_table {
 public:
  run_table(call& owner, int runs) noexcept
      : owner_(owner), edges_(owner, (static_cast<std::size_t>(runs) + 1) * sizeof(std::size_t)) {
    if (!owner.spoiled()) edge(0) = 0;
  }

  // In the order of the runs.
  void set_size(int run, std::size_t bytes) noexcept {
    if (!owner_.spoiled()) edge(run + 1) = edge(run) + bytes;
  }
  [[nodiscard]] std::size_t offset(int run) const noexcept { return owner_.spoiled() ? 0 : edge(run); }

  void place_in(mutable_bytes memory) noexcept { memory_ = memory; }
  [[nodiscard]] mutable_bytes runs(int first, int last) const noexcept {
    return memory_.subspan(offset(first), offset(last) - offset(first));
  }

 private:
  [[nodiscard]] std::size_t& edge(int run) const noexcept { return edges_.as<std::size_t>().data()[run]; }

  const call& owner_;
  scratch edges_;
  mutable_bytes memory_;
};

// Walks over data. Empty data has one segment too. A spoiled call gets one more, to pass its fault to every rank that
// awaits the next.
class segments {
 public:
  segments(const call& current, std::size_t bytes, std::size_t step) noexcept
      : call_(current), total_(bytes), step_(step) {}

  [[nodiscard]] bool next() noexcept {
    if (last_) return false;
    offset_ += size_;
    size_ = std::min(step_, total_ - offset_);
    last_ = offset_ + size_ == total_ || call_.spoiled();
    return true;
  }

  [[nodiscard]] std::size_t offset() const noexcept { return offset_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  // Data that a spoiled call lacks has empty segments.
  template <class Run>
  [[nodiscard]] Run of(const Run& data) const noexcept {
    return data.size() == total_ ? data.subspan(offset_, size_) : Run();
  }
  // The same for data that may end sooner.
  [[nodiscard]] buffer within(const buffer& data) const noexcept {
    const std::size_t offset = std::min(offset_, data.size());
    return data.subspan(offset, std::min(size_, data.size() - offset));
  }

 private:
  const call& call_;
  std::size_t total_;
  std::size_t step_;
  std::size_t offset_ = 0;
  std::size_t size_ = 0;
  bool last_ = false;
};

}  // namespace sennit::detail::collective
