// Shared memory with no name: a sealed memfd, and an owned mapping of one.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/os/descriptor.hpp>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <utility>

namespace sennit::detail {

[[nodiscard]] inline std::size_t page_size() noexcept { return static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)); }

// The limit on a file's size covers a memfd too, and passing it raises SIGXFSZ. False then, with errno set.
[[nodiscard, gnu::cold]] inline bool within_file_limit(std::uint64_t bytes) noexcept {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur) return true;
  return errno = EFBIG, false;
}

// The seals keep a peer from shrinking it, which would be SIGBUS here. Empty on failure, with errno set.
[[nodiscard, gnu::cold]] inline descriptor make_sealed_memory(const char* label, std::size_t bytes) noexcept {
  descriptor memory(::memfd_create(label, MFD_CLOEXEC | MFD_ALLOW_SEALING));
  if (!memory || !within_file_limit(bytes) || ::ftruncate(memory.get(), static_cast<off_t>(bytes)) != 0 ||
      ::fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
    return {};
  }
  return memory;
}

// The size of a memfd from a peer, or 0 if it could still shrink.
[[nodiscard, gnu::cold]] inline std::size_t sealed_size(int memory) noexcept {
  struct stat facts{};
  const int seals = ::fcntl(memory, F_GET_SEALS);
  if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || ::fstat(memory, &facts) != 0) return 0;
  return static_cast<std::size_t>(facts.st_size);
}

class mapping {
 public:
  mapping() = default;
  // Empty on failure, with errno set.
  mapping(int memory, std::size_t bytes) noexcept {
    void* base = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (base != MAP_FAILED) bytes_ = {static_cast<std::byte*>(base), bytes};
  }
  // Only for reading, so it takes addresses and no memory.
  [[nodiscard]] static mapping zeros(std::size_t bytes) noexcept {
    mapping made;
    void* base = ::mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base != MAP_FAILED) made.bytes_ = {static_cast<std::byte*>(base), bytes};
    return made;
  }
  mapping(mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  mapping& operator=(mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~mapping() {
    if (*this) ::munmap(bytes_.data(), bytes_.size());
  }

  // Makes the bytes from `begin`, the start of a page, to `end` present, so that touching them is no page fault, and a
  // shortage is an error now instead of SIGBUS later. False with errno set. Linux before 5.14 cannot, and is forgiven.
  [[nodiscard]] bool populate(std::size_t begin, std::size_t end) const noexcept {
    constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which older headers lack
    while (::madvise(data() + begin, end - begin, populate_write) != 0) {
      if (errno == EFAULT) errno = ENOMEM;
      if (errno != EINTR) return errno != ENOMEM;
    }
    return true;
  }

  [[nodiscard]] std::byte* data() const noexcept { return bytes_.data(); }
  [[nodiscard]] std::size_t size() const noexcept { return bytes_.size(); }
  explicit operator bool() const noexcept { return bytes_.data() != nullptr; }

 private:
  mutable_bytes bytes_;
};

}  // namespace sennit::detail
