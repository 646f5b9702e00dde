// Waiting for several requests. They may belong to different communicators; all of those make progress.
#pragma once

#include <sennit/request.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <optional>
#include <span>

namespace sennit {

template <class Range, class Request = request>
concept request_range = requires(Range& all) {
  { *std::begin(all) } -> std::convertible_to<Request&>;
  requires std::forward_iterator<decltype(std::begin(all))>;
};

namespace detail {

// A wait for the unreported requests from `first` on. With `all`, `first` moves past those that are complete.
template <class Iterator, class End>
class range_wait final : public condition {
 public:
  range_wait(Iterator first, End last, bool all, duration patience)
      : first_(first), last_(last), all_(all), patience_(patience) {}

  [[nodiscard]] bool met() override {
    while (all_ && first_ != last_ && request_access::complete(*first_)) ++first_;
    if (all_) return first_ == last_;
    for (Iterator each = first_; each != last_; ++each) {
      if (!request_access::reported(*each) && request_access::complete(*each)) return true;
    }
    return false;
  }

  void stalled() override {
    for (Iterator each = first_; each != last_; ++each) {
      operation* const op = request_access::operation_of(*each);
      if (op == nullptr) continue;
      const guard held(*op->home);
      if (op->now == stage::done) continue;
      on_stalled(*op, all_ && patience_ == forever);
      if (all_) break;
    }
  }

  // False if the deadline came first.
  [[gnu::noinline]] bool run(const char* call) {
    std::array<core*, max_engines_in_wait> engines;  // NOLINT(*-member-init): filled as far as `count`
    std::size_t count = 0;
    bool pending = false;
    for (Iterator each = first_; each != last_; ++each) {
      if (request_access::operation_of(*each) == nullptr) continue;
      core* const engine = request_access::operation_of(*each)->home;
      const bool complete = request_access::complete(*each);
      pending = pending || !complete;
      // met() takes the lock even of a complete request, which it must not do while it holds another.
      if (complete && !engine->facts.thread_safe) continue;
      if (std::find(engines.begin(), engines.begin() + count, engine) != engines.begin() + count) continue;
      if (const guard held(*engine); !complete && engine->life.suspended()) refuse_suspended().raise(call);
      if (count == engines.size()) {
        fail(errc::limit_exceeded, {call, ": the requests are of more than ", count, " separately made communicators"});
      }
      engines[count++] = engine;
    }
    if (!pending || wait_on_engines({engines.data(), count}, *this, patience_)) return true;
    for (Iterator each = first_; each != last_; ++each) {
      operation* const op = request_access::operation_of(*each);
      if (op == nullptr) continue;
      const guard held(*op->home);
      op->note_overdue();
    }
    return false;
  }

