// Taking operations back. cancel() only asks; abandon() returns when the buffer is free, whatever the peer does.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/engine/flow/control.hpp>
#include <sennit/engine/matching/delivery.hpp>
#include <sennit/engine/operation/completion.hpp>
#include <sennit/engine/peer/loss.hpp>
#include <sennit/engine/waiting/wait.hpp>

namespace sennit::detail {

inline constexpr duration overdue_patience = std::chrono::milliseconds(10);

// Visits an operation, and those of its parts that are under way.
template <class Visit>
void visit_with_parts(core& engine, operation& op, Visit visit) {
  visit(op);
  if ((op.flags & (compound | collective_call)) == 0 || !op.pending()) return;
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    operation& part = engine.operations[index];
    if (&part == &op || !part.with_peer() || (part.flags & notifies) == 0) continue;
    if (part.parent == op.parent || op.parent->owns(part)) visit(part);
  }
}

// Tells whether the transport has let go of any memory. Needs a push() afterwards.
[[gnu::cold]] inline bool reclaim_buffer(core& engine, const operation& op) {
  return op.sending && op.with_peer() && op.in_flight != 0 && !op.other->lost() && engine.reclaim_gathers(*op.other);
}

// Needs a push() afterwards. A message that has been matched, or whose payload has begun to leave, goes on.
[[gnu::cold]] void cancel(core& engine, operation& op);

