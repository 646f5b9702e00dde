// Looks after the messages of collectives that no call will receive, so that a wrong or failed call is reported, hangs
// nobody and leaves nothing behind. An engine gets one with its first collective.
//
// It drops the messages of collectives that have ended. It has a call whose round takes long ask the ranks that it
// waits for, and a rank answers if its own call differs or has ended.
#pragma once

#include <sennit/collective/faults.hpp>
#include <sennit/collective/posting.hpp>
#include <sennit/collective/rounds.hpp>
#include <sennit/collective/shared_buffer.hpp>
#include <sennit/messaging/state.hpp>

#include <chrono>

namespace sennit::detail::collective {

class watchdog final : public extension {
 public:
  // Throws std::bad_alloc.
  [[gnu::cold]] static void adopt(communicator_state& state);

  explicit watchdog(core& engine) noexcept : extension(extension_kind::collectives), engine_(engine) {}

  [[gnu::always_inline]] void on_begin(call& current) noexcept {
    calls_.push_back(current);
    unswept_ = true;
  }
  // Afterwards the call's verdict is final.
  [[gnu::always_inline]] void on_end(call& current) noexcept {
    current.bypass();
    if (current.outcome().failure() != errc::ok || !engine_.unexpected.empty() || current.log().stray_from >= 0)
        [[unlikely]] {
      review(current);
    }
  }

  // It lies here since this is all that collectives have of an engine.
  [[nodiscard]] shared_buffer& buffer() noexcept { return buffer_; }

  bool service() override;
  [[nodiscard]] duration patience() const noexcept override;
  void on_unexpected() noexcept override { unswept_ = true; }

 private:
  static constexpr std::chrono::milliseconds patrol_period{50};
  // Longer than the kernel's tick, so that a sleep need not set the hardware's timer.
  static constexpr std::chrono::milliseconds sweep_delay{5};

  void review(call& ended) noexcept;
  [[nodiscard]] collective_log* log_for(label what) noexcept;
  [[nodiscard]] call* find_call(const collective_log& log, std::uint64_t number) noexcept;
  [[nodiscard]] bool is_unwanted(match_key message) noexcept;
  bool sweep() noexcept;
  void take(match_key message);
  static void on_taken(void* user_data, operation& op);

