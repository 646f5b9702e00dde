// Lists the providers, devices and addresses to try, best first. Providers keep libfabric's order; among the interfaces
// of one, a job on a single host takes loopback. When none fits, the error tells what each one lacks.
#pragma once

#include <sennit/base/settings.hpp>
#include <sennit/os/interfaces.hpp>
#include <sennit/transport/ofi/devices.hpp>
#include <sennit/transport/ofi/entry.hpp>
#include <sennit/transport/ofi/profile.hpp>
#include <sennit/transport/ofi/startup.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::detail {

struct ofi_wish {
  std::string_view provider;
  std::string_view fabric;
  std::string_view domain;     // as in SENNIT_OFI_DOMAIN
  std::string_view interface;  // as in SENNIT_INTERFACE; it binds only providers that use IP
  bool loopback = true;
  bool rma = true;
  bool device_memory = false;
  bool scalable = false;  // threads will share the domain, if it has scalable endpoints
  std::size_t peers = 0;
  std::size_t turn = 0;       // the context's number on its host
  std::size_t rail = 0;       // of a striped transport
  bool needs_device = false;  // a provider on the kernel's sockets is taken only if it is named
};

struct ofi_candidate {
  ofi_owner<fi_info> info;
  std::string reason;  // for this device
};

// What the transport can cope with.
inline constexpr std::uint64_t ofi_modes = FI_CONTEXT | FI_CONTEXT2 | FI_RX_CQ_DATA;
inline constexpr int ofi_memory_modes =
    FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;

class ofi_selection {
 public:
  explicit ofi_selection(const ofi_wish& wish)
      : wish_(wish), provider_(lowered(trimmed(wish.provider))), domains_(choice_of_rail(wish.domain, wish.rail)) {
    if (const std::string_view own = choice_of_rail(wish.interface, wish.rail); !names_no_interface(own)) {
      interfaces_ = choose_interfaces(host_, own, "SENNIT_INTERFACE");
    }
    const std::string named = text({provider_, ",", lowered(setting("FI_PROVIDER"))});
    const bool tcp_is_layered = fi_version() < FI_VERSION(1, 18);
    ofi_start(wish.peers,
              named.find("rxm") != std::string::npos || (tcp_is_layered && named.find("tcp") != std::string::npos));
  }

  // Never empty.
  [[nodiscard, gnu::cold, gnu::noinline]] std::vector<ofi_candidate> candidates() const {
    std::vector<ofi_candidate> found;
    if (wish_.rma) found = arrange(list(hints(FI_MSG | FI_RMA).get()).get());
    if (found.empty()) found = arrange(list(hints(FI_MSG).get()).get());
    if (found.empty()) fail(errc::unsupported, {explanation()});
    return found;
  }

  // The same device and address, with what only some providers can be asked for.
  [[nodiscard, gnu::cold, gnu::noinline]] ofi_owner<fi_info> refine(ofi_owner<fi_info> chosen) const {
    std::uint64_t capabilities = FI_MSG | (chosen->caps & FI_RMA);
    const auto ask_for = [&](std::uint64_t more) {
      const ofi_owner<fi_info> wanted = hints(capabilities | more, ofi_provider(*chosen));
      if (more == FI_NAMED_RX_CTX && wish_.scalable) {
        wanted->domain_attr->threading = FI_THREAD_SAFE;
        // These contexts share connections, and one that is not polled would hold up the messages of the others.
        if (ofi_provider(*chosen) == "sockets") wanted->domain_attr->data_progress = FI_PROGRESS_AUTO;
      }
      const ofi_owner<fi_info> entries = list(wanted.get());
      for (const fi_info* entry = entries.get(); entry != nullptr; entry = entry->next) {
        if (ofi_title(*entry) != ofi_title(*chosen) || fabric_of(*entry) != fabric_of(*chosen)) continue;
        chosen = ofi_copy(entry);
        capabilities |= more;
        return;
      }
    };
    // Without FI_LOCAL_COMM, efa reaches its own host through the device. With it, that goes through the shm provider,
    // which rules out a descriptor to sleep on and does not survive a kill.
    if (ofi_provider(*chosen) == "efa") ask_for(FI_REMOTE_COMM);
    if (ofi_habits_of(*chosen).long_from != unlimited) ask_for(FI_TAGGED);
    if (wish_.device_memory && (capabilities & FI_RMA) != 0) ask_for(FI_HMEM);
    // Even a rank with one context must be able to name the receive contexts of its peers.
    if (chosen->domain_attr->max_ep_rx_ctx > 1) ask_for(FI_NAMED_RX_CTX);
    return chosen;
  }

  [[nodiscard]] ofi_owner<fi_info> choose() const { return refine(std::move(candidates().front().info)); }

 private:
  using entry_list = std::vector<const fi_info*>;

