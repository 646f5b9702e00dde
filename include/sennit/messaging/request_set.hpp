// A set of requests that yields each as it completes, at a cost that does not depend on how many there are.
#pragma once

#include <sennit/messaging/completed_request.hpp>
#if SENNIT_DEFINITIONS
#include <sennit/messaging/request_lanes.hpp>
#endif

#include <chrono>
#include <cstddef>
#include <optional>
#include <utility>

namespace sennit {
namespace detail {
class request_lanes;
}

// It owns its requests, which may be of several communicators. Destroying it cancels those that are pending.
// One thread at a time uses it, and a handler that runs during one of its calls does not.
class request_set {
 public:
  request_set() noexcept = default;
  request_set(request_set&& other) noexcept
      : lanes_(std::exchange(other.lanes_, nullptr)), size_(std::exchange(other.size_, 0)) {}
  request_set& operator=(request_set other) noexcept {
    std::swap(lanes_, other.lanes_);
    std::swap(size_, other.size_);
    return *this;
  }
  ~request_set();

  // The key comes back with the request, and means nothing to the set. If this throws, `handle` is unchanged.
  void add(request&& handle, std::size_t key = 0);

  // The requests that have not been yielded.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }

  // Waits for one to complete. Gives nothing if the set is empty.
  [[nodiscard]] std::optional<completed_request> wait_next() { return next_within(detail::forever); }
  // Throws errc::timed_out if none completes in time, and leaves all pending.
  template <class Rep, class Period>
  [[nodiscard]] std::optional<completed_request> wait_next(std::chrono::duration<Rep, Period> patience) {
    return next_within(detail::saturated(patience));
  }
  // At most one step of progress. Gives nothing if none is complete.
  [[nodiscard]] std::optional<completed_request> test_next();

  // Asks each to cancel. They are yielded as they end.
  void cancel();

 private:
  std::optional<completed_request> take();
  std::optional<completed_request> next_within(detail::duration patience);

  detail::request_lanes* lanes_ = nullptr;  // owned
  std::size_t size_ = 0;
};

#if SENNIT_DEFINITIONS

SENNIT_DECL request_set::~request_set() { delete lanes_; }

SENNIT_DECL void request_set::add(request&& handle, std::size_t key) {
  if (lanes_ == nullptr) lanes_ = new detail::request_lanes;
  lanes_->add(handle, key);
  ++size_;
}

SENNIT_DECL std::optional<completed_request> request_set::take() {
  std::optional<completed_request> found = lanes_->take();
  if (found) --size_;
  return found;
}

SENNIT_DECL std::optional<completed_request> request_set::next_within(detail::duration patience) {
  while (!empty()) {
    if (std::optional<completed_request> found = take()) return found;
    lanes_->wait(patience);
  }
  return std::nullopt;
}

SENNIT_DECL std::optional<completed_request> request_set::test_next() {
  if (empty()) return std::nullopt;
  if (std::optional<completed_request> found = take()) return found;
  lanes_->step();
  return take();
}

SENNIT_DECL void request_set::cancel() {
  if (!empty()) lanes_->cancel_all();
}

#endif

}  // namespace sennit
