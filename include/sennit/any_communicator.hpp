// A communicator of any stack, at one indirect call an operation. Every communicator is one, so code that takes an
// any_communicator& compiles once. A copy is another handle on the same communicator; the last one closes it.
#pragma once

#include <sennit/engine/explain.hpp>
#include <sennit/engine/lifecycle/suspend.hpp>
#include <sennit/engine/operation/probe.hpp>
#include <sennit/iov/data.hpp>
#include <sennit/messaging/allocation.hpp>
#include <sennit/messaging/calls.hpp>
#include <sennit/messaging/claimed_message.hpp>
#include <sennit/messaging/multi_receive.hpp>
#include <sennit/messaging/posted_probe.hpp>
#include <sennit/messaging/request_set.hpp>
#include <sennit/messaging/sendrecv.hpp>
#include <sennit/messaging/split.hpp>
#include <sennit/messaging/state.hpp>
#include <sennit/messaging/wait_all.hpp>
#include <sennit/recovery/revoke.hpp>
#include <sennit/recovery/shrink.hpp>
#include <sennit/request.hpp>

#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sennit {
namespace detail {
struct communicator_access;
}

template <class Container>
concept resizable = receivable<Container&> && requires(Container& container, std::size_t size) {
  typename Container::value_type;
  container.resize(size);
};

class any_communicator {
 public:
  any_communicator(const any_communicator& other) noexcept
      : ranks_(other.ranks_), engine_(other.engine_), state_(other.state_) {}
  any_communicator(any_communicator&& other) noexcept
      : ranks_(other.ranks_), engine_(other.engine_), state_(std::move(other.state_)) {}
  ~any_communicator() = default;

  // A communicator<...> that is assigned to through this base keeps its stack: one of another stack is refused with
  // errc::invalid_argument, and neither changes.
  any_communicator& operator=(const any_communicator& other) {
    if (this != &other) *this = any_communicator(other);
    return *this;
  }
  // NOLINTNEXTLINE(performance-noexcept-move-constructor)
  any_communicator& operator=(any_communicator&& other) {
    if (stack_ != nullptr && other.state_ && std::string_view(stack_) != other.engine_->facts.type) {
      detail::fail(errc::invalid_argument,
                   {"assignment: this any_communicator is the base of a communicator<...> of another stack"});
    }
    take(std::move(other));
    return *this;
  }

  [[nodiscard]] int rank() const noexcept { return ranks_->rank; }
  [[nodiscard]] int size() const noexcept { return ranks_->size; }
  // What an observer's events call it: 0 for a job's first, and on this rank never the same for two that share that
  // one.
  [[nodiscard]] int id() const noexcept { return detail::communicator_id(ranks_->context); }

  // How many contexts this rank has, or another. A communicator from dup or split has one.
  [[nodiscard]] int contexts() const noexcept { return state_->endpoints(); }
  [[nodiscard]] int contexts(int rank) const {
    const detail::guard held(engine());
    if (!ranks_->has(rank)) detail::refuse_rank(*ranks_, rank).raise("contexts");
    return detail::endpoints_of(*ranks_, rank);
  }
  // A communicator that sends from that context and receives what is sent to it. Any thread may ask at any time.
  [[nodiscard]] any_communicator context(int index) const {
    if (index < 0 || index >= contexts()) detail::refuse_context(*ranks_, rank(), index).raise("context");
    if (index != 0) engine().family()->in_use = true;
    return any_communicator(std::shared_ptr<detail::communicator_state>(state_, &state_->endpoint(index)));
  }

