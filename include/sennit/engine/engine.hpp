// A stack's whole engine: its routes, and on top of them the direct paths, by which a message that can go or be taken
// at once needs no operation. There is one for sending and one for receiving. Each serves every call and every policy,
// and each passes the fast gate, so it owes other transfers what the general path does.
#pragma once

#include <sennit/engine/matching/eager_delivery.hpp>
#include <sennit/engine/operation/origin.hpp>
#include <sennit/engine/progress/progress.hpp>
#include <sennit/engine/route/routes.hpp>

#include <type_traits>

namespace sennit::detail {

template <class Stack>
class engine final : public routed_core<Stack> {
  using base = routed_core<Stack>;

 public:
  using base::base;
  using base::inlines;
  using base::type_facts;

  template <reach How>
  [[gnu::always_inline]] bool send_within(const group& ranks, bytes_view data, const destination& where,
                                          call_kind kind) {
    if (!admits<How>()) return false;
    const guard_for<How> held(*this);
    if (!reaches<How>(ranks, where.to) || where.tag < 0 || where.mode != send_mode::standard) [[unlikely]] {
      return false;
    }
    member to = member_of<How>(ranks, where.to);
    if (where.context != 0) {
      const bool may_have_it = Stack::endpoint::contexts > 1 && ranks.context == 0;
      if (!may_have_it || (to.endpoint = endpoint_at(to, where.context)) == nullptr) return false;
    }
    if (!write_within<How>(*to.endpoint, with_tag(to.context, where.tag), data, where.to, &ranks)) return false;
    if (kind == call_kind::blocking && this->may_hold_bundles()) this->flush();
    const bool bundled = this->may_hold_bundles();
    pass_gate(*this, call_kind::nonblocking);  // a send that does not wait runs no user's handler
    // A step of progress may have flushed. The request must still get an operation, whose wait flushes later sends.
    if (bundled) this->work.note_bundled();
    return true;
  }

  // A nonblocking receive looks once, and only where that costs no system call. The short form is for a
  // named source, or with `Wildcard` for any_source.
  template <reach How, bool Wildcard = false>
  [[gnu::always_inline]] bool receive_within(const group& ranks, mutable_bytes buffer, selector which, call_kind kind,
                                             status& result) {
    if (!admits<How>()) return false;
    const guard_for<How> held(*this);
    const bool from_any = How == reach::any_frame ? which.from == any_source : Wildcard;
    if (!from_any && !reaches<How>(ranks, which.from)) [[unlikely]] {
      return false;
    }
    const instant start = start_of_event();
    if (kind == call_kind::blocking && this->may_hold_bundles()) this->flush();
    const match_key wanted =
        How == reach::short_frames || from_any ? ranks.direct_key_for(which) : ranks.key_for(which);
    if constexpr (How == reach::short_frames) {
      if (!this->unexpected.has_none_for(wanted)) [[unlikely]] {
        return false;
      }
    } else if (auto* const message = static_cast<held_message*>(this->unexpected.find(wanted))) {
      const int source = from_any ? ranks.rank_of(message->key.source) : which.from;
      peer* const sender = this->life.open() ? take_held(*this, *message, buffer, result) : nullptr;
      if (sender == nullptr) return false;
      result.source = source;
      return end_receive(ranks, *sender, kind, start, result);
    }
    peer* const from = from_any ? await_sender(kind) : member_of<How>(ranks, which.from).endpoint;
    if ((from_any && from == nullptr) || !take_within<How>(&this->posted, *from, wanted.what, buffer, kind, result)) {
      return false;
    }
    if (from_any) result.source = ranks.rank_of(from->rank);
    return end_receive(ranks, *from, kind, start, result);
  }

  [[gnu::noinline]] bool send_any_frame(const group& ranks, bytes_view data, const destination& where, call_kind kind) {
    return send_within<reach::any_frame>(ranks, data, where, kind);
  }
  [[gnu::noinline]] bool receive_any_frame(const group& ranks, mutable_bytes buffer, selector which, call_kind kind,
                                           status& result) {
    return receive_within<reach::any_frame>(ranks, buffer, which, kind, result);
  }

