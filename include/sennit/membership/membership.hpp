// Peers that come and go. A server exports its address; a client adds it, and thereby becomes the server's peer too.
// Added peers take the ranks from size() on, which are never used again. They are not part of collectives or splits.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/membership/acceptor.hpp>
#include <sennit/membership/address.hpp>
#include <sennit/membership/connector.hpp>
#include <sennit/membership/handshake.hpp>

#include <algorithm>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sennit {
namespace detail {
class borrowed_membership;
}

// At most one for a job's first communicator, which it keeps open. Peers that it added stay when it goes.
// Callbacks run from the communicator's progress, one at a time, and may call it.
class membership final : private detail::extension {
 public:
  explicit membership(const any_communicator& comm)
      : extension(detail::extension_kind::membership),
        state_(detail::communicator_access::state(comm)),
        engine_(*state_->users().home),
        handshake_(engine_, [this](const detail::introduction& caller) { admit(caller); }) {
    const detail::guard held(engine_);
    const auto need = [](bool holds, errc code, const char* words) {
      if (!holds) detail::fail(code, {"membership: ", words});
    };
    need(!state_->first(), errc::invalid_argument, "peers join a job's first communicator, not one from dup or split");
    need(!engine_.peers.has_further_endpoints(), errc::unsupported, "a rank of this job has several contexts");
    need(engine_.extensions.find(kind()) == nullptr, errc::invalid_state, "this communicator has one already");
    need(!engine_.life.suspended(), errc::invalid_state, "the communicator is suspended");
    engine_.extensions.add(*this);
  }

  ~membership() override {
    const detail::guard held(engine_);
    detail::extension_list::remove(*this);
    engine_.peers.set_open_ended(engine_.facts.thread_safe);
    engine_.completions.drop_handlers(this, [&](detail::operation& notification) { release(notification); });
    handshake_.hang_up();
  }

  // Text for add(), here or on another host. It holds the job's secret. From now on this rank accepts peers whenever it
  // makes progress, so a receive from any rank waits even when no other rank is left.
  [[nodiscard]] std::string address() {
    const detail::guard held(engine_);
    std::string made = detail::encode_address(
        detail::write_introduction(engine_, engine_.facts.simulated ? "" : handshake_.address()));
    engine_.peers.set_open_ended(true);
    return made;
  }

  // Returns the peer's rank at once; sends to it leave when it has accepted. On a simulated network both ends add.
  int add(std::string_view address) {
    const detail::guard held(engine_);
    const std::string record = detail::decode_address(address);
    const detail::introduction callee = detail::read_introduction(engine_, record);
    if (const detail::peer* known = detail::find_peer(engine_, callee.transports.id)) return rank_if_live(*known);
    if (!engine_.facts.simulated && !detail::contact::well_formed(callee.listener_address))
      detail::fail_not_an_address();
    detail::peer& other = detail::add_peer(engine_, callee);
    if (!engine_.facts.simulated) handshake_.connect(other, callee);
    return other.rank;
  }

  // Gives address() to whoever connects at that place with its secret. Returns the place, with the port that the system
  // chose if it was 0.
  std::string listen(const service_address& where) {
    detail::service_place place("listen", where, 0);
    const detail::guard held(engine_);
    if (acceptor_)
      detail::fail(errc::invalid_state, {"listen: this membership listens at ", acceptor_->at(), " already"});
    need_real_network("listen");
    acceptor_.emplace(engine_, handshake_.events(), std::move(place), address());
    return acceptor_->at();
  }

  // Adds the server that listens there now, and returns its rank once it has accepted. Waits for one to come for
  // options::connect_timeout. A server that has restarted gets a new rank.
  int connect(const service_address& where) {
    detail::service_place place("connect", where, 1);
    const detail::guard held(engine_);
    need_real_network("connect");
    detail::connector caller(engine_, handshake_.events(), std::move(place));
    detail::peer& server = engine_.peers.by_rank(add(caller.fetch_address()));
    caller.await_acceptance(server);
    return server.rank;
  }
  // The rank is the status's source.
  status connect(const service_address& where, std::nothrow_t /*unused*/) {
    try {
      return {.source = connect(where), .tag = 0};
    } catch (const error& failure) {
      return {.error = failure.code()};
    }
  }

