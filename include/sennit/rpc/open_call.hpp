// The server's side of a call whose reply has not left when its handler returns. It counts against its caller's limits
// until it deletes itself, which is when nothing holds it: no handler, no `reply` and no send.
#pragma once

#include <sennit/rpc/callers.hpp>

#include <array>
#include <memory>
#include <string_view>
#include <utility>

namespace sennit::detail {

// A reply's head, on the stack.
class reply_head {
 public:
  // NOLINTNEXTLINE(*-member-init): only what is written is sent
  [[gnu::always_inline]] reply_head(const call_origin& origin, bytes_view rest) noexcept
      : size_(id_bytes + rest.size()) {
    store_little(bytes_.data(), origin.id);
    copy_small(bytes_.data() + id_bytes, rest.data(), rest.size());
  }

  [[nodiscard]] bytes_view bytes() const noexcept { return {bytes_.data(), size_}; }

 private:
  std::size_t size_;
  std::array<std::byte, id_bytes + inline_bytes> bytes_;
};

[[nodiscard]] constexpr label reply_label(const call_origin& origin, call_part kind) noexcept {
  return with_tag(origin.replies, call_tag(origin.id, kind));
}

class open_call final : public link, public pooled {
 public:
  // Whoever makes it holds it.
  open_call(caller& from, const call_origin& origin) noexcept
      : engine_(from.home.engine()), from_(&from), origin_(origin), wanted_(origin.wants_reply) {
    from.open.push_back(*this);
    ++from.open_calls;
  }

  [[nodiscard]] core& engine() const noexcept { return engine_; }
  [[nodiscard]] const call_origin& origin() const noexcept { return origin_; }
  // Whether a reply is due, and somebody waits for it.
  [[nodiscard]] bool wanted() const noexcept { return wanted_; }

  void hold() noexcept { ++holders_; }
  void release() noexcept {
    if (holders_ == 1 && wanted_) fail(errc::remote_error, "its handler dropped the reply");
    if (--holders_ != 0) return;
    leave_caller();
    delete this;
  }

  // These three do nothing unless wanted(), and need a push() afterwards.

  void reply(bytes_view result) {
    if (!wanted_) return;
    if (result.size() <= inline_bytes) return send_head(call_part::result, result);
    std::unique_ptr<kept<pooled_bytes>> copy(new (engine_) kept(pooled_bytes(engine_, result.size())));
    const mutable_bytes bytes = copy->value.bytes();
    std::memcpy(bytes.data(), result.data(), result.size());
    reply(bytes, std::move(copy));
  }

  // `owner` keeps the long result until it has left.
  void reply(bytes_view result, std::unique_ptr<memory_owner> owner) {
    if (!wanted_) return;
    const little<std::uint64_t> length = result.size();
    send_head(call_part::long_result, bytes_of(length));
    owner_ = std::move(owner);
    const cursor body(const_cast<std::byte*>(result.data()), result.size());
    try {
      note_sending(body_, send_body(engine_, to(), reply_label(origin_, call_part::body), body, {on_sent, this}));
    } catch (const std::bad_alloc&) {
      cut_off();
    }
  }

  void fail(errc code, std::string_view why) noexcept {
    if (!wanted_) return;
    std::array<char, 4 * kib> failure;  // NOLINT(*-member-init): only what is written is sent
    failure[0] = static_cast<char>(code);
    const std::size_t length = 1 + why.copy(failure.data() + 1, failure.size() - 1);
    try {
      send_head(call_part::failure, std::as_bytes(std::span(failure).first(length)));
    } catch (const std::bad_alloc&) {
      cut_off();
    }
  }

  // The caller waits no longer.
  void cancel() noexcept {
    wanted_ = false;
    withdraw(engine_, head_);
    withdraw(engine_, body_);
  }

  // It counts against nobody from now on.
  void leave_caller() noexcept {
    if (from_ == nullptr) return;
    caller& from = *std::exchange(from_, nullptr);
    unlink();
    --from.open_calls;
    from.unsent_bytes -= unsent_bytes_;
    if (from.has_parked) from.home.mark_ready(from);
  }

 private:
  [[nodiscard]] peer& to() const noexcept { return engine_.peers.by_rank(origin_.job_rank); }

  // The caller would otherwise wait for ever.
  void cut_off() noexcept {
    wanted_ = false;
    lose_to_lack_of_memory(engine_, to());
  }

  void send_head(call_part kind, bytes_view rest) {
    const reply_head head(origin_, rest);
    const label what = reply_label(origin_, kind);
    if (!engine_.write_eager(to(), what, head.bytes(), origin_.rank))
      note_sending(head_, send_copy(engine_, to(), what, head.bytes(), {on_sent, this}));
    wanted_ = false;
  }

  void note_sending(operation*& part, operation& send) noexcept {
    part = &send;
    hold();
    unsent_bytes_ += send.message_bytes;
    if (from_ != nullptr) from_->unsent_bytes += send.message_bytes;
  }

  static void on_sent(void* user_data, operation& send) {
    auto& self = *static_cast<open_call*>(user_data);
    core& engine = self.engine_;
    const bool is_body = &send == self.body_;
    const errc outcome = send.result.error;
    const char* const why = send.why;
    (is_body ? self.body_ : self.head_) = nullptr;
    release_operation(engine, send);
    // No protocol of the stack takes it, so the caller would never hear of it.
    if (outcome == errc::unsupported && is_body) {
      self.wanted_ = true;
      self.fail(outcome, why != nullptr ? why : "");
    }
    self.release();
    send_what_waits(engine);
  }

  core& engine_;
  caller* from_;
  call_origin origin_;
  operation* head_ = nullptr;
  operation* body_ = nullptr;
  std::unique_ptr<memory_owner> owner_;
  std::size_t unsent_bytes_ = 0;
  int holders_ = 1;
  bool wanted_;
};

}  // namespace sennit::detail
