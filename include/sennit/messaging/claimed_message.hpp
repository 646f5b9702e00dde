// A message that a probe has taken out of matching, so that only its holder can receive it.
#pragma once

#include <sennit/iov/data.hpp>
#include <sennit/messaging/state.hpp>
#include <sennit/request.hpp>

#include <memory>
#include <new>
#include <utility>

namespace sennit {

class any_communicator;
namespace detail {
class posted_claim;
}

// It keeps its communicator open. Destroying it unreceived drops the message, and fails a send that waits for it.
class [[nodiscard]] claimed_message {
 public:
  claimed_message() = default;
  claimed_message(claimed_message&& other) noexcept
      : state_(std::move(other.state_)),
        ranks_(other.ranks_),
        message_(std::exchange(other.message_, nullptr)),
        summary_(other.summary_) {}
  claimed_message& operator=(claimed_message other) noexcept {
    state_.swap(other.state_);
    std::swap(ranks_, other.ranks_);
    std::swap(message_, other.message_);
    std::swap(summary_, other.summary_);
    return *this;
  }
  ~claimed_message() {
    if (message_ == nullptr) return;
    const detail::guard held(*ranks_->home);
    ranks_->home->life.drop_claim();
    detail::discard_held(*ranks_->home, *message_);
    detail::push_without_throwing(*ranks_->home);
  }

  // Whether it still holds a message.
  explicit operator bool() const noexcept { return message_ != nullptr; }
  [[nodiscard]] int source() const noexcept { return summary_.source; }
  [[nodiscard]] int tag() const noexcept { return summary_.tag; }
  [[nodiscard]] std::size_t bytes() const noexcept { return summary_.bytes; }

  template <class Data>
  request irecv(Data&& data) {
    if constexpr (detail::check_receivable<Data>()) return start(detail::cursor_of(data));
    return {};
  }
  template <class Data>
  status recv(Data&& data) {
    request handle = irecv(std::forward<Data>(data));
    return detail::request_access::wait(handle, "recv");
  }
  template <class Data>
  status recv(Data&& data, std::nothrow_t no_exceptions) {
    return message_ != nullptr ? irecv(std::forward<Data>(data)).wait(no_exceptions)
                               : status{.error = errc::invalid_state};
  }

 private:
  friend any_communicator;
  friend detail::posted_claim;

  claimed_message(std::shared_ptr<detail::communicator_state> state, const detail::group& ranks,
                  detail::held_message& message, const status& summary) noexcept
      : state_(std::move(state)), ranks_(&ranks), message_(&message), summary_(summary) {
    ranks.home->unexpected.remove(message);
    ranks.home->life.add_claim();
  }

  request start(const cursor& data) {
    if (message_ == nullptr)
      detail::fail(errc::invalid_state, {"recv: this claimed message is empty, or was received already"});
    detail::core& engine = *ranks_->home;
    const detail::guard held(engine);
    detail::operation& op = detail::make_receive(*ranks_, data, {summary_.source, summary_.tag});
    request handle = detail::request_access::pending(op);
    detail::begin_observing(engine, op);
    engine.life.drop_claim();
    detail::held_message& message = *std::exchange(message_, nullptr);
    if (ranks_->revoked) {
      detail::tell_revoked(*ranks_->faults, engine.peers.at(message.head.from));
      detail::discard_held(engine, message);
      detail::complete_with(engine, op, errc::revoked, nullptr);
    } else {
      detail::deliver_held(engine, message, op);
    }
    if (engine.work.has_work()) engine.push();
    return handle;
  }

  std::shared_ptr<detail::communicator_state> state_;
  const detail::group* ranks_ = nullptr;
  detail::held_message* message_ = nullptr;
  status summary_;
};

}  // namespace sennit
