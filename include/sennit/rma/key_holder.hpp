// The general path of every access through one window or remote region: the checks, the choice of a path, and flush.
#pragma once

#include <sennit/rma/job.hpp>
#include <sennit/rma/memory_user.hpp>
#if SENNIT_DEFINITIONS
#include <sennit/rma/service.hpp>
#endif

#include <climits>
#include <utility>
#include <vector>

namespace sennit::detail {

class one_sided_service;

class key_holder {
 public:
  // It leads to `count` ranks from `first` on. With `lone`, a call need not name the rank.
  [[gnu::cold]] key_holder(const char* call, any_communicator& comm, int first, int count, bool lone);
  key_holder(const key_holder&) = delete;
  key_holder& operator=(const key_holder&) = delete;
  [[gnu::cold]] ~key_holder();

  [[gnu::cold]] void open(int rank, const key_fields& key);

  // For the direct paths. Null whenever the general one is needed.
  [[nodiscard, gnu::always_inline]] const remote_segment* find(int rank) const noexcept {
    return index_of(rank) < direct_segments_ ? &segments_[index_of(rank)] : nullptr;
  }

  [[nodiscard]] const remote_segment& at(const char* call, int rank) const;

  // A loop of accesses to mapped memory must still serve the other ranks, and notice the end of its target.
  [[gnu::always_inline]] void keep_moving() {
    if (--unpaced_ < 0 || has_pending(engine_)) [[unlikely]] {
      unpaced_ = pace_accesses(engine_) ? 0 : 15;
    }
  }

  [[nodiscard]] core& engine() const noexcept { return engine_; }
  [[nodiscard]] bool settled() const noexcept { return direct_segments_ != 0 && account_.unsettled == 0; }

  // With `may_return`, a short put may be left to flush().
  [[nodiscard]] request start(const char* call, int rank, access_order& order, bool may_return);

  void flush();

  // Completes what is pending, or gives it up while an exception unwinds.
  [[gnu::cold]] void settle() noexcept;

 private:
  [[nodiscard]] unsigned index_of(int rank) const noexcept {
    return static_cast<unsigned>(rank == INT_MIN ? unnamed_ : rank) - static_cast<unsigned>(first_);
  }

  void wait_for_jobs();

  [[nodiscard]] operation& make_handle(const remote_segment& segment, std::size_t bytes);

  [[nodiscard, gnu::cold]] request failed(const remote_segment& segment, errc outcome, const char* why);

  static void check(const char* call, const remote_segment& segment, const access_order& order);

  [[noreturn, gnu::cold]] static void out_of_bounds(const char* call, const remote_segment& segment, std::size_t offset,
                                                    std::size_t bytes);

