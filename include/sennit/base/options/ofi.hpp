// The numbers of the libfabric transports: ofi, efa and efa_direct.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/option_list.hpp>

#include <cstddef>
#include <string>

namespace sennit {

struct ofi_options {
  // A provider as fi_info names it, such as "tcp" or "verbs;ofi_rxm". Empty takes the first that FI_PROVIDER admits.
  // efa and efa_direct ignore it.
  std::string provider{};
  // The devices to use, as fi_info names their domains: "mlx5_0", "mlx5_0,mlx5_2" or "^mlx5_1". Ranks take turns
  // among several. Empty leaves it to what the host has.
  std::string domain{};
  // The largest libfabric message, from 256 bytes to 16 MiB, and less if the device needs it. 0 suits the provider.
  std::size_t packet_bytes = 0;
  // Small frames share a packet up to this size.
  std::size_t bundle_bytes = 16 * detail::kib;
  // The packets that are kept posted for receiving. 0 suits the provider.
  std::size_t receive_slots = 0;
  // The sends, gets and puts in flight. Beyond it, only a peer that has none may start one.
  std::size_t operations = 128;
  // The same, for one peer.
  std::size_t operations_per_peer = 32;
  // Whether to use get and put where the provider has them.
  bool rma = true;
  // Whether to ask for FI_HMEM, so that gets and puts reach device memory. Some providers are then slower on the
  // host's.
  bool device_memory = false;
  // Whether to sleep on the completion queue's descriptor. Having one slows every message on some providers; without
  // it, a rank that has been idle for long notices a message up to 10 ms late.
  bool wait_descriptor = true;
  // Whether a rank's contexts share a scalable endpoint where the provider has one.
  bool scalable_endpoint = true;

  [[gnu::cold]] void describe(option_list& list) {
    list.add("provider", provider);
    list.add("domain", domain);
    list.add("packet_bytes", packet_bytes, {.least = 256, .most = 16 << 20, .allows_zero = true});
    list.add("bundle_bytes", bundle_bytes);
    list.add("receive_slots", receive_slots, {.least = 0, .most = 1024});
    list.add("operations", operations, {.least = 1, .most = 256});
    list.add("operations_per_peer", operations_per_peer, {.least = 1, .most = 256});
    list.add("rma", rma);
    list.add("device_memory", device_memory);
    list.add("wait_descriptor", wait_descriptor);
    list.add("scalable_endpoint", scalable_endpoint);
  }
};

}  // namespace sennit
