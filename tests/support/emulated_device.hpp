// A device whose memory faults on any access from the host, and a memory policy for it. Its bytes really lie a fixed
// distance further on, where only the policy and an emulated network adapter look. A copy happens as late as it may.
#pragma once

#include <sennit/iov/device.hpp>
#include <sennit/os/mapping.hpp>

#include <sys/mman.h>

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <span>
#include <string_view>
#include <vector>

namespace sennit::test {

class emulated_device {
 public:
  static constexpr std::string_view name = "emulated";
  static constexpr device_interface interface = device_interface::cuda;
  static constexpr std::size_t capacity = 256 * detail::mib;  // and the distance to the real bytes

  // Of this process.
  struct state {
    std::byte* base = nullptr;
    std::size_t used = 0;
    std::size_t copies = 0;
    std::size_t in_flight = 0;
    std::size_t most_in_flight = 0;
    std::size_t host_bytes = 0;                   // allocated, whether or not freed since
    std::size_t good_copies = detail::unlimited;  // later ones fail
  };

  static state& shared_state() {
    static state one;
    return one;
  }

  // It is never given back.
  static std::span<unsigned char> allocate(std::size_t bytes) {
    state& all = shared_state();
    if (all.base == nullptr) {
      void* const space = ::mmap(nullptr, 2 * capacity, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
      all.base = static_cast<std::byte*>(space);
      if (space == MAP_FAILED || ::mprotect(all.base + capacity, capacity, PROT_READ | PROT_WRITE) != 0) std::abort();
    }
    if (bytes > capacity - all.used) std::abort();
    return {reinterpret_cast<unsigned char*>(all.base) + std::exchange(all.used, all.used + bytes), bytes};
  }

  // What a kernel on the device would see.
  template <class Byte>
  static std::span<Byte> inside(std::span<Byte> memory) {
    return {memory.data() + capacity, memory.size()};
  }

  explicit emulated_device(int /*device*/) {}
  emulated_device(const emulated_device&) = delete;
  emulated_device& operator=(const emulated_device&) = delete;
  ~emulated_device() {
    if (!started_.empty()) std::abort();
  }

  static int device_of(bytes_view range) {
    const auto offset =
        reinterpret_cast<std::uintptr_t>(range.data()) - reinterpret_cast<std::uintptr_t>(shared_state().base);
    return offset <= shared_state().used && range.size() <= shared_state().used - offset ? 0 : -1;
  }

  static std::byte* allocate_host(std::size_t bytes) {
    shared_state().host_bytes += bytes;
    return new std::byte[bytes];
  }
  static void free_host(const std::byte* memory) { delete[] memory; }

  bool to_host(std::byte* to, const std::byte* from, std::size_t bytes) {
    return device_of({from, bytes}) == 0 && start({to, from + capacity, bytes});
  }
  bool to_device(std::byte* to, const std::byte* from, std::size_t bytes) {
    return device_of({to, bytes}) == 0 && start({to + capacity, from, bytes});
  }

  bool wait() {
    bool ok = true;
    for (const copy& each : started_) {
      ok = ok && each.number < shared_state().good_copies;
      if (ok) std::memcpy(each.to, each.from, each.bytes);
    }
    shared_state().in_flight -= started_.size();
    started_.clear();
    return ok;
  }

 private:
  struct copy {
    std::byte* to;
    const std::byte* from;
    std::size_t bytes;
    std::size_t number = shared_state().copies++;
  };

  bool start(const copy& wanted) {
    started_.push_back(wanted);
    shared_state().most_in_flight = std::max(shared_state().most_in_flight, ++shared_state().in_flight);
    return true;
  }

  std::vector<copy> started_;
};

}  // namespace sennit::test
