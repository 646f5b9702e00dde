// The serving half of one communicator's rpc. Calls wait in the matcher, where they count against their sender's
// credit, and leave it one at a time to run. So a flood is held back by the engine's flow control.
//
// One caller's calls start in the order in which it made them. While its oldest is not all here, or it is at a limit,
// the later ones are parked: moved to another context id, where the search for the next call does not meet them. When
// the server falls behind, every caller's are parked and the callers take turns, so a flood delays only its sender.
#pragma once

#include <sennit/base/scoped_value.hpp>
#include <sennit/rpc/call_starter.hpp>
#include <sennit/rpc/serving_wait.hpp>

#include <array>
#include <utility>

namespace sennit::detail {

class call_server {
 public:
  call_server(core& engine, label context, const rpc_options& limits) noexcept
      : engine_(engine),
        calls_(calls_context(context)),
        parked_(parked_context(context)),
        callers_(engine, limits, {[](void* self, operation&) { static_cast<call_server*>(self)->dispatch(); }, this}),
        starter_(engine, context, limits, callers_) {}

  [[gnu::cold]] void attach(const group& ranks) noexcept {
    starter_.attach(ranks);
    callers_.for_each([&](caller& each) { callers_.mark_ready(each); });
    callers_.wake();
  }

  // Calls that have not started stay held. Replies still leave.
  [[gnu::cold]] void detach() noexcept { starter_.detach(); }

  [[nodiscard]] bool idle() noexcept {
    bool busy = callers_.dispatching();
    callers_.for_each([&](const caller& each) { busy = busy || each.open_calls != 0; });
    return !busy;
  }

  [[nodiscard]] definition_table& definitions() { return starter_.definitions(); }
  // Null outside a handler.
  [[nodiscard]] const incoming_call* running() const noexcept { return starter_.running(); }
  [[nodiscard]] std::size_t callers() const noexcept { return callers_.size(); }

  // Whether dispatch() has left work for later.
  [[nodiscard]] bool paused() const noexcept { return paused_ && !callers_.dispatching(); }
  void resume() noexcept {
    paused_ = false;
    callers_.wake();
  }

  // A wait that has nothing else to do, so dispatch() may stay for the next call.
  bool serve_until(condition& wanted, instant deadline) {
    serving_wait own(wanted, deadline);
    if (engine_.lock() != nullptr) return own.met() || wait_until(engine_, own, deadline);
    const scoped_value serving(serving_, &own);
    return own.met() || wait_until(engine_, own, deadline);
  }

  void look() {
    if (starter_.ranks() != nullptr && engine_.unexpected.find(any_call()) != nullptr) callers_.wake();
  }

  // The caller waits no longer for the call with that number.
  [[gnu::cold]] void on_cancel(int job_rank, std::uint32_t number) {
    for (const label context : {calls_, parked_}) {
      for (const call_part kind : {call_part::call, call_part::notification, call_part::body}) {
        if (held_message* const found =
                take_held_message(engine_, {with_tag(context, call_tag(number, kind)), job_rank}))
          discard_held(engine_, *found);
      }
    }
    const auto is_meant = [&](const call_origin& one) {
      return one.job_rank == job_rank && has_number(one.id, number);
    };
    if (starter_.running() != nullptr && is_meant(starter_.running()->origin())) starter_.running()->cancel();
    if (caller* const from = callers_.find(job_rank)) cancel_calls(*from, is_meant);
  }

  [[gnu::cold]] void on_peer_lost(const peer& gone) noexcept {
    caller* const from = callers_.find(gone.rank);
    if (from == nullptr) return;
    from->open.for_each([](open_call& each) { each.cancel(); });
    callers_.mark_ready(*from);
  }

  [[gnu::cold]] void on_revoked() noexcept {
    if (starter_.running() != nullptr) starter_.running()->cancel();
    callers_.for_each([&](caller& each) { cancel_calls(each, [](const call_origin&) { return true; }); });
  }

 private:
  [[nodiscard]] match_key any_call() const noexcept { return {with_tag(calls_, any_tag), any_source}; }
  template <class Test>
  void cancel_calls(caller& from, Test is_meant) noexcept {
    from.open.for_each([&](open_call& each) {
      if (is_meant(each.origin())) each.cancel();
    });
    if (!from.intake || !is_meant(from.intake->origin)) return;
    from.intake->origin.wants_reply = false;
    from.intake->outcome = errc::cancelled;
    withdraw(engine_, from.intake->receive);
  }

