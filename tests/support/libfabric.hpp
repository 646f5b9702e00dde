// Prepares a test process for libfabric, and names the providers that the tests run on.
#pragma once

#include <sennit/transport/efa.hpp>

#include "support/strict_efa/strict_efa.hpp"

#include <cstdlib>
#include <string>

namespace sennit::test {

// The strict provider's third fabric, whose regions must be bound to the endpoint and are addressed by offset.
struct bound_memory_traits {
  static constexpr std::string_view name = "bound_memory";
  static constexpr ofi_profile profile{.provider = "efa", .fabric = "bound-memory"};
  using aggregation = any_provider::aggregation;
};

// In the guest of tests/verbs/run.
[[nodiscard]] inline bool on_verbs() { return detail::setting("SENNIT_TEST_PROVIDER") == "verbs"; }

// Call it before the ranks are forked. They then inherit the loaded providers, which saves each a slow start.
inline void prepare_libfabric() {
  if (on_verbs()) return;  // the kernel lets no forked process use a device that its parent has opened
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread
  ::unsetenv("FI_PROVIDER");
  ::setenv("FI_SOCKETS_PE_WAITTIME", "0", 1);       // its progress thread would spin on a core that a rank needs
  ::setenv("FI_SOCKETS_MAX_BUF_SZ", "4194304", 1);  // with less it can hang: see docs/libfabric.md
  // NOLINTEND(concurrency-mt-unsafe)
  strict_efa::install();
  detail::ofi_start(0, true);
  fi_info* none = nullptr;
  const detail::ofi_owner<fi_info> hints(fi_allocinfo());
  hints->fabric_attr->prov_name = ::strdup("no-such-provider");
  fi_getinfo(FI_VERSION(1, 17), nullptr, nullptr, 0, hints.get(), &none);
}

// The TCP provider that is not layered. "tcp" means it from 1.18 on, and tcp;ofi_rxm before.
[[nodiscard]] inline const char* native_tcp() { return fi_version() < FI_VERSION(1, 18) ? "net" : "tcp"; }

[[nodiscard]] inline options on_provider(const std::string& provider) {
  prepare_libfabric();
  return {.ofi = {.provider = provider}};
}

}  // namespace sennit::test
