// The answer that a handler owes, as an object that it can keep for later.
#pragma once

#include <sennit/messaging/state.hpp>
#include <sennit/rpc/incoming_call.hpp>
#include <sennit/rpc/values.hpp>

#include <exception>
#include <memory>
#include <string_view>
#include <utility>

namespace sennit {
namespace detail {

template <class Pointer>
concept shared_pointer = std::same_as<Pointer, std::shared_ptr<typename Pointer::element_type>>;

// `call` is an incoming_call or an open_call. A long result is sent from where it lies if this can own it: a temporary,
// or a shared pointer to a plain object or a sequence. Any other is copied, since it may change before it has left.
template <class Result, class Call, class Value>
[[gnu::always_inline]] inline void send_result(Call& call, Value&& value) {
  using bare = std::remove_cvref_t<Value>;
  if (!call.wanted()) return;
  const auto send_owned = [&]<class Owner>(Owner&& owner, auto bytes_in) {
    if (bytes_in(owner).size() <= inline_bytes) return call.reply(bytes_in(owner));
    using holder = kept<std::remove_cvref_t<Owner>>;
    std::unique_ptr<holder> made(new (call.engine()) holder(std::remove_cvref_t<Owner>(std::forward<Owner>(owner))));
    const bytes_view bytes = bytes_in(made->value);
    call.reply(bytes, std::move(made));
  };
  const auto in_place = [](const auto& whole) { return form_bytes<Result>(wire_form<Result>(whole)); };
  if constexpr (shared_pointer<bare> && !needs_serializer<Result>) {
    static_assert(sent_in_place<Result, decltype(*value)>, "sennit: the shared pointer is not to the result's type.");
    if (!value) fail(errc::invalid_argument, {"its handler gave a null pointer"});
    send_owned(std::forward<Value>(value), [&](const bare& pointer) { return in_place(*pointer); });
  } else if constexpr (plain_element<Result> || (sent_in_place<Result, Value> && !plain_range<bare>) ||
                       (sent_in_place<Result, Value> && borrowed<Value>)) {
    call.reply(form_bytes<Result>(wire_form<Result>(std::forward<Value>(value))));
  } else if constexpr (sent_in_place<Result, Value>) {
    send_owned(std::forward<Value>(value), in_place);
  } else {
    send_owned(wire_form<Result>(std::forward<Value>(value)),
               [](const auto& form) { return bytes_view(bytes_of(form)); });
  }
}

// What a reply has that does not depend on the result's type.
class reply_base {
 public:
  reply_base() = default;
  reply_base(std::shared_ptr<communicator_state> state, open_call& call) noexcept
      : state_(std::move(state)), call_(&call) {
    call.hold();
  }
  reply_base(reply_base&& other) noexcept
      : state_(std::move(other.state_)), call_(std::exchange(other.call_, nullptr)) {}
  reply_base& operator=(reply_base other) noexcept {
    state_.swap(other.state_);
    std::swap(call_, other.call_);
    return *this;
  }
  ~reply_base() {
    if (call_ == nullptr) return;
    core& engine = call_->engine();
    const guard held(engine);
    if (call_->wanted() && is_forked_copy(engine)) return;
    call_->release();
    if (!engine.life.suspended() && (engine.work.has_work() || engine.work.unflushed())) push_without_throwing(engine);
  }

  // Whether it is still to be sent.
  explicit operator bool() const noexcept { return call_ != nullptr; }
  // The caller's rank.
  [[nodiscard]] int source() const { return owed().origin().rank; }
  // False for a notification, and once the caller has timed out, cancelled or gone. Sending then does nothing.
  [[nodiscard]] bool awaited() const {
    if (call_ == nullptr) return false;
    const guard held(call_->engine());
    return call_->wanted();
  }

  // The caller gets errc::remote_error with this text.
  void fail(std::string_view why) {
    answer([&](open_call& call) { call.fail(errc::remote_error, why); });
  }
  void fail(const std::exception_ptr& thrown) { fail(describe_exception(thrown)); }

 protected:
  template <class Send>
  void answer(Send send) {
    {
      const guard held(owed().engine());
      send(*call_);
    }
    *this = {};
  }

 private:
  [[nodiscard]] open_call& owed() const {
    if (call_ == nullptr) detail::fail(errc::invalid_state, {"reply: it is empty, or was sent already"});
    return *call_;
  }

  std::shared_ptr<communicator_state> state_;
  open_call* call_ = nullptr;
};

}  // namespace detail

// A handler that takes one as its first parameter answers through it, at once or later. It is move-only, keeps the
// communicator open, and never blocks. Destroying it unsent fails the call.
template <class Result>
class reply : public detail::reply_base {
 public:
  using reply_base::reply_base;

  template <class Value = Result>
    requires(!std::is_void_v<Result>)
  void send(Value&& value) {
    answer([&](detail::open_call& call) { detail::send_result<Result>(call, std::forward<Value>(value)); });
  }

  void send()
    requires std::is_void_v<Result>
  {
    answer([](detail::open_call& call) { call.reply({}); });
  }
};

}  // namespace sennit
