// What survivors and spares tell each other: a spare's address, and the members of the communicator that it joins.
#pragma once

#include <sennit/membership/membership.hpp>
#include <sennit/rma/operations.hpp>
#include <sennit/wire/record.hpp>

#include <algorithm>
#include <charconv>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::detail {

// A spare takes the context id of its future communicator in advance, and the next pair for what comes before that.
struct spare_address {
  std::string_view rank;  // as membership::address() gives it
  label context;

  [[nodiscard]] label roster_label() const noexcept { return with_tag(context + context_label(2), 0); }
  [[nodiscard]] label greeting_label() const noexcept { return with_tag(context + context_label(2), 1); }
  [[nodiscard]] std::string as_text() const { return text({rank, "/", context_of(context)}); }

  [[nodiscard]] static spare_address in(std::string_view words) {
    words = trimmed(words);
    const std::size_t slash = std::min(words.rfind('/'), words.size());
    const char* const end = words.data() + words.size();
    std::uint32_t id = 0;
    if (slash == words.size() || std::from_chars(words.data() + slash + 1, end, id).ptr != end || id == 0 ||
        id % 2 != 0) {
      fail(errc::invalid_argument, {"this is not a spare's address. Pass the whole text that spare::address() gave."});
    }
    return {words.substr(0, slash), context_label(id)};
  }
};

struct roster_entry {
  std::uint64_t id;
  std::uint64_t first_host;
  std::uint32_t context;   // 0 for a member that is lost
  std::string_view spare;  // the address of a newcomer, or empty
};

[[nodiscard]] inline std::string write_roster(const std::vector<roster_entry>& entries) {
  record_writer out;
  out.number(static_cast<std::uint32_t>(entries.size()));
  for (const roster_entry& each : entries)
    out.number(each.id).number(each.first_host).number(each.context).string(each.spare);
  return out.bytes();
}

// Empty if it is malformed. The views point into the record.
[[nodiscard]] inline std::vector<roster_entry> read_roster(std::string_view record) {
  record_reader in(record);
  std::vector<roster_entry> entries;
  std::vector<std::uint64_t> ids;
  for (auto left = in.number<std::uint32_t>(); left != 0 && in.ok(); --left) {
    entries.push_back(
        {in.number<std::uint64_t>(), in.number<std::uint64_t>(), in.number<std::uint32_t>(), in.string()});
    ids.push_back(entries.back().id);
    if (entries.back().context % 2 != 0) return {};
  }
  std::sort(ids.begin(), ids.end());
  if (!in.finished() || std::adjacent_find(ids.begin(), ids.end()) != ids.end()) entries.clear();
  return entries;
}

// A send or receive that belongs to no communicator, and is complete until it is started.
[[nodiscard]] inline request make_unowned(core& engine, peer& other, label what, std::string& data, bool sending) {
  operation& op = make_internal(engine, other, what, {data.data(), data.size()}, sending, {});
  op.flags = 0;
  return request_access::pending(op);
}

// The membership that the program has on this communicator's transports, or else one for as long as this lives.
class borrowed_membership {
 public:
  explicit borrowed_membership(const std::shared_ptr<communicator_state>& state) : engine_(*state->users().home) {
    if (engine_.extensions.find(extension_kind::membership) != nullptr) return;
    own_.emplace(communicator_access::adopt(state->first() ? state->first() : state));
  }

  [[nodiscard]] membership& get() const {
    extension* const found = engine_.extensions.find(extension_kind::membership);
    if (found == nullptr) fail(errc::invalid_state, {"the membership that this spare listens through has ended"});
    return static_cast<membership&>(*found);
  }

  // The spare's peer, which may be lost, or still connecting.
  [[nodiscard]] peer& reach(const spare_address& spare) const {
    const std::string record = decode_address(spare.rank);
    peer* const known = find_peer(engine_, read_introduction(engine_, record).transports.id);
    return known != nullptr ? *known : engine_.peers.by_rank(get().add(spare.rank));
  }

  void await_connection(peer& other) const {
    wait_for_test(engine_, [&] { return !other.gated() || other.lost(); });
  }

 private:
  core& engine_;
  std::optional<membership> own_;
};

// `state` as a communicator of the same type as `like`.
template <std::derived_from<any_communicator> Communicator>
[[nodiscard]] Communicator adopt_like(const Communicator& like, std::shared_ptr<communicator_state> state) {
  Communicator made = like.context(0);
  static_cast<any_communicator&>(made) = communicator_access::adopt(std::move(state));
  return made;
}

}  // namespace sennit::detail
