// The caller's side of a call that did not end inside its function: the logic behind its request.
//
// The request's operation counts as posted until the outcome is decided, so the engine's cancellation, revocation and
// loss of peers reach retire(). It is then draining, and completes once no part can touch the caller's memory.
#pragma once

#include <sennit/rpc/arguments.hpp>
#include <sennit/rpc/call_table.hpp>
#include <sennit/rpc/messages.hpp>
#include <sennit/rpc/result.hpp>

#include <exception>
#include <string>
#include <utility>

namespace sennit::detail {

class client_call final : public compound_operation, public call_entry, public pooled {
 public:
  // Makes `whole` stand for the call, and own this object.
  client_call(operation& whole, call_table& table, std::uint64_t call_id, label server_context, call_part kind,
              const result_sink& sink, const rpc_options& limits)
      : call_entry{.id = call_id},
        engine_(*whole.home),
        whole_(whole),
        table_(table),
        limits_(limits),
        sink_(sink),
        server_context_(server_context),
        kind_(kind) {
    table.insert(*this);
    whole.parent = this;
    whole.flags = compound;
    whole.now = stage::posted;
  }

  // Sends what has not left yet.
  void send(const outgoing_call& call, bool head_has_left) {
    announced_ = head_has_left;
    const cursor body = keep_body(call);
    if (!head_has_left) head_ = &send_copy(engine_, server(), label_for(kind_), call.head, {on_head_sent, this});
    if (call.body.empty()) return;
    body_ = &send_body(engine_, server(), label_for(call_part::body), body, {on_body_sent, this});
    body_->parent = this;
  }

  // Takes over a message that has this call's number and has left the matcher.
  void on_message(held_message& message) {
    const call_part kind = part_of(message.key.what);
    const bool awaited =
        whole_.now == stage::posted && kind_ == call_part::call && message.key.source == whole_.key.source;
    if (awaited && kind == call_part::body && fetches_head_ && early_body_ == nullptr) {
      early_body_ = &message;
    } else if (!awaited || kind == call_part::body || intake_ != nullptr || message.head.bytes > max_head_bytes) {
      discard_held(engine_, message);
    } else if (is_whole(engine_, message)) {
      on_reply(kind, held_payload(engine_, message).bytes());
    } else {
      early_body_ = &message;  // which end() discards, if there is no memory
      guarded([&] {
        buffer_ = pooled_bytes(engine_, message.head.bytes);
        receive(message.key.what, buffer_.bytes());
        fetches_head_ = true;
      });
    }
  }

  // Ignores the reply to an older call of the same number.
  void on_reply(call_part kind, bytes_view reply) {
    if (reply.size() >= id_bytes && load_little<std::uint64_t>(reply.data()) != id) return;
    answered_ = kind != call_part::long_result;
    guarded([&] { read_reply(kind, reply); });
  }

  void on_deadline() noexcept {
    if (body_ != nullptr) reclaim_buffer(engine_, *body_);
    if (whole_.now == stage::posted) {
      return lost_ ? end(errc::peer_lost, whole_.why) : end(errc::timed_out, "its timeout passed before it had ended");
    }
    // A transport that still holds the caller's memory lets go only with the link.
    table_.set_deadline(*this, never);
    for (const operation* part : {body_, intake_}) {
      if (part != nullptr && part->with_peer() && part->in_flight != 0 && !part->remote_writes)
        lose(engine_, *part->other, "it did not take a message that this rank then had to give up");
    }
  }

  operation* make_part(std::size_t /*bytes*/) override { return nullptr; }

  // A lost server may have replied first, so its loss counts once the held replies have been read.
  void retire(errc outcome) noexcept override {
    if (whole_.now != stage::posted) return;
    if (outcome != errc::peer_lost) return end(outcome, whole_.why);
    lost_ = true;
    table_.set_deadline(*this, instant{});
  }

  void abort() noexcept override {
    for (operation* part : {body_, intake_}) silence(part);
    for (operation** part : {&body_, &intake_}) recall(engine_, std::exchange(*part, nullptr), duration::zero());
    complete_if_drained();
  }

