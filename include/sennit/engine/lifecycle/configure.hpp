// Gathers the options of a communicator and of its stack's policies, and lets the file and the environment change them.
#pragma once

#include <sennit/base/options.hpp>
#include <sennit/base/type_list.hpp>
#include <sennit/engine/lifecycle/configuration.hpp>
#include <sennit/os/overrides.hpp>
#include <sennit/transport/reconnection.hpp>

#include <array>
#include <span>
#include <string_view>

namespace sennit::detail {

// Lists the communicator's own options.
[[gnu::cold]] void describe_options(options& all, option_table& table);

// `table` has the policies' options, and gets those of `settings`. Routes from `first_encrypted` on encrypt.
[[nodiscard, gnu::cold]] configuration apply_configuration(options& settings, option_table& table,
                                                           std::span<const std::string_view> routes,
                                                           std::size_t first_encrypted);

// Gives each policy's options a copy of their own in `settings`, and lists that.
template <class... Policies>
void describe_policies(options& settings, option_table& table, type_list<Policies...> /*policies*/);

template <class Policy>
void describe_policy([[maybe_unused]] options& settings, [[maybe_unused]] option_table& table) {
  if constexpr (configurable<Policy>) {
    table.begin_group(Policy::name);
    policy_options_access::own_copy<typename Policy::options>(settings.policies).describe(table);
  }
  if constexpr (requires { typename Policy::inner_policies; }) {
    describe_policies(settings, table, typename Policy::inner_policies{});
  }
}

template <class... Policies>
void describe_policies(options& settings, option_table& table, type_list<Policies...> /*policies*/) {
  (describe_policy<Policies>(settings, table), ...);
}

template <class Observer, class... Routes>
[[nodiscard, gnu::cold]] configuration configure(options& settings, type_list<Routes...> /*routes*/) {
  option_table table(option_table::reader::communicator);
  using transports = type_list<typename Routes::transport_type...>;
  using others = type_list<typename Routes::aggregation_type..., Observer>;
  describe_policies(settings, table, joined<transports, typename Routes::protocols..., others>{});
  const std::array<std::string_view, sizeof...(Routes)> names{Routes::transport_type::name...};
  constexpr std::size_t plain = (std::size_t{!encrypting_transport<typename Routes::transport_type>} + ...);
  return apply_configuration(settings, table, names, plain);
}

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
#include <sennit/engine/lifecycle/route_choice.hpp>

SENNIT_COLD_BEGIN
namespace sennit::detail {

[[gnu::noinline]] SENNIT_DECL void describe_options(options& all, option_table& table) {
  const auto group = [&](const char* name, auto& fields) {
    table.begin_group(name);
    fields.describe(table);
  };
  group("", all);
  group("shm", all.shm);
  group("tcp", all.tcp);
  group("ofi", all.ofi);
  group("scif", all.scif);
  group("tls", all.tls);
  group("resilient", all.resilient);
}

// A policy that is in several routes has been listed for each.
[[gnu::cold]] inline void add_line_once(std::string& lines, const std::string& line) {
  if (text({"\n", lines}).find(text({"\n", line})) == std::string::npos) append(lines, {line});
}

[[gnu::noinline]] SENNIT_DECL configuration apply_configuration(options& settings, option_table& table,
                                                                std::span<const std::string_view> routes,
                                                                std::size_t first_encrypted) {
  configuration made;
  describe_options(settings, table);
  try {
    table.apply_overrides();
    for (const named_option& each : table.entries()) each.check();
    choose_routes(settings.routes, routes, first_encrypted, made);
  } catch (const error& fault) {
    append(made.complaint, {fault.what()});
    return made;
  }
  for (const named_option& each : table.entries()) {
    if (each.rule.must_agree) add_line_once(made.agreed, text({"options::", each.name, " = ", each.value(), "\n"}));
    if (!settings.report) continue;
    const char* const remark = each.source.empty() ? "" : "  # ";
    add_line_once(made.listing, text({"  ", each.name, " = ", each.value(), remark, each.source, "\n"}));
  }
  if (settings.report && !table.passed_over().empty()) {
    append(made.listing, {"  # not options of this communicator:", table.passed_over(), "\n"});
  }
  return made;
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
