// What single providers must be told or asked through calls of their own. The numbers are part of their ABI, and the
// headers of 1.17 lack them.
#pragma once

#include <sennit/os/mapping.hpp>
#include <sennit/transport/ofi/entry.hpp>

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace sennit::detail {

// OFI_MR_NOCACHE, with which rxm registers its own buffers with verbs. The key then ends when the region is closed.
inline constexpr std::uint64_t verbs_bypass_cache = std::uint64_t{1} << 60;

inline constexpr int efa_emulated_read = -(0xefa << 16) + 1;     // FI_OPT_EFA_EMULATED_READ
inline constexpr int efa_emulated_write = -(0xefa << 16) + 2;    // FI_OPT_EFA_EMULATED_WRITE
inline constexpr int cxi_set_match_events = -(0xccc << 16) + 3;  // FI_OPT_CXI_SET_MR_MATCH_EVENTS
inline constexpr int cxi_set_optimized = -(0xccc << 16) + 5;     // FI_OPT_CXI_SET_OPTIMIZED_MRS
inline constexpr int cxi_set_key_cache = -(0xccc << 16) + 7;     // FI_OPT_CXI_SET_PROV_KEY_CACHE

// A version that cannot say emulates writes, and reads too by default.
[[nodiscard, gnu::cold]] inline bool efa_emulates(fid_ep& endpoint, int option) noexcept {
  bool emulated = true;
  std::size_t length = sizeof emulated;
  return fi_getopt(&endpoint.fid, FI_OPT_ENDPOINT, option, &emulated, &length) != 0 || emulated;
}

// Before the domain has an endpoint or a region. Tells whether closing a region now ends all access to it.
[[nodiscard, gnu::cold]] inline bool cxi_make_keys_revocable(fid_domain& domain, bool provider_keys) noexcept {
  const auto set = [&](int option, bool value) { return fi_control(&domain.fid, option, &value) == 0; };
  return set(cxi_set_match_events, true) &&
         (!provider_keys || (set(cxi_set_key_cache, false) && set(cxi_set_optimized, false)));
}

// An endpoint of verbs;ofi_rxm whose connections share one receive queue, or null if the device has none.
//
// Up to 2.6, rxm posts a buffer to a connection that it has just freed, if a message from it waits as it closes. A
// shared queue outlives every connection. Short of FI_OFI_RXM_USE_SRX, rxm takes one only when the provider's name
// mentions tcp, which an exclusion does at no other cost. iWARP cannot wait for a buffer, so it must not share them.
[[nodiscard, gnu::cold, gnu::noinline]] inline fid_ep* rxm_open_sharing_receives(fid_domain& domain,
                                                                                 const fi_info& info) {
  if (ofi_name(info.fabric_attr->name) == "Ethernet-iWARP") return nullptr;
  const ofi_owner<fi_info> sharing = ofi_copy(&info);
  std::free(std::exchange(sharing->fabric_attr->prov_name, ::strdup("verbs;ofi_rxm;^tcp")));
  fid_ep* made = nullptr;
  return fi_endpoint(&domain, sharing.get(), &made, nullptr) == 0 ? made : nullptr;
}

// Whether the provider's cache of registrations hears of munmap. It does not if another library has replaced its
// hooks. The first registration stays open, so the second has the same key only if it is the cached one.
[[nodiscard, gnu::cold, gnu::noinline]] inline bool verbs_cache_is_sound(fid_domain& domain) noexcept {
  const std::size_t bytes = page_size();
  const auto map = [&](void* place) {
    return ::mmap(place, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  };
  const auto enrol = [&](void* page) {
    fid_mr* made = nullptr;
    return ofi_owner<fid_mr>(fi_mr_reg(&domain, page, bytes, FI_READ, 0, 0, 0, &made, nullptr) == 0 ? made : nullptr);
  };
  void* const first = map(nullptr);
  if (first == MAP_FAILED) return false;
  const ofi_owner<fid_mr> before = enrol(first);
  ::munmap(first, bytes);
  void* const second = map(first);
  if (second == MAP_FAILED) return false;
  const ofi_owner<fid_mr> after = second == first ? enrol(second) : nullptr;
  ::munmap(second, bytes);
  return before && after && fi_mr_key(before.get()) != fi_mr_key(after.get());
}

}  // namespace sennit::detail