  core& engine_;
  list<call> calls_;
  list<collective_log> logs_;
  shared_buffer buffer_;
  bool unswept_ = false;
  std::int64_t effort_ = 0;  // the steps of the present sweep
  instant next_sweep_{};
  instant next_patrol_{};
};

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL void watchdog::adopt(communicator_state& state) {
  collective_log& log = state.log();
  log.ranks = &state.collectives();
  core& engine = *log.ranks->home;
  auto* own = static_cast<watchdog*>(engine.extensions.find(extension_kind::collectives));
  if (own == nullptr) engine.extensions.add(*(own = new watchdog(engine)));
  own->logs_.push_back(log);
  log.watchdog = own;
}

SENNIT_DECL collective_log* watchdog::log_for(label what) noexcept {
  collective_log* const found =
      logs_.find_if([&](const collective_log& each) { return ++effort_, each.ranks->context == without_tag(what); });
  if (found == nullptr) return nullptr;
  found->unlink();
  logs_.push_front(*found);
  return found;
}

SENNIT_DECL call* watchdog::find_call(const collective_log& log, std::uint64_t number) noexcept {
  return calls_.find_if([&](const call& each) { return ++effort_, &each.log() == &log && each.number() == number; });
}

SENNIT_DECL bool watchdog::is_unwanted(match_key message) noexcept {
  const collective_log* const log = context_of(message.what) % 2 != 0 ? log_for(message.what) : nullptr;
  const int tag = tag_of(message.what);
  const std::uint64_t age = log != nullptr ? age_of(tag, log->begun) : 0;
  return age != 0 && log->ranks->is_member(log->ranks->rank_of(message.source)) &&
         (lane_of(tag) == lane::notice || find_call(*log, log->begun - age) == nullptr);
}

// A stray message comes before its sender's later ones, so the next collective that hears from that rank finds it.
[[gnu::noinline]] SENNIT_DECL void watchdog::review(call& ended) noexcept {
  collective_log& log = ended.log();
  verdict& outcome = ended.outcome();
  if (outcome.failure() == errc::ok && engine_.life.open()) {
    try {
      const unexpected_node* const oldest =
          engine_.unexpected.find({with_tag(log.ranks->context, any_tag), any_source});
      if (oldest != nullptr && is_unwanted(oldest->key)) sweep();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a later sweep finds it
    }
  }
  unswept_ = true;
  if (const int from = std::exchange(log.stray_from, -1); from >= 0) {
    outcome.note(errc::mismatch, from,
                 {"rank ", from,
                  " sent a message that this or an earlier collective did not expect. All ranks must make "
                  "the same calls in one order, with the same root."});
  }
  if (outcome.failure() == errc::ok || ended.number() < log.failed_below) return;
  log.failed_below = ended.number() + 1;
  log.last_fault = outcome.failure();
  log.last_culprit = outcome.culprit();
}

// It walks all held messages, so the more there are, the longer the next sweep waits.
[[gnu::noinline]] SENNIT_DECL bool watchdog::sweep() noexcept {
  std::array<match_key, 64> unwanted;  // NOLINT(*-member-init): filled as far as `count`
  std::size_t count = 0;
  effort_ = static_cast<std::int64_t>(engine_.unexpected.size());
  engine_.unexpected.for_each([&](const unexpected_node& each) {
    if (count != unwanted.size() && is_unwanted(each.key)) unwanted[count++] = each.key;
  });
  unswept_ = count == unwanted.size();
  next_sweep_ = engine_.now() + (unswept_ ? 0 : effort_) * std::chrono::nanoseconds(200);
  try {
    for (std::size_t at = 0; at < count; ++at) take(unwanted[at]);
  } catch (const std::bad_alloc&) {
    unswept_ = true;
  }
  return count != 0;
}

// Receives no more than the message's stamp. That ends its send well, which declining it would not.
SENNIT_DECL void watchdog::take(match_key message) {
  const group& ranks = *log_for(message.what)->ranks;
  const int tag = tag_of(message.what);
  operation& op = make_receive(ranks, cursor(), {ranks.rank_of(message.source), tag});
  op.parent = nullptr;
  try {
    if (lane_of(tag) != lane::body) {
      void* const word = engine_.pool.take(stamp::bytes);
      if (word == nullptr) throw std::bad_alloc();
      op.data.reset(word, stamp::bytes);
    }
    start_receive(engine_, op);
  } catch (const std::bad_alloc&) {
    op.result.bytes = 0;
    on_taken(this, op);
    throw;
  }
  op.now == stage::done ? on_taken(this, op) : engine_.completions.on_completion(op, {&on_taken, this});
}

SENNIT_DECL void watchdog::on_taken(void* user_data, operation& op) {
  watchdog& self = *static_cast<watchdog*>(user_data);
  const status got = op.result;
  const bool stamped = got.bytes == stamp::bytes && op.owner != nullptr && self.engine_.life.open();
  const stamp theirs = stamped ? stamp::read(op.data.base()) : stamp::of_fault(errc::cancelled, 0);
  collective_log* const log = stamped ? self.log_for(op.key.what) : nullptr;
  if (op.data.size() != 0) self.engine_.pool.give_back(op.data.base(), stamp::bytes);
  release_operation(self.engine_, op);
  if (log == nullptr) return;
  const std::uint64_t number = log->begun - age_of(got.tag, log->begun);
  if (call* const current = self.find_call(*log, number)) return current->on_notice(got.source, theirs);
  if (theirs.fault() != errc::ok || theirs.ended()) return;
  const bool failed = number < log->failed_below;
  if (lane_of(got.tag) == lane::notice) {
    send_stamp(*log->ranks, got.source, got.tag,
               stamp::of_fault(failed ? log->last_fault : errc::ok, log->last_culprit).as_ended());
  } else if (!failed) {
    log->stray_from = got.source;
  }
}

SENNIT_DECL bool watchdog::service() {
  unswept_ = unswept_ && !engine_.unexpected.empty();
  if ((!unswept_ && calls_.empty()) || !engine_.life.open()) return false;
  const instant now = engine_.now();
  const bool swept = unswept_ && now >= next_sweep_ && sweep();
  const bool patrols = !calls_.empty() && now >= next_patrol_;
  if (patrols) {
    next_patrol_ = now + patrol_period;
    calls_.for_each([](call& each) { each.patrol(); });
  }
  if (swept || patrols) push_without_throwing(engine_);
  return swept || (patrols && engine_.has_callbacks(callbacks::library));
}

SENNIT_DECL duration watchdog::patience() const noexcept {
  if (!engine_.life.open()) return forever;
  if (unswept_ && !engine_.unexpected.empty()) return sweep_delay;
  return calls_.find_if([](const call& each) { return each.needs_patrol(); }) != nullptr ? patrol_period : forever;
}

#endif

}  // namespace sennit::detail::collective
