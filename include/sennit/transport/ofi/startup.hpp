// Sizes the queues that libfabric's rxm layer offers no call for. It reads them from the environment, once, when the
// process first uses the library, and asks a verbs device for one completion queue with room for every expected peer.
//
// A variable is set only where the default does not fit and the user has set none, and only while libfabric starts.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/settings.hpp>
#include <sennit/transport/ofi/api.hpp>

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace sennit::detail {

// The part of libibverbs' struct ibv_device_attr that is read here, which its ABI fixes.
struct verbs_device_facts {
  std::array<std::uint32_t, 33> before;
  std::int32_t max_cqe;
  std::array<std::uint64_t, 32> after;
};

// The most entries that a completion queue can have on every verbs device of this host.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::size_t verbs_queue_limit() noexcept {
  std::size_t limit = unlimited;
  if (::access("/sys/class/infiniband_verbs", F_OK) != 0) return limit;
  void* const library = ::dlopen("libibverbs.so.1", RTLD_LAZY | RTLD_NODELETE);
  if (library == nullptr) return limit;
  const auto list = reinterpret_cast<void** (*)(int*)>(::dlsym(library, "ibv_get_device_list"));
  const auto free_list = reinterpret_cast<void (*)(void**)>(::dlsym(library, "ibv_free_device_list"));
  const auto open = reinterpret_cast<void* (*)(void*)>(::dlsym(library, "ibv_open_device"));
  const auto close = reinterpret_cast<int (*)(void*)>(::dlsym(library, "ibv_close_device"));
  const auto query = reinterpret_cast<int (*)(void*, verbs_device_facts*)>(::dlsym(library, "ibv_query_device"));
  int count = 0;
  if (void** const devices = list && free_list && open && close && query ? list(&count) : nullptr) {
    for (int index = 0; index < count; ++index) {
      void* const device = open(devices[index]);
      if (device == nullptr) continue;
      verbs_device_facts facts{};
      if (query(device, &facts) == 0 && facts.max_cqe > 0) {
        limit = std::min(limit, static_cast<std::size_t>(facts.max_cqe));
      }
      close(device);
    }
    free_list(devices);
  }
  ::dlclose(library);
  return limit;
}

// Connections share their receive buffers, so the completion queue has `receives + sends * universe` entries.
struct rxm_sizes {
  std::size_t universe = 1024;  // peers
  std::size_t sends = 128;      // on each connection
  std::size_t receives = 4096;  // of 16 KiB each

  // Every peer of the job has room. What the device has to spare is for peers that come later.
  [[nodiscard]] static constexpr rxm_sizes fitting(std::size_t peers, std::size_t queue_limit) noexcept {
    constexpr rxm_sizes usual;
    const std::size_t receives = std::clamp<std::size_t>(16 * peers, 128, 1024);
    const std::size_t room = queue_limit - std::min(queue_limit, receives);
    const std::size_t universe = std::max({peers, std::min(usual.universe, room / usual.sends), std::size_t{1}});
    return {universe, std::clamp<std::size_t>(room / universe, 8, usual.sends), receives};
  }
};

// Only a process's first call does anything, and nothing if libfabric has been used before. Without a verbs device,
// rxm is used only if it is `named`.
[[gnu::cold, gnu::noinline]] inline void ofi_start(std::size_t peers, bool named) {
  [[maybe_unused]] static const bool started = [&] {
    constexpr rxm_sizes usual;
    const std::size_t queue_limit = verbs_queue_limit();
    if (queue_limit == unlimited && !named) return true;
    const rxm_sizes wanted = rxm_sizes::fitting(peers, queue_limit);
    std::vector<const char*> lent;
    // NOLINTBEGIN(concurrency-mt-unsafe): libfabric's own providers set variables as they start, too
    const auto lend = [&](const char* name, std::size_t value) {
      if (std::getenv(name) == nullptr && ::setenv(name, text({value}).c_str(), 0) == 0) lent.push_back(name);
    };
    if (wanted.universe != usual.universe) lend("FI_UNIVERSE_SIZE", wanted.universe);
    if (wanted.sends != usual.sends) lend("FI_OFI_RXM_MSG_TX_SIZE", wanted.sends);
    lend("FI_OFI_RXM_MSG_RX_SIZE", wanted.receives);
    int count = 0;
    if (fi_param* known = nullptr; fi_getparams(&known, &count) == 0) fi_freeparams(known);
    for (const char* name : lent) ::unsetenv(name);
    // NOLINTEND(concurrency-mt-unsafe)
    return true;
  }();
}

}  // namespace sennit::detail
