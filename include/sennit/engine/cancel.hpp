// Taking operations back. cancel() only asks; abandon() returns when the buffer is free, whatever the peer does.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/engine/completion.hpp>
#include <sennit/engine/loss.hpp>
#include <sennit/engine/matching.hpp>
#include <sennit/engine/wait.hpp>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// Needs a push() afterwards. A message that has been matched, or whose payload has begun to leave, goes on.
[[gnu::cold, gnu::noinline]] inline void cancel(core& engine, operation& op) {
  if (op.now == stage::posted) return end_posted(engine, op, errc::cancelled);
  if (!op.sending || !op.with_peer() || op.now == stage::closing) return;
  peer& to = *op.other;
  if (&to == engine.self) {
    if (withdraw_offer(engine, to, op.key.what, op.id)) complete_with(engine, op, errc::cancelled, nullptr);
  } else if (!op.announced) {
    if (op.now == stage::opening) op.carries ? to.credit.bytes += charge_for(op.message_bytes) : ++to.credit.offers;
    finish(engine, op, errc::cancelled);
    to.starving = to.starving_told = false;
    engine.activate(to);
  } else if (!op.carries && op.partner == 0 && !op.revoking) {
    send_notice(engine, to, frame_header::make(revoke_kind, op.id, op.key.what));
    op.revoking = true;
  }
}

// Gives a half-sent message's place in the queue to a new operation that works from a copy. False if there is no
// memory.
[[nodiscard, gnu::cold, gnu::noinline]] inline bool continue_from_copy(core& engine, operation& op) {
  operation& heir = engine.operations.acquire();
  void* const block = engine.pool.take(op.data.size());
  if (block != nullptr) op.data.read(static_cast<std::byte*>(block) + op.moved, op.data.remaining());
  if (block == nullptr || op.data.failed()) {
    if (block != nullptr) engine.pool.give_back(block, op.data.size());
    engine.operations.release(heir);
    return false;
  }
  const std::uint64_t id = heir.id;
  heir = op;
  heir.id = id;
  operation_table::renew_id(heir);
  heir.duties = detached | owns_copy;
  heir.exposed = false;
  heir.owner = nullptr;
  heir.data.reset(block, op.data.size());
  heir.data.seek(op.moved);
  heir.insert_before(op);
  op.unlink();
  complete(engine, op);
  return true;
}

// Ends an operation without the peer's word, as far as that is safe.
[[gnu::cold, gnu::noinline]] inline void give_up(core& engine, operation& op) {
  if (!op.with_peer() || op.remote_writes) return;
  peer& other = *op.other;
  if (&other == engine.self) {
    // Its offer has been claimed, and the claim finds it gone.
    return complete_with(engine, op, errc::cancelled, nullptr);
  }
  const bool half_sent = op.now == stage::opening && op.announced;
  if (op.in_flight != 0 || (half_sent && (engine.closing || !continue_from_copy(engine, op)))) {
    return lose(engine, other, "it did not take a message that this rank then had to give up");
  }
  if (op.now == stage::done || op.now == stage::free) return;
  const bool decided = op.now == stage::closing;
  if (op.partner != 0 && (!decided || op.says_farewell))
    send_ended(engine, other, op.partner, decided ? op.farewell : errc::cancelled);
  op.says_farewell = false;
  op.withdrawn = op.sending && !decided;
  finish(engine, op, errc::cancelled);
  op.unlink();
  engine.schedule(op);
}

// Waits for the peer's answer for at most `patience`, and only once for a peer that gives none. A buffer that is open
// to remote writes is free only on the peer's word or its end, since a stopped peer can resume.
[[gnu::cold, gnu::noinline]] inline void take_back(core& engine, operation& op, duration patience) {
  cancel(engine, op);
  engine.push();
  if (!op.pending()) return;
  peer& other = *op.other;
  const std::uint64_t id = op.id;
  condition_of ended([&] { return !op.pending() || op.id != id; });
  const bool copies = op.now == stage::opening && op.in_flight == 0 && !engine.closing;
  const bool waits = !copies && !engine.suspended && &other != engine.self && (!other.unanswering || op.in_flight != 0);
  if (waits && wait_until(engine, ended, after(engine.now(), patience))) return;
  other.unanswering = other.unanswering || waits;
  condition_of free_to_go([&] { return ended.met() || !op.remote_writes; });
  if (op.remote_writes) wait_until(engine, free_to_go);
  if (!ended.met()) give_up(engine, op);
  engine.push();
}

// Destructors call this, often while std::bad_alloc unwinds. With no memory to tell the peer, it cuts the peer off.
[[gnu::cold, gnu::noinline]] inline void abandon(core& engine, operation& op, duration patience) {
  if ((op.duties & takes_many) != 0) cancel(engine, op);
  if ((op.duties & takes_many) != 0 && op.pending()) {
    for (std::size_t index = 0; index < engine.operations.size(); ++index) {
      operation& part = engine.operations[index];
      if (&part != &op && part.with_peer() && (part.duties & notifies) != 0 && part.many == op.many)
        abandon(engine, part, patience);
    }
    if (op.pending()) op.many->forsake();
  }
  do {
    try {
      return take_back(engine, op, patience);
    } catch (const std::bad_alloc&) {
      if (!op.with_peer()) continue;
      op.other == engine.self ? give_up(engine, op) : lose(engine, *op.other, "this rank ran out of memory");
    }
  } while (op.pending());
}

SENNIT_COLD_END

// Waits for one operation.
class completion final : public condition {
 public:
  completion(operation& op, bool forever) noexcept : op_(op), forever_(forever) {}

  [[nodiscard]] bool met() override { return op_.now == stage::done; }

  void stalled() override {
    check_hope(op_, forever_);
    core& engine = *op_.home;
    if (forever_ && !engine.open_ended && op_.sending && op_.now == stage::active && op_.other == engine.self) {
      cancel(engine, op_);
      if (met()) note_failure(op_, errc::invalid_state, waits_for_itself);
    }
  }

 private:
  operation& op_;
  bool forever_;
};

[[gnu::noinline]] inline bool wait_for_completion(operation& op, instant deadline = never) {
  completion done(op, deadline == never);
  return wait_until(*op.home, done, deadline, &op);
}

}  // namespace sennit::detail
