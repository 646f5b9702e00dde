// One engine's one-sided state. It is made on first use and stays until the engine goes, because the holder of a stale
// key still needs its refusal.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/rma/initiator.hpp>
#include <sennit/rma/responder.hpp>

#include <memory>

namespace sennit::detail {

// NOLINTBEGIN(misc-non-private-member-variables-in-classes): it only gathers three parts.
class one_sided_service final : public lookout {
 public:
  // Its messages have a context of their own, which needs no agreement: keys and requests carry the numbers.
  one_sided_service(core& engine, label context)
      : grants(engine, context), target(engine, context, grants), origin(engine, context) {
    alarm.on_complete = {[](void* self, operation& /*alarm*/) { static_cast<responder*>(self)->look(); }, &target};
  }

  [[nodiscard, gnu::cold, gnu::noinline]] static one_sided_service& of(core& engine) {
    const guard held(engine);
    if (!engine.one_sided) {
      const label context = context_label(static_cast<std::uint32_t>(2 * engine.live_contexts.size()));
      engine.live_contexts.push_back(true);
      engine.one_sided = std::make_unique<one_sided_service>(engine, context);
    }
    return static_cast<one_sided_service&>(*engine.one_sided);
  }

  void note_suspension(const peer& silent) override { origin.refuse_unanswered(silent); }

  grant_table grants;
  responder target;
  initiator origin;
};
// NOLINTEND(misc-non-private-member-variables-in-classes)

// Keeps a communicator open, and keeps it from being suspended.
class memory_user {
 public:
  [[gnu::cold]] memory_user(const char* call, any_communicator& comm) : comm_(comm) {
    const guard held(engine());
    if (engine().suspended) refuse_suspended().raise(call);
    ++engine().memory_users;
  }
  memory_user(const memory_user&) = delete;
  memory_user& operator=(const memory_user&) = delete;
  ~memory_user() {
    const guard held(engine());
    --engine().memory_users;
  }

  // Keys name ranks, and so their first contexts.
  [[nodiscard]] one_sided_service& service(const char* call) const {
    if (engine().self->index != engine().self->rank) fail(errc::invalid_state, {call, ": it is for context 0 only"});
    return one_sided_service::of(engine());
  }

  [[nodiscard]] const group& ranks() const noexcept { return communicator_access::ranks(comm_); }
  [[nodiscard]] core& engine() const noexcept { return *ranks().home; }
  [[nodiscard]] bool unwinding() const noexcept { return std::uncaught_exceptions() > exceptions_; }

 private:
  any_communicator comm_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace sennit::detail
