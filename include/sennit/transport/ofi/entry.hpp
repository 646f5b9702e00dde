// What one entry of fi_getinfo's list tells about its address and its device.
#pragma once

#include <sennit/os/ip_address.hpp>
#include <sennit/transport/ofi/api.hpp>

#include <array>
#include <cstdio>
#include <new>
#include <optional>
#include <string>
#include <string_view>

namespace sennit::detail {

[[nodiscard]] inline std::string_view ofi_provider(const fi_info& entry) noexcept {
  return ofi_name(entry.fabric_attr->prov_name);
}

// "verbs" for "verbs;ofi_rxm".
[[nodiscard]] inline std::string_view ofi_core_provider(const fi_info& entry) noexcept {
  return ofi_provider(entry).substr(0, ofi_provider(entry).find(';'));
}

// Whether the kernel's own sockets carry it. Its domains are then network interfaces of any kind.
[[nodiscard]] inline bool ofi_uses_sockets(const fi_info& entry) noexcept {
  const std::string_view core = ofi_core_provider(entry);
  return core == "tcp" || core == "net" || core == "udp" || core == "sockets";
}

[[nodiscard]] inline const char* ofi_domain_name(const fi_info& entry) noexcept {
  return entry.domain_attr->name != nullptr ? entry.domain_attr->name : "";
}

// One device may have several domains.
[[nodiscard]] inline const char* ofi_device_name(const fi_info& entry) noexcept {
  const bool named =
      entry.nic != nullptr && entry.nic->device_attr != nullptr && entry.nic->device_attr->name != nullptr;
  return named ? entry.nic->device_attr->name : ofi_domain_name(entry);
}

[[nodiscard]] inline fi_link_attr ofi_link_of(const fi_info& entry) noexcept {
  return entry.nic != nullptr && entry.nic->link_attr != nullptr ? *entry.nic->link_attr : fi_link_attr{};
}

// The device's folder in sysfs. Empty unless it is on a PCI bus.
[[nodiscard, gnu::cold]] inline std::string ofi_device_folder(const fi_info& entry) {
  if (entry.nic == nullptr || entry.nic->bus_attr == nullptr || entry.nic->bus_attr->bus_type != FI_BUS_PCI) return {};
  const fi_pci_attr& place = entry.nic->bus_attr->attr.pci;
  std::array<char, 64> path{};
  static_cast<void>(std::snprintf(path.data(), path.size(), "/sys/bus/pci/devices/%04x:%02x:%02x.%x", place.domain_id,
                                  place.bus_id, place.device_id, place.function_id));
  return path.data();
}

// The entry's own address, if it uses IP.
[[nodiscard, gnu::cold]] inline std::optional<ip_address> ofi_ip_address(const fi_info& info) noexcept {
  const std::uint32_t format = info.addr_format;
  const bool uses_sockets = format == FI_SOCKADDR || format == FI_SOCKADDR_IN || format == FI_SOCKADDR_IN6;
  const auto* address = static_cast<const sockaddr*>(info.src_addr);
  if (!uses_sockets || address == nullptr || (address->sa_family != AF_INET && address->sa_family != AF_INET6))
    return {};
  return ip_address::of(address);
}

// "verbs;ofi_rxm on mlx5_0 (10.1.2.3)"
[[nodiscard, gnu::cold]] inline std::string ofi_title(const fi_info& entry) {
  std::string words = text({ofi_provider(entry), " on ", ofi_domain_name(entry)});
  if (const std::optional<ip_address> ip = ofi_ip_address(entry)) append(words, {" (", ip->to_string(), ")"});
  if (entry.addr_format == FI_SOCKADDR_IB) words += " (by its InfiniBand address)";
  return words;
}

// Of one entry. Null gives empty hints.
[[nodiscard]] inline ofi_owner<fi_info> ofi_copy(const fi_info* original) {
  ofi_owner<fi_info> twin(fi_dupinfo(original));
  if (!twin) throw std::bad_alloc();
  return twin;
}

}  // namespace sennit::detail