  template <class Data>
  status send(Data&& data, destination where) {
    return detail::send<Data>(engine(), *ranks_, data, where, "send");
  }
  template <class Data>
  status send(Data&& data, destination where, std::nothrow_t /*no_exceptions*/) {
    return detail::send<Data>(engine(), *ranks_, data, where, nullptr);
  }
  template <class Data>
  status recv(Data&& data, selector which = {}) {
    return detail::receive<Data>(engine(), *ranks_, data, which, "recv");
  }
  template <class Data>
  status recv(Data&& data, selector which, std::nothrow_t /*no_exceptions*/) {
    return detail::receive<Data>(engine(), *ranks_, data, which, nullptr);
  }
  template <class Data>
  request isend(Data&& data, destination where) {
    return detail::isend<Data>(engine(), *ranks_, data, where);
  }
  template <class Data>
  request irecv(Data&& data, selector which = {}) {
    return detail::irecv<Data>(engine(), *ranks_, data, which);
  }

  template <class Data>
  persistent_request send_init(Data&& data, destination where) {
    if constexpr (detail::check_sendable<Data>() && detail::check_borrowed<Data>()) {
      const detail::guard held(engine());
      const cursor from = detail::cursor_of(data);
      if (const detail::refusal no = detail::check_send(*ranks_, where, from.size())) no.raise("send_init");
      return detail::request_access::prepared(detail::make_send(*ranks_, from, where));
    }
    return {};
  }
  template <class Data>
  persistent_request recv_init(Data&& data, selector which = {}) {
    if constexpr (detail::check_receivable<Data>()) {
      const detail::guard held(engine());
      if (const detail::refusal no = detail::check_receive(*ranks_, which)) no.raise("recv_init");
      return detail::request_access::prepared(detail::make_receive(*ranks_, detail::cursor_of(data), which));
    }
    return {};
  }

  // Both at once, so that a ring of these cannot deadlock. Returns the receive's status. The two may overlap.
  template <class Out, class In>
  status sendrecv(Out&& out, destination where, In&& in, selector which = {}) {
    return detail::sendrecv<Out, In>(engine(), *ranks_, out, where, in, which, "sendrecv");
  }
  template <class Out, class In>
  status sendrecv(Out&& out, destination where, In&& in, selector which, std::nothrow_t /*no_exceptions*/) {
    return detail::sendrecv<Out, In>(engine(), *ranks_, out, where, in, which, nullptr);
  }
  // Sends `data`, and receives into it.
  template <class Data>
  status sendrecv_replace(Data&& data, destination where, selector which = {}) {
    return detail::sendrecv<Data, Data>(engine(), *ranks_, data, where, data, which, "sendrecv_replace");
  }
  template <class Data>
  status sendrecv_replace(Data&& data, destination where, selector which, std::nothrow_t /*no_exceptions*/) {
    return detail::sendrecv<Data, Data>(engine(), *ranks_, data, where, data, which, nullptr);
  }

  // The status of the message that a receive would take now, with its full length.
  status probe(selector which = {}) {
    const detail::guard held(engine());
    detail::probe_search search("probe", *ranks_, which);
    static_cast<void>(search.wait());
    return search.summary();
  }
  status probe(selector which, std::nothrow_t /*no_exceptions*/) {
    try {
      return probe(which);
    } catch (const error& failure) {
      return {.error = failure.code()};
    }
  }
  [[nodiscard]] std::optional<status> iprobe(selector which = {}) {
    const detail::guard held(engine());
    detail::probe_search search("iprobe", *ranks_, which);
    return search.look() != nullptr ? std::optional(search.summary()) : std::nullopt;
  }

  // A probe that also takes the message out of matching.
  claimed_message claim(selector which = {}) {
    const detail::guard held(engine());
    detail::probe_search search("claim", *ranks_, which);
    detail::held_message& message = search.wait();
    return {state_, *ranks_, message, search.summary()};
  }
  [[nodiscard]] std::optional<claimed_message> try_claim(selector which = {}) {
    const detail::guard held(engine());
    detail::probe_search search("try_claim", *ranks_, which);
    detail::held_message* const message = search.look();
    if (message == nullptr) return std::nullopt;
    return claimed_message(state_, *ranks_, *message, search.summary());
  }