  // Some structures have grown, so the library must not assume later headers than these.
  static ofi_owner<fi_info> list(const fi_info* hints) {
    const std::uint32_t version = std::min<std::uint32_t>(FI_VERSION(FI_MAJOR_VERSION, FI_MINOR_VERSION), fi_version());
    fi_info* found = nullptr;
    return ofi_owner<fi_info>(fi_getinfo(version, nullptr, nullptr, 0, hints, &found) == 0 ? found : nullptr);
  }

  static std::string lowered(std::string_view typed) {
    std::string words(typed);
    for (char& letter : words) letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter + 32) : letter;
    return words;
  }

  static std::string_view fabric_of(const fi_info& entry) noexcept { return ofi_name(entry.fabric_attr->name); }

  // fi_freeinfo frees it.
  static char* lend(std::string_view name) { return name.empty() ? nullptr : ::strndup(name.data(), name.size()); }

  [[nodiscard]] ofi_owner<fi_info> hints(std::uint64_t capabilities, std::string_view provider = {}) const {
    ofi_owner<fi_info> hints = ofi_copy(nullptr);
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

  // Why an entry is ruled out, if it is.
  [[nodiscard]] std::string mismatch(const fi_info& entry) const {
    if (!wish_.fabric.empty() && wish_.fabric != fabric_of(entry)) return text({"lacks the fabric ", wish_.fabric});
    if (wish_.fabric.empty() && fabric_of(entry) == "efa-direct")
      return "has only efa-direct, which is sennit::efa_direct's";
    if (!domains_.admits(ofi_domain_name(entry), ofi_device_name(entry))) {
      return text({"lacks the domain ", trimmed(choice_of_rail(wish_.domain, wish_.rail))});
    }
    const std::optional<ip_address> ip = ofi_ip_address(entry);
    const bool elsewhere = ip ? place_of(*ip) == interfaces_.size() && !(wish_.loopback && ip->is_loopback())
                              : entry.addr_format == FI_SOCKADDR_IB;
    if (elsewhere && !interfaces_.empty()) return text({"has no address on SENNIT_INTERFACE=", wish_.interface});
    // libfabric has applied the filter, so what is listed has been named, unless the filter only excludes.
    const std::string_view filter = setting("FI_PROVIDER");
    const std::string_view flaw = ofi_habits_of(entry).flaw;
    if (!provider_.empty() || !(filter.empty() || filter.starts_with('^'))) return {};
    if (!flaw.empty()) return text({"is used only when it is named, since ", flaw});
    if (wish_.needs_device && ofi_uses_sockets(entry)) return "is used only when it is named, since it has no device";
    return {};
  }

  [[nodiscard]] std::size_t place_of(const ip_address& ip) const noexcept {
    std::size_t place = 0;
    while (place < interfaces_.size() && interfaces_[place].address != ip) ++place;
    return place;
  }

  // Lower is better. verbs lists InfiniBand addresses that rxm cannot open on RoCE, so they come after any of IP.
  [[nodiscard]] std::array<std::size_t, 8> cost(const fi_info& entry) const noexcept {
    const std::optional<ip_address> ip = ofi_ip_address(entry);
    const fi_link_attr link = ofi_link_of(entry);
    return {link.state == FI_LINK_DOWN,
            entry.addr_format == FI_SOCKADDR_IB,
            ip && ip->needs_scope(),
            ip && ip->is_loopback() != wish_.loopback,
            domains_.place_of(ofi_domain_name(entry), ofi_device_name(entry)),
            ip ? place_of(*ip) : 0,
            ip && !ip->is_v4(),
            unlimited - link.speed};
  }

  // Whether a rank on one can be expected to reach a rank on the other, and as fast. Devices on different subnets are
  // often not routed to each other, so that takes the user's word.
  [[nodiscard]] bool alike(const fi_info& first, const fi_info& other) const noexcept {
    const std::optional<ip_address> one = ofi_ip_address(first);
    const std::optional<ip_address> two = ofi_ip_address(other);
    const fi_link_attr link = ofi_link_of(first);
    const fi_link_attr other_link = ofi_link_of(other);
    if (first.addr_format != other.addr_format || link.state != other_link.state) return false;
    if (one && two && one->is_loopback() != two->is_loopback()) return false;
    if (domains_.names_some()) return true;
    if (link.speed != other_link.speed || ofi_name(link.network_type) != ofi_name(other_link.network_type))
      return false;
    return !one || !two || std::any_of(host_.begin(), host_.end(), [&](const interface_address& own) {
      return own.address == *one && one->shares_prefix(*two, own.prefix);
    });
  }

  [[nodiscard]] std::vector<ofi_candidate> arrange(const fi_info* entries) const {
    std::vector<ofi_candidate> found;
    for (const fi_info* first : first_of_each_provider(entries)) {
      entry_list usable;
      for (const fi_info* entry = first; entry != nullptr; entry = entry->next) {
        if (ofi_provider(*entry) != ofi_provider(*first) || !mismatch(*entry).empty()) continue;
        const auto cheaper = [&](const fi_info* one, const fi_info* other) { return cost(*one) < cost(*other); };
        usable.insert(std::upper_bound(usable.begin(), usable.end(), entry, cheaper), entry);
      }
      if (!usable.empty()) arrange_provider(usable, found);
    }
    return found;
  }

  // Each device's best address comes first, and the other addresses after all of those.
  void arrange_provider(const entry_list& usable, std::vector<ofi_candidate>& found) const {
    const fi_info& best = *usable.front();
    const auto is_loopback = [](const fi_info& entry) {
      return ofi_ip_address(entry).value_or(ip_address{}).is_loopback();
    };
    entry_list devices;
    entry_list spares;
    std::vector<device_facts> facts;
    for (const fi_info* entry : usable) {
      if (is_loopback(*entry) != is_loopback(best)) continue;
      const auto same = [&](const fi_info* other) {
        return std::strcmp(ofi_device_name(*entry), ofi_device_name(*other)) == 0;
      };
      const bool is_alike = entry == &best || alike(best, *entry);
      // Another interface may be a bridge or a tunnel, which is worth trying but is no rail.
      if (std::any_of(devices.begin(), devices.end(), same) || (!is_alike && ofi_uses_sockets(best))) {
        const auto repeats = [&](const fi_info* other) { return ofi_title(*other) == ofi_title(*entry); };
        if (std::none_of(devices.begin(), devices.end(), repeats) &&
            std::none_of(spares.begin(), spares.end(), repeats))
          spares.push_back(entry);
        continue;
      }
      const std::string folder = ofi_device_folder(*entry);
      devices.push_back(entry);
      facts.push_back({.alike = is_alike, .near = folder.empty() || is_near_device(folder)});
    }
    const std::vector<std::size_t> order = spread_over(facts, wish_.turn);
    // With a bar in a setting, each rail has a list of its own.
    const bool shares_list = wish_.domain.find('|') == std::string_view::npos &&
                             (wish_.interface.find('|') == std::string_view::npos || !ofi_ip_address(best));
    for (std::size_t step = 0; step < order.size(); ++step) {
      const std::size_t index = order[((shares_list ? wish_.rail : 0) + step) % order.size()];
      found.push_back({ofi_copy(devices[index]), reason(facts, index)});
    }
    for (const fi_info* entry : spares) found.push_back({ofi_copy(entry), "a further address"});
  }

  [[nodiscard]] std::string reason(const std::vector<device_facts>& facts, std::size_t index) const {
    const bool narrowed = !names_no_interface(wish_.domain) || !interfaces_.empty();
    const char* const which = narrowed ? " that the settings admit" : " that suits this job";
    if (facts.size() == 1) return text({"the only device", which});
    const auto peers = std::count_if(facts.begin(), facts.end(), [&](const device_facts& one) {
      return one.alike && one.near == facts[index].near;
    });
    std::string words = text({"one of ", facts.size(), " devices", narrowed ? which : "", ": "});
    if (!facts[index].alike) return words + "on another network than the first, or slower";
    append(words, {"turn ", wish_.turn, " among the ", peers, " alike ", facts[index].near ? "near" : "far from",
                   " this rank"});
    if (wish_.rail != 0) append(words, {", moved on for rail ", wish_.rail});
    return words;
  }

  static entry_list first_of_each_provider(const fi_info* entries) {
    entry_list firsts;
    for (const fi_info* entry = entries; entry != nullptr; entry = entry->next) {
      const auto same = [&](const fi_info* first) { return ofi_provider(*first) == ofi_provider(*entry); };
      if (std::none_of(firsts.begin(), firsts.end(), same)) firsts.push_back(entry);
    }
    return firsts;
  }

  // Judges a provider by its most promising entry.
  [[nodiscard]] std::string lack(const fi_info& first) const {
    const std::string name(ofi_provider(first));
    if (!provider_.empty() && !(';' + name + ';').starts_with(';' + provider_ + ';') &&
        !name.ends_with(';' + provider_)) {
      return "is not the one asked for";
    }
    std::string reason = "has no reliable datagram endpoint (FI_EP_RDM)";
    for (const fi_info* entry = &first; entry != nullptr; entry = entry->next) {
      if (ofi_provider(*entry) != name || entry->ep_attr->type != FI_EP_RDM) continue;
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
    for (const fi_info* first : first_of_each_provider(all.get())) {
      append(words, {first == all.get() ? ": " : ", ", ofi_provider(*first), " ", lack(*first)});
    }
    if (const std::string_view filter = setting("FI_PROVIDER"); !filter.empty()) {
      append(words, {". FI_PROVIDER=", filter, " hides the rest"});
    }
    return words + ". A provider whose device is missing is not listed; fi_info shows what is";
  }

  ofi_wish wish_;
  std::string provider_;
  device_choice domains_;
  std::vector<interface_address> host_ = host_interfaces();
  std::vector<interface_address> interfaces_;  // empty if the user chose none
};

}  // namespace sennit::detail
