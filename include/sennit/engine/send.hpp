// Makes and starts sends that the quick path did not take.
#pragma once

#include <sennit/engine/completion.hpp>
#include <sennit/engine/matching.hpp>
#include <sennit/engine/progress.hpp>

#include <climits>
#include <string>

namespace sennit::detail {

// Why a call is refused before it has begun.
struct refusal {
  errc code = errc::ok;
  std::string words;

  explicit operator bool() const noexcept { return code != errc::ok; }
  [[noreturn]] void raise(const char* call) const { fail(code, {call, ": ", words}); }
};

[[nodiscard, gnu::cold, gnu::noinline]] inline refusal refuse(errc code, phrases words) { return {code, text(words)}; }

[[nodiscard, gnu::cold, gnu::noinline]] inline refusal refuse_rank(const group& ranks, int rank) {
  return refuse(errc::invalid_argument, {"there is no rank ", rank, "; the ranks are 0 to ", ranks.members.size() - 1});
}

[[nodiscard, gnu::cold, gnu::noinline]] inline refusal refuse_tag(int tag) {
  return refuse(errc::invalid_argument, {"the tag ", tag, " is not from 0 to ", INT_MAX});
}

[[nodiscard, gnu::cold, gnu::noinline]] inline refusal refuse_suspended() {
  return refuse(errc::invalid_state, {"the communicator is suspended. Call resume() first."});
}

// Null if the rank has no such context.
[[nodiscard]] inline peer* context_at(const member& rank, int context) noexcept {
  peer* found = context >= 0 ? rank.first_context : nullptr;
  for (; found != nullptr && context != 0; --context) found = found->next_context;
  return found;
}

// Only a job's first communicator reaches beyond a rank's first context.
[[nodiscard, gnu::noinline]] inline int contexts_of(const group& ranks, int rank) noexcept {
  int count = 1;
  for (const peer* each = ranks.at(rank).first_context; ranks.context == 0 && (each = each->next_context) != nullptr;)
    ++count;
  return count;
}

[[nodiscard, gnu::cold, gnu::noinline]] inline refusal refuse_context(const group& ranks, int rank, int context) {
  return refuse(errc::invalid_argument,
                {"rank ", rank, " has no context ", context, "; its contexts are 0 to ", contexts_of(ranks, rank) - 1,
                 ranks.context == 0 ? "" : " in a communicator from dup or split"});
}

[[nodiscard, gnu::noinline]] inline refusal check_send(const group& ranks, const destination& where,
                                                       std::size_t bytes) {
  if (ranks.home->suspended) return refuse_suspended();
  if (where.to == INT_MIN) return refuse(errc::invalid_argument, {"no destination is given. Set .to."});
  if (!ranks.has(where.to)) return refuse_rank(ranks, where.to);
  if (where.tag < 0) return refuse_tag(where.tag);
  if (where.mode > send_mode::buffered) return refuse(errc::invalid_argument, {"there is no such send mode"});
  if (where.context != 0 && (where.context < 0 || where.context >= contexts_of(ranks, where.to))) {
    return refuse_context(ranks, where.to, where.context);
  }
  if (bytes > max_message_bytes) {
    return refuse(errc::limit_exceeded, {"a message of ", bytes, " bytes is past the limit of ", max_message_bytes});
  }
  return {};
}

// The arguments have passed check_send(). The operation is complete until it is started.
[[nodiscard, gnu::noinline]] inline operation& make_send(const group& ranks, const cursor& data,
                                                         const destination& where) {
  operation& op = ranks.home->operations.acquire();
  const member& to = ranks.at(where.to);
  op.now = stage::done;
  op.duties = 0;
  op.owner = &ranks;
  ranks.home->chained = false;
  op.sending = true;
  op.data = data;
  op.message_bytes = data.size();
  op.key = {with_tag(to.context, where.tag), any_source};
  op.result = {where.to, where.tag, data.size(), errc::ok};
  op.other = context_at(to, where.context);
  op.mode = where.mode;
  if (data.on_device()) use_staging(*ranks.home, op);
  return op;
}

inline void begin_observing(core& engine, operation& op) {
  if (!engine.facts.observed) return;
  op.duties |= observed;
  op.method = "none";
  op.started = engine.now();
}

// A message to this rank is copied once if its receive is posted, and otherwise held like any other.
[[gnu::noinline]] inline void send_to_self(core& engine, operation& op) {
  peer& self = *engine.self;
  const match_key key{op.key.what, self.rank};
  op.now = stage::active;
  op.method = "self";
  envelope head{op.message_bytes, op.id, {}, self.index, 0, false, true, false};
  if (operation* receive = take_posted(engine, key, head.bytes)) return start_matched(engine, *receive, key, head, {});
  head.carries = op.mode != send_mode::synchronous && self.held.bytes + charge_for(head.bytes) <= self.granted.bytes;
  if (head.carries) head.partner = 0;
  held_message* const message = hold(engine, key, head);
  if (message == nullptr) return complete_with(engine, op, errc::limit_exceeded, "this rank is out of memory");
  if (!head.carries) return;
  op.data.read(message->payload(), head.bytes);
  message->head.broken = op.data.failed();
  complete(engine, op);
}

[[gnu::noinline]] inline void enqueue(core& engine, operation& op) {
  peer& to = *op.other;
  begin_observing(engine, op);
  if (to.needs_care) want_watched(engine, to);
  meet_peer(op, to, stage::queued);
  if (to.lost) return complete_with(engine, op, errc::peer_lost, nullptr);
  if (&to == engine.self) return send_to_self(engine, op);
  to.quick_below = 0;
  to.openings.push_back(op);
  engine.activate(to);
}

// The user's operation completes at once, and a detached one sends a copy.
[[gnu::noinline]] inline void send_buffered(core& engine, operation& op) {
  const std::size_t bytes = op.data.size();
  const std::size_t charge = std::max(bytes, cache_line);
  const auto has_room = [&] { return charge <= engine.settings.buffered_bytes - engine.buffered_bytes; };
  for (int step = 0; step < 1024 && !has_room() && progress(engine);) ++step;
  if (op.other->lost) return complete_with(engine, op, errc::peer_lost, nullptr);
  operation& heir = engine.operations.acquire();
  void* const block = has_room() ? engine.pool.take(bytes) : nullptr;
  if (block == nullptr) {
    engine.operations.release(heir);
    return complete_with(
        engine, op, errc::limit_exceeded,
        "the pool for buffered sends has no room for it. Raise options::buffered_bytes, or let earlier "
        "buffered messages be received.");
  }
  op.data.read(static_cast<std::byte*>(block), bytes);
  if (op.data.on_device() && !settle_staging(op.data)) {
    engine.pool.give_back(block, bytes);
    engine.operations.release(heir);
    return complete_with(engine, op, errc::io_error, device_copy_failed);
  }
  const std::uint64_t id = heir.id;
  heir = op;
  heir.id = id;
  heir.duties = detached | owns_copy | buffered;
  heir.owner = nullptr;
  heir.data.reset(block, bytes);
  engine.buffered_bytes += charge;
  try {
    enqueue(engine, heir);
  } catch (const std::bad_alloc&) {
    // No request would end it, and closing would wait for it.
    complete_with(engine, heir, errc::limit_exceeded, nullptr);
    throw;
  }
}

// Needs a push() afterwards.
[[gnu::noinline]] inline void start_send(core& engine, operation& op) {
  // Credit that has come back may spare the message a rendezvous.
  const peer& to = *op.other;
  const bool short_of_credit =
      to.credit.bytes < charge_for(op.message_bytes) && op.message_bytes <= to.link_limits.eager_bytes;
  if (--engine.until_tick < 0) tick(engine);
  if (short_of_credit && &to != engine.self) engine.poll();
  op.mode == send_mode::buffered ? send_buffered(engine, op) : enqueue(engine, op);
}

}  // namespace sennit::detail