  memory_user user_;
  core& engine_;
  one_sided_service& service_;
  std::vector<remote_segment> segments_;
  std::size_t direct_segments_;  // none once revoked, or under a lock, since a gate admits one thread at a time
  int first_;
  int unnamed_;
  ledger account_;
  access_scope scope_{{}, &user_.ranks(), &account_, &direct_segments_};
  int unpaced_ = 0;  // accesses that may still pass without a look at the clock
};

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL key_holder::key_holder(const char* call, any_communicator& comm, int first, int count,
                                                     bool lone)
    : user_(call, comm),
      engine_(user_.engine()),
      service_(service_of(user_, call)),
      segments_(static_cast<std::size_t>(count)),
      direct_segments_(engine_.facts.thread_safe ? 0 : segments_.size()),
      first_(first),
      unnamed_(lone ? first : INT_MIN) {
  const guard held(engine_);
  service_.scopes.push_back(scope_);
  if (user_.ranks().revoked) direct_segments_ = 0;
}

SENNIT_DECL key_holder::~key_holder() {
  if (is_forked_copy(engine_)) return;
  const guard held(engine_);
  settle();
  scope_.unlink();
  for (const remote_segment& each : segments_) {
    if (each.owner != nullptr) each.owner->unpin();
  }
}

SENNIT_DECL void key_holder::open(int rank, const key_fields& key) {
  const guard held(engine_);
  remote_segment& segment = segments_[static_cast<std::size_t>(rank - first_)];
  segment.rank = rank;
  if (unnamed_ == INT_MIN) segment.window_faults = user_.ranks().faults;
  user_.ranks().at(rank).endpoint->pin();
  segment.open(engine_, service_.grants, *user_.ranks().at(rank).endpoint, key);
}

[[gnu::noinline]] SENNIT_DECL const remote_segment& key_holder::at(const char* call, int rank) const {
  if (index_of(rank) < segments_.size()) return segments_[index_of(rank)];
  if (rank == INT_MIN) fail(errc::invalid_argument, {call, ": no rank is given. Set .to or .from."});
  if (unnamed_ != INT_MIN)
    fail(errc::invalid_argument, {call, ": the region is rank ", first_, "'s, not rank ", rank, "'s"});
  fail(errc::invalid_argument, {call, ": there is no rank ", rank, "; the ranks are 0 to ", segments_.size() - 1});
}

[[gnu::noinline]] SENNIT_DECL request key_holder::start(const char* call, int rank, access_order& order,
                                                        bool may_return) {
  const guard held(engine_);
  const remote_segment& segment = at(call, rank);
  check(call, segment, order);
  keep_moving();
  const bool mapped = segment.mapped != nullptr && segment.allows_directly(order.verb);
  const bool brief = may_return && !order.near.on_device() && order.near.size() <= initiator::short_put_bytes &&
                     order.far.run() == order.far.size();
  if (brief && !mapped && !service_.origin.has_room(*segment.owner)) {
    condition_of room([&] { return service_.origin.has_room(*segment.owner) || user_.ranks().revoked; });
    wait_until(engine_, room);
  }
  const status result{segment.rank, any_tag, order.near.size(), errc::ok};
  // It polls, so it comes before the looks at faults.
  const bool remote = !mapped && segment.owner != engine_.self() && !segment.owner->lost() && !user_.ranks().revoked;
  if (remote && service_.origin.try_promptly(segment, order)) return request_access::done(result);
  if (user_.ranks().revoked) return failed(segment, errc::revoked, communicator_revoked);
  if (segment.owner->lost()) return failed(segment, errc::peer_lost, nullptr);
  if (order.near.size() == 0 && !uses_word(order.verb)) return request_access::done(result);
  if (mapped || segment.owner == engine_.self()) {
    if (!segment.owner->watched()) want_watched(engine_, *segment.owner);
    errc outcome =
        segment.owner == engine_.self() ? segment.perform_on_self(engine_, order) : segment.perform(engine_, order);
    if (outcome == errc::ok) return request_access::done(result);
    if (outcome == errc::limit_exceeded)
      return failed(segment, outcome, "it overlaps its data, and there is no memory for a copy");
    const char* why = outcome == errc::io_error ? device_copy_failed : was_revoked;
    // The owner has said why before it closed the gate.
    catch_up(engine_, callbacks::library, true);
    segment.trace_refusal(outcome, why);
    return failed(segment, outcome, why);
  }
  operation* const handle = brief ? nullptr : &make_handle(segment, order.near.size());
  request made = brief ? request_access::done(result) : request_access::pending(*handle);
  service_.origin.start(segment, account_, order, handle);
  if (engine_.work.has_work()) engine_.push();
  return made;
}

[[gnu::noinline]] SENNIT_DECL void key_holder::flush() {
  const guard held(engine_);
  keep_moving();
  wait_for_jobs();
  if (user_.ranks().revoked) throw_barred("flush", user_.ranks(), {errc::revoked});
  if (account_.failure == errc::ok) return;
  const ledger past = std::exchange(account_, {});
  request report = failed(*past.failed_on, past.failure, past.why);
  request_access::wait(report, "flush");
}

[[gnu::noinline]] SENNIT_DECL void key_holder::settle() noexcept {
  const guard held(engine_);
  try {
    if (!user_.unwinding()) wait_for_jobs();
  } catch (...) {  // NOLINT(bugprone-empty-catch): a callback threw, and a destructor has nobody to tell
  }
  service_.origin.give_up_all(account_, engine_.settings.cancel_timeout);
}

SENNIT_DECL void key_holder::wait_for_jobs() {
  wait_for_test(engine_, [&] { return account_.unsettled == (account_.failure != errc::ok ? 1 : 0); });
}

SENNIT_DECL operation& key_holder::make_handle(const remote_segment& segment, std::size_t bytes) {
  operation& op = make_internal(engine_, *segment.owner, with_tag(0, any_tag), {nullptr, bytes}, true, {});
  op.flags = 0;
  op.result.source = segment.rank;
  return op;
}

SENNIT_DECL request key_holder::failed(const remote_segment& segment, errc outcome, const char* why) {
  operation& op = make_handle(segment, 0);
  note_failure(op, outcome, why);
  return request_access::pending(op);
}

SENNIT_DECL void key_holder::check(const char* call, const remote_segment& segment, const access_order& order) {
  const std::size_t size = segment.key.bytes;
  if (order.far.size() != order.near.size()) {
    fail(errc::invalid_argument,
         {call, ": the data has ", order.near.size(), " bytes and the remote layout has ", order.far.size()});
  }
  if (const unsigned missing = rights_for(order.verb) & ~unsigned{segment.key.rights}) {
    fail(errc::access_denied, {call, ": rank ", segment.rank, " has not opened this memory for ",
                               (missing & key_fields::writable) != 0 ? "writing" : "reading"});
  }
  if (!fits(order.far.base(), order.far.reach(), size))
    out_of_bounds(call, segment, order.far.base(), order.far.reach());
  if (!uses_word(order.verb)) return;
  if (!fits(order.word_offset, 8, size)) out_of_bounds(call, segment, order.word_offset, 8);
  if ((segment.key.misalignment + order.word_offset) % 8 != 0) {
    fail(errc::invalid_argument, {call, ": the word at byte_offset ", order.word_offset, " of rank ", segment.rank,
                                  " is not aligned to 8 bytes"});
  }
}

SENNIT_DECL void key_holder::out_of_bounds(const char* call, const remote_segment& segment, std::size_t offset,
                                           std::size_t bytes) {
  fail(errc::access_denied,
       {call, ": ", bytes, " bytes at byte_offset ", static_cast<std::ptrdiff_t>(offset), " are out of bounds: rank ",
        segment.rank, " has opened ", std::size_t{segment.key.bytes}, " bytes"});
}

#endif

}  // namespace sennit::detail
