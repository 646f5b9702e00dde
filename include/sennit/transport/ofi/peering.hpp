// Whether two libfabric endpoints can talk, and within which limits. Both ends come to the same answers.
#pragma once

#include <sennit/transport/limits.hpp>
#include <sennit/transport/ofi/port.hpp>
#include <sennit/transport/ofi/wire.hpp>

#include <algorithm>
#include <string>

namespace sennit::detail {

[[nodiscard, gnu::cold, gnu::noinline]] inline ofi_address ofi_address_of(ofi_port& port, const std::string& lifeline) {
  const ofi_domain& domain = port.domain();
  const fi_info& info = domain.info();
  const std::optional<ip_address> ip = ofi_ip_address(info);
  std::string kind(ofi_name(info.fabric_attr->prov_name));
  if (ip) append(kind, {ip->is_v4() ? " over IPv4" : " over IPv6"});
  if (ofi_name(info.fabric_attr->name) == "efa-direct") kind = "efa-direct";
  return {
      .kind = kind,
      .name = domain.name(),
      .lifeline = lifeline,
      .lane = static_cast<std::uint32_t>(port.lane_index()),
      .packet_bytes = static_cast<std::uint32_t>(port.packet_bytes()),
      .one_host = domain.habits().one_host || (ip && ip->is_loopback()),
      .real_writes = domain.habits().real_writes,
      .long_frames = port.long_frames(),
      .rma_bytes = domain.has_rma() ? std::min(domain.size_limit(ofi_option_max_rma), domain.habits().rma_bytes) : 0,
      .stamps_address = port.memory().table_key().address,
      .stamps_key = port.memory().table_key().key};
}

[[nodiscard, gnu::cold, gnu::noinline]] inline std::string ofi_refusal(const ofi_address& own, const ofi_address& other,
                                                                       bool same_host) {
  if (own.kind != other.kind) {
    return text({"needs one provider at both ends, but has ", own.kind, " here and ", other.kind, " there"});
  }
  if ((own.one_host || other.one_host) && !same_host) {
    return text({"needs the same host, since ", own.kind, " has no address beyond it"});
  }
  return {};
}

// The name in /dev/shm of a peer's endpoint, if the shm provider made one for that very process.
[[nodiscard, gnu::cold]] inline std::string ofi_shared_file(const ofi_address& other, std::uint32_t process) {
  constexpr std::string_view scheme = "fi_shm://";
  if (other.kind != "shm" || !other.name.starts_with(text({scheme, process, ":"}))) return {};
  const std::string file(other.name.c_str() + scheme.size());
  return file.find_first_not_of("0123456789:") == std::string::npos ? file : std::string();
}

// How many packets may be on their way to one peer. Together, a receiver's peers stay within the 1,024 that rxm has
// ready, or 32 each in a larger job.
[[nodiscard]] inline std::uint64_t ofi_window(const ofi_habits& habits, const transport_setup& setup) noexcept {
  if (!habits.hoards) return UINT64_MAX;
  return static_cast<std::uint64_t>(std::clamp(1024 / std::max({setup.peers, setup.local_peers, 1}), 32, 512));
}

[[nodiscard, gnu::cold]] inline limits ofi_limits(const ofi_domain& domain, const ofi_profile& profile,
                                                  const ofi_address& own, const ofi_address& other) noexcept {
  const ofi_habits& habits = domain.habits();
  const std::size_t frame_bytes = std::min(own.packet_bytes, other.packet_bytes) - ofi_overhead;
  const bool long_frames = own.long_frames && other.long_frames;
  const std::size_t gather_bytes = long_frames ? ofi_long_frame::max_bytes : frame_bytes;
  return {.frame_bytes = frame_bytes,
          .gather_bytes = domain.info().tx_attr->iov_limit > 1 ? gather_bytes : 0,
          .gather_from = std::min(16 * kib, frame_bytes / 2),
          .eager_bytes = profile.eager_bytes != 0 ? profile.eager_bytes : habits.eager_bytes,
          .rma_bytes = std::min(own.rma_bytes, other.rma_bytes),
          .rma_from = profile.rma_from != 0 ? profile.rma_from : habits.rma_from};
}

}  // namespace sennit::detail