  // Any rank but this one. Completed sends get options::cancel_timeout to leave; then whatever names the peer fails,
  // its unreceived messages are dropped, and it sees this rank as lost.
  void remove(int rank) {
    const detail::guard held(engine_);
    if (!state_->users().has(rank) || rank == state_->users().rank) {
      detail::fail(errc::invalid_argument,
                   {"remove: cannot remove rank ", rank, ", which is this rank or does not exist"});
    }
    detail::peer& other = engine_.peers.by_rank(rank);
    const detail::peer_pin keep(other);
    settle(other);
    removing_ = other.lost() ? removing_ : &other;
    detail::lose(engine_, other, "it was removed");
    engine_.push();
    removing_ = nullptr;
    std::vector<detail::held_message*> unreceived;
    engine_.unexpected.for_each([&](detail::unexpected_node& node) {
      if (node.key.source == rank) unreceived.push_back(static_cast<detail::held_message*>(&node));
    });
    for (detail::held_message* message : unreceived) {
      engine_.unexpected.remove(*message);
      detail::free_held(engine_, *message);
    }
  }

  // For each peer that adds this rank, unless this rank added it first.
  void on_added(std::function<void(int rank)> callback) {
    const detail::guard held(engine_);
    on_added_ = std::move(callback);
  }

  // For each peer that is lost from now on, other than by remove(). It has every peer watched, at a descriptor or two.
  void on_lost(std::function<void(int rank, std::string_view cause)> callback) {
    const detail::guard held(engine_);
    on_lost_ = std::move(callback);
    for (const auto& each : engine_.peers) detail::want_watched(engine_, *each);
  }

 private:
  friend detail::borrowed_membership;

  static int rank_if_live(const detail::peer& known) {
    if (known.lost()) {
      detail::fail(errc::invalid_state,
                   {"add: that is rank ", known.rank,
                    ", which is lost and cannot be added again. One of the two needs a new communicator."});
    }
    return known.rank;
  }

  void need_real_network(const char* call) const {
    if (engine_.facts.simulated)
      detail::fail(errc::unsupported, {call, ": on a simulated network, use address() and add()"});
  }

  void admit(const detail::introduction& caller) {
    if (const detail::peer* known = detail::find_peer(engine_, caller.transports.id)) {
      static_cast<void>(rank_if_live(*known));
      return;
    }
    detail::peer& other = detail::add_peer(engine_, caller);
    detail::want_watched(engine_, other);
    announce(other, false);
  }

  void settle(detail::peer& other) {
    std::size_t slot = 0;
    const auto none = [&](auto test) {
      return engine_.operations.none_of(
          slot, [&](const detail::operation& op) { return op.with_peer() && op.other == &other && test(op); });
    };
    detail::condition_of delivered([&] {
      return other.lost() || (none([](const detail::operation& op) { return (op.flags & detail::detached) != 0; }) &&
                              engine_.flushed_to(other));
    });
    detail::condition_of safe([&] { return none([](const detail::operation& op) { return op.remote_writes; }); });
    detail::wait_until(engine_, delivered, detail::after(engine_.now(), engine_.settings.cancel_timeout));
    if (!safe.met()) detail::wait_until(engine_, safe);
  }

  // It is queued like any handler, as a complete operation that nobody holds.
  void announce(detail::peer& other, bool lost) {
    detail::operation& notification = detail::make_complete(engine_, {.error = lost ? errc::peer_lost : errc::ok});
    notification.other = &other;
    other.pin();
    engine_.completions.on_completion_call_user(notification, {&deliver, this});
    detail::complete(engine_, notification);
  }

  void release(detail::operation& notification) noexcept {
    notification.other->unpin();
    engine_.operations.release(notification);
  }

  static void deliver(void* user_data, detail::operation& notification) {
    auto& self = *static_cast<membership*>(user_data);
    detail::peer& other = *notification.other;
    const bool lost = notification.result.error != errc::ok;
    const detail::peer_pin keep(other);
    self.release(notification);
    if (lost && self.on_lost_) self.on_lost_(other.rank, other.cause());
    if (!lost && self.on_added_) self.on_added_(other.rank);
  }

  bool service() override {
    if (acceptor_) acceptor_->service();
    return handshake_.service();
  }
  [[nodiscard]] int wait_fd() const noexcept override { return handshake_.fd(); }
  [[nodiscard]] detail::duration patience() const noexcept override {
    return std::min(handshake_.patience(), acceptor_ ? acceptor_->patience() : detail::forever);
  }
  void on_peer_lost(detail::peer& gone) override {
    if (on_lost_ && &gone != removing_) announce(gone, true);
  }

  std::shared_ptr<detail::communicator_state> state_;
  detail::core& engine_;
  detail::peer_handshake handshake_;
  std::optional<detail::acceptor> acceptor_;
  std::function<void(int)> on_added_;
  std::function<void(int, std::string_view)> on_lost_;
  const detail::peer* removing_ = nullptr;
};

}  // namespace sennit