  bool try_send(const group& ranks, bytes_view data, const destination& where, call_kind kind) override {
    return send_within<reach::short_frames>(ranks, data, where, kind) || send_any_frame(ranks, data, where, kind);
  }
  bool try_receive(const group& ranks, mutable_bytes buffer, selector which, status& result) override {
    return receive_within<reach::short_frames>(ranks, buffer, which, call_kind::blocking, result) ||
           receive_any_frame(ranks, buffer, which, call_kind::blocking, result);
  }
  bool try_take(const group& ranks, mutable_bytes buffer, selector which, status& result) override {
    return take_arrived(ranks, buffer, which, result);
  }
  [[gnu::always_inline]] bool take_arrived(const group& ranks, mutable_bytes buffer, selector which, status& result) {
    if (this->lock() != nullptr || !this->unexpected.empty()) [[unlikely]] {
      return receive_any_frame(ranks, buffer, which, call_kind::nonblocking, result);
    }
    if (!inlines || !this->gate.take_look()) return false;
    if (which.from != any_source
            ? receive_within<reach::short_frames>(ranks, buffer, which, call_kind::nonblocking, result)
            : receive_any_frame(ranks, buffer, which, call_kind::nonblocking, result)) {
      return true;
    }
    this->gate.note_vain_look();
    return false;
  }
  bool try_send_again(operation& op) override {
    if (!write_within<reach::short_frames>(*op.other, op.key.what, {op.data.base(), op.data.size()}, op.result.source,
                                           op.owner)) [[unlikely]] {
      return send_any_frame_again(op);
    }
    pass_gate(*this, call_kind::nonblocking);
    return true;
  }
  bool try_take_again(operation& op) override {
    const selector which{op.key.source == any_source ? any_source : op.result.source, tag_of(op.key.what)};
    return take_arrived(*op.owner, {op.data.base(), op.data.size()}, which, op.result);
  }
  bool try_complete(operation& op) override {
    if (!inlines || op.now != stage::posted || !this->posted.holds_only(op) || (op.flags & ~persistent) != 0 ||
        !op.data.contiguous() || op.key.source >= this->peers.job_size() || this->operations.transfers() != 0 ||
        this->work.has_work() || this->may_hold_bundles() || this->waits.looks_once()) {
      return false;
    }
    const bool from_any = op.key.source == any_source;
    peer* const from = from_any ? await_sender(call_kind::blocking) : &this->peers.at(op.key.source);
    if (from == nullptr ||
        !take_within<reach::short_frames>(nullptr, *from, op.key.what, {op.data.base(), op.data.size()},
                                          call_kind::blocking, op.result)) {
      return false;
    }
    this->posted.remove(op);
    op.now = stage::done;
    op.result.error = errc::ok;
    if (from_any) op.result.source = op.owner->rank_of(from->rank);
    if (from->budget.consume_bytes(charge_for(op.result.bytes))) [[unlikely]] {
      report_now(*this, *from);
    }
    return true;
  }
  [[gnu::noinline]] bool write_eager(peer& to, label what, bytes_view data, int rank) override {
    return write_within<reach::any_frame>(to, what, data, rank);
  }
  bool write_prefixed(peer& to, label what, const prefixed_bytes& data, int rank) override {
    return write_within<reach::short_frames, const prefixed_bytes&>(to, what, data, rank) ||
           write_any_prefixed(to, what, data, rank);
  }
  bool read_eager(peer& from, label what, const prefixed_place& place, int rank, call_kind kind) override {
    const instant start = start_of_event();
    status result{.source = rank};
    if (!take_within<reach::any_frame, const prefixed_place&>(&this->posted, from, what, place, kind, result))
      return false;
    note_received(from, what, start, result);
    return true;
  }
  peer* sender_of_next_frame() override { return await_sender(call_kind::nonblocking); }
  bool read_message(peer& from, label what, mutable_bytes buffer, status& result) override {
    if constexpr (inlines) {
      const instant start = start_of_event();
      if (take_within<reach::any_frame>(&this->posted, from, what, buffer, call_kind::nonblocking, result))
        return note_received(from, what, start, result), true;
    }
    return false;
  }

  [[gnu::noinline]] bool spin(const operation* awaited) override {
    if (this->several_in_use() && awaited != nullptr && awaited->now == stage::posted &&
        awaited->key.source != any_source) {
      this->with_route(this->peers.by_rank(awaited->key.source).route(), [](auto& route) { route.mark_active(); });
    }
    bool moved = false;
    for (int round = this->waits.looks_once() ? 1 : this->all_costly() ? 32 : 128; round != 0; --round) {
      if (!this->poll_routes(this->several_in_use())) {
        if (!this->all_costly()) relax();
        continue;
      }
      moved = true;
      if (awaited == nullptr || awaited->now == stage::done || this->has_callbacks()) break;
    }
    if (moved && this->waits.looks_once()) this->waits.note_fruitful_look();
    return moved;
  }

 private:
  struct no_guard {
    explicit no_guard(const core& /*engine*/) noexcept {}
  };
  template <reach How>
  using guard_for = std::conditional_t<How == reach::any_frame || type_facts.thread_safe, guard, no_guard>;

  // An event loop may give a lock to an engine whose stack has none. The inlined paths then leave its calls alone.
  template <reach How>
  [[nodiscard, gnu::always_inline]] bool admits() const noexcept {
    return How == reach::any_frame || (inlines && (type_facts.thread_safe || this->lock() == nullptr));
  }

