// Reads options::routes: "tcp", "ofi,shm", "^ofi" or "all".
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/spelling.hpp>
#include <sennit/engine/lifecycle/configuration.hpp>

#include <array>
#include <span>
#include <string>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// One setting may serve programs with different stacks, so these are no error where they are missing.
inline constexpr const char* library_routes = "shm|tcp|tls|ofi|efa|efa_direct|scif|striped|resilient|self";

[[nodiscard, gnu::cold]] inline std::string without_spaces(std::string_view name) {
  std::string out;
  while (!name.empty()) append(out, {next_word(name, " \t")});
  return spelled_as_variable(out);
}

// A bit for each route of that name, or else for each that has it as a part, as resilient<tcp> has tcp.
[[nodiscard, gnu::cold]] inline unsigned routes_named(std::string_view typed,
                                                      std::span<const std::string_view> routes) {
  if (is_one_of(typed, "all")) return (1U << routes.size()) - 1;
  const std::string wanted = without_spaces(typed);
  nearest_name nearest(typed);
  unsigned whole = 0;
  unsigned partly = 0;
  for (std::size_t route = 0; route < routes.size(); ++route) {
    nearest.consider(routes[route]);
    if (without_spaces(routes[route]) == wanted) whole |= 1U << route;
    for (std::string_view rest = routes[route]; !rest.empty();) {
      if (spelled_as_variable(next_word(rest, "<>,")) == wanted) partly |= 1U << route;
    }
  }
  if ((whole | partly) != 0) return whole != 0 ? whole : partly;
  for (std::string_view rest = library_routes; !rest.empty();) nearest.consider(next_word(rest, "|"));
  if (nearest.is_exact() || is_one_of(trimmed(typed.substr(0, typed.find('<'))), "striped|resilient")) return 0;
  fail(errc::invalid_argument, {"options::routes names no route \"", typed, "\". The nearest is ", nearest.name()});
}

// Takes the first name off `rest`, with all that it has in angle brackets.
[[nodiscard, gnu::cold]] inline std::string_view next_route_name(std::string_view& rest) noexcept {
  std::size_t length = 0;
  for (int depth = 0; length < rest.size(); ++length) {
    const char letter = rest[length];
    if (depth <= 0 && (letter == '^' || letter == ',' || letter == ';' || is_space(letter))) break;
    depth += letter == '<' ? 1 : letter == '>' ? -1 : 0;
  }
  const std::string_view name = rest.substr(0, length);
  rest.remove_prefix(length != 0 ? length : 1);
  return name;
}

// The routes that are listed trade places among themselves, so a list that only leaves some out changes no order, and
// ranks may differ in it. Those from `first_encrypted` on encrypt.
[[gnu::cold]] inline void choose_routes(std::string_view typed, std::span<const std::string_view> routes,
                                        std::size_t first_encrypted, configuration& out) {
  std::array<std::uint8_t, max_routes> listed{};
  std::size_t count = 0;
  unsigned wanted = 0;
  unsigned barred = 0;
  bool excludes = false;
  bool includes = false;
  for (std::string_view rest = typed; !rest.empty();) {
    excludes = excludes || rest.front() == '^';
    const std::string_view name = next_route_name(rest);
    if (name.empty()) continue;
    const unsigned named = routes_named(name, routes);
    for (std::uint8_t route = 0; !excludes && route < routes.size(); ++route) {
      if (((named & ~wanted) >> route & 1) != 0) listed[count++] = route;
    }
    includes = includes || !excludes;
    (excludes ? barred : wanted) |= named;
  }
  if (includes) barred |= ~wanted;
  std::string all;
  std::string order;
  bool any = false;
  bool encrypted = false;
  count = 0;
  for (std::size_t place = 0; place < routes.size(); ++place) {
    const std::size_t route = (wanted >> place & 1) != 0 ? listed[count++] : place;
    out.order[place] = static_cast<std::uint8_t>(route);
    out.disabled[route] = (barred >> route & 1) != 0;
    append(all, {place != 0 ? "," : "", routes[place]});
    append(order, {place != 0 ? "," : "", routes[route]});
    if (out.disabled[route]) continue;
    if (encrypted && route < first_encrypted) {
      fail(errc::invalid_argument, {"options::routes is \"", typed, "\", but ", routes[route],
                                    " after tls would be a fallback to plain text. Put tls last."});
    }
    encrypted = route >= first_encrypted;
    any = true;
  }
  if (!any)
    fail(errc::invalid_argument, {"options::routes is \"", typed, "\", which leaves none of this stack's: ", all});
  if (routes.size() > 1) append(out.agreed, {"the order of options::routes = ", order, "\n"});
}

}  // namespace sennit::detail
SENNIT_COLD_END