 private:
  [[nodiscard]] peer& server() const noexcept { return engine_.peers.by_rank(whole_.key.source); }
  [[nodiscard]] label label_for(call_part kind) const noexcept {
    return with_tag(calls_context(server_context_), call_tag(id, kind));
  }

  // The list of ranges is on the caller's stack, and the ranges themselves may be temporaries.
  [[nodiscard]] cursor keep_body(const outgoing_call& call) {
    cursor body(call.body.data(), call.body.size(), call.body_bytes);
    if (call.body_lasts && body.contiguous()) return body;
    body_copy_ = pooled_bytes(engine_, call.body_lasts ? call.body.size_bytes() : call.body_bytes);
    std::byte* const copy = body_copy_.bytes().data();
    if (!call.body_lasts) return body.read(copy, call.body_bytes), body_copy_.start();
    std::memcpy(copy, call.body.data(), call.body.size_bytes());
    return {reinterpret_cast<const iovec*>(copy), call.body.size(), call.body_bytes};
  }

  // Whatever `step` throws becomes the call's outcome. This object may be gone afterwards.
  template <class Step>
  void guarded(Step step) {
    try {
      step();
    } catch (const std::bad_alloc&) {
      end(errc::limit_exceeded, "this rank has no memory for its result");
    } catch (const error& failure) {
      end(failure.code(), (words_ = failure.what()).c_str());
    } catch (const std::exception& failure) {
      end(errc::corrupted, (words_ = failure.what()).c_str());
    }
  }

  void read_reply(call_part kind, bytes_view reply) {
    const bytes_view rest = reply.subspan(std::min(id_bytes, reply.size()));
    if (kind == call_part::result && reply.size() >= id_bytes) {
      check_length(rest.size());
      sink_.store(rest, limits_);
      end(errc::ok);
    } else if (kind == call_part::long_result && rest.size() == 8) {
      const std::size_t bytes = load_little<std::uint64_t>(rest.data());
      check_length(bytes);
      if (sink_.drops()) return end(errc::ok);
      if (sink_.decodes()) buffer_ = pooled_bytes(engine_, bytes);
      const label what = with_tag(without_tag(whole_.key.what), call_tag(id, call_part::body));
      if (early_body_ == nullptr) early_body_ = take_held_message(engine_, {what, whole_.key.source});
      receive(what, sink_.decodes() ? buffer_.bytes() : sink_.room_for(bytes));
    } else if (kind == call_part::failure && !rest.empty() && is_failure(static_cast<errc>(rest[0]))) {
      words_.assign(reinterpret_cast<const char*>(rest.data()) + 1, rest.size() - 1);
      end(static_cast<errc>(rest[0]), words_.c_str());
    } else {
      end(errc::corrupted, "its reply is malformed");
    }
  }

  [[nodiscard]] static bool is_failure(errc code) noexcept {
    return code > errc::truncated && code <= errc::remote_error;
  }

  void check_length(std::size_t bytes) {
    const errc code = sink_.check(bytes, limits_);
    whole_.result.bytes = bytes;
    if (code == errc::ok) return;
    fail(code, {"its result of ", bytes, " bytes ",
                code == errc::truncated   ? "does not fit the memory that into() names"
                : code == errc::corrupted ? "is not one of its type"
                                          : "is past this rank's rpc_options::max_bytes"});
  }

  void receive(label what, mutable_bytes room) {
    intake_ = &receive_part(engine_, server(), what, early_body_, {room.data(), room.size()}, {on_received, this});
    intake_->parent = this;
    early_body_ = nullptr;
  }

  // Tells whether the call goes on.
  [[nodiscard]] bool collect(operation*& part, errc outcome) noexcept {
    const char* const why = outcome == errc::corrupted ? "its reply is malformed" : part->why;
    release_operation(engine_, *std::exchange(part, nullptr));
    if (whole_.now != stage::posted) return complete_if_drained(), false;
    if (outcome != errc::ok) return end(outcome, why), false;
    return true;
  }