  template <reach How>
  [[nodiscard, gnu::always_inline]] static bool reaches(const group& ranks, int rank) noexcept {
    return ranks.is_direct(rank) || (How == reach::any_frame && is_usable(ranks, rank));
  }

  template <reach How>
  [[nodiscard, gnu::always_inline]] static member member_of(const group& ranks, int rank) noexcept {
    return How == reach::short_frames ? ranks.member_at(rank) : ranks.at(rank);
  }

  [[nodiscard, gnu::always_inline]] instant start_of_event() { return type_facts.observed ? this->now() : instant{}; }

  template <reach How, direct_source Source = bytes_view>
  [[gnu::always_inline]] bool write_within(peer& to, label what, std::type_identity_t<Source> data, int rank,
                                           const group* ranks = nullptr) {
    const std::int64_t charge = charge_for(data.size());
    if (data.size() >= to.direct_below() || !to.credit.has_bytes(charge)) [[unlikely]] {
      return false;
    }
    const instant start = start_of_event();
    bool sent = false;
    this->with_route(to.route(), [&]<class Route>(Route& route) __attribute__((always_inline)) {
      sent = route.template write_eager<How, Source>(to, what, data);
      if constexpr (Route::bundles && How == reach::any_frame) {
        route.mark_active();
        this->work.note_bundled();
      }
    });
    if (!sent) [[unlikely]] {
      return false;
    }
    to.credit.spend_bytes(charge);
    if constexpr (type_facts.observed) {
      const instant end = this->now();
      const int id = ranks != nullptr ? communicator_id(ranks->context) : find_communicator(*this, what, &to);
      this->record({operation_kind::send,
                    eager::name,
                    {rank, tag_of(what), data.size()},
                    start,
                    end,
                    id,
                    is_collective(what, id)});
    }
    return true;
  }

  // Other threads wait while this one spins inside the lock.
  [[nodiscard, gnu::always_inline]] std::uint32_t spins_for(call_kind kind) const noexcept {
    if (kind == call_kind::nonblocking) return 1;
    return type_facts.thread_safe ? (this->gate.link_spins() + 7) / 8 : this->gate.link_spins();
  }

  template <reach How, direct_sink Sink = mutable_bytes>
  [[gnu::always_inline]] bool take_within(posted_receives* earlier, peer& from, label wanted,
                                          std::type_identity_t<Sink> buffer, call_kind kind, status& result) {
    if (!from.peekable()) [[unlikely]] {
      return false;
    }
    const auto take = [&](bytes_view frame) __attribute__((always_inline)) {
      return take_frame(earlier, frame, from, wanted, buffer, result);
    };
    bool taken = false;
    this->with_route(from.route(), [&]<class Route>(Route& route) __attribute__((always_inline)) {
      if (Route::inlines || kind == call_kind::blocking)
        taken = route.template take_next<How>(from, spins_for(kind), take);
    });
    return taken;
  }

  // Other routes go unpolled meanwhile, so beside them it looks only once.
  [[nodiscard, gnu::always_inline]] peer* await_sender(call_kind kind) {
    if (!inlines) return nullptr;
    int index = this->next_sender();
    if (index < 0 && !this->several_in_use() && !this->all_costly()) {
      for (std::uint32_t spins = spins_for(kind); index < 0 && --spins != 0; index = this->next_sender()) relax();
    }
    return index >= 0 ? &this->peers.at(index) : nullptr;
  }

  [[gnu::always_inline]] void note_received(peer& from, label own, instant start, const status& result) {
    if constexpr (type_facts.observed) {
      this->record({operation_kind::receive, &from == this->self() ? "self" : eager::name, result, start, this->now(),
                    communicator_id(own), is_collective(own, 0)});
    }
    if (from.budget.consume_bytes(charge_for(result.bytes))) [[unlikely]] {
      report_now(*this, from);
    }
  }

  [[gnu::always_inline]] bool end_receive(const group& ranks, peer& from, call_kind kind, instant start,
                                          const status& result) {
    note_received(from, ranks.context, start, result);
    pass_gate(*this, kind);
    return true;
  }

  [[gnu::noinline]] bool write_any_prefixed(peer& to, label what, const prefixed_bytes& data, int rank) {
    return write_within<reach::any_frame, const prefixed_bytes&>(to, what, data, rank);
  }

  [[gnu::noinline]] bool send_any_frame_again(operation& op) {
    if (!write_eager(*op.other, op.key.what, {op.data.base(), op.data.size()}, op.result.source)) return false;
    pass_gate(*this, call_kind::nonblocking);
    return true;
  }
};

}  // namespace sennit::detail
