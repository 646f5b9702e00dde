// What one rank can tell of which file it has open. Numbers of devices and inodes mean nothing on another host: two
// mounts of one file system differ in them, and two disks that were cloned from one image agree.
#pragma once

#include <sennit/version.hpp>

#include <sys/stat.h>

#include <cstdint>

namespace sennit::detail {

struct file_identity {
  std::uint64_t device = 0;  // and the kernel that numbers it; 0 if unknown
  std::uint64_t inode = 0;
  std::uint64_t modified = 0;  // in nanoseconds
  std::uint64_t special = 0;   // it is no regular file, so it has no end to write at

  [[nodiscard]] static file_identity of(int handle, std::uint64_t kernel) noexcept {
    struct stat facts{};
    if (::fstat(handle, &facts) != 0) return {};
    const auto seconds = static_cast<std::uint64_t>(facts.st_mtim.tv_sec);
    return {kernel ^ facts.st_dev, facts.st_ino,
            seconds * 1'000'000'000 + static_cast<std::uint64_t>(facts.st_mtim.tv_nsec),
            S_ISREG(facts.st_mode) ? 0U : 1U};
  }

  // Whether the inodes decide.
  [[nodiscard]] bool comparable(const file_identity& other) const noexcept {
    return device != 0 && device == other.device;
  }
};

inline constexpr const char* another_file =
    " has another file than rank 0. Give all ranks one path on a file system that they share, and mind that a relative "
    "path starts in each rank's own directory.";

}  // namespace sennit::detail
