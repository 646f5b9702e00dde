// Takes a call whose turn has come to its handler: checks its head, fetches what is not here yet, and runs it.
#pragma once

#include <sennit/base/scoped_value.hpp>
#include <sennit/rpc/definitions.hpp>

#include <memory>
#include <new>
#include <utility>

namespace sennit::detail {

class call_starter {
 public:
  call_starter(core& engine, label context, const rpc_options& limits, caller_table& callers) noexcept
      : engine_(engine),
        limits_(limits),
        calls_(calls_context(context)),
        parked_(parked_context(context)),
        callers_(callers) {}

  // Null while no rpc is attached.
  [[nodiscard]] const group* ranks() const noexcept { return ranks_; }
  void attach(const group& ranks) noexcept { ranks_ = &ranks; }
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
  // No handler is running.
  void drop_retired() noexcept { retired_.reset(); }

  [[nodiscard]] definition_table& definitions() {
    if (!definitions_) definitions_ = std::make_unique<definition_table>();
    return *definitions_;
  }
  // Null outside a handler.
  [[nodiscard]] incoming_call* running() const noexcept { return running_; }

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

  // For a head that has come straight from its frame.
  [[gnu::always_inline]] void start(peer& from, int tag, bytes_view head) {
    call_origin origin;  // NOLINT(*-member-init): filled next
    if (find_origin(from, {with_tag(calls_, tag), from.rank}, head.size(), origin)) read_head(origin, head);
  }

  // What the call was waiting for has come, or has failed.
  void go_on(call_intake intake) {
    if (intake.outcome != errc::ok) return refuse_unread(intake);
    if (!intake.arguments) return read_head(intake.origin, intake.head.bytes());
    run(intake.origin, [&](incoming_call& call) { intake.arguments->run(call); });
  }

 private:
  [[nodiscard]] peer& peer_of(const call_origin& origin) const noexcept {
    return engine_.peers.by_rank(origin.job_rank);
  }

  [[nodiscard]] caller* find_intake() noexcept {
    caller* found = nullptr;
    callers_.for_each([&](caller& each) { found = each.intake ? &each : found; });
    return found;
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

  [[gnu::noinline]] void fetch_head(const call_origin& origin, held_message& message) {
    try {
      call_intake intake{.origin = origin, .head = pooled_bytes(engine_, message.head.bytes), .arguments = nullptr};
      const cursor room = intake.head.start();
      begin_intake(std::move(intake), message.key.what, &message, room);
    } catch (const std::bad_alloc&) {
      lose_to_lack_of_memory(engine_, peer_of(origin));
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

  [[gnu::cold]] void refuse_unread(const call_intake& intake) noexcept {
    // Until the head has been read its id is unknown, and the failure of its send tells the caller.
    if (!intake.arguments) return;
    try {
      incoming_call(callers_, intake.origin, limits_)
          .fail(intake.outcome == errc::corrupted ? errc::corrupted : errc::io_error,
                "its arguments did not arrive whole");
    } catch (const std::bad_alloc&) {
      lose_to_lack_of_memory(engine_, peer_of(intake.origin));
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
  caller_table& callers_;
  const group* ranks_ = nullptr;
  std::unique_ptr<definition_table> definitions_;
  std::unique_ptr<definition_table> retired_;
  incoming_call* running_ = nullptr;
};

}  // namespace sennit::detail
