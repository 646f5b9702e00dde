// One communicator's remote calls, as an extension of its engine. It posts no receive, which every other receive would
// have to be checked against: it takes messages out of the matcher as they come.
//
// It outlives the rpc that is attached to it, since replies must still leave and late ones must still be dropped.
#pragma once

#include <sennit/rpc/client.hpp>
#include <sennit/rpc/server.hpp>

namespace sennit::detail {

// NOLINTBEGIN(misc-non-private-member-variables-in-classes): it only joins two parts to the engine.
class call_service final : public extension {
  core& engine_;
  const label context_;
  rpc_options limits_;
  trigger look_{
      engine_, callbacks::library, {[](void* self, operation&) { static_cast<call_service*>(self)->look(); }, this}};
  std::uint64_t first_unseen_ = 0;  // in the matcher's order of arrival
  bool attached_ = false;
  bool deadline_passed_ = false;

 public:
  call_client client{engine_, context_, limits_};
  call_server server{engine_, context_, limits_};

  call_service(core& engine, label context) : extension(extension_kind::calls), engine_(engine), context_(context) {}

  // Also deletes the services of communicators that have closed.
  [[nodiscard, gnu::cold, gnu::noinline]] static call_service& attach(const group& ranks, const rpc_options& limits) {
    core& engine = *ranks.home;
    const guard held(engine);
    if (engine.self()->index != engine.self()->rank) fail(errc::invalid_state, {"rpc: it is for context 0 only"});
    if (limits.max_open_calls == 0 || limits.max_unsent_bytes == 0 || limits.max_depth == 0)
      fail(errc::invalid_argument, {"rpc: max_depth, max_open_calls and max_unsent_bytes must be at least 1"});
    call_service* found = nullptr;
    engine.extensions.for_each([&](extension& each) {
      if (each.kind() != extension_kind::calls) return;
      auto& one = static_cast<call_service&>(each);
      if (one.context_ == ranks.context) {
        found = &one;
      } else if (!one.attached_ && !engine.contexts.is_live(one.context_) && one.client.idle() && one.server.idle()) {
        extension_list::remove(one);
        delete &one;
      }
    });
    if (found == nullptr) engine.extensions.add(*(found = new call_service(engine, ranks.context)));
    if (found->attached_) fail(errc::invalid_state, {"rpc: this communicator has one already"});
    found->client.attach(ranks);
    found->server.attach(ranks);
    found->limits_ = limits;
    found->attached_ = true;
    found->on_unexpected();
    return *found;
  }

  [[gnu::cold, gnu::noinline]] void detach() noexcept {
    if (is_forked_copy(engine_)) return;
    const guard held(engine_);
    client.detach();
    server.detach();
    attached_ = false;
    if (!engine_.life.suspended()) push_without_throwing(engine_);
  }

  [[nodiscard]] core& engine() const noexcept { return engine_; }

  [[gnu::noinline]] bool serve(condition& wanted, duration patience) {
    const guard held(engine_);
    if (engine_.life.suspended()) refuse_suspended().raise("serve");
    if (engine_.completions.in_handler())
      fail(errc::invalid_state, {"serve: a handler is running, and no other can until it returns"});
    const instant deadline = patience == forever ? never : after(engine_.now(), std::max(patience, {}));
    return server.serve_until(wanted, deadline);
  }

  void on_unexpected() noexcept override { look_.pull(); }
  void on_peer_lost(peer& gone) override { server.on_peer_lost(gone); }
  void on_revoked(const group& ranks) override {
    if (ranks.context == context_) server.on_revoked();
  }

  bool service() override {
    if (patience() != duration::zero()) return false;
    if (server.paused()) server.resume();
    // A reply that has come in time counts, however late this rank looks.
    engine_.poll();
    deadline_passed_ = true;
    look_.pull();
    return true;
  }

  [[nodiscard]] duration patience() const noexcept override {
    if (engine_.life.suspended()) return forever;
    if (server.paused()) return duration::zero();
    const instant deadline = client.next_deadline();
    return deadline == never ? forever : std::max(deadline - engine_.now(), duration::zero());
  }

 private:
  // It runs no user's handler, so replies come in while one waits.
  void look() {
    const match_key any_reply{with_tag(replies_context(context_), any_tag), any_source};
    // A search would index every call that it passes.
    const bool any = !engine_.unexpected.has_none_since(first_unseen_, any_reply);
    while (held_message* const message = any ? take_held_message(engine_, any_reply) : nullptr) {
      const match_key key = message->key;
      if (part_of(key.what) != call_part::cancel) [[likely]] {
        client.on_message(*message);
        continue;
      }
      discard_held(engine_, *message);
      server.on_cancel(key.source, call_number(key.what));
    }
    first_unseen_ = engine_.unexpected.next_arrival();
    if (std::exchange(deadline_passed_, false)) client.end_overdue_calls(engine_.now());
    server.look();
    if (engine_.work.has_work() || engine_.work.unflushed()) send_what_waits(engine_);
  }
};
// NOLINTEND(misc-non-private-member-variables-in-classes)

}  // namespace sennit::detail
