// Moves runs between a cursor and one range of a file: plans each batch, resumes short transfers and counts the bytes.
// One mover serves one call. The count is exact at every moment, so an error can tell it.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/file/error.hpp>
#include <sennit/file/extent.hpp>
#include <sennit/file/order.hpp>
#include <sennit/file/scratch.hpp>
#include <sennit/iov/batch.hpp>
#include <sennit/iov/cursor.hpp>
#include <sennit/iov/inbound.hpp>

#include <sys/uio.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <span>
#include <string>

namespace sennit::detail {

// Repeats a back end's call while it is interrupted or busy, for at most `patience`. On failure errno is the call's.
template <class Call>
auto retrying(duration patience, Call call) {
  constexpr long first_pause_ns = 1000;
  constexpr long longest_pause_ns = 10'000'000;
  instant deadline = never;
  for (timespec pause{};;) {
    const auto result = call();
    if (result >= 0 || (errno != EINTR && errno != EAGAIN)) return result;
    if (errno == EINTR) continue;
    if (pause.tv_nsec == 0) deadline = after(clock::now(), patience);
    if (clock::now() >= deadline) return result;
    pause.tv_nsec = std::clamp(2 * pause.tv_nsec, first_pause_ns, longest_pause_ns);
    ::nanosleep(&pause, nullptr);
  }
}

// An open file with its types erased. An indirect call is nothing beside the system call behind it.
struct file_access {
  void* file;
  std::int64_t (*transfer)(void* file, file_direction way, std::span<const iovec> entries, std::uint64_t offset);
  void (*plan)(cursor& data, batch& out);
  const std::string& path;
  const file_scratch& scratch;
  std::size_t sort_entries;
};

class file_mover {
 public:
  file_mover(const file_access& file, file_direction way) noexcept : file_(file), way_(way) {}

  [[nodiscard]] const file_access& file() const noexcept { return file_; }
  [[nodiscard]] file_direction direction() const noexcept { return way_; }
  [[nodiscard]] std::size_t moved() const noexcept { return moved_; }

  // Moves the next `bytes` of `data`, and advances it by as much even if the file ends first.
  void move(cursor& data, std::uint64_t offset, std::size_t bytes) {
    constexpr std::size_t longest_call = 1024 * mib;  // Linux stops just short of 2 GiB
    const std::size_t end = data.position() + bytes;
    if (data.on_device() && file_.scratch.bounce(offset).empty()) {
      fail(errc::invalid_argument, offset, 0, "device memory needs file_options::bounce_bytes above 0");
    }
    const auto check_copy = [&] {
      if (data.failed()) fail(errc::io_error, offset, EIO, "a copy between the host and the device failed");
    };
    while (data.position() != end && offset < end_of_file_) {
      batch next(file_.scratch.entries(), file_.scratch.bounce(offset), std::min(end - data.position(), longest_call));
      if (way_ == file_direction::write) {
        file_.plan(data, next);
        check_copy();
        complete(next, offset, nullptr);
      } else {
        cursor ahead = data;
        next.set_inbound();
        file_.plan(ahead, next);
        complete(next, offset, &data);
        check_copy();
      }
      offset += next.bytes();
    }
    data.seek(end);
  }

 private:
  // Only the end of the file or an error stops it early. Even then, what was read reaches `landing`.
  void complete(const batch& planned, std::uint64_t offset, cursor* landing) {
    if (planned.bytes() == 0) fail(errc::invalid_state, offset, 0, "the aggregation policy planned an empty batch");
    std::span<iovec> entries = planned.entries();
    std::size_t done = 0;
    std::size_t skip = 0;  // of the first entry
    std::int64_t result = 0;
    while (done != planned.bytes()) {
      const iovec whole = entries[0];
      entries[0] = {static_cast<std::byte*>(whole.iov_base) + skip, whole.iov_len - skip};
      result = file_.transfer(file_.file, way_, entries, offset + done);
      entries[0] = whole;
      const auto bytes = static_cast<std::size_t>(result);
      if (result <= 0 || bytes > planned.bytes() - done) break;
      done += bytes;
      if (done == planned.bytes()) break;
      for (skip += bytes; skip >= entries[0].iov_len; entries = entries.subspan(1)) skip -= entries[0].iov_len;
    }
    const int number = errno;
    if (landing != nullptr) finish_inbound(*landing, planned.entries(), done);
    moved_ += done;
    if (done != planned.bytes()) stop(result, number, offset + done);
  }

  [[gnu::cold]] void stop(std::int64_t result, int number, std::uint64_t offset) {
    if (result > 0) fail(errc::io_error, offset, EIO, "the back end reported more bytes than it was given");
    if (result < 0) fail(number == EAGAIN ? errc::timed_out : errc::io_error, offset, number, system_message(number));
    if (way_ == file_direction::write) fail(errc::io_error, offset, EIO, "the back end took no bytes");
    end_of_file_ = offset;
  }

  [[noreturn, gnu::cold, gnu::noinline]] void fail(errc code, std::uint64_t offset, int number, phrase cause) const {
    fail_file(code, verb_of(way_), file_.path, {cause, ", at offset ", offset, ", after ", moved_, " bytes were moved"},
              {number, offset, moved_});
  }

  file_access file_;
  file_direction way_;
  std::size_t moved_ = 0;
  std::uint64_t end_of_file_ = UINT64_MAX;  // a read found nothing here
};

}  // namespace sennit::detail
