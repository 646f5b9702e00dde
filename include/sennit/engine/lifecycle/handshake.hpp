// What ranks tell each other before they talk: a hello for the rank, and a card for each of its endpoints.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/error.hpp>
#include <sennit/engine/core.hpp>
#include <sennit/os/cpu_quota.hpp>
#include <sennit/wire/frame.hpp>
#include <sennit/wire/record.hpp>

#include <sched.h>

#include <array>
#include <bit>
#include <string>
#include <string_view>

namespace sennit::detail {

// The views point into the record that it was read from.
struct hello {
  static constexpr std::string_view magic = "sennit";

  std::string_view stack;
  std::string_view complaint;  // why that rank cannot go on, so that all fail together
  std::string_view agreed;     // see configuration
  std::string_view cpus;       // its affinity mask
  cpu_quota quota;
  bool big_endian = false;
  bool allows_mixed_order = false;
  std::uint32_t endpoints = 0;
  identity who;  // with no id
};

[[nodiscard, gnu::cold]] std::string write_hello(const core& engine, std::size_t endpoints, std::string_view complaint,
                                                 const cpu_quota& quota);

// `who` names the sender in errors.
[[nodiscard, gnu::cold]] hello read_hello(std::string_view bytes, phrase who);

[[gnu::cold]] void check_compatible(const hello& mine, const hello& theirs, phrase who);

// The outcome of opening one route's transport: its address, or why there is none.
struct route_card {
  errc failure = errc::ok;
  std::string_view text;
};

struct card {
  std::uint64_t id = 0;
  std::uint32_t first_number = 0;  // of its frames
  credit_terms for_job;
  credit_terms for_added;
  std::array<route_card, max_routes> routes{};
};

[[nodiscard, gnu::cold]] card read_card(record_reader& in, std::size_t routes, phrase who);

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
#include <sennit/base/spelling.hpp>

SENNIT_COLD_BEGIN
namespace sennit::detail {

[[gnu::noinline]] SENNIT_DECL std::string write_hello(const core& engine, std::size_t endpoints,
                                                      std::string_view complaint, const cpu_quota& quota) {
  cpu_set_t cpus{};
  std::string_view mask(reinterpret_cast<const char*>(&cpus),
                        ::sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? sizeof cpus : 0);
  while (mask.ends_with('\0')) mask.remove_suffix(1);
  const location& where = engine.local.who.where;
  record_writer out;
  out.string(hello::magic).number(wire_version).string(engine.fingerprint()).string(complaint);
  out.string(engine.configured.agreed).string(mask);
  out.number(std::uint32_t{std::endian::native == std::endian::big})
      .number(std::uint32_t{engine.settings.allow_mixed_byte_order});
  out.number(static_cast<std::uint32_t>(endpoints))
      .number(engine.local.who.secret[0])
      .number(engine.local.who.secret[1]);
  out.string(where.host_name).number(where.kernel).number(where.network_space).number(where.process_space);
  return out.number(where.process).number(where.user).number(quota.millicores).number(quota.cgroup).bytes();
}

inline constexpr std::uint32_t max_endpoints = 256;

[[gnu::noinline]] SENNIT_DECL hello read_hello(std::string_view bytes, phrase who) {
  record_reader in(bytes);
  if (in.string() != hello::magic) fail(errc::mismatch, {who, " is not making a communicator at this point"});
  if (const auto version = in.number<std::uint32_t>(); version != wire_version) {
    fail(errc::mismatch, {who, " speaks wire version ", version, " and this rank ", wire_version,
                          ". Build all ranks with one release of sennit."});
  }
  hello said;
  said.stack = in.string();
  said.complaint = in.string();
  said.agreed = in.string();
  said.cpus = in.string();
  said.big_endian = in.number<std::uint32_t>() != 0;
  said.allows_mixed_order = in.number<std::uint32_t>() != 0;
  said.endpoints = in.number<std::uint32_t>();
  for (std::uint64_t& word : said.who.secret) word = in.number<std::uint64_t>();
  location& where = said.who.where;
  where.host_name.append(in.string());
  for (std::uint64_t* word : {&where.kernel, &where.network_space, &where.process_space})
    *word = in.number<std::uint64_t>();
  where.process = in.number<std::uint32_t>();
  where.user = in.number<std::uint32_t>();
  said.quota.millicores = in.number<std::uint64_t>();
  said.quota.cgroup = in.number<std::uint64_t>();
  if (!in.finished() || said.endpoints == 0 || said.endpoints > max_endpoints)
    fail(errc::mismatch, {who, " sent a malformed greeting"});
  return said;
}

[[gnu::noinline]] SENNIT_DECL void check_compatible(const hello& mine, const hello& theirs, phrase who) {
  if (!theirs.complaint.empty()) fail(errc::invalid_argument, {who, ": ", theirs.complaint});
  if (theirs.stack != mine.stack) {
    fail(errc::mismatch, {who, " has the stack {", theirs.stack, "} and this rank {", mine.stack,
                          "}. Build all ranks with the same routes and protocols."});
  }
  for (std::string_view here = mine.agreed, there = theirs.agreed; here != there;) {
    const std::string_view own = next_word(here, "\n");
    const std::string_view other = next_word(there, "\n");
    if (own == other) continue;
    fail(errc::mismatch, {who, " has ", other.empty() ? "no such option" : other, ", and this rank has ",
                          own.empty() ? "no such option" : own, ". It must be the same on every rank."});
  }
  if (theirs.big_endian != mine.big_endian && !(theirs.allows_mixed_order && mine.allows_mixed_order)) {
    fail(errc::mismatch, {who,
                          " has the other byte order, and payloads are not converted. Set "
                          "options::allow_mixed_byte_order on both to accept that."});
  }
}

[[gnu::noinline]] SENNIT_DECL card read_card(record_reader& in, std::size_t routes, phrase who) {
  card read;
  read.id = in.number<std::uint64_t>();
  read.first_number = in.number<std::uint32_t>();
  bool sane = true;
  for (allowance* each :
       {&read.for_job.share, &read.for_job.lendable, &read.for_added.share, &read.for_added.lendable}) {
    const auto bytes = in.number<std::uint64_t>();
    sane = sane && bytes <= max_message_bytes;
    *each = {static_cast<std::int64_t>(bytes), in.number<std::uint32_t>()};
  }
  for (std::size_t route = 0; route < routes; ++route) {
    read.routes[route].failure = static_cast<errc>(in.number<std::uint32_t>());
    read.routes[route].text = in.string();
  }
  if (!in.ok() || !sane) fail(errc::mismatch, {who, " sent a malformed address"});
  return read;
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
