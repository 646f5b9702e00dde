// A rank that waits to take the place of a lost one. replace.hpp has the survivors' side.
#pragma once

#include <sennit/membership/roster.hpp>

#include <chrono>
#include <concepts>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace sennit {
namespace detail {

class standby {
 public:
  explicit standby(const std::shared_ptr<communicator_state>& own) : engine_(*own->users().home) {
    const guard held(engine_);
    membership_.emplace(own);
    for (auto* const state : {&future_, &lobby_}) {
      if (engine_.contexts.exhausted()) fail(errc::limit_exceeded, {"spare: ", too_many_communicators});
      (*state = std::make_shared<communicator_state>(own))->open_context();
    }
    future_->faults().from_agreement = true;
    address_ = spare_address{membership_->get().address(), future_->users().context}.as_text();
  }

  [[nodiscard]] const std::string& address() const noexcept { return address_; }

  // Null if no roster has come in time.
  [[nodiscard]] std::shared_ptr<communicator_state> wait(duration patience) {
    const guard held(engine_);
    if (!future_) fail(errc::invalid_state, {"spare: it has taken a place already"});
    const instant deadline = patience == forever ? never : after(engine_.now(), patience);
    const match_key key{spare_address::in(address_).roster_label(), any_source};
    condition_of arrived([&] { return engine_.unexpected.find(key) != nullptr; });
    while (arrived.met() || wait_until(engine_, arrived, deadline)) {
      if (!join(static_cast<held_message&>(*engine_.unexpected.find(key)))) continue;
      lobby_.reset();
      membership_.reset();
      return std::exchange(future_, nullptr);
    }
    return nullptr;
  }

 private:
  static constexpr std::size_t max_roster_bytes = 64 * mib;

  // False if the roster did not come whole, or is not one.
  [[nodiscard]] bool join(held_message& message) {
    peer& sender = engine_.peers.at(message.head.from);
    const peer_pin keep(sender);
    std::string record(std::min<std::size_t>(message.head.bytes, max_roster_bytes), '\0');
    request receive = make_unowned(engine_, sender, message.key.what, record, false);
    start_receive(engine_, *request_access::operation_of(receive));
    send_what_waits(engine_);
    if (receive.wait(std::nothrow).error != errc::ok) return false;
    const std::vector<roster_entry> roster = read_roster(record);
    if (std::none_of(roster.begin(), roster.end(), [&](const roster_entry& each) {
          return each.id == engine_.self()->id() && context_label(each.context) == future_->users().context;
        })) {
      lose_to_bad_frame(engine_, sender, "a roster without this rank");
      return false;
    }
    std::list<peer_pin> pins;
    std::vector<member> members;
    for (const roster_entry& each : roster) {
      members.push_back({&peer_for(each), context_label(each.context)});
      pins.emplace_back(*members.back().endpoint);
      members.back().endpoint->assume_first_host(each.first_host);
    }
    greet_newcomers(roster, members);
    future_->take_members(std::move(members));
    return true;
  }

  // Every survivor that lives has connected before any sends the roster.
  [[nodiscard]] peer& peer_for(const roster_entry& entry) {
    if (!entry.spare.empty()) return membership_->reach(spare_address::in(entry.spare));
    peer* found = find_peer(engine_, entry.id);
    const bool is_lost = found == nullptr || entry.context == 0;
    if (found == nullptr) (found = &engine_.peers.add())->name(entry.id, "its host");
    if (is_lost && found != engine_.self()) lose(engine_, *found, "it was lost before this rank joined");
    return *found;
  }

  // Another newcomer may be connecting to this one, which must listen until then.
  void greet_newcomers(const std::vector<roster_entry>& roster, const std::vector<member>& members) {
    std::string nothing;
    std::vector<request> greetings;
    for (std::size_t place = 0; place < roster.size(); ++place) {
      peer& other = *members[place].endpoint;
      if (roster[place].spare.empty() || &other == engine_.self()) continue;
      const label theirs = spare_address::in(roster[place].spare).greeting_label();
      greetings.push_back(make_unowned(engine_, other, theirs, nothing, true));
      enqueue(engine_, *request_access::operation_of(greetings.back()));
      greetings.push_back(make_unowned(engine_, other, spare_address::in(address_).greeting_label(), nothing, false));
      start_receive(engine_, *request_access::operation_of(greetings.back()));
    }
    send_what_waits(engine_);
    static_cast<void>(wait_all(greetings, std::nothrow));
  }

  core& engine_;
  std::shared_ptr<communicator_state> future_;
  std::shared_ptr<communicator_state> lobby_;  // closing it refuses the rosters that come later
  std::optional<borrowed_membership> membership_;
  std::string address_;
};

}  // namespace detail

// `own` is any communicator of the job's stack: that of a job of one, or one of the job itself. It is kept open.
template <std::derived_from<any_communicator> Communicator>
class spare {
 public:
  explicit spare(const Communicator& own) : own_(own.context(0)), standby_(detail::communicator_access::state(own_)) {}

  // Text for replace_lost(). It holds this rank's secret.
  [[nodiscard]] const std::string& address() const noexcept { return standby_.address(); }

  // Until survivors give this rank a place, which they can do only while it makes progress. It has one place at most.
  [[nodiscard]] Communicator wait() { return detail::adopt_like(own_, standby_.wait(detail::forever)); }

  // Nothing if no place has been given by then. It may wait again.
  template <class Rep, class Period>
  [[nodiscard]] std::optional<Communicator> wait_for(std::chrono::duration<Rep, Period> patience) {
    std::shared_ptr<detail::communicator_state> joined = standby_.wait(detail::saturated(patience));
    if (!joined) return std::nullopt;
    return detail::adopt_like(own_, std::move(joined));
  }

 private:
  Communicator own_;
  detail::standby standby_;
};

}  // namespace sennit
