// How a call finds out what has gone wrong, puts it into words, and passes it on.
#pragma once

#include <sennit/collective/call.hpp>

#if SENNIT_DEFINITIONS
#include <sennit/engine/operation/cancel.hpp>
#include <sennit/engine/operation/send.hpp>

SENNIT_COLD_BEGIN
namespace sennit::detail::collective {

// Sends a stamp alone, and does not wait for it. With no memory for that, it cuts the link, since the rank at the other
// end might otherwise wait for ever.
[[gnu::cold, gnu::noinline]] inline void send_stamp(const group& ranks, int to, int tag, stamp what) noexcept {
  core& engine = *ranks.home;
  const member other = ranks.member_at(to);
  if (!is_usable(ranks, to) || other.endpoint->lost()) return;
  std::array<std::byte, stamp::bytes> word{};
  what.write(word.data());
  operation* op = nullptr;
  try {
    if (engine.write_eager(*other.endpoint, with_tag(other.context, tag), word, to)) return;
    op = &make_send(ranks, {word.data(), word.size()}, {to, tag});
    void* const copy = engine.pool.take(word.size());
    if (copy == nullptr) throw std::bad_alloc();
    op->data.reset(std::memcpy(copy, word.data(), word.size()), word.size());
    op->flags = detached | owns_copy;
    op->owner = nullptr;
    enqueue(engine, *op);
  } catch (const std::bad_alloc&) {
    if (op != nullptr && op->now == stage::done) {
      op->flags |= detached;
      complete_with(engine, *op, errc::limit_exceeded, nullptr);
    }
    lose_to_lack_of_memory(engine, *other.endpoint);
  }
}

SENNIT_DECL void call::tell_fault(int to, lane which) noexcept {
  if (!silent_) send_stamp(ranks_, to, tag(which), stamp::of_fault(outcome_.fault(), outcome_.culprit()));
}

SENNIT_DECL void call::tell_ended(int to) noexcept {
  if (silent_ || !ranks_.is_member(to)) return;
  send_stamp(ranks_, to, tag(lane::notice), stamp::of_fault(outcome_.fault(), outcome_.culprit()).as_ended());
}

SENNIT_DECL void call::spoil(errc code, int culprit, phrases words, std::exception_ptr thrown) noexcept {
  if (spoiled()) return;
  outcome_.note_fault(code, culprit, words, std::move(thrown));
  each_pending([&](operation& op) {
    // The receiver of a send may have its head, and wait for the body alone.
    op.sending ? tell_fault(op.result.source, lane::notice) : tell_ended(op.result.source);
    try {
      cancel(engine_, op);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the send ends once its receiver gets to it
    }
  });
  engine_.gate.close();
}

SENNIT_DECL void call::spoil_with(const std::exception_ptr& thrown) noexcept {
  try {
    std::rethrow_exception(thrown);
  } catch (const std::bad_alloc&) {
    spoil(errc::limit_exceeded, {"this rank ran out of memory"});
  } catch (...) {
    spoil(errc::invalid_argument, rank(), {"an operator or a handler threw"}, thrown);
  }
}

SENNIT_DECL void call::spoil_as_revoked() noexcept {
  try {
    spoil(errc::revoked, {why_revoked(ranks_)});
  } catch (const std::bad_alloc&) {
    spoil(errc::revoked, {});
  }
}

// What the ranks that only hear of a fault say of its culprit.
[[nodiscard]] inline const char* words_for(errc fault) noexcept {
  switch (fault) {
    case errc::peer_lost: return " is lost";
    case errc::mismatch: return " found that the ranks' sizes or calls differ";
    case errc::invalid_argument: return " has a wrong argument, or its operator threw";
    case errc::cancelled: return " has cancelled it";
    case errc::limit_exceeded: return " ran out of memory";
    default: return " has failed";
  }
}

// For a message that was not the one expected, whatever its stamp.
SENNIT_DECL void call::compare(int from, stamp theirs) noexcept {
  if (theirs.fault() > errc::revoked || (theirs.fault() != errc::ok && theirs.culprit() >= size())) {
    spoil(errc::mismatch, {"rank ", from, " sent a malformed stamp"});
  } else if (theirs.fault() != errc::ok) {
    spoil(theirs.fault(), theirs.culprit(), {"rank ", theirs.culprit(), words_for(theirs.fault())});
  } else if (theirs.which() != stamp_.which()) {
    spoil(errc::mismatch,
          {"rank ", from, " is in ", name_of(theirs.which()), ". All ranks must make the same calls in one order."});
  } else if (theirs != stamp_ && theirs.same_size(stamp_)) {
    spoil(errc::mismatch, {"the ranks' roots differ: this rank passed ", root_, ", and rank ", from, " another"});
  } else {
    spoil(errc::mismatch,
          {"the ranks' sizes differ: rank ", from, " has another amount of data than this rank expects"});
  }
}

SENNIT_DECL void call::diagnose(int from, bytes_view head, const status& got) noexcept {
  compare(from, got.bytes >= stamp::bytes ? stamp::read(head.data()).with_body(false) : stamp_);
}

SENNIT_DECL void call::on_failed(const message& owner, const operation& op) noexcept {
  const errc code = op.result.error;
  const int other = op.result.source;
  if (owner.other == any_source && code == errc::cancelled && &owner != standing_) return;
  if (code == errc::peer_lost && other != any_source) {
    const peer& gone = *ranks_.member_at(other).endpoint;
    const char* const cause = op.why != nullptr ? op.why : gone.cause().c_str();
    if (op.sending) return outcome_.note(code, other, {"rank ", other, " on ", gone.host(), " is lost: ", cause});
    // A rank may report a fault in a head and leave, before the body's receive is inspected.
    const operation* const head = owner.operations[0];
    if (head != &op && head->now == stage::done && head->result.error == errc::ok &&
        stamp::read(head->data.base()) != stamp_.with_body(owner.has_body)) {
      diagnose(other, {head->data.base(), head->data.size()}, head->result);
    }
    heed_held_fault(other, lane::notice);
    return spoil(code, other, {"rank ", other, " on ", gone.host(), " is lost: ", cause});
  }
  if (code == errc::revoked) return spoil_as_revoked();
  if (code == errc::cancelled) heed_held_fault(other, lane::notice);
  const bool was_spoiled = spoiled();
  spoil(code, {"a message between this rank and rank ", other,
               " failed: ", op.why != nullptr ? std::string_view(op.why) : to_string(code)});
  if (op.sending && !was_spoiled) tell_fault(other, lane::notice);
}

SENNIT_DECL void call::heed_held_fault(int from, lane which) noexcept {
  if (spoiled()) return;
  std::optional<stamp> found;
  try {
    engine_.unexpected.visit_covered(ranks_.key_for({from, tag(which)}), [&](unexpected_node& node) {
      auto& each = static_cast<held_message&>(node);
      const bool readable = is_whole(engine_, each) && each.head.bytes == stamp::bytes;
      if (!readable || stamp::read(each.payload()).fault() == errc::ok) return true;
      found = stamp::read(each.payload());
      from = ranks_.rank_of(each.key.source);
      return false;
    });
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the fault is heard later, or named less well
  }
  if (found) compare(from, *found);
}

// A rank that has left a failed call may make no other for long. Nothing here waits for its answer.
SENNIT_DECL void call::stop_waiting() noexcept {
  each_pending([&](operation& op) {
    try {
      op.in_flight == 0 ? give_up(engine_, op) : static_cast<void>(reclaim_buffer(engine_, op));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the next patrol tries again
    }
  });
}

SENNIT_DECL void call::patrol() noexcept {
  if (spoiled()) return stop_waiting();
  if (patrols_ == 0) return static_cast<void>(++patrols_);
  if (standing_ != nullptr) heed_held_fault(any_source, lane::head);
  bool sends = false;
  each_pending([&](const operation& op) { sends = sends || op.sending; });
  if (sends && absent_) return compare(absent_->first, absent_->second);
  if (std::exchange(patrols_, 2) == 2 || spoiled()) return;
  int asked = any_source;
  each_pending([&](const operation& op) {
    const int other = op.result.source;
    if (other != any_source && std::exchange(asked, other) != other)
      send_stamp(ranks_, other, tag(lane::notice), stamp_);
  });
}

SENNIT_DECL void call::on_notice(int from, stamp theirs) noexcept {
  // A rank asks only once, so it is answered as soon as this one has no more data to send. Neighbours have one stamp
  // even if their lists do not fit, and post all their sends at the start.
  const bool asks = !theirs.ended() && theirs.fault() == errc::ok;
  if (asks && (spoiled() || (theirs == stamp_ && stamp_.which() == kind::neighbor_alltoall))) return tell_ended(from);
  if (spoiled()) return;
  if (!theirs.ended()) {
    if (theirs == stamp_) return;
    compare(from, theirs);
    if (asks) tell_fault(from, lane::notice);
    return;
  }
  // All its data came before this notice, so a receive that is still unmatched waits in vain.
  bool in_vain = false;
  each_pending(
      [&](const operation& op) { in_vain = in_vain || (op.now == stage::posted && op.result.source == from); });
  if (theirs.fault() != errc::ok) absent_.emplace(from, theirs);
  if (!in_vain) return;
  if (theirs.fault() != errc::ok) return compare(from, theirs);
  spoil(errc::mismatch, {"rank ", from,
                         " has ended this call and sent nothing. All ranks must make the same calls in "
                         "one order, with the same root."});
}

}  // namespace sennit::detail::collective
SENNIT_COLD_END
#endif
