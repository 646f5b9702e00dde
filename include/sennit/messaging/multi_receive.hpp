// One posted buffer that takes many messages. Each gets a slice and a receive of its own; the buffer's request
// completes once, after the handler has seen the last of them.
#pragma once

#include <sennit/engine/operation/receive.hpp>
#include <sennit/request.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <utility>

namespace sennit {

struct multi_receive_options {
  // The buffer is released once less than this is left, or when the next message does not fit. That message then
  // waits for another receive, unless the buffer is still empty: then it is truncated.
  std::size_t min_free = 1;
  // Each slice starts at a multiple of this, a power of two, from the start of the buffer.
  std::size_t alignment = 8;
};

// Gets each message's status and its slice, in the order in which they complete. It may block, and no other handler
// runs until it has returned.
template <class Handler>
concept message_handler = std::move_constructible<Handler> && std::invocable<Handler&, const status&, mutable_bytes>;

namespace detail {

template <message_handler Handler>
class multi_receive final : public compound_operation {
 public:
  multi_receive(operation& whole, multi_receive_options settings, Handler handler)
      : whole_(whole), engine_(*whole.home), settings_(settings), handler_(std::move(handler)) {}

  // Takes the messages that are here already, and is posted if it still has room.
  void start() {
    whole_.flags |= compound;
    whole_.parent = this;
    whole_.why = nullptr;
    post_receive(engine_, whole_);
    while (auto* message = static_cast<held_message*>(retired_ ? nullptr : engine_.unexpected.find(whole_.key))) {
      operation* const part = make_part(message->head.bytes);
      if (part == nullptr) break;
      engine_.unexpected.remove(*message);
      deliver_held(engine_, *message, *part);
    }
    if (!retired_) end_if_futile(engine_, whole_);
  }

  operation* make_part(std::size_t bytes) override {
    const std::size_t room = whole_.data.size() - used_;
    if (bytes > room && used_ != 0) {
      retire(errc::ok);
      return nullptr;
    }
    const selector which{whole_.result.source, whole_.result.tag};
    operation& part = make_receive(*whole_.owner, {whole_.data.base() + used_, std::min(bytes, room)}, which);
    part.parent = this;
    engine_.completions.on_completion_call_user(part, {&on_part, this});
    begin_observing(engine_, part);
    ++parts_;
    whole_.result.bytes = used_ + part.data.size();
    used_ = std::min(round_up(whole_.result.bytes, settings_.alignment), whole_.data.size());
    // Empty messages take no room, so behind a handler that blocks their number needs a limit of its own.
    const bool too_many = parts_ > std::max<std::size_t>(whole_.data.size(), 65'536);
    if (whole_.data.size() - used_ < settings_.min_free || too_many) retire(errc::ok);
    return &part;
  }

  void retire(errc outcome) noexcept override {
    if (std::exchange(retired_, true)) return;
    engine_.posted.remove(whole_);
    whole_.now = stage::draining;
    whole_.result.error = outcome;
    if (parts_ == 0) complete(engine_, whole_);
  }

  void abort() noexcept override {
    engine_.completions.drop_handlers(this, [&](operation& part) { release_operation(engine_, part); });
    parts_ = 0;
    whole_.result.error = errc::cancelled;
    complete(engine_, whole_);
  }

 private:
  // Counts the part off however the handler leaves, unless the handler has destroyed the whole request.
  class handling {
   public:
    explicit handling(multi_receive& self) noexcept : self_(self), completions_(self.engine_.completions) {}
    handling(const handling&) = delete;
    handling& operator=(const handling&) = delete;
    ~handling() {
      if (completions_.handler_was_dropped()) return;
      if (--self_.parts_ == 0 && self_.retired_) complete(self_.engine_, self_.whole_);
    }

   private:
    multi_receive& self_;
    const dispatcher& completions_;
  };

  static void on_part(void* user_data, operation& part) {
    auto& self = *static_cast<multi_receive*>(user_data);
    const status result = part.result;
    const mutable_bytes slice(part.data.base(), result.bytes);
    release_operation(self.engine_, part);
    const handling scope(self);
    self.handler_(result, slice);
  }

  operation& whole_;
  core& engine_;
  multi_receive_options settings_;
  Handler handler_;
  std::size_t used_ = 0;
  std::size_t parts_ = 0;
  bool retired_ = false;
};

template <message_handler Handler>
request receive_many(const group& ranks, mutable_bytes buffer, selector which, multi_receive_options settings,
                     Handler handler) {
  const guard held(*ranks.home);
  if (const refusal no = check_receive(ranks, which)) no.raise("irecv_many");
  if (!std::has_single_bit(settings.alignment)) {
    fail(errc::invalid_argument, {"irecv_many: the alignment ", settings.alignment, " is not a power of two"});
  }
  operation& whole = make_receive(ranks, {buffer.data(), buffer.size()}, which);
  request handle = request_access::pending(whole);
  (new multi_receive<Handler>(whole, settings, std::move(handler)))->start();
  if (ranks.home->work.has_work()) ranks.home->push();
  return handle;
}

}  // namespace detail
}  // namespace sennit
