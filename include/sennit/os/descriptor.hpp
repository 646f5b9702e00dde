// Owns one file descriptor, which is never 0, 1 or 2: in a process that lacks one of those, whatever took its number
// would be written to by printf.
#pragma once

#include <sennit/version.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace sennit::detail {

// Takes the numbers of the standard streams that are closed, for good, since other libraries open descriptors for
// sennit when they please. Reading or writing a placeholder fails with EBADF, and a program that is run finds the
// stream closed, both as before. It replaces nothing, so it cannot race with a thread that reopens a stream.
[[gnu::cold, gnu::noinline]] inline void reserve_standard_descriptors() noexcept {
  const int before = errno;
  for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; ++standard) {
    if (::fcntl(standard, F_GETFD) >= 0) continue;
    int placeholder = ::open("/dev/null", (standard == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
    if (placeholder < 0) placeholder = ::open("/", O_PATH | O_CLOEXEC);
    if (placeholder > STDERR_FILENO) ::close(placeholder);
  }
  errno = before;
}

class descriptor {
 public:
  descriptor() = default;
  // It may move `fd` to another number, so use get() afterwards.
  explicit descriptor(int fd) noexcept { reset(fd); }
  descriptor(descriptor&& other) noexcept : fd_(other.release()) {}
  descriptor& operator=(descriptor&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~descriptor() { reset(); }

  [[nodiscard]] int get() const noexcept { return fd_; }
  explicit operator bool() const noexcept { return fd_ >= 0; }

  int release() noexcept { return std::exchange(fd_, -1); }
  [[gnu::noinline]] void reset(int fd = -1) noexcept {
    if (fd_ >= 0) ::close(fd_);
    fd_ = fd;
    if (fd < STDIN_FILENO || fd > STDERR_FILENO) return;
    fd_ = ::fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    ::close(fd);
    reserve_standard_descriptors();
  }

 private:
  int fd_ = -1;
};

}  // namespace sennit::detail
