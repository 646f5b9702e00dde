// Where a process runs. The host's name is for people; sameness is decided by the kernel's boot id and namespaces.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/os/descriptor.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit {

struct location {
  std::string host_name{};
  std::uint64_t kernel = 0;         // one value for each boot of each machine
  std::uint64_t network_space = 0;  // who shares loopback and abstract sockets
  std::uint64_t process_space = 0;  // who can use `process`; 0 if unknown
  std::uint32_t process = 0;
  std::uint32_t user = 0;

  [[nodiscard]] bool same_host(const location& other) const noexcept {
    return kernel == other.kernel && network_space == other.network_space;
  }
  [[nodiscard]] bool sees_process_of(const location& other) const noexcept {
    return kernel == other.kernel && process_space != 0 && process_space == other.process_space;
  }
};

namespace detail {

[[nodiscard]] constexpr std::uint64_t fnv_hash(std::string_view bytes) noexcept {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

[[nodiscard, gnu::cold]] inline std::uint64_t inode_of(const char* path) noexcept {
  struct stat facts{};
  return ::stat(path, &facts) == 0 ? facts.st_ino : 0;
}

[[nodiscard, gnu::cold, gnu::noinline]] inline location this_location() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  std::array<char, 64> boot{};
  const descriptor file(::open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC));
  const bool has_boot_id = file && ::read(file.get(), boot.data(), boot.size() - 1) > 0;
  return {.host_name = name.data(),
          .kernel = fnv_hash(has_boot_id ? boot.data() : name.data()),
          .network_space = inode_of("/proc/thread-self/ns/net"),
          .process_space = inode_of("/proc/self/ns/pid"),
          .process = static_cast<std::uint32_t>(::getpid()),
          .user = ::geteuid()};
}

}  // namespace detail
}  // namespace sennit
SENNIT_COLD_END
