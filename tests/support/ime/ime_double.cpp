#include "ime_double.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>
#include <vector>

extern "C" {
#include "ime_native.h"
}

sennit::test::ime_controls& sennit::test::ime_double() {
  static auto* const controls = new ime_controls;  // never destroyed, since the client is finalised at exit
  return *controls;
}

namespace {

using sennit::test::ime_double;

constexpr int handle_bias = 1 << 24;  // so that a handle given to the kernel is a bad descriptor
constexpr int most_entries = 1024;
constexpr std::string_view prefix = "ime://";

pid_t initialized_in = 0;
bool finalized = false;

void demand(bool holds, const char* rule) {
  if (holds) return;
  static_cast<void>(std::fprintf(stderr, "IME double: broken rule: %s\n", rule));
  std::abort();
}

void demand_running() {
  demand(initialized_in == ::getpid(), "initialise the client first, and again after a fork");
  demand(!finalized, "make no call after finalising");
}

int descriptor_of(int handle) {
  demand_running();
  demand(handle >= handle_bias && ::fcntl(handle - handle_bias, F_GETFD) >= 0, "pass only handles that are open");
  return handle - handle_bias;
}

ssize_t transfer(decltype(&::preadv) call, int handle, const iovec* list, int count, off_t offset) {
  const int descriptor = descriptor_of(handle);
  demand(count >= 1 && count <= most_entries && offset >= 0, "pass 1 to 1024 entries and an offset from 0");
  if (ime_double().next_error != 0) {
    errno = std::exchange(ime_double().next_error, 0);
    return -1;
  }
  std::vector<iovec> entries(list, list + count);
  std::size_t room = ime_double().longest_transfer;
  for (iovec& entry : entries) {
    entry.iov_len = std::min(entry.iov_len, room);
    room -= entry.iov_len;
  }
  return call(descriptor, entries.data(), count, offset);
}

}  // namespace

void ime_native_init() {
  demand(std::exchange(initialized_in, ::getpid()) != ::getpid(), "initialise once in a process");
  finalized = false;
  ++ime_double().initializations;
}

int ime_native_finalize() {
  demand_running();
  demand(ime_double().open_files == 0, "close every file before finalising");
  finalized = true;
  ++ime_double().finalizations;
  return 0;
}

int ime_native_open(const char* pathname, int flags, mode_t mode) {
  demand_running();
  ime_double().last_path = pathname;
  demand(ime_double().last_path.starts_with(prefix), "begin a path with ime://");
  const int descriptor = ::open(pathname + prefix.size(), flags | O_CLOEXEC, mode);
  if (descriptor < 0) return -1;
  ++ime_double().open_files;
  return descriptor + handle_bias;
}

int ime_native_close(int fd) {
  --ime_double().open_files;
  return ::close(descriptor_of(fd));
}

ssize_t ime_native_preadv(int fd, const iovec* iov, int iovcnt, off_t offset) {
  return transfer(::preadv, fd, iov, iovcnt, offset);
}

ssize_t ime_native_pwritev(int fd, const iovec* iov, int iovcnt, off_t offset) {
  return transfer(::pwritev, fd, iov, iovcnt, offset);
}

int ime_native_fsync(int fd) { return ::fsync(descriptor_of(fd)); }
int ime_native_ftruncate(int fd, off_t off) { return ::ftruncate(descriptor_of(fd), off); }
off_t ime_native_lseek(int fd, off_t offset, int whence) { return ::lseek(descriptor_of(fd), offset, whence); }
