// The serving half of one communicator's rpc. Calls wait in the matcher, where they count against their sender's
// credit, and leave it one at a time to run. So a flood is held back by the engine's flow control.
//
// One caller's calls start in the order in which it made them. While its oldest is not all here, or it is at a limit,
// the later ones are parked: moved to another context id, where the search for the next call does not meet them. When
// the server falls behind, every caller's are parked and the callers take turns, so a flood delays only its sender.
#pragma once

#include <sennit/rpc/definitions.hpp>
#include <sennit/rpc/serving_wait.hpp>

#include <array>
#include <exception>
#include <memory>
#include <utility>

namespace sennit::detail {

class call_server {
 public:
  call_server(core& engine, label context, const rpc_options& limits) noexcept
      : engine_(engine),
        limits_(limits),
        calls_(calls_context(context)),
        parked_(parked_context(context)),
        callers_(engine, limits, {[](void* self, operation&) { static_cast<call_server*>(self)->dispatch(); }, this}) {}

  [[gnu::cold]] void attach(const group& ranks) noexcept {
    ranks_ = &ranks;
    callers_.for_each([&](caller& each) { callers_.mark_ready(each); });
    callers_.wake();
  }

  // Calls that have not started stay held. Replies still leave.
  [[gnu::cold]] void detach() noexcept {
    ranks_ = nullptr;
    for (caller* one = nullptr; (one = find_intake()) != nullptr;) {
      call_intake intake = *std::exchange(one->intake, std::nullopt);
      silence(intake.receive);
      recall(engine_, intake.receive, engine_.settings.cancel_timeout);
      refuse_unread(intake);
    }
    // The handler that is running may be among them.
    if (callers_.dispatching() && !retired_) retired_ = std::move(definitions_);
    definitions_.reset();
  }

  [[nodiscard]] bool idle() noexcept {
    bool busy = callers_.dispatching();
    callers_.for_each([&](const caller& each) { busy = busy || each.open_calls != 0; });
    return !busy;
  }

  [[nodiscard]] definition_table& definitions() {
    if (!definitions_) definitions_ = std::make_unique<definition_table>();
    return *definitions_;
  }
  // Null outside a handler.
  [[nodiscard]] const incoming_call* running() const noexcept { return running_; }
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
    if (ranks_ != nullptr && engine_.unexpected.find(any_call()) != nullptr) callers_.wake();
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
    if (running_ != nullptr && is_meant(running_->origin())) running_->cancel();
    if (caller* const from = callers_.find(job_rank)) cancel_calls(*from, is_meant);
  }

  [[gnu::cold]] void on_peer_lost(const peer& gone) noexcept {
    caller* const from = callers_.find(gone.rank);
    if (from == nullptr) return;
    from->open.for_each([](open_call& each) { each.cancel(); });
    callers_.mark_ready(*from);
  }

  [[gnu::cold]] void on_revoked() noexcept {
    if (running_ != nullptr) running_->cancel();
    callers_.for_each([&](caller& each) { cancel_calls(each, [](const call_origin&) { return true; }); });
  }

 private:
  [[nodiscard]] match_key any_call() const noexcept { return {with_tag(calls_, any_tag), any_source}; }
  [[nodiscard]] peer& peer_of(const call_origin& origin) const noexcept {
    return engine_.peers.by_rank(origin.job_rank);
  }

