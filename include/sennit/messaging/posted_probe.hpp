// The request forms of probe, claim and recv_sized. Each is posted like a receive, so it meets messages in the order of
// its call, and learns a message's length before it decides what to do with it.
#pragma once

#include <sennit/messaging/claimed_message.hpp>
#include <sennit/request.hpp>

#include <cstddef>
#include <memory>
#include <utility>

namespace sennit::detail {

// Resizes a container to that many elements, and gives its bytes.
struct container_ref {
  void* container;
  mutable_bytes (*resize)(void* container, std::size_t count);
  std::size_t element_bytes;
};

template <class Container>
[[nodiscard]] container_ref ref_to(Container& container) noexcept {
  const auto resize = [](void* erased, std::size_t count) -> mutable_bytes {
    static_cast<Container*>(erased)->resize(count);
    return bytes_of(*static_cast<Container*>(erased));
  };
  return {&container, resize, sizeof(typename Container::value_type)};
}

[[nodiscard]] request post_probe(const group& ranks, selector which);

[[nodiscard]] request post_claim(const std::shared_ptr<communicator_state>& state, claimed_message& into,
                                 selector which);

[[nodiscard]] request post_sized_receive(const group& ranks, container_ref into, selector which, std::size_t max_bytes);

#if SENNIT_DEFINITIONS

// Completes with the status of the first message that it meets, and leaves that to later receives.
class posted_probe : public compound_operation {
 public:
  // The operation owns the probe from here on.
  [[nodiscard]] static request start(const char* call, const group& ranks, selector which,
                                     std::unique_ptr<posted_probe> made) {
    core& engine = *ranks.home;
    if (const refusal no = check_receive(ranks, which)) no.raise(call);
    operation& op = make_receive(ranks, {}, which);
    request handle = request_access::pending(op);
    made->op_ = &op;
    op.flags |= compound;
    op.parent = made.release();
    op.why = nullptr;
    post_receive(engine, op);
    if (auto* const message = static_cast<held_message*>(engine.unexpected.find(op.key))) {
      meet_held(engine, op, *message);
    } else {
      end_if_futile(engine, op);
    }
    if (engine.work.has_work()) engine.push();
    return handle;
  }

  operation* match(match_key message, std::size_t bytes) override {
    succeed(message, bytes);
    return nullptr;
  }
  operation* make_part(std::size_t /*bytes*/) final { return nullptr; }
  void retire(errc outcome) noexcept override { end(outcome, op_->why); }
  void abort() noexcept override {}

 protected:
  [[nodiscard]] operation& op() const noexcept { return *op_; }

  void succeed(match_key message, std::size_t bytes) noexcept {
    op_->home->posted.remove(*op_);
    op_->result = {op_->owner->rank_of(message.source), tag_of(message.what), bytes, errc::ok};
    complete(*op_->home, *op_);
  }
  void end(errc outcome, const char* why) noexcept {
    op_->home->posted.remove(*op_);
    complete_with(*op_->home, *op_, outcome, why);
  }

 private:
  static void meet_held(core& engine, operation& op, held_message& message) {
    if (op.parent->match(message.key, message.head.bytes) != nullptr) {
      engine.unexpected.remove(message);
      deliver_held(engine, message, op);
    } else if (op.now == stage::posted) {
      op.parent->claim(message);
    }
  }

  operation* op_ = nullptr;
};

// It counts as a claim while it is posted, which makes hold() look for it.
class posted_claim final : public posted_probe {
 public:
  posted_claim(const std::shared_ptr<communicator_state>& state, claimed_message& into) noexcept
      : state_(state), life_(&state->users().home->life), into_(into) {
    life_->add_claim();
  }
  ~posted_claim() override { stop_counting(); }

  operation* match(match_key /*message*/, std::size_t /*bytes*/) override { return nullptr; }
  void claim(held_message& message) noexcept override {
    std::shared_ptr<communicator_state> state = state_.lock();
    if (!state) return retire(errc::cancelled);
    const group& ranks = state->users();
    const status found{ranks.rank_of(message.key.source), tag_of(message.key.what), message.head.bytes};
    into_ = claimed_message(std::move(state), ranks, message, found);
    stop_counting();
    succeed(message.key, found.bytes);
  }
  void retire(errc outcome) noexcept override {
    stop_counting();
    posted_probe::retire(outcome);
  }

 private:
  void stop_counting() noexcept {
    if (life_ != nullptr) std::exchange(life_, nullptr)->drop_claim();
  }

  std::weak_ptr<communicator_state> state_;  // a pending request does not keep its communicator open
  lifecycle* life_;
  claimed_message& into_;
};

// Once it has its length, the operation goes on as a plain receive.
class posted_sized_receive final : public posted_probe {
 public:
  posted_sized_receive(container_ref into, std::size_t max_bytes) noexcept : into_(into), max_bytes_(max_bytes) {}

  operation* match(match_key /*message*/, std::size_t bytes) override {
    if (bytes > max_bytes_) {
      return end(errc::limit_exceeded, "the message is past max_bytes. It is still there to be received."), nullptr;
    }
    if (bytes % into_.element_bytes != 0) {
      return end(errc::invalid_argument, "the message is not whole elements. It is still there to be received."),
             nullptr;
    }
    operation& receive = op();
    try {
      const mutable_bytes room = into_.resize(into_.container, bytes / into_.element_bytes);
      receive.data.reset(room.data(), room.size());
    } catch (...) {
      return end(errc::limit_exceeded, "its container could not grow. The message is still there to be received."),
             nullptr;
    }
    receive.home->posted.remove(receive);
    receive.clear(compound);
    begin_observing(*receive.home, receive);
    delete std::exchange(receive.parent, nullptr);
    return &receive;
  }

 private:
  container_ref into_;
  std::size_t max_bytes_;
};

SENNIT_DECL request post_probe(const group& ranks, selector which) {
  const guard held(*ranks.home);
  return posted_probe::start("post_probe", ranks, which, std::make_unique<posted_probe>());
}

SENNIT_DECL request post_claim(const std::shared_ptr<communicator_state>& state, claimed_message& into,
                               selector which) {
  into = {};
  const guard held(*state->users().home);
  return posted_probe::start("iclaim", state->users(), which, std::make_unique<posted_claim>(state, into));
}

SENNIT_DECL request post_sized_receive(const group& ranks, container_ref into, selector which, std::size_t max_bytes) {
  const guard held(*ranks.home);
  return posted_probe::start("irecv_sized", ranks, which, std::make_unique<posted_sized_receive>(into, max_bytes));
}

#endif

}  // namespace sennit::detail
