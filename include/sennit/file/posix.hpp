// The file back end for anything that the kernel has mounted.
#pragma once

#include <sennit/version.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace sennit {

struct posix {
  static_assert(sizeof(off_t) == sizeof(std::uint64_t), "sennit: files need a 64-bit off_t.");

  static std::size_t max_entries() noexcept { return IOV_MAX; }

  // Refuses at once what has no offsets. Without O_NONBLOCK, opening a FIFO would wait for its other end.
  static int open(const std::string& path, int flags) noexcept {
    const int handle = ::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, 0666);
    struct stat facts{};
    if (handle < 0) return -1;
    int number = ::fstat(handle, &facts) != 0 || ::fcntl(handle, F_SETFL, 0) != 0 ? errno : 0;
    if (S_ISDIR(facts.st_mode)) number = EISDIR;
    if (S_ISFIFO(facts.st_mode)) number = ESPIPE;
    if (number == 0) return handle;
    ::close(handle);
    errno = number;
    return -1;
  }
  static int close(int handle) noexcept { return ::close(handle); }

  static std::int64_t read(int handle, std::span<const iovec> entries, std::uint64_t offset) noexcept {
    const auto at = static_cast<off_t>(offset);
    if (entries.size() == 1) return ::pread(handle, entries[0].iov_base, entries[0].iov_len, at);
    return ::preadv(handle, entries.data(), static_cast<int>(entries.size()), at);
  }
  static std::int64_t write(int handle, std::span<const iovec> entries, std::uint64_t offset) noexcept {
    const auto at = static_cast<off_t>(offset);
    if (entries.size() == 1) return ::pwrite(handle, entries[0].iov_base, entries[0].iov_len, at);
    return ::pwritev(handle, entries.data(), static_cast<int>(entries.size()), at);
  }

  static int sync(int handle) noexcept { return ::fsync(handle); }
  // Unlike fstat, this knows the size of a block device.
  static std::int64_t size(int handle) noexcept { return ::lseek(handle, 0, SEEK_END); }
  static int resize(int handle, std::uint64_t bytes) noexcept { return ::ftruncate(handle, static_cast<off_t>(bytes)); }
};

}  // namespace sennit