  // Resizes the container to the message. One that is too long, or not whole elements, is refused and stays receivable.
  template <resizable Container>
  status recv_sized(Container& container, selector which, std::size_t max_bytes) {
    constexpr std::size_t element = sizeof(typename Container::value_type);
    const detail::guard held(engine());
    detail::probe_search search("recv_sized", *ranks_, which);
    detail::held_message& message = search.wait();
    const status found = search.summary();
    if (found.bytes > max_bytes || found.bytes % element != 0) refuse_size(found, max_bytes, element);
    container.resize(found.bytes / element);
    return claimed_message(state_, *ranks_, message, found).recv(container);
  }

  // The request forms of probe, claim and recv_sized. They meet messages in the order of posting, as receives do, and
  // their targets must stay until they are complete.
  request post_probe(selector which = {}) { return detail::post_probe(*ranks_, which); }
  request iclaim(claimed_message& into, selector which = {}) { return detail::post_claim(state_, into, which); }
  template <resizable Container>
  request irecv_sized(Container& container, selector which, std::size_t max_bytes) {
    return detail::post_sized_receive(*ranks_, detail::ref_to(container), which, max_bytes);
  }

  // Posts one buffer for many messages. The request's status gives the bytes used.
  template <class Data, message_handler Handler>
  request irecv_many(Data&& buffer, selector which, Handler handler, multi_receive_options settings = {}) {
    if constexpr (detail::check_receivable<Data>()) {
      static_assert(detail::flat<Data>, "sennit: irecv_many needs a contiguous buffer, not a layout.");
      return detail::receive_many(*ranks_, detail::bytes_of(buffer), which, settings, std::move(handler));
    }
    return {};
  }

  template <allocatable T>
  [[nodiscard]] allocation<T> allocate(std::size_t count) {
    return {engine().local.heap, count};
  }

  // Collective. The results share this one's transports, and its messages never match theirs.
  [[nodiscard]] any_communicator dup() { return any_communicator(detail::split("dup", state_, 0, 0)); }
  // Ranks with the same color, 0 or more, in the order of their keys and then of their ranks.
  [[nodiscard]] any_communicator split(int color, int key = 0) {
    const auto role = color >= 0 ? detail::split_role::member : detail::split_role::invalid;
    return any_communicator(detail::split("split", state_, static_cast<std::uint64_t>(color), key, role));
  }
  // A rank without a color takes part in the call, but stays out and gets nothing.
  [[nodiscard]] std::optional<any_communicator> split(std::optional<int> color, int key = 0) {
    if (color) return split(*color, key);
    static_cast<void>(detail::split("split", state_, 0, key, detail::split_role::outsider));
    return std::nullopt;
  }
  [[nodiscard]] any_communicator split_by_host(int key = 0) {
    const location& here = engine().local.who.where;
    return any_communicator(detail::split("split_by_host", state_, here.kernel ^ here.network_space, key));
  }

  // Not collective. Every pending and later operation on this communicator, on every live rank, ends with
  // errc::revoked, but for agree() and shrink(). Other communicators go on.
  void revoke() { static_cast<void>(detail::revoke(*state_, "revoke")); }
  status revoke(std::nothrow_t /*no_exceptions*/) { return detail::revoke(*state_, nullptr); }
  // These two tell what this rank has heard so far, and make no progress.
  [[nodiscard]] bool revoked() const noexcept {
    const detail::guard held(engine());
    return ranks_->revoked;
  }
  [[nodiscard]] std::vector<int> lost_ranks() const { return detail::lost_ranks(*ranks_); }

  // Collective among the survivors, which all get the same members, in their old order. One may have died since.
  [[nodiscard]] any_communicator shrink() { return any_communicator(detail::shrink(state_)); }
  [[nodiscard]] std::optional<any_communicator> shrink(std::nothrow_t /*no_exceptions*/) {
    try {
      return shrink();
    } catch (const error&) {
      return std::nullopt;
    } catch (const std::bad_alloc&) {
      return std::nullopt;
    }
  }

