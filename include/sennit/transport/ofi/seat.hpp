// Finds a context its endpoint: a lane of its rank's scalable one, or the first candidate that opens.
#pragma once

#include <sennit/base/spelling.hpp>
#include <sennit/transport/ofi/domain.hpp>
#include <sennit/transport/ofi/selection.hpp>
#include <sennit/transport/setup.hpp>

#include <algorithm>
#include <memory>
#include <string>

namespace sennit::detail {

struct ofi_seat {
  std::shared_ptr<ofi_domain> domain;
  std::size_t lane = 0;
  std::string reason;  // for this device, and why each one before it did not open
};

[[nodiscard, gnu::cold]] inline ofi_wish ofi_wish_of(const transport_setup& setup, const ofi_profile& profile,
                                                     std::size_t rail) noexcept {
  const ofi_options& settings = setup.settings.ofi;
  const int local_rank = setup.local_rank >= 0 ? setup.local_rank : setup.rank;
  return {
      .provider = profile.provider.empty() ? settings.provider : profile.provider,
      .fabric = profile.fabric,
      .domain = trimmed(settings.domain).empty() ? setting("SENNIT_OFI_DOMAIN") : trimmed(settings.domain),
      .interface = setting("SENNIT_INTERFACE"),
      .loopback = setup.loopback_only,
      .rma = settings.rma,
      .device_memory = settings.device_memory,
      .scalable = setup.shared != nullptr && setup.contexts > 1 && settings.scalable_endpoint && setup.context == 0,
      .peers = static_cast<std::size_t>(std::max({setup.peers, setup.local_peers, 0})),
      .turn = static_cast<std::size_t>(local_rank * setup.contexts + setup.context),
      .rail = rail,
      .needs_device = profile.optional && spelled_as_variable(setup.settings.routes).find("OFI") == std::string::npos};
}

// A rank's first context opens the scalable endpoint. Those past the provider's limit get an endpoint each.
[[nodiscard, gnu::cold, gnu::noinline]] inline ofi_seat ofi_find_seat(const transport_setup& setup,
                                                                      const ofi_profile& profile, std::size_t rail) {
  if (setup.shared != nullptr && *setup.shared && setup.contexts > 1) {
    auto common = std::static_pointer_cast<ofi_domain>(*setup.shared);
    const auto context = static_cast<std::size_t>(setup.context);
    if (context < common->lanes()) return {std::move(common), context, "that of the first context"};
  }
  if (profile.optional && setup.loopback_only && trimmed(setup.settings.routes).empty()) {
    fail(errc::unsupported, {"a job on one host does not need it"});
  }
  const ofi_wish wish = ofi_wish_of(setup, profile, rail);
  const ofi_selection selection(wish);
  std::string failures;
  errc code = errc::ok;
  for (ofi_candidate& candidate : selection.candidates()) {
    const std::string title = ofi_title(*candidate.info);
    try {
      ofi_owner<fi_info> info = selection.refine(std::move(candidate.info));
      const std::size_t lanes =
          wish.scalable ? std::min(static_cast<std::size_t>(setup.contexts), ofi_domain::lane_limit(*info)) : 1;
      auto domain = std::make_shared<ofi_domain>(std::move(info), lanes, setup.settings.ofi.wait_descriptor);
      if (domain->scalable()) *setup.shared = domain;
      return {std::move(domain), 0, text({candidate.reason, failures.empty() ? "" : "; did not open: ", failures})};
    } catch (const error& failure) {
      if (code == errc::ok) code = failure.code();
      std::string_view cause = failure.what();
      if (cause.starts_with(ofi_error_prefix)) cause.remove_prefix(ofi_error_prefix.size());
      append(failures, {failures.empty() ? "" : "; ", title, ": ", cause});
    }
  }
  fail(code, {ofi_error_prefix, "no device opened: ", failures});
}

}  // namespace sennit::detail