  // Runs calls until none is left. Between slow ones it makes progress, so that replies leave and cancellations come.
  // After a few milliseconds it pauses until resume(), or a busy server's wait could never end.
  void dispatch() {
    if (std::exchange(paused_, true)) return;  // it stays set if something throws
    const scoped_value dispatching(callers_.dispatching(), true);
    std::uint64_t start = 0;
    for (held_message* next = next_call();;) {
      if (next != nullptr || callers_.has_ready()) {
        if (next != nullptr) admit(*next);
        if (callers_.has_ready()) serve_ready(callers_.next_ready());
        if (serving_ == nullptr && next_call() == nullptr && !callers_.has_ready()) break;
      } else {
        if (!serve_from_frame()) break;
        start = 0;
      }
      const std::uint64_t now = pace_clock(engine_);
      if (start == 0) start = now;
      if (engine_.gate.take_turn(now, fast_gate::quiet_period)) make_progress();
      while ((next = next_call()) != nullptr && now - start > fast_gate::rapid_span) callers_.mark_ready(park(*next));
      if (now - start > 4 * fast_gate::rapid_span) break;
    }
    paused_ = next_call() != nullptr || callers_.has_ready();
    starter_.drop_retired();
    send_what_waits(engine_);
  }

  [[gnu::noinline]] void make_progress() {
    catch_up(engine_, callbacks::library, true);
    if (serving_ != nullptr) serving_->note_time(engine_.now());
  }

  // Runs the next call without the matcher, if it comes soon. False, with nothing taken, if there is other work.
  [[gnu::always_inline]] bool serve_from_frame() {
    if (serving_ == nullptr || !serving_->goes_on()) return false;
    send_what_waits(engine_);
    if (starter_.ranks() == nullptr || starter_.ranks()->revoked || !is_quiet(engine_) || next_call() != nullptr)
      return false;
    peer* const from = await_frame(engine_);
    if (from == nullptr || is_held_back(from->rank)) return false;
    // NOLINTNEXTLINE(*-member-init): read as far as it is written
    alignas(range_alignment) std::array<std::byte, max_head_bytes> head;
    status got{.source = from->rank};
    if (!engine_.read_message(*from, any_call().what, head, got)) return false;
    starter_.start(*from, got.tag, {head.data(), got.bytes});
    return true;
  }

  [[nodiscard, gnu::always_inline]] bool is_held_back(int job_rank) noexcept {
    const caller* const from = callers_.find(job_rank);
    return from != nullptr && (from->has_parked || !callers_.may_start(*from));
  }

  [[nodiscard, gnu::always_inline]] held_message* next_call() {
    return starter_.ranks() != nullptr ? static_cast<held_message*>(engine_.unexpected.find(any_call())) : nullptr;
  }

  void admit(held_message& message) {
    if (is_held_back(message.key.source)) [[unlikely]] {
      park(message);
      return;
    }
    engine_.unexpected.remove(message);
    starter_.start(message);
  }

  [[gnu::noinline]] caller& park(held_message& message) {
    caller& from = callers_.at(message.key.source);
    engine_.unexpected.remove(message);
    message.key.what |= parked_bit;
    engine_.unexpected.push(message);
    from.has_parked = true;
    return from;
  }

  // One step for a caller that may be able to go on.
  [[gnu::noinline]] void serve_ready(caller& from) {
    const bool lost = engine_.peers.by_rank(from.job_rank).lost();
    while (lost && !from.open.empty()) {
      from.open.front().cancel();
      from.open.front().leave_caller();
    }
    if (from.intake) {
      if (from.intake->receive != nullptr) return;
      callers_.mark_ready(from);
      return starter_.go_on(*std::exchange(from.intake, std::nullopt));
    }
    if (from.has_parked && (starter_.ranks() == nullptr || !callers_.may_start(from))) return;
    if (held_message* const next =
            from.has_parked ? take_held_message(engine_, {with_tag(parked_, any_tag), from.job_rank}) : nullptr) {
      callers_.mark_ready(from);
      return starter_.start(*next);
    }
    from.has_parked = false;
    if (lost) callers_.erase(from);
  }

  core& engine_;
  const label calls_;
  const label parked_;
  caller_table callers_;
  call_starter starter_;
  serving_wait* serving_ = nullptr;  // stays null on an engine that threads share
  bool paused_ = false;
};

}  // namespace sennit::detail