 private:
  Iterator first_;
  End last_;
  bool all_;
  duration patience_;
};

// Spins briefly, which is cheaper than a general wait that must first visit every request. Tells whether `op` is
// complete.
[[gnu::noinline]] inline bool spin_for(operation& op) {
  core& engine = *op.home;
  const guard held(engine);
  if (op.now != stage::done && !engine.life.suspended() && !engine.facts.thread_safe) spin_briefly(engine, op);
  return op.now == stage::done;
}

// For a request whose engine has a lock. Collects it and those after it in one visit, while they are that engine's and
// end well within a brief spin. Tells how many those were.
template <class Iterator, class End>
[[gnu::noinline]] int collect_run(Iterator each, End last) {
  constexpr int longest_run = 64;
  core& engine = *request_access::operation_of(*each)->home;
  const guard held(engine);
  engine.flush_if_due();
  int count = 0;
  for (; each != last && count != longest_run; ++each, ++count) {
    operation* const op = request_access::operation_of(*each);
    if (op != nullptr && op->home != &engine) break;
    if (op != nullptr && op->now != stage::done && !engine.life.suspended()) spin_briefly(engine, *op);
    if (!request_access::collect_inside(*each)) break;
  }
  return count;
}

// Returns the first request that failed, or is still pending at the deadline; else null.
template <class Range>
request* wait_for_all(Range& all, duration patience) {
  request* trouble = nullptr;
  bool waited = false;
  const auto last = std::end(all);
  for (auto each = std::begin(all); each != last; ++each) {
    request& one = *each;
    if (request_access::collect(one)) [[likely]] {
      continue;
    }
    if (request_access::operation_of(one)->home->lock() != nullptr) {
      if (const int count = collect_run(each, last)) {
        std::advance(each, count - 1);
        continue;
      }
    }
    if (!waited && !spin_for(*request_access::operation_of(one))) {
      waited = true;
      range_wait(each, last, true, patience).run("wait_all");
    }
    if (!request_access::complete(one)) return &one;
    if (request_access::wait(one, nullptr).error != errc::ok && trouble == nullptr) trouble = &one;
  }
  return trouble;
}

// Another thread may have completed it since the deadline.
[[noreturn, gnu::cold, gnu::noinline]] inline void throw_late(const char* call, const request& late) {
  const operation& op = *request_access::operation_of(late);
  const guard held(*op.home);
  if (op.now != stage::done) throw_overdue(call, op);
  fail(errc::timed_out, {call, ": timed out"});
}

[[gnu::cold, gnu::noinline]] inline void throw_trouble(request& trouble) {
  const bool failed =
      request_access::complete(trouble) && request_access::operation_of(trouble)->result.error != errc::ok;
  if (!failed) throw_late("wait_all", trouble);
  request_access::wait(trouble, "wait_all");
}

template <class Range>
std::optional<std::size_t> wait_for_any(Range& all, duration patience) {
  for (;;) {
    const request* pending = nullptr;
    std::size_t index = 0;
    for (request& one : all) {
      if (!request_access::reported(one) && request_access::complete(one)) {
        request_access::wait(one, nullptr);
        return index;
      }
      if (!request_access::reported(one) && pending == nullptr) pending = &one;
      ++index;
    }
    if (pending == nullptr) return std::nullopt;
    if (!range_wait(std::begin(all), std::end(all), false, patience).run("wait_any")) {
      throw_late("wait_any", *pending);
    }
  }
}

}  // namespace detail

// Waits for every request, then throws the first failure. Each request's wait() gives its own status afterwards.
template <request_range Range>
void wait_all(Range&& all) {
  if (request* trouble = detail::wait_for_all(all, detail::forever)) detail::throw_trouble(*trouble);
}

// Returns the status of the first failure, or one with errc::ok.
template <request_range Range>
status wait_all(Range&& all, std::nothrow_t /*no_exceptions*/) {
  try {
    request* trouble = detail::wait_for_all(all, detail::forever);
    return trouble != nullptr ? trouble->wait(std::nothrow) : status{};
  } catch (const error& refused) {
    return {.error = refused.code()};
  }
}

// Throws errc::timed_out if any is still pending after `patience`, and leaves those pending.
template <request_range Range, class Rep, class Period>
void wait_all(Range&& all, std::chrono::duration<Rep, Period> patience) {
  if (request* trouble = detail::wait_for_all(all, detail::saturated(patience))) detail::throw_trouble(*trouble);
}

// The index of a complete request that no wait has reported yet, or nothing if none is left. Its wait() tells how it
// went.
template <request_range Range>
std::optional<std::size_t> wait_any(Range&& all) {
  return detail::wait_for_any(all, detail::forever);
}

template <request_range Range, class Rep, class Period>
std::optional<std::size_t> wait_any(Range&& all, std::chrono::duration<Rep, Period> patience) {
  return detail::wait_for_any(all, detail::saturated(patience));
}

// Starts them in order. If one is refused, those before it are running and those after it are not.
template <request_range<persistent_request> Range>
void start_all(Range&& all) {
  for (persistent_request& one : all) one.start();
}

}  // namespace sennit