  void note_sent(operation*& part, errc outcome) noexcept {
    // retire() has the word on a lost server.
    if (server().lost() && kind_ == call_part::call) outcome = errc::ok;
    if (collect(part, outcome) && kind_ == call_part::notification && head_ == nullptr && body_ == nullptr)
      end(errc::ok);
  }

  static void on_head_sent(void* user_data, operation& head) {
    auto& self = *static_cast<client_call*>(user_data);
    self.announced_ = head.announced || head.other == self.engine_.self();
    self.note_sent(self.head_, head.result.error);
  }

  // A server that refuses the call declines its body, and gives the reason in its reply.
  static void on_body_sent(void* user_data, operation& body) {
    auto& self = *static_cast<client_call*>(user_data);
    const errc outcome = body.result.error;
    const bool declined = outcome == errc::peer_lost || outcome == errc::cancelled || outcome == errc::revoked;
    self.note_sent(self.body_, declined && !self.server().lost() ? errc::ok : outcome);
  }

  static void on_received(void* user_data, operation& part) {
    auto& self = *static_cast<client_call*>(user_data);
    const call_part kind = part_of(part.key.what);
    if (!self.collect(self.intake_, outcome_of(part))) return;
    core& engine = self.engine_;
    const pooled_bytes landed = std::move(self.buffer_);
    if (std::exchange(self.fetches_head_, false)) {
      self.on_reply(kind, landed.bytes());
    } else {
      self.answered_ = true;
      self.guarded([&] {
        if (self.sink_.decodes()) self.sink_.store(landed.bytes(), self.limits_);
        self.end(errc::ok);
      });
    }
    send_what_waits(engine);
  }

  // This object may be gone afterwards.
  void end(errc outcome, const char* why = nullptr) noexcept {
    whole_.now = stage::draining;
    whole_.other = &server();
    if (outcome != errc::ok) note_failure(whole_, outcome, why);
    if (early_body_ != nullptr) discard_held(engine_, *std::exchange(early_body_, nullptr));
    if (head_ != nullptr) {
      announced_ = head_->announced || head_->other == engine_.self();
      operation& head = *std::exchange(head_, nullptr);
      withdraw(engine_, &head);
      detach_send(engine_, head);
    }
    withdraw(engine_, body_);
    withdraw(engine_, intake_);
    if (announced_ && !answered_ && (outcome != errc::ok || kind_ == call_part::call)) send_cancel();
    if (!complete_if_drained()) table_.set_deadline(*this, after(engine_.now(), engine_.settings.cancel_timeout));
  }

  void send_cancel() noexcept {
    peer& to = server();
    if (to.lost() || whole_.result.error == errc::revoked) return;
    const label what = with_tag(replies_context(server_context_), call_tag(id, call_part::cancel));
    try {
      if (!engine_.write_eager(to, what, {}, to.rank)) detach_send(engine_, send_copy(engine_, to, what, {}, {}));
    } catch (const std::bad_alloc&) {
      lose_to_lack_of_memory(engine_, to);
    }
  }

  bool complete_if_drained() noexcept {
    if (body_ != nullptr || intake_ != nullptr) return false;
    table_.erase(*this);
    complete(engine_, whole_);
    return true;
  }

  core& engine_;
  operation& whole_;
  call_table& table_;
  const rpc_options& limits_;
  result_sink sink_;
  label server_context_;
  operation* head_ = nullptr;
  operation* body_ = nullptr;
  operation* intake_ = nullptr;         // receives the reply's head or its body
  held_message* early_body_ = nullptr;  // has come while the head is being fetched
  pooled_bytes body_copy_;
  pooled_bytes buffer_;
  std::string words_;
  call_part kind_;
  bool announced_ = false;  // the server has heard of the call, or will
  bool answered_ = false;   // the server keeps nothing for it
  bool fetches_head_ = false;
  bool lost_ = false;
};

}  // namespace sennit::detail
