// The engine's messages as both ends of a call use them. Whatever starts an operation needs a push() afterwards, and
// the operation's callback must release it.
#pragma once

#include <sennit/engine/matching/delivery.hpp>
#include <sennit/engine/recovery/revocation.hpp>
#include <sennit/rpc/pooled.hpp>
#include <sennit/rpc/wire.hpp>

namespace sennit::detail {

// Takes the earliest held message that the key covers out of the matcher, or gives null.
[[nodiscard, gnu::always_inline]] inline held_message* take_held_message(core& engine, match_key key) {
  auto* const message = static_cast<held_message*>(engine.unexpected.find(key));
  if (message != nullptr) engine.unexpected.remove(*message);
  return message;
}

// Frees a whole message when it goes, and only then repays the sender.
class held_payload {
 public:
  held_payload(core& engine, held_message& message) noexcept
      : engine_(engine), message_(message), pin_(engine.peers.at(message.head.from)) {}
  held_payload(const held_payload&) = delete;
  held_payload& operator=(const held_payload&) = delete;
  ~held_payload() {
    repay(engine_, engine_.peers.at(message_.head.from), message_.head.cost());
    free_held(engine_, message_);
  }

  [[nodiscard]] bytes_view bytes() const noexcept { return {message_.payload(), message_.head.bytes}; }

 private:
  core& engine_;
  held_message& message_;
  peer_pin pin_;
};

inline operation& start_sending(core& engine, operation& send) {
  try {
    enqueue(engine, send);
  } catch (const std::bad_alloc&) {
    if (send.now == stage::done || send.other == engine.self())
      complete_with(engine, send, errc::limit_exceeded, nullptr);
  }
  // No poll announces what a rank sends to itself.
  if (send.other == engine.self()) engine.extensions.for_each([](extension& each) { each.on_unexpected(); });
  return send;
}

// For a message that write_eager() has declined.
[[gnu::noinline]] inline operation& send_copy(core& engine, peer& to, label what, bytes_view data, callback then) {
  operation& send = make_internal(engine, to, what, {}, true, then);
  void* const block = engine.pool.take(data.size());
  if (block == nullptr) {
    engine.operations.release(send);
    throw std::bad_alloc();
  }
  copy_small(static_cast<std::byte*>(block), data.data(), data.size());
  send.data.reset(block, data.size());
  send.message_bytes = data.size();
  send.flags |= owns_copy;
  return start_sending(engine, send);
}

[[gnu::noinline]] inline operation& send_body(core& engine, peer& to, label what, const cursor& data, callback then) {
  operation& send = make_internal(engine, to, what, data, true, then);
  send.mode = send_mode::synchronous;
  return start_sending(engine, send);
}

// Receives `message`, which has left the matcher. With null, it waits for the message that `what` names.
[[gnu::noinline]] inline operation& receive_part(core& engine, peer& from, label what, held_message* message,
                                                 const cursor& room, callback then) {
  operation& receive = make_internal(engine, from, what, room, false, then);
  if (message != nullptr) {
    deliver_held(engine, *message, receive);
  } else if (from.lost()) {
    complete_with(engine, receive, errc::peer_lost, nullptr);
  } else {
    post_receive(engine, receive);
  }
  return receive;
}

// How a receive of exactly its buffer's length has ended.
[[nodiscard]] inline errc outcome_of(const operation& part) noexcept {
  const bool wrong_length = part.result.error == errc::truncated || part.result.bytes != part.data.size();
  const bool arrived = part.result.error == errc::ok || part.result.error == errc::truncated;
  return !part.sending && arrived && wrong_length ? errc::corrupted : part.result.error;
}

// Lets a send that owns its copy finish unobserved.
inline void detach_send(core& engine, operation& send) noexcept {
  silence(&send);
  if (send.now == stage::done) return release_operation(engine, send);
  send.flags |= detached;
}

// Ends an operation as soon as its buffer is safe. It never waits for the peer.
inline void withdraw(core& engine, operation* op) noexcept {
  try {
    if (op != nullptr && op->pending()) interrupt(engine, *op);
  } catch (const std::bad_alloc&) {
    lose_to_lack_of_memory(engine, *op->other);
  }
}

// Takes a function through a completion queue, once for any number of requests.
class trigger {
 public:
  trigger(core& engine, callbacks queue, callback then) noexcept : engine_(engine), queue_(queue), then_(then) {
    op_.isolate();
  }
  trigger(const trigger&) = delete;
  trigger& operator=(const trigger&) = delete;
  ~trigger() { op_.unlink(); }

  void pull() noexcept {
    if (!op_.isolated()) return;
    dispatcher& completions = engine_.completions;
    queue_ == callbacks::all ? completions.on_completion_call_user(op_, then_) : completions.on_completion(op_, then_);
    engine_.gate.close();
    op_.completion_queue->push_back(op_);
  }

 private:
  core& engine_;
  callbacks queue_;
  callback then_;
  operation op_{};
};

}  // namespace sennit::detail
