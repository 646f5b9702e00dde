// Chooses a provider and an interface. Providers keep libfabric's order; among the interfaces of one, a job on a single
// host takes loopback. When none fits, the error tells what each one lacks.
#pragma once

#include <sennit/base/settings.hpp>
#include <sennit/os/interfaces.hpp>
#include <sennit/transport/ofi/api.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::detail {

struct ofi_wish {
  std::string_view provider;
  std::string_view fabric;
  std::string_view domain;
  std::string_view interface;  // as in SENNIT_INTERFACE; it binds only providers that use IP
  bool loopback = true;
  bool rma = true;
  bool device_memory = false;
  bool scalable = false;  // threads will share the domain, if it has scalable endpoints
};

// What the transport can cope with.
inline constexpr std::uint64_t ofi_modes = FI_CONTEXT | FI_CONTEXT2 | FI_RX_CQ_DATA;
inline constexpr int ofi_memory_modes =
    FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;

// The entry's own address, if it uses IP.
[[nodiscard, gnu::cold]] inline std::optional<ip_address> ofi_ip_address(const fi_info& info) noexcept {
  const std::uint32_t format = info.addr_format;
  const bool uses_sockets = format == FI_SOCKADDR || format == FI_SOCKADDR_IN || format == FI_SOCKADDR_IN6;
  const auto* address = static_cast<const sockaddr*>(info.src_addr);
  if (!uses_sockets || address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
    return {};
  return ip_address::of(address);
}

class ofi_selection {
 public:
  explicit ofi_selection(const ofi_wish& wish) : wish_(wish), provider_(trimmed(wish.provider)) {
    for (char& letter : provider_) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 32) : letter;
    if (!names_no_interface(wish.interface)) {
      interfaces_ = choose_interfaces(host_interfaces(), wish.interface, "SENNIT_INTERFACE");
    }
  }

  [[nodiscard, gnu::cold, gnu::noinline]] ofi_owner<fi_info> choose() const {
    ofi_owner<fi_info> chosen;
    if (wish_.rma) chosen = best(list(hints(FI_MSG | FI_RMA).get()).get());
    if (!chosen) chosen = best(list(hints(FI_MSG).get()).get());
    if (!chosen) fail(errc::unsupported, {explanation()});
    if (wish_.device_memory && (chosen->caps & FI_RMA) != 0) {
      const ofi_owner<fi_info> wanted = hints(FI_MSG | FI_RMA | FI_HMEM, ofi_name(chosen->fabric_attr->prov_name));
      if (ofi_owner<fi_info> reaching = best(list(wanted.get()).get())) chosen = std::move(reaching);
    }
    if (chosen->domain_attr->max_ep_rx_ctx > 1) {
      if (ofi_owner<fi_info> named = with_contexts(*chosen)) return named;
    }
    return chosen;
  }

 private:
  // Some structures have grown, so the library must not assume later headers than these.
  static ofi_owner<fi_info> list(const fi_info* hints) {
    const std::uint32_t version = std::min<std::uint32_t>(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION), fi_version());
    fi_info* found = nullptr;
    return ofi_owner<fi_info>(fi_getinfo(version, nullptr, nullptr, 0, hints, &found) == 0 ? found : nullptr);
  }

  static ofi_owner<fi_info> copy(const fi_info* original) {
    ofi_owner<fi_info> twin(fi_dupinfo(original));
    if (!twin) throw std::bad_alloc();
    return twin;
  }

  // fi_freeinfo frees it.
  static char* lend(std::string_view name) { return name.empty() ? nullptr : ::strndup(name.data(), name.size()); }

  [[nodiscard]] ofi_owner<fi_info> hints(std::uint64_t capabilities, std::string_view provider = {}) const {
    ofi_owner<fi_info> hints = copy(nullptr);
    hints->caps = capabilities;
    hints->mode = ofi_modes;
    hints->ep_attr->type = FI_EP_RDM;
    hints->domain_attr->mr_mode = ofi_memory_modes | ((capabilities & FI_HMEM) != 0 ? FI_MR_HMEM : 0);
    hints->domain_attr->av_type = FI_AV_TABLE;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
    hints->fabric_attr->prov_name = lend(provider.empty() ? provider_ : provider);
    hints->fabric_attr->name = lend(wish_.fabric);
    return hints;
  }

  // Even a rank with one context must be able to name the receive contexts of its peers.
  [[nodiscard]] ofi_owner<fi_info> with_contexts(const fi_info& plain) const {
    const ofi_owner<fi_info> wanted =
        hints(FI_MSG | FI_NAMED_RX_CTX | (plain.caps & (wish_.device_memory ? FI_RMA | FI_HMEM : FI_RMA)),
              ofi_name(plain.fabric_attr->prov_name));
    if (wish_.scalable) {
      wanted->domain_attr->threading = FI_THREAD_SAFE;
      // These contexts share connections, and one that is not polled would hold up the messages of the others.
      if (ofi_name(plain.fabric_attr->prov_name) == "sockets") wanted->domain_attr->data_progress = FI_PROGRESS_AUTO;
    }
    return best(list(wanted.get()).get());
  }

  // Why the names of an entry rule it out, if they do.
  [[nodiscard]] std::string mismatch(const fi_info& entry) const {
    const std::string_view domain = ofi_name(entry.domain_attr->name);
    if (!wish_.fabric.empty() && wish_.fabric != ofi_name(entry.fabric_attr->name)) {
      return text({"lacks the fabric ", wish_.fabric});
    }
    if (!wish_.domain.empty() && wish_.domain != domain) return text({"lacks the domain ", wish_.domain});
    const std::optional<ip_address> ip = ofi_ip_address(entry);
    if (ip && !interfaces_.empty() && place_of(*ip) == interfaces_.size() && !(wish_.loopback && ip->is_loopback())) {
      return text({"has no address on SENNIT_INTERFACE=", wish_.interface});
    }
    return {};
  }

  [[nodiscard]] std::size_t place_of(const ip_address& ip) const noexcept {
    std::size_t place = 0;
    while (place < interfaces_.size() && interfaces_[place].address != ip) ++place;
    return place;
  }

  // Lower is better.
  [[nodiscard]] std::array<std::size_t, 4> cost(const fi_info& entry) const noexcept {
    const std::optional<ip_address> ip = ofi_ip_address(entry);
    if (!ip) return {};
    return {ip->needs_scope() ? 1U : 0U, ip->is_loopback() == wish_.loopback ? 0U : 1U, place_of(*ip),
            ip->is_v4() ? 0U : 1U};
  }

  [[nodiscard]] ofi_owner<fi_info> best(const fi_info* entries) const {
    const fi_info* chosen = nullptr;
    for (const fi_info* entry = entries; entry != nullptr; entry = entry->next) {
      if (!mismatch(*entry).empty()) continue;
      if (chosen == nullptr || (same_provider(*entry, *chosen) && cost(*entry) < cost(*chosen))) chosen = entry;
    }
    return chosen != nullptr ? copy(chosen) : nullptr;
  }

  static bool same_provider(const fi_info& one, const fi_info& other) noexcept {
    return ofi_name(one.fabric_attr->prov_name) == ofi_name(other.fabric_attr->prov_name);
  }

  // Judges a provider by its most promising entry.
  [[nodiscard]] std::string lack(const fi_info& first) const {
    const std::string name(ofi_name(first.fabric_attr->prov_name));
    if (!provider_.empty() && !(';' + name + ';').starts_with(';' + provider_ + ';') &&
        !name.ends_with(';' + provider_)) {
      return "is not the one asked for";
    }
    std::string reason = "has no reliable datagram endpoint (FI_EP_RDM)";
    for (const fi_info* entry = &first; entry != nullptr; entry = entry->next) {
      if (!same_provider(*entry, first) || entry->ep_attr->type != FI_EP_RDM) continue;
      if ((entry->caps & FI_MSG) == 0) {
        reason = "cannot send messages (FI_MSG)";
      } else if (const std::uint64_t modes = entry->mode & ~ofi_modes; modes != 0) {
        reason = text({"needs the mode ", spell(&modes, FI_TYPE_MODE)});
      } else if (reason = mismatch(*entry); reason.empty()) {
        return text({"refused a table of addresses, resource management, or memory modes within ",
                     spell(&ofi_memory_modes, FI_TYPE_MR_MODE)});
      }
    }
    return reason;
  }

  static std::string spell(const void* flags, fi_type type) {
    std::array<char, 256> words{};
    return fi_tostr_r(words.data(), words.size(), flags, type);
  }

  [[nodiscard]] std::string explanation() const {
    std::string words = text({"libfabric ", FI_MAJOR(fi_version()), ".", FI_MINOR(fi_version()), " has no usable "});
    append(words, {provider_, provider_.empty() ? "" : " ", "provider on this host"});
    const ofi_owner<fi_info> all = list(nullptr);
    for (const fi_info* entry = all.get(); entry != nullptr; entry = entry->next) {
      const fi_info* first = all.get();
      while (!same_provider(*first, *entry)) first = first->next;
      if (first == entry) {
        append(words, {entry == all.get() ? ": " : ", ", ofi_name(entry->fabric_attr->prov_name), " ", lack(*entry)});
      }
    }
    if (const std::string_view filter = setting("FI_PROVIDER"); !filter.empty()) {
      append(words, {". FI_PROVIDER=", filter, " hides the rest"});
    }
    return words + ". A provider whose device is missing is not listed; fi_info shows what is";
  }

  ofi_wish wish_;
  std::string provider_;
  std::vector<interface_address> interfaces_;  // empty if the user chose none
};

}  // namespace sennit::detail
