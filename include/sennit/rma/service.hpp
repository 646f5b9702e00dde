// One engine's one-sided state. It is made on first use and stays until the engine goes, because the holder of a stale
// key still needs its refusal.
#pragma once

#include <sennit/rma/initiator.hpp>
#include <sennit/rma/memory_user.hpp>
#include <sennit/rma/responder.hpp>

#include <memory>

namespace sennit::detail {

// NOLINTBEGIN(misc-non-private-member-variables-in-classes): it only gathers its parts.
class one_sided_service final : public extension {
 public:
  // Its messages have a context of their own, which needs no agreement: keys and requests carry the ids.
  one_sided_service(core& engine, label context)
      : extension(extension_kind::one_sided),
        grants(engine, context),
        origin(engine, context),
        target(engine, context, grants, origin),
        engine_(engine) {
    trigger_.isolate();
  }

  [[nodiscard, gnu::cold, gnu::noinline]] static one_sided_service& of(core& engine) {
    const guard held(engine);
    if (extension* const found = engine.extensions.find(extension_kind::one_sided)) {
      return static_cast<one_sided_service&>(*found);
    }
    auto& made = *new one_sided_service(engine, engine.contexts.open());
    engine.extensions.add(made);
    return made;
  }

  // It posts no receive, which every other receive would have to be checked against.
  void on_unexpected() noexcept override {
    if (!trigger_.isolated()) return;
    engine_.completions.on_completion(
        trigger_, {[](void* self, operation& /*trigger*/) { static_cast<responder*>(self)->look(); }, &target});
    complete(engine_, trigger_);
  }

  void on_peer_lost(peer& gone) override { grants.forget(gone); }
  void on_revoked(const group& ranks) override {
    scopes.for_each([&](const access_scope& each) {
      if (each.ranks != &ranks) return;
      *each.direct_segments = 0;
      origin.revoke_all(*each.account);
    });
  }
  // An origin takes every access that is unanswered by then for refused.
  [[nodiscard]] bool precedes_suspension(const operation& send) const noexcept override {
    return (send.flags & notifies) != 0 && send.on_complete.user_data == &target;
  }
  void on_peer_suspending(const peer& silent) override { origin.refuse_unanswered(silent); }

  grant_table grants;
  initiator origin;
  responder target;
  list<access_scope> scopes;

 private:
  core& engine_;
  operation trigger_{};  // takes the responder through the completion queue
};
// NOLINTEND(misc-non-private-member-variables-in-classes)

// Keys name ranks, and so their first endpoints.
[[nodiscard]] inline one_sided_service& service_of(const memory_user& user, const char* call) {
  const peer& self = *user.engine().self();
  if (self.index != self.rank) fail(errc::invalid_state, {call, ": it is for context 0 only"});
  return one_sided_service::of(user.engine());
}

}  // namespace sennit::detail
