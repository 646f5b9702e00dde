// Makes and starts receives that need an operation.
#pragma once

#include <sennit/engine/matching/delivery.hpp>
#include <sennit/engine/operation/arguments.hpp>

namespace sennit::detail {

// The caller sets its data and its stage.
[[nodiscard, gnu::always_inline]] inline operation& make_receive(core& engine, const group& ranks, int from,
                                                                 match_key key) {
  operation& op = engine.operations.acquire();
  op.key = key;
  op.owner = &ranks;
  op.result.source = from;
  op.flags = 0;
  op.sending = false;
  return op;
}

// The arguments have passed check_receive(). The operation is complete until it is started.
[[nodiscard, gnu::noinline]] inline operation& make_receive(const group& ranks, const cursor& data, selector which) {
  const bool heeds = which.from == any_source_or_loss;
  if (heeds) which.from = any_source;
  operation& op = make_receive(*ranks.home, ranks, which.from, ranks.key_for(which));
  if (heeds) op.flags = heeds_losses;
  op.now = stage::done;
  op.data = data;
  op.result = {which.from, which.tag, 0, errc::ok};
  if (data.on_device()) ranks.home->stagers.attach(op);
  return op;
}

[[gnu::always_inline]] inline void post_receive(core& engine, operation& op) noexcept {
  op.now = stage::posted;
  engine.posted.push(op);
  engine.gate.close();
}

// Whether a receive needs nothing but post_receive(): its arguments are good, no held message or loss concerns it, and
// no transfer waits for progress.
[[nodiscard, gnu::always_inline]] inline bool may_just_post(core& engine, const group& ranks, selector which) {
  if (engine.lock() != nullptr || !engine.life.open() || engine.operations.transfers() != 0 || which.tag < any_tag)
    return false;
  if (ranks.is_direct(which.from) ? !ranks.member_at(which.from).endpoint->watched()
                                  : which.from != any_source || ranks.revoked)
    return false;
  return engine.unexpected.has_none_for(ranks.direct_key_for(which));
}

// Whether nothing more can come from the one rank that the key names.
[[nodiscard]] inline bool source_is_lost(core& engine, match_key key) {
  if (key.source == any_source) return false;
  peer& from = engine.peers.by_rank(key.source);
  if (from.watched()) return false;
  want_watched(engine, from);
  return rank_is_lost(from);
}

// For a compound operation that has just been posted, and has found no message.
[[gnu::cold]] inline void end_if_futile(core& engine, operation& op) {
  end_if_barred(engine, op);
  if (op.now != stage::posted || !source_is_lost(engine, op.key)) return;
  op.other = &engine.peers.by_rank(op.key.source);
  end_posted(engine, op, errc::peer_lost);
}

// Needs a push() afterwards.
[[gnu::noinline]] inline void start_receive(core& engine, operation& op) {
  begin_observing(engine, op);
  if (auto* message = static_cast<held_message*>(engine.unexpected.find(op.key))) {
    engine.unexpected.remove(*message);
    deliver_held(engine, *message, op);
  } else if (source_is_lost(engine, op.key)) {
    op.other = &engine.peers.by_rank(op.key.source);
    complete_with(engine, op, errc::peer_lost, nullptr);
  } else {
    post_receive(engine, op);
    if (op.owner != nullptr && (op.owner->troubled || (op.flags & heeds_losses) != 0)) end_if_barred(engine, op);
  }
}

}  // namespace sennit::detail
