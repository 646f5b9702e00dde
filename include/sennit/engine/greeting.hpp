// What ranks tell each other before they talk: a hello for the rank, and a card for each of its contexts.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/error.hpp>
#include <sennit/engine/core.hpp>
#include <sennit/wire/frame.hpp>
#include <sennit/wire/record.hpp>

#include <sched.h>

#include <array>
#include <bit>
#include <string>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// The views point into the record that it was read from.
struct hello {
  static constexpr std::string_view magic = "sennit";

  std::string_view stack;
  std::string_view complaint;  // why that rank cannot go on, so that all fail together
  std::string_view cpus;       // its affinity mask
  bool big_endian = false;
  bool allows_mixed_order = false;
  std::uint32_t contexts = 0;
  identity who;  // with no id
};

[[nodiscard, gnu::cold, gnu::noinline]] inline std::string write_hello(const core& engine, std::size_t contexts,
                                                                       std::string_view complaint) {
  cpu_set_t cpus{};
  std::string_view mask(reinterpret_cast<const char*>(&cpus),
                        ::sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? sizeof cpus : 0);
  while (mask.ends_with('\0')) mask.remove_suffix(1);
  const location& where = engine.me.where;
  record_writer out;
  out.string(hello::magic).number(wire_version).string(engine.fingerprint()).string(complaint).string(mask);
  out.number(std::uint32_t{std::endian::native == std::endian::big})
      .number(std::uint32_t{engine.settings.allow_mixed_byte_order});
  out.number(static_cast<std::uint32_t>(contexts)).number(engine.me.secret[0]).number(engine.me.secret[1]);
  out.string(where.host_name).number(where.kernel).number(where.network_space).number(where.process_space);
  return out.number(where.process).number(where.user).bytes();
}

inline constexpr std::uint32_t max_contexts = 256;

// `who` names the sender in errors.
[[nodiscard, gnu::cold, gnu::noinline]] inline hello read_hello(std::string_view bytes, phrase who) {
  record_reader in(bytes);
  if (in.string() != hello::magic) fail(errc::mismatch, {who, " is not making a communicator at this point"});
  if (const auto version = in.number<std::uint32_t>(); version != wire_version) {
    fail(errc::mismatch, {who, " speaks wire version ", version, " and this rank ", wire_version,
                          ". Build all ranks with one release of sennit."});
  }
  hello said;
  said.stack = in.string();
  said.complaint = in.string();
  said.cpus = in.string();
  said.big_endian = in.number<std::uint32_t>() != 0;
  said.allows_mixed_order = in.number<std::uint32_t>() != 0;
  said.contexts = in.number<std::uint32_t>();
  for (std::uint64_t& word : said.who.secret) word = in.number<std::uint64_t>();
  location& where = said.who.where;
  where.host_name.append(in.string());
  for (std::uint64_t* word : {&where.kernel, &where.network_space, &where.process_space})
    *word = in.number<std::uint64_t>();
  where.process = in.number<std::uint32_t>();
  where.user = in.number<std::uint32_t>();
  if (!in.finished() || said.contexts == 0 || said.contexts > max_contexts)
    fail(errc::mismatch, {who, " sent a malformed greeting"});
  return said;
}

[[gnu::cold, gnu::noinline]] inline void check_compatible(const hello& mine, const hello& theirs, phrase who) {
  if (!theirs.complaint.empty()) fail(errc::invalid_argument, {who, ": ", theirs.complaint});
  if (theirs.stack != mine.stack) {
    fail(errc::mismatch, {who, " has the stack {", theirs.stack, "} and this rank {", mine.stack,
                          "}. Build all ranks with the same routes and protocols."});
  }
  if (theirs.big_endian != mine.big_endian && !(theirs.allows_mixed_order && mine.allows_mixed_order)) {
    fail(errc::mismatch, {who,
                          " has the other byte order, and payloads are not converted. Set "
                          "options::allow_mixed_byte_order on both to accept that."});
  }
}

struct card {
  std::uint64_t id = 0;
  std::uint32_t first_number = 0;  // of its frames
  allowance share;                 // for each context of its job
  allowance added_share;           // for each added peer
  std::array<route_card, max_routes> routes{};
};

[[nodiscard, gnu::cold, gnu::noinline]] inline card read_card(record_reader& in, std::size_t routes, phrase who) {
  card read;
  read.id = in.number<std::uint64_t>();
  read.first_number = in.number<std::uint32_t>();
  bool sane = true;
  for (std::int64_t* amount :
       {&read.share.bytes, &read.share.offers, &read.added_share.bytes, &read.added_share.offers}) {
    const auto value = in.number<std::uint64_t>();
    sane = sane && value <= max_message_bytes;
    *amount = static_cast<std::int64_t>(value);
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