  [[nodiscard]] caller* find_intake() noexcept {
    caller* found = nullptr;
    callers_.for_each([&](caller& each) { found = each.intake ? &each : found; });
    return found;
  }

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
    retired_.reset();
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
    if (ranks_ == nullptr || ranks_->revoked || !is_quiet(engine_) || next_call() != nullptr) return false;
    peer* const from = await_frame(engine_);
    if (from == nullptr || is_held_back(from->rank)) return false;
    // NOLINTNEXTLINE(*-member-init): read as far as it is written
    alignas(range_alignment) std::array<std::byte, max_head_bytes> head;
    status got{.source = from->rank};
    if (!engine_.read_message(*from, any_call().what, head, got)) return false;
    call_origin origin;  // NOLINT(*-member-init): filled next
    if (find_origin(*from, {with_tag(calls_, got.tag), from->rank}, got.bytes, origin))
      read_head(origin, {head.data(), got.bytes});
    return true;
  }

  [[nodiscard, gnu::always_inline]] bool is_held_back(int job_rank) noexcept {
    const caller* const from = callers_.find(job_rank);
    return from != nullptr && (from->has_parked || !callers_.may_start(*from));
  }

  [[nodiscard, gnu::always_inline]] held_message* next_call() {
    return ranks_ != nullptr ? static_cast<held_message*>(engine_.unexpected.find(any_call())) : nullptr;
  }

  void admit(held_message& message) {
    if (is_held_back(message.key.source)) [[unlikely]] {
      park(message);
      return;
    }
    engine_.unexpected.remove(message);
    start(message);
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
      return go_on(*std::exchange(from.intake, std::nullopt));
    }
    if (from.has_parked && (ranks_ == nullptr || !callers_.may_start(from))) return;
    if (held_message* const next =
            from.has_parked ? take_held_message(engine_, {with_tag(parked_, any_tag), from.job_rank}) : nullptr) {
      callers_.mark_ready(from);
      return start(*next);
    }
    from.has_parked = false;
    if (lost) callers_.erase(from);
  }

  // False for a message that is to be dropped. A body that comes here belongs to a call that was refused.
  [[gnu::always_inline]] bool find_origin(peer& from, match_key key, std::size_t bytes, call_origin& origin) {
    const call_part kind = part_of(key.what);
    const int rank = ranks_->rank_of(key.source);
    const bool is_head = kind == call_part::call || kind == call_part::notification;
    if (!is_head || !ranks_->has(rank) || bytes < call_head_bytes || bytes > max_head_bytes) [[unlikely]] {
      if (kind != call_part::body) lose_to_bad_frame(engine_, from, "a remote call that breaks the rules");
      return false;
    }
    const label context = ranks_->is_member(rank) ? ranks_->member_at(rank).context : 0;
    origin = {call_number(key.what), replies_context(context), key.source, rank, kind == call_part::call};
    // Nobody is left to hear a lost caller's results, but its notifications are like any completed send.
    return !from.lost() || kind != call_part::call;
  }

  // The message has left the matcher.
  void start(held_message& message) {
    call_origin origin;  // NOLINT(*-member-init): filled next
    if (!find_origin(engine_.peers.at(message.head.from), message.key, message.head.bytes, origin))
      return discard_held(engine_, message);
    if (is_whole(engine_, message)) [[likely]] {
      return read_head(origin, held_payload(engine_, message).bytes());
    }
    fetch_head(origin, message);
  }

  [[gnu::noinline]] void fetch_head(const call_origin& origin, held_message& message) {
    try {
      call_intake intake{.origin = origin, .head = pooled_bytes(engine_, message.head.bytes), .arguments = nullptr};
      const cursor room = intake.head.start();
      begin_intake(std::move(intake), message.key.what, &message, room);
    } catch (const std::bad_alloc&) {
      if (&peer_of(origin) != engine_.self())
        lose(engine_, peer_of(origin), "this rank ran out of memory for its calls");
      discard_held(engine_, message);
    }
  }

  void begin_intake(call_intake intake, label what, held_message* message, const cursor& room) {
    caller& from = callers_.at(intake.origin.job_rank);
    peer& sender = peer_of(intake.origin);
    want_watched(engine_, sender);
    intake.receive = &receive_part(engine_, sender, what, message, room, {on_received, &from});
    from.intake = std::move(intake);
  }

  static void on_received(void* user_data, operation& receive) {
    caller& from = *static_cast<caller*>(user_data);
    if (from.intake->outcome == errc::ok) from.intake->outcome = outcome_of(receive);
    release_operation(from.home.engine(), *std::exchange(from.intake->receive, nullptr));
    from.home.mark_ready(from);
  }

  void go_on(call_intake intake) {
    if (intake.outcome != errc::ok) return refuse_unread(intake);
    if (!intake.arguments) return read_head(intake.origin, intake.head.bytes());
    run(intake.origin, [&](incoming_call& call) { intake.arguments->run(call); });
  }

  [[gnu::cold]] void refuse_unread(const call_intake& intake) noexcept {
    // Until the head has been read its id is unknown, and the failure of its send tells the caller.
    if (!intake.arguments) return;
    try {
      incoming_call(callers_, intake.origin, limits_)
          .fail(intake.outcome == errc::corrupted ? errc::corrupted : errc::io_error,
                "its arguments did not arrive whole");
    } catch (const std::bad_alloc&) {
      if (&peer_of(intake.origin) != engine_.self())
        lose(engine_, peer_of(intake.origin), "this rank ran out of memory");
    }
  }

  [[gnu::always_inline]] void read_head(call_origin origin, bytes_view head) {
    const std::uint32_t number = static_cast<std::uint32_t>(origin.id);
    origin.id = load_little<std::uint64_t>(head.data());
    if (!has_number(origin.id, number)) [[unlikely]] {
      return lose_to_bad_frame(engine_, peer_of(origin), "a remote call that breaks the rules");
    }
    const auto key = load_little<std::uint64_t>(head.data() + id_bytes);
    definition* const found = definitions_ ? definitions_->find(key) : nullptr;
    run(origin, [&](incoming_call& call) __attribute__((always_inline)) {
      if (found == nullptr) [[unlikely]] {
        return refuse_key(call, key);
      }
      if (std::unique_ptr<landing> arguments = found->start(call, head)) await_body(call, std::move(arguments));
    });
  }

  [[gnu::cold]] void refuse_key(incoming_call& call, std::uint64_t key) {
    call.fail(errc::mismatch, definitions().has_name(key) ? "that rank defines it with another signature"
                                                          : "that rank defines no procedure of this name");
  }

  [[gnu::noinline]] void await_body(incoming_call& call, std::unique_ptr<landing> arguments) {
    const call_origin& origin = call.origin();
    // The function that named the memory may have waited, and the call or the rpc may have gone meanwhile.
    if (ranks_ == nullptr || call.cancelled()) return call.fail(errc::cancelled, "that rank has stopped serving");
    const int tag = call_tag(origin.id, call_part::body);
    held_message* body = take_held_message(engine_, {with_tag(parked_, tag), origin.job_rank});
    if (body == nullptr) body = take_held_message(engine_, {with_tag(calls_, tag), origin.job_rank});
    const cursor room = arguments->room();
    try {
      begin_intake({.origin = origin, .head = {}, .arguments = std::move(arguments)}, with_tag(calls_, tag), body,
                   room);
    } catch (const std::bad_alloc&) {
      if (body != nullptr) discard_held(engine_, *body);
      throw;
    }
  }

  // Whatever `step` throws goes to the caller.
  template <class Step>
  [[gnu::always_inline]] void run(const call_origin& origin, Step step) {
    incoming_call call(callers_, origin, limits_);
    const scoped_value running(running_, &call);
    try {
      step(call);
    } catch (...) {
      call.fail_with_current_exception();
    }
  }

  core& engine_;
  const rpc_options& limits_;
  const label calls_;
  const label parked_;
  const group* ranks_ = nullptr;  // null while no rpc is attached
  caller_table callers_;
  std::unique_ptr<definition_table> definitions_;
  std::unique_ptr<definition_table> retired_;
  incoming_call* running_ = nullptr;
  serving_wait* serving_ = nullptr;  // stays null on an engine that threads share
  bool paused_ = false;
};

}  // namespace sennit::detail
