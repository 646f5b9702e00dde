// The survivors' side of bringing a communicator back to size. They agree on the lost places, connect to a spare for
// each, agree on their context ids, and then each sends each newcomer the roster. So whoever dies meanwhile, all that
// live have the same members, and a newcomer has met every live one.
#pragma once

#include <sennit/membership/roster.hpp>
#include <sennit/recovery/shrink.hpp>

#include <concepts>
#include <exception>
#include <list>
#include <string>
#include <vector>

namespace sennit {
namespace detail {

class replacement {
 public:
  replacement(const std::shared_ptr<communicator_state>& old, std::vector<std::string>& spares)
      : old_(old), engine_(*old->users().home), spares_(spares), membership_(old), members_(old->users().members) {}

  [[nodiscard]] std::shared_ptr<communicator_state> run() {
    agree_on_places();
    const std::exception_ptr trouble = connect_spares();
    auto made = std::make_shared<communicator_state>(old_);
    const ballot decision = agree_on_contexts(call, *old_, *made, !trouble);
    if (trouble) std::rethrow_exception(trouble);
    if ((decision.bits & says_no) != 0) fail(errc::unreachable, {call, ": another rank could not add a spare"});
    std::string roster = write_roster(settle_members(decision));
    made->take_members(members_);
    send_to_newcomers(roster);
    spares_.erase(spares_.begin(), spares_.begin() + std::ssize(places_));
    return made;
  }

 private:
  static constexpr const char* call = "replace_lost";

  void agree_on_places() {
    record_writer listed;
    for (const std::string& each : spares_) listed.string(trimmed(each));
    // Odd, and not agree()'s, so that it meets no other call.
    const auto ticket = static_cast<std::uint32_t>(fnv_hash(listed.bytes())) | 3;
    const ballot decision = agree_on(call, *old_, true, ticket);
    check_same_call(call, decision, ticket, UINT32_MAX);
    for (std::size_t place = 0; place < members_.size(); ++place) {
      if (decision.tickets[place] == ballot::lost) places_.push_back(place);
    }
    if (places_.size() > spares_.size()) {
      fail(errc::limit_exceeded, {call, ": ", places_.size(), " ranks are lost, and there are ", spares_.size(),
                                  " spares. Give more, or call shrink()."});
    }
  }

  // An error waits until the other survivors have heard of it.
  [[nodiscard]] std::exception_ptr connect_spares() {
    try {
      for (std::size_t next = 0; next < places_.size(); ++next) {
        const spare_address address = spare_address::in(spares_[next]);
        peer& newcomer = membership_.reach(address);
        if (std::any_of(members_.begin(), members_.end(),
                        [&](const member& each) { return each.endpoint == &newcomer; })) {
          fail(errc::invalid_argument, {"it is a member already, or is listed twice"});
        }
        pins_.emplace_back(newcomer);
        members_[places_[next]] = {&newcomer, address.context};
      }
      for (const std::size_t place : places_) membership_.await_connection(*members_[place].endpoint);
      return nullptr;
    } catch (const error& failure) {
      return std::make_exception_ptr(
          error(failure.code(), text({call, ": spare ", pins_.size(), ": ", failure.what()})));
    }
  }

  // A rank that was lost only in the second agreement keeps its place, as a lost member.
  [[nodiscard]] std::vector<roster_entry> settle_members(const ballot& decision) {
    std::vector<roster_entry> entries;
    for (std::size_t place = 0, next = 0; place < members_.size(); ++place) {
      member& each = members_[place];
      const bool is_new = next < places_.size() && places_[next] == place;
      if (!is_new) each.context = context_label(decision.tickets[place]);
      if (each.context == 0) lose(engine_, *each.endpoint, "an agreement has found it lost");
      entries.push_back({each.endpoint->id(), each.endpoint->first_host(), context_of(each.context),
                         is_new ? spares_[next++] : std::string_view()});
    }
    return entries;
  }

  // A newcomer reads the first roster, and refuses the others. One that is lost is found so by the next operation.
  void send_to_newcomers(std::string& roster) {
    std::vector<request> sends;
    for (const std::size_t place : places_) {
      const member& to = members_[place];
      sends.push_back(make_unowned(engine_, *to.endpoint, spare_address{{}, to.context}.roster_label(), roster, true));
      enqueue(engine_, *request_access::operation_of(sends.back()));
    }
    send_what_waits(engine_);
    static_cast<void>(wait_all(sends, std::nothrow));
  }

  std::shared_ptr<communicator_state> old_;
  core& engine_;
  std::vector<std::string>& spares_;
  borrowed_membership membership_;
  std::vector<member> members_;
  std::vector<std::size_t> places_;  // of the lost ranks, in order
  std::list<peer_pin> pins_;         // on the newcomers
};

}  // namespace detail

// Collective among the survivors, which all give the same addresses of spares. It gives a communicator of the old size,
// in which survivors keep their ranks and spares have those of the lost, and takes the addresses used off the front of
// the list. A rank that dies during the call may be a lost member of the result. After an error the list is unchanged.
template <std::derived_from<any_communicator> Communicator>
[[nodiscard]] Communicator replace_lost(Communicator& comm, std::vector<std::string>& spares) {
  const std::shared_ptr<detail::communicator_state>& state = detail::communicator_access::state(comm);
  const detail::guard held(*state->users().home);
  return detail::adopt_like(comm, detail::replacement(state, spares).run());
}

template <std::derived_from<any_communicator> Communicator>
[[nodiscard]] std::optional<Communicator> replace_lost(Communicator& comm, std::vector<std::string>& spares,
                                                       std::nothrow_t /*no_exceptions*/) {
  try {
    return replace_lost(comm, spares);
  } catch (const error&) {
    return std::nullopt;
  } catch (const std::bad_alloc&) {
    return std::nullopt;
  }
}

}  // namespace sennit