// Destructors call this, often while std::bad_alloc unwinds. With no memory to tell the peer, it cuts the peer off.
[[gnu::cold]] void abandon(core& engine, operation& op, duration patience);

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN
namespace sennit::detail {

[[gnu::noinline]] SENNIT_DECL void cancel(core& engine, operation& op) {
  if (op.now == stage::posted) return end_posted(engine, op, errc::cancelled);
  if (op.now == stage::draining && (op.flags & collective_call) != 0) return op.parent->retire(errc::cancelled);
  if (!op.sending || !op.with_peer() || op.now == stage::closing) return;
  peer& to = *op.other;
  if (&to == engine.self()) {
    if (withdraw_offer(engine, to, op.key.what, op.id)) complete_with(engine, op, errc::cancelled, nullptr);
  } else if (!op.announced) {
    if (op.now == stage::opening) to.credit.deposit(cost_of(op.carries, op.message_bytes));
    const backlog* const queue = to.backlogs.find(without_tag(op.key.what));
    if (op.now == stage::opening || (queue != nullptr && queue->starts_with(op))) to.backlogs.retry();
    finish(engine, op, errc::cancelled);
    engine.work.activate(to);
  } else if (!op.carries && op.partner == 0 && !op.revoking) {
    send_control(engine, to, frame_header::make(revoke_kind, op.id, op.key.what));
    op.revoking = true;
  }
}

// Gives a half-sent message's place in the queue to a new operation that works from a copy. False if there is no
// memory.
[[nodiscard, gnu::cold, gnu::noinline]] inline bool continue_from_copy(core& engine, operation& op) {
  operation& clone = engine.operations.acquire();
  void* const block = engine.pool.take(op.data.size());
  if (block != nullptr) op.data.read(static_cast<std::byte*>(block) + op.moved, op.data.remaining());
  if (block == nullptr || op.data.failed()) {
    if (block != nullptr) engine.pool.give_back(block, op.data.size());
    engine.operations.release(clone);
    return false;
  }
  clone.copy_but_id(op);
  engine.operations.begin_transfer(clone, *op.other, op.now);
  clone.flags = detached | owns_copy;
  clone.exposed = false;
  clone.owner = nullptr;
  clone.data.reset(block, op.data.size());
  clone.data.seek(op.moved);
  clone.insert_before(op);
  op.unlink();
  complete(engine, op);
  return true;
}

// Ends an operation without the peer's word, as far as that is safe.
[[gnu::cold, gnu::noinline]] inline void give_up(core& engine, operation& op) {
  if (!op.with_peer() || op.remote_writes) return;
  peer& other = *op.other;
  if (&other == engine.self()) {
    // Its offer has been claimed, and the claim finds it gone.
    return complete_with(engine, op, errc::cancelled, nullptr);
  }
  const bool half_sent = op.now == stage::opening && op.announced;
  if (op.in_flight != 0 || (half_sent && (engine.life.closing() || !continue_from_copy(engine, op)))) {
    return lose(engine, other, "it did not take a message that this rank then had to give up");
  }
  if (op.now == stage::done || op.now == stage::free) return;
  const bool decided = op.now == stage::closing;
  if (op.partner != 0 && (!decided || op.owes_fin))
    send_control(engine, other, fin_for(op.partner, decided ? op.fin_code : errc::cancelled));
  op.owes_fin = false;
  op.withdrawn = op.sending && !decided;
  finish(engine, op, errc::cancelled);
  op.unlink();
  engine.work.schedule(op);
}

// Tells whether the operation has ended. One that is overdue gets only the time that a peer which is making calls
// needs, unless the transport holds its buffer: giving up would then cost the peer.
[[nodiscard, gnu::cold]] inline bool await_answer(core& engine, const operation& op, condition& ended,
                                                  duration patience) {
  const instant start = engine.now();
  if ((op.flags & overdue) == 0) return wait_until(engine, ended, after(start, patience));
  if (wait_until(engine, ended, after(start, std::min(patience, overdue_patience)))) return true;
  while (!ended.met() && reclaim_buffer(engine, op)) engine.push();
  wait_for_test(engine, [&] { return ended.met() || op.in_flight == 0; }, after(start, patience));
  return ended.met();
}

// Waits for the peer's answer for at most `patience`, and only once for a peer that gives none. A buffer that is open
// to remote writes is free only on the peer's word or its end, since a stopped peer can resume.
[[gnu::cold, gnu::noinline]] inline void take_back(core& engine, operation& op, duration patience) {
  cancel(engine, op);
  engine.push();
  if (!op.pending()) return;
  const peer& other = *op.other;
  const std::uint64_t id = op.id;
  condition_of ended([&] { return !op.pending() || op.id != id; });
  const bool copies = op.now == stage::opening && op.in_flight == 0 && !engine.life.closing();
  const bool waits =
      !copies && !engine.life.suspended() && &other != engine.self() && (!other.unresponsive() || op.in_flight != 0);
  if (waits && await_answer(engine, op, ended, patience)) return;
  if (waits) op.other->set_unresponsive(true);
  condition_of free_to_go([&] { return ended.met() || !op.remote_writes; });
  if (op.remote_writes) wait_until(engine, free_to_go);
  while (!ended.met() && !engine.life.closing() && reclaim_buffer(engine, op)) engine.push();
  if (!ended.met()) give_up(engine, op);
  engine.push();
}

[[gnu::noinline]] SENNIT_DECL void abandon(core& engine, operation& op, duration patience) {
  if ((op.flags & overdue) != 0) visit_with_parts(engine, op, [](operation& each) { each.note_overdue(); });
  if (op.now == stage::draining && (op.flags & collective_call) != 0) return op.parent->abort();
  if ((op.flags & compound) != 0) cancel(engine, op);
  if ((op.flags & compound) != 0 && op.pending()) {
    for (std::size_t index = 0; index < engine.operations.size(); ++index) {
      operation& part = engine.operations[index];
      if (&part != &op && part.with_peer() && (part.flags & notifies) != 0 && part.parent == op.parent)
        abandon(engine, part, patience);
    }
    if (op.pending()) op.parent->abort();
  }
  do {
    try {
      return take_back(engine, op, patience);
    } catch (const std::bad_alloc&) {
      if (!op.with_peer()) continue;
      op.other == engine.self() ? give_up(engine, op) : lose(engine, *op.other, "this rank ran out of memory");
    }
  } while (op.pending());
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
