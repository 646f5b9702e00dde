// How a call posts the messages that cannot pass at once, and how their round ends. Each of their operations is
// inspected once: in its callback, or sooner if the call finds it complete.
#pragma once

#include <sennit/collective/call.hpp>

#if SENNIT_DEFINITIONS
#include <sennit/engine/operation/receive.hpp>
#include <sennit/engine/operation/send.hpp>
#include <sennit/engine/waiting/wait_for_operation.hpp>

namespace sennit::detail::collective {

// Keeps the callback of a complete operation from running, and tells whether it was still due.
[[nodiscard]] inline bool forestall(operation& op) noexcept {
  if ((op.flags & notifies) == 0) return false;
  op.unlink();
  op.clear(notifies);
  return true;
}

[[gnu::noinline]] SENNIT_DECL std::byte* call::take_from_pool(std::size_t bytes) noexcept {
  void* const block = bytes < unlimited / 2 ? engine_.pool.take(bytes) : nullptr;
  if (block == nullptr) spoil(errc::limit_exceeded, {"there is no memory for ", bytes, " more bytes"});
  return static_cast<std::byte*>(block);
}

SENNIT_DECL bool call::may_post() noexcept {
  if (ranks_.revoked) spoil_as_revoked();
  return !spoiled();
}

SENNIT_DECL message& call::add_message(int other, std::size_t room, bool has_body) {
  message& made = message::make(engine_.pool, *this, other, room);
  made.has_body = has_body;
  stamp_.write(made.head_bytes().data());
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
    const bool has_body = !fits_head(data.size());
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
    const bool has_body = !fits_head(data.size());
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
    const bool has_body = !fits_head(bytes);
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

SENNIT_DECL void call::on_complete(void* user_data, operation& op) {
  message& owner = *static_cast<message*>(user_data);
  call& self = owner.home;
  self.inspect(owner, op);
  if (&owner == self.standing_) self.keep_listening();
  if (self.waiting_ == 0 && self.next_) self.whole_->advance();
}

[[gnu::noinline]] SENNIT_DECL void call::inspect(message& owner, operation& op) noexcept {
  if (&owner != standing_) --waiting_;
  const status& got = op.result;
  // A send is truncated only by a rank that has failed, and that rank reports it.
  if (got.error != errc::ok && got.error != errc::truncated) return on_failed(owner, op);
  if (op.sending || spoiled()) return;
  const bool whole = got.error == errc::ok && got.bytes == op.data.size();
  if (&op == owner.operations[1]) {
    if (owner.folding && owner.folding->thrown()) return spoil_with(owner.folding->thrown());
    if (whole && (!owner.folding || owner.folding->folded() == got.bytes)) return;
    // The head knows best what is wrong.
    operation& head = *owner.operations[0];
    if (head.now == stage::done && forestall(head)) inspect(owner, head);
    return compare(owner.other, stamp_);
  }
  if (!whole || stamp::read(op.data.base()) != stamp_) return diagnose(got.source, owner.head_bytes(), got);
  try {
    if (owner.other != any_source) return;
    listener_.hear(listener_.user_data, *this, got.source, load_little<std::uint64_t>(owner.room().data()));
  } catch (...) {
    spoil_with(std::current_exception());
  }
}

SENNIT_DECL void call::wait_for_round() {
  if (engine_.work.has_work()) engine_.push();
  if (engine_.work.unflushed()) engine_.flush();
  messages_.for_each([&](message& each) {
    for (operation* const op : each.operations) {
      if (op == nullptr) continue;
      if (op->now != stage::done && engine_.lock() == nullptr) spin_briefly(engine_, *op);
      if (op->now != stage::done) wait_for_completion(*op);
      if (forestall(*op)) inspect(each, *op);
    }
  });
}

SENNIT_DECL void call::abandon_round() noexcept {
  messages_.for_each([&](message& each) {
    for (operation* const op : each.operations) {
      if (op == nullptr || (op->flags & notifies) == 0) continue;
      if (op->now == stage::done) op->unlink();
      op->clear(notifies);
      if (op->now == stage::posted) end_posted(engine_, *op, errc::cancelled);
      if (op->now != stage::done && !silent_) abandon(engine_, *op, engine_.settings.cancel_timeout);
      inspect(each, *op);
    }
  });
}

[[gnu::noinline]] SENNIT_DECL bool call::try_to_end_round() noexcept {
  if (waiting_ != 0) {
    if (whole_ != nullptr) return false;
    try {
      wait_for_round();
    } catch (...) {
      spoil_with(std::current_exception());
      abandon_round();
    }
  }
  end_round();
  return true;
}

SENNIT_DECL void call::end_round() noexcept {
  while (!messages_.empty()) {
    message& each = messages_.pop_front();
    for (operation* const op : each.operations) {
      if (op != nullptr) release_operation(engine_, *op);
    }
    if (each.how) apply(*each.how, each.room());
    if (each.place && !spoiled()) {
      each.place->write(each.room().data(), each.room_bytes);
      if (each.place->failed()) spoil(errc::io_error, {device_copy_failed});
    }
    each.recycle(engine_.pool);
  }
}

SENNIT_DECL bool call::resume() noexcept {
  while (next_ && waiting_ == 0) {
    const std::coroutine_handle<> algorithm = std::exchange(next_, nullptr);
    end_round();
    algorithm.resume();
  }
  return !next_;
}

SENNIT_DECL void call::abort(bool silent) noexcept {
  silent_ = silent;
  while (!resume()) {
    // A wait runs callbacks, and none of them may resume the algorithm meanwhile.
    const std::coroutine_handle<> algorithm = std::exchange(next_, nullptr);
    abandon_round();
    next_ = algorithm;
  }
}

}  // namespace sennit::detail::collective
#endif
