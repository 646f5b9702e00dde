// The calling half of one communicator's rpc. A blocking call whose head leaves at once, and whose reply is the next
// frame from its server, takes the engine's direct paths and needs no operation. Any other is a client_call.
#pragma once

#include <sennit/messaging/calls.hpp>
#include <sennit/rpc/client_call.hpp>

#include <array>

namespace sennit::detail {

class call_client {
 public:
  call_client(core& engine, label context, const rpc_options& limits)
      : engine_(engine), limits_(limits), table_(engine.settings.counter_origin) {
    replies_.context = replies_context(context);
  }

  [[gnu::cold]] void attach(const group& ranks) {
    ranks_ = &ranks;
    replies_ = ranks;
    replies_.context = replies_context(ranks.context);
    replies_.open_direct_paths();
  }

  [[gnu::cold]] void detach() noexcept {
    ranks_ = nullptr;
    table_.for_each([](call_entry& each) { static_cast<client_call&>(each).retire(errc::cancelled); });
  }

  [[nodiscard]] bool idle() const noexcept { return table_.empty(); }
  [[nodiscard]] call_table& table() noexcept { return table_; }
  [[nodiscard]] instant next_deadline() const noexcept {
    return table_.earliest() != nullptr ? table_.earliest()->deadline : never;
  }

  // `function` names the caller in an exception; with null there is none.
  [[gnu::noinline]] status call(const char* function, const outgoing_call& call, const call_destination& where,
                                const result_sink& sink) {
    const guard held(engine_);
    pass_gate(engine_, call_kind::nonblocking);
    if (!ranks_->is_direct(where.to) || !engine_.life.open()) [[unlikely]] {
      if (const refusal no = check(call, where)) return refused(no, function);
    }
    const bool has_left = write_head(call, where.to);
    const std::uint64_t id = load_little<std::uint64_t>(call.head.data());
    std::array<std::byte, id_bytes + inline_bytes> reply;  // NOLINT(*-member-init): read as far as it is written
    status got{.source = where.to, .tag = 0};
    bool replied = false;
    if (has_left && call.body.empty()) [[likely]] {
      if (call.kind == call_part::notification) return send_what_waits(engine_), got;
      replied = engine_.try_receive(replies_, reply, {where.to, call_tag(id, call_part::result)}, got);
      if (replied && got.bytes >= id_bytes && load_little<std::uint64_t>(reply.data()) == id && !sink.decodes() &&
          sink.check(got.bytes - id_bytes, limits_) == errc::ok) [[likely]] {
        sink.store({reply.data() + id_bytes, got.bytes - id_bytes}, limits_);
        return {where.to, 0, got.bytes - id_bytes, errc::ok};
      }
    }
    request handle = launch(call, where, sink, has_left);
    operation& whole = *request_access::operation_of(handle);
    if (replied && whole.now == stage::posted)
      static_cast<client_call*>(whole.parent)->on_reply(call_part::result, {reply.data(), got.bytes});
    return request_access::wait(handle, function);
  }

  [[nodiscard, gnu::noinline]] request start(const char* function, const outgoing_call& call,
                                             const call_destination& where, const result_sink& sink) {
    const guard held(engine_);
    pass_gate(engine_, call_kind::nonblocking);
    if (!ranks_->is_direct(where.to) || !engine_.life.open()) [[unlikely]] {
      if (const refusal no = check(call, where)) no.raise(function);
    }
    return launch(call, where, sink, write_head(call, where.to));
  }

  // Takes over a message of the replies' context. A reply that nobody waits for is dropped, which ends its send.
  void on_message(held_message& message) {
    call_entry* const found = table_.find(call_number(message.key.what));
    found != nullptr ? static_cast<client_call*>(found)->on_message(message) : discard_held(engine_, message);
  }

  void end_overdue_calls(instant now) noexcept {
    while (next_deadline() <= now) static_cast<client_call*>(table_.earliest())->on_deadline();
  }

 private:
  [[nodiscard]] refusal check(const outgoing_call& call, const call_destination& where) const {
    return ranks_->has(where.to) && engine_.life.open() ? refusal{}
                                                        : check_send(*ranks_, {.to = where.to}, call.body_bytes);
  }

  // Gives the call its id, and tells whether the head has left.
  [[nodiscard, gnu::always_inline]] bool write_head(const outgoing_call& call, int to) {
    const std::uint64_t id = table_.next_id();
    store_little(call.head.data(), id);
    const member server = ranks_->at(to);
    const label what = with_tag(calls_context(server.context), call_tag(id, call.kind));
    return !ranks_->troubled && engine_.write_prefixed(*server.endpoint, what, {id, call.head.subspan(id_bytes)}, to);
  }

  [[nodiscard]] request launch(const outgoing_call& call, const call_destination& where, const result_sink& sink,
                               bool has_left) {
    const member server = ranks_->at(where.to);
    operation& whole = make_complete(engine_, {.source = where.to, .tag = 0});
    request handle = request_access::pending(whole);
    whole.owner = ranks_;
    whole.other = server.endpoint;
    whole.key = {replies_.context, ranks_->key_for({where.to, 0}).source};
    whole.sending = false;
    whole.method = call.name;
    whole.why = nullptr;
    whole.isolate();
    const bar barred = ranks_->troubled && !has_left ? bar_to_send(*ranks_, where.to) : bar{};
    if (barred.code != errc::ok || (server.endpoint->lost() && !has_left)) [[unlikely]] {
      note_failure(whole, barred.code != errc::ok ? barred.code : errc::peer_lost, barred.why);
      return handle;
    }
    const std::uint64_t id = load_little<std::uint64_t>(call.head.data());
    auto& made = *new (engine_) client_call(whole, table_, id, server.context, call.kind, sink, limits_);
    if (where.timeout != forever) table_.set_deadline(made, after(engine_.now(), std::max(where.timeout, {})));
    if (server.endpoint->lost()) made.retire(errc::peer_lost);
    made.send(call, has_left);
    if (engine_.work.has_work()) engine_.push();
    return handle;
  }

  core& engine_;
  const rpc_options& limits_;
  const group* ranks_ = nullptr;
  group replies_;  // the same ranks under the replies' context, for the direct receive
  call_table table_;
};

}  // namespace sennit::detail