  // Collective over the whole job, for this communicator and all that share its transports. It finishes the transfers
  // that have matched and closes the transports. Other operations stay pending, and calls that need a peer are refused.
  void suspend() {
    const detail::guard held(engine());
    detail::suspend(engine());
  }
  // Collective. The job gives each process the rank that it had; hosts and routes may differ.
  void resume(job& ranks) {
    const detail::guard held(engine());
    detail::resume(engine(), ranks);
  }

  // One step that never blocks. Tells whether anything moved.
  bool progress() {
    const detail::guard held(engine());
    if (engine().lock() != nullptr) engine().lock()->rethrow_from_thread();
    return detail::progress(engine());
  }
  // Waits as a request does, until `ready()` holds. That must follow from a request's completion, from a handler, or
  // from another thread's work under the communicator's lock. False if `patience` ran out first.
  template <std::predicate Ready, class Rep = detail::duration::rep, class Period = detail::duration::period>
  bool progress_until(Ready ready, std::chrono::duration<Rep, Period> patience = detail::forever) {
    const detail::guard held(engine());
    if (engine().life.suspended()) detail::refuse_suspended().raise("progress_until");
    if (engine().work.unflushed()) engine().flush();
    detail::condition_of wanted(std::move(ready));
    if (wanted.met()) return true;
    const detail::duration limit = detail::saturated(patience);
    return detail::wait_until(engine(), wanted,
                              limit == detail::forever ? detail::never : detail::after(engine().now(), limit));
  }
  [[nodiscard]] std::string dump() const { return detail::dump(engine()); }

 protected:
  explicit any_communicator(std::shared_ptr<detail::communicator_state> state) noexcept
      : ranks_(&state->users()), engine_(ranks_->home), state_(std::move(state)) {}

  // From now on only communicators of this stack may be assigned.
  void fix_stack(const char* type) noexcept { stack_ = type; }
  void take(any_communicator&& other) noexcept {
    ranks_ = other.ranks_;
    engine_ = other.engine_;
    state_ = std::move(other.state_);
  }

  [[nodiscard]] detail::core& engine() const noexcept { return *engine_; }
  [[nodiscard]] const detail::group& ranks() const noexcept { return *ranks_; }

 private:
  friend detail::communicator_access;

  explicit any_communicator(const detail::group& borrowed) noexcept : ranks_(&borrowed), engine_(borrowed.home) {}

  [[noreturn, gnu::cold]] static void refuse_size(const status& found, std::size_t max_bytes, std::size_t element) {
    const bool too_long = found.bytes > max_bytes;
    detail::fail(too_long ? errc::limit_exceeded : errc::invalid_argument,
                 {"recv_sized: the message from rank ", found.source, " with tag ", found.tag, " has ", found.bytes,
                  " bytes, ", too_long ? "past the limit of " : "which is not whole elements of ",
                  too_long ? max_bytes : element, ". It is still there to be received."});
  }

  const detail::group* ranks_;
  detail::core* engine_;  // the same as ranks_->home, one load sooner
  std::shared_ptr<detail::communicator_state> state_;
  const char* stack_ = nullptr;  // set in the base of a communicator<...>, and never copied
};

namespace detail {

// For the parts of the library that are built on a communicator.
struct communicator_access {
  static core& engine(const any_communicator& comm) noexcept { return *comm.engine_; }
  static const group& ranks(const any_communicator& comm) noexcept { return *comm.ranks_; }
  static const std::shared_ptr<communicator_state>& state(const any_communicator& comm) noexcept { return comm.state_; }
  static any_communicator adopt(std::shared_ptr<communicator_state> state) noexcept {
    return any_communicator(std::move(state));
  }

  // The same ranks, where no user's receive can match. It borrows from `comm`, and is only for sends and receives.
  static any_communicator for_collectives(const any_communicator& comm) {
    return any_communicator(comm.state_->collectives());
  }
};

}  // namespace detail
}  // namespace sennit
