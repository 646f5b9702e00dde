// How a server in rpc::serve_until stays for its next call. It looks briefly at the rings alone, and a frame of any
// other kind sends it back to the engine's wait, so it holds nothing up.
#pragma once

#include <sennit/engine/waiting/wait.hpp>

#include <cstdint>
#include <utility>

namespace sennit::detail {

// Whether nothing but a new frame could give this rank work.
[[nodiscard, gnu::always_inline]] inline bool is_quiet(const core& engine) noexcept {
  return engine.lock() == nullptr && engine.life.open() && engine.completions.idle() &&
         engine.operations.transfers() == 0 && !engine.work.has_work();
}

// The sender of a frame that has come, or null.
[[nodiscard, gnu::always_inline]] inline peer* await_frame(core& engine) {
  peer* from = engine.sender_of_next_frame();
  if (from != nullptr || !engine.sees_every_frame()) return from;
  for (std::uint32_t spins = engine.waits.link_spins(); from == nullptr && --spins != 0;) {
    relax();
    from = engine.sender_of_next_frame();
  }
  return from;
}

// Both the engine's wait and the server's own loop ask it.
class serving_wait final : public condition {
 public:
  serving_wait(condition& wanted, instant deadline) noexcept : wanted_(wanted), deadline_(deadline) {}

  // The program's predicate is not asked again once it has said yes.
  [[nodiscard]] bool met() override { return met_ = met_ || wanted_.met(); }

  void note_time(instant now) noexcept { overdue_ = now >= deadline_; }
  [[nodiscard]] bool goes_on() { return !overdue_ && !met(); }

 private:
  condition& wanted_;
  instant deadline_;
  bool met_ = false;
  bool overdue_ = false;
};

}  // namespace sennit::detail
