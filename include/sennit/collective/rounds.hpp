// How a call's round ends. Each of its operations is inspected once: in its callback, or sooner if the call finds it
// complete.
#pragma once

#include <sennit/collective/call.hpp>

#if SENNIT_DEFINITIONS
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
  if (!whole || stamp::read(op.data.base()) != stamp_.with_body(owner.has_body)) {
    return diagnose(got.source, owner.head_bytes(), got);
  }
  try {
    if (owner.other != any_source) return;
    listener_.hear(listener_.user_data, *this, got.source, load_little<std::uint64_t>(owner.room().data()));
  } catch (...) {
    spoil_with(std::current_exception());
  }
}

SENNIT_DECL void call::wait_for_round() {
  if (engine_.work.has_work()) engine_.push();
  engine_.flush_if_due();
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
