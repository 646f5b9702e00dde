// Makes and starts receives, and looks at messages without receiving them.
#pragma once

#include <sennit/engine/matching.hpp>
#include <sennit/engine/send.hpp>
#include <sennit/engine/wait.hpp>

namespace sennit::detail {

[[nodiscard, gnu::noinline]] inline refusal check_receive(const group& ranks, selector which) {
  if (ranks.home->suspended) return refuse_suspended();
  if (which.from != any_source && !ranks.has(which.from)) return refuse_rank(ranks, which.from);
  if (which.tag < any_tag) return refuse_tag(which.tag);
  return {};
}

[[nodiscard, gnu::always_inline]] inline match_key key_for(const group& ranks, selector which) noexcept {
  return {with_tag(ranks.context, which.tag),
          which.from == any_source ? any_source : ranks.at(which.from).first_context->rank};
}

// The caller sets its data and its stage.
[[nodiscard, gnu::always_inline]] inline operation& make_receive(core& engine, const group& ranks, selector which) {
  const match_key key = key_for(ranks, which);
  operation& op = engine.operations.acquire();
  op.key = key;
  op.owner = &ranks;
  engine.chained = false;
  op.result.source = which.from;
  op.duties = 0;
  op.sending = false;
  return op;
}

// The arguments have passed check_receive(). The operation is complete until it is started.
[[nodiscard, gnu::noinline]] inline operation& make_receive(const group& ranks, const cursor& data, selector which) {
  operation& op = make_receive(*ranks.home, ranks, which);
  op.now = stage::done;
  op.data = data;
  op.result = {which.from, which.tag, 0, errc::ok};
  if (data.on_device()) use_staging(*ranks.home, op);
  return op;
}

// Null, having done nothing, whenever the general path is needed.
[[nodiscard, gnu::always_inline]] inline operation* quick_post(core& engine, const group& ranks, mutable_bytes buffer,
                                                               selector which) {
  if (engine.careful || !engine.unexpected.empty() || which.tag < any_tag) return nullptr;
  if (ranks.has(which.from) ? ranks.at(which.from).first_context->needs_care : which.from != any_source) return nullptr;
  operation& op = make_receive(engine, ranks, which);
  op.now = stage::posted;
  op.data.reset(buffer.data(), buffer.size());
  engine.quick_receives = 0;
  engine.posted.push(op);
  return &op;
}

// Whether nothing more can come from the one rank that the key names.
[[nodiscard]] inline bool source_is_lost(core& engine, match_key key) {
  if (key.source == any_source) return false;
  peer& from = engine.peer_at(key.source);
  if (!from.needs_care) return false;
  want_watched(engine, from);
  return rank_is_lost(from);
}

// Needs a push() afterwards.
[[gnu::noinline]] inline void start_receive(core& engine, operation& op) {
  begin_observing(engine, op);
  engine.quick_receives = 0;
  if (auto* message =
          static_cast<held_message*>(engine.unexpected.empty() ? nullptr : engine.unexpected.find(op.key))) {
    engine.unexpected.remove(*message);
    deliver_held(engine, *message, op);
  } else if (source_is_lost(engine, op.key)) {
    op.other = &engine.peer_at(op.key.source);
    complete_with(engine, op, errc::peer_lost, nullptr);
  } else {
    op.now = stage::posted;
    engine.posted.push(op);
  }
}

// After a blocking receive on the general path: lets the next ones pass by the matcher if there is nothing in it.
inline void allow_quick_receives(core& engine) {
  if (engine.careful) return;
  if (engine.quick_receives < 0 || --engine.until_tick < 0) tick(engine);
  const bool calm = engine.posted.empty() && engine.unexpected.empty() && !engine.has_work() && engine.ready.empty();
  engine.quick_receives = calm ? 16 * engine.tick_stride : 0;
}

// Looks for the message that a receive would take.
class probe_search final : public condition {
 public:
  probe_search(const char* call, const group& ranks, selector which) : ranks_(ranks), call_(call), which_(which) {
    if (const refusal no = check_receive(ranks, which)) no.raise(call);
    key_ = key_for(ranks, which);
  }

  // Throws if it can never come.
  [[nodiscard]] bool met() override {
    core& engine = *ranks_.home;
    found_ = static_cast<held_message*>(engine.unexpected.find(key_));
    if (found_ != nullptr || !source_is_lost(engine, key_)) return found_ != nullptr;
    const peer& from = engine.peer_at(key_.source);
    fail(errc::peer_lost, {call_, ": rank ", which_.from, " on ", from.host, " is lost: ", from.cause});
  }

  void stalled() override {
    core& engine = *ranks_.home;
    const bool from_any = key_.source == any_source;
    if (from_any && ranks_.members.size() > 1) {
      if (nobody_left(engine, ranks_)) fail(errc::peer_lost, {call_, ": ", all_others_lost});
    } else if (!engine.open_ended && (from_any || key_.source == engine.self->rank)) {
      fail(errc::invalid_state, {call_, ": ", waits_for_itself});
    }
  }

  [[nodiscard]] held_message* look() {
    if (met()) return found_;
    progress(*ranks_.home);
    return met() ? found_ : nullptr;
  }

  [[nodiscard]] held_message& wait() {
    if (ranks_.home->unflushed) ranks_.home->flush();
    if (!met()) wait_until(*ranks_.home, *this);
    return *found_;
  }

  [[nodiscard]] status summary() const noexcept {
    return {ranks_.rank_of(found_->key.source), tag_of(found_->key.what), found_->head.bytes, errc::ok};
  }

 private:
  const group& ranks_;
  const char* call_;
  selector which_;
  match_key key_{};
  held_message* found_ = nullptr;
};

}  // namespace sennit::detail
