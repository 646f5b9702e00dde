// How a call sends and receives: at once if it can, and otherwise by operations that its round then waits for.
#pragma once

#include <sennit/collective/call.hpp>

#if SENNIT_DEFINITIONS
#include <sennit/engine/operation/receive.hpp>
#include <sennit/engine/operation/send.hpp>

namespace sennit::detail::collective {

// An observer hears of a held message through its operation.
[[nodiscard]] inline bool read_held(core& engine, held_message& held, const prefixed_place& place) {
  if (engine.facts.observed || !is_whole(engine, held) || held.head.bytes != place.size() ||
      !place.take(held.payload()))
    return false;
  engine.unexpected.remove(held);
  repay(engine, engine.peers.at(held.head.from), held.head.cost());
  free_held(engine, held);
  return true;
}

SENNIT_DECL bool call::read_directly(const prefixed_place& place, int from) noexcept {
  try {
    auto* const held = static_cast<held_message*>(engine_.unexpected.find(ranks_.key_for({from, tag(lane::head)})));
    const call_kind kind = whole_ == nullptr ? call_kind::blocking : call_kind::nonblocking;
    return held != nullptr ? read_held(engine_, *held, place)
                           : read_head(engine_, ranks_, from, tag(lane::head), place, kind);
  } catch (...) {
    return spoil_with(std::current_exception()), false;
  }
}

[[gnu::noinline]] SENNIT_DECL void call::send(const buffer& data, int to) noexcept {
  if (is_left_out()) return;
  try {
    if (may_pass_directly(data) && write_head(engine_, ranks_, to, tag(lane::head), stamp_, data.bytes)) return;
  } catch (...) {
    spoil_with(std::current_exception());
  }
  post_send(data.start(), to);
}

[[gnu::noinline]] SENNIT_DECL void call::receive(const buffer& data, int from) noexcept {
  if (is_left_out()) return;
  if (may_pass_directly(data) && read_directly({stamp_.word(), data.size(), data.bytes.data(), nullptr}, from)) return;
  post_receive(data.start(), from);
}

[[gnu::noinline]] SENNIT_DECL void call::combine(const reduction& op, int from, side theirs, bytes_view mine,
                                                 mutable_bytes out) noexcept {
  if (is_left_out()) return;
  if (may_pass_directly(out) && waiting_ == 0 && read_directly(combining_place(stamp_, op, theirs, mine, out), from))
    return;
  post_combination({&op, theirs, mine.data(), out.data()}, out.size(), from);
}

SENNIT_DECL bool call::may_post() noexcept {
  if (ranks_.revoked) spoil_as_revoked();
  return !spoiled();
}

SENNIT_DECL message& call::add_message(int other, std::size_t room, bool has_body) {
  message& made = message::make(engine_.pool, *this, other, room);
  made.has_body = has_body;
  stamp_.with_body(has_body).write(made.head_bytes().data());
  messages_.push_back(made);
  patrols_ = 0;
  return made;
}

[[gnu::noinline]] SENNIT_DECL void call::start(message& owner, operation& op) {
  op.why = nullptr;
  try {
    op.sending ? start_send(engine_, op) : start_receive(engine_, op);
    if (engine_.work.has_work()) engine_.push();
  } catch (...) {
    if (op.now == stage::done) note_failure(op, errc::cancelled, nullptr);
    spoil_with(std::current_exception());
  }
  owner.operations[lane_of(tag_of(op.key.what)) == lane::body ? 1 : 0] = &op;
  if (&owner != standing_) ++waiting_;
  if (op.now == stage::done) return inspect(owner, op);
  op.parent = whole_;
  engine_.completions.on_completion(op, {&on_complete, &owner});
  if (spoiled()) cancel(engine_, op);
}

SENNIT_DECL void call::start_sending(message& owner, lane which, const cursor& data) {
  const member to = ranks_.member_at(owner.other);
  const bool heard = which == lane::announcement;
  if (!heard && data.contiguous() && !ranks_.troubled &&
      engine_.write_eager(*to.endpoint, with_tag(to.context, tag(which)), {data.base(), data.size()}, owner.other)) {
    return;
  }
  start(owner,
        make_send(ranks_, data, {owner.other, tag(which), heard ? send_mode::synchronous : send_mode::standard}));
}

SENNIT_DECL void call::start_receiving(message& owner, lane which, const cursor& data) {
  const bool folds = which == lane::body && owner.folding;
  operation& op = make_receive(ranks_, folds ? cursor() : data, {owner.other, tag(which)});
  if (folds) op.data = data;
  start(owner, op);
}

[[gnu::noinline]] SENNIT_DECL void call::post_send(cursor data, int to) noexcept {
  if (!may_post()) return tell_fault(to, lane::head);
  try {
    const bool has_body = !fits_head(engine_, data.size());
    message& made = add_message(to, has_body ? 0 : data.size(), has_body);
    data.read(made.room().data(), made.room_bytes);
    if (data.failed()) return spoil(errc::io_error, {device_copy_failed}), tell_fault(to, lane::head);
    start_sending(made, lane::head, {made.head_bytes().data(), made.head_bytes().size()});
    if (has_body && !spoiled()) start_sending(made, lane::body, data);
    if (spoiled()) tell_fault(to, lane::notice);
  } catch (...) {
    spoil_with(std::current_exception());
    tell_fault(to, lane::notice);
  }
}

[[gnu::noinline]] SENNIT_DECL void call::post_receive(const cursor& data, int from) noexcept {
  if (!may_post()) return tell_ended(from);
  try {
    const bool has_body = !fits_head(engine_, data.size());
    message& made = add_message(from, has_body ? 0 : data.size(), has_body);
    if (!has_body) made.place = data;
    start_receiving(made, lane::head, {made.head_bytes().data(), made.head_bytes().size()});
    if (has_body && !spoiled()) start_receiving(made, lane::body, data);
  } catch (...) {
    spoil_with(std::current_exception());
    tell_ended(from);
  }
}

// A link that shows its frames in order and gathers nothing has them in memory already. Others land a payload better in
// a buffer of its own.
SENNIT_DECL bool call::may_fold(const combination& how, std::size_t bytes, int from) const noexcept {
  const peer& other = *ranks_.member_at(from).endpoint;
  if (!other.path().peeks || other.link_limits().gather_bytes != 0 || how.op->element_bytes > fold::max_element_bytes) {
    return false;
  }
  bool in_use = false;
  each_pending([&](const operation& op) {
    const auto distance = reinterpret_cast<std::uintptr_t>(how.out) - reinterpret_cast<std::uintptr_t>(op.data.base());
    in_use = in_use || distance < op.data.size() || 0 - distance < bytes;
  });
  return !in_use;
}

[[gnu::noinline]] SENNIT_DECL void call::post_combination(const combination& how, std::size_t bytes,
                                                          int from) noexcept {
  if (!may_post()) return tell_ended(from);
  try {
    const bool has_body = !fits_head(engine_, bytes);
    const bool folds = has_body && may_fold(how, bytes, from);
    message& made = add_message(from, folds ? 0 : bytes, has_body);
    const cursor body =
        folds ? made.folding.emplace(how, made.head_bytes().data()).start(bytes) : cursor(made.room().data(), bytes);
    if (!folds) made.how = how;
    start_receiving(made, lane::head, {made.head_bytes().data(), made.head_bytes().size()});
    if (has_body && !spoiled()) start_receiving(made, lane::body, body);
  } catch (...) {
    spoil_with(std::current_exception());
    tell_ended(from);
  }
}

SENNIT_DECL void call::announce(std::uint64_t bytes, int to) noexcept {
  if (!may_post()) return;
  try {
    // A send to itself would seem hopeless while the standing receive is busy with another rank.
    if (to == rank()) return listener_.hear(listener_.user_data, *this, to, bytes);
    message& made = add_message(to, sizeof bytes, false);
    store_little(made.room().data(), bytes);
    start_sending(made, lane::announcement, {made.head_bytes().data(), made.head_bytes().size()});
  } catch (...) {
    spoil_with(std::current_exception());
  }
}

SENNIT_DECL void call::listen(listener who) noexcept {
  listener_ = who;
  keep_listening();
}

// Announcements that are here already are heard in this loop, since their receives complete at once.
SENNIT_DECL void call::keep_listening() noexcept {
  try {
    if (standing_ == nullptr) standing_ = &message::make(engine_.pool, *this, any_source, sizeof(std::uint64_t));
    for (operation*& op = standing_->operations[0]; may_post() && (op == nullptr || op->now == stage::done);) {
      if (op != nullptr) release_operation(engine_, *std::exchange(op, nullptr));
      start_receiving(*standing_, lane::announcement, {standing_->head_bytes().data(), standing_->head_bytes().size()});
    }
  } catch (...) {
    spoil_with(std::current_exception());
  }
}

SENNIT_DECL void call::stop_listening() noexcept {
  if (standing_ == nullptr) return;
  operation* const op = standing_->operations[0];
  messages_.push_back(*std::exchange(standing_, nullptr));
  if (op == nullptr || (op->flags & notifies) == 0) return;
  ++waiting_;
  if (op->now == stage::posted) end_posted(engine_, *op, errc::cancelled);
}

}  // namespace sennit::detail::collective
#endif
