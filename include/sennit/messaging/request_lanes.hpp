// The requests of a request_set, by engine. Each one's operation joins its lane's completion queue, so nothing is ever
// searched.
#pragma once

#include <sennit/messaging/completed_request.hpp>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace sennit::detail {

// The requests of one engine. Whoever uses a lane holds that engine's lock.
class request_lane {
 public:
  explicit request_lane(core& engine) noexcept : engine_(engine) {}

  [[nodiscard]] core& engine() const noexcept { return engine_; }
  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] bool has_completed() const noexcept { return !completed_.empty(); }

  void add(request& handle, std::size_t key) {
    if (spare_.empty()) spare_.push_back(*entries_.emplace_back(std::make_unique<entry>()));
    entry& made = spare_.pop_front();
    operation& op = *request_access::operation_of(handle);
    made.key = key;
    made.handle = std::move(handle);
    if ((op.flags & compound) == 0) op.parent = nullptr;
    op.on_complete = {nullptr, &made};
    op.completion_queue = &completed_;
    op.flags |= notifies;
    if (op.now == stage::done) completed_.push_back(op);
    if (op.now == stage::posted && op.key.source == any_source) unjudged_.push_back(made);
    ++size_;
  }

  // Needs has_completed().
  [[nodiscard]] completed_request take() noexcept {
    operation& op = completed_.pop_front();
    op.clear(notifies);
    entry& ended = *static_cast<entry*>(op.on_complete.user_data);
    ended.unlink();
    spare_.push_back(ended);
    --size_;
    return {ended.key, std::move(ended.handle)};
  }

  // Fails the receives from any rank that nobody is left to match. Each is judged again only after a further loss.
  void judge_wildcards() {
    if (std::exchange(losses_, engine_.peers.losses()) != engine_.peers.losses()) {
      while (!judged_.empty()) unjudged_.push_back(judged_.pop_front());
    }
    while (!unjudged_.empty()) {
      entry& each = unjudged_.pop_front();
      judged_.push_back(each);
      fail_if_hopeless(*request_access::operation_of(each.handle), false);
    }
  }

  // Null if there is none.
  [[nodiscard]] const operation* any_pending() const noexcept {
    for (const auto& each : entries_) {
      const operation* const op = request_access::operation_of(each->handle);
      if (op != nullptr && op->pending()) return op;
    }
    return nullptr;
  }

  void note_overdue() const noexcept {
    for (const auto& each : entries_) {
      if (operation* const op = request_access::operation_of(each->handle)) op->note_overdue();
    }
  }

  void cancel_all() {
    for (const auto& each : entries_) each->handle.cancel();
  }

 private:
  struct entry : link {
    std::size_t key = 0;
    request handle;
  };

  core& engine_;
  list<operation> completed_;
  list<entry> unjudged_;
  list<entry> judged_;
  list<entry> spare_;
  std::size_t size_ = 0;
  std::size_t losses_ = 0;
  std::vector<std::unique_ptr<entry>> entries_;  // last, so that the requests go while the lists still exist
};

class request_lanes final : public condition {
 public:
  // The engine of an empty lane may have been deleted, so only its address is used.
  void add(request& handle, std::size_t key) {
    const operation* const op = request_access::operation_of(handle);
    if (op == nullptr) {
      instant_.push_back({key, {}});
      instant_.back().handle = std::move(handle);
      return;
    }
    auto lane =
        std::find_if(lanes_.begin(), lanes_.end(), [&](const auto& each) { return &each->engine() == op->home; });
    if (lane == lanes_.end()) {
      std::erase_if(lanes_, [](const auto& each) { return each->empty(); });
      if (lanes_.size() == max_engines_in_wait) {
        fail(errc::limit_exceeded,
             {"request_set: the requests are of more than ", max_engines_in_wait, " separately made communicators"});
      }
      lane = lanes_.insert(lanes_.end(), std::make_unique<request_lane>(*op->home));
    }
    const guard held(*op->home);
    (*lane)->add(handle, key);
  }

  // The lanes take turns, and the requests that needed no operation count as one more.
  [[nodiscard]] std::optional<completed_request> take() {
    for (std::size_t left = lanes_.size() + 1; left != 0; --left) {
      const std::size_t turn = ++turn_ % (lanes_.size() + 1);
      if (turn == lanes_.size()) {
        if (next_instant_ != instant_.size()) return take_instant();
      } else if (request_lane& lane = *lanes_[turn]; !lane.empty()) {
        const guard held(lane.engine());
        lane.engine().flush_if_due();
        if (lane.has_completed()) return lane.take();
      }
    }
    return std::nullopt;
  }

  void step() {
    each_in_use([](request_lane& lane) {
      if (!lane.engine().life.closed()) progress(lane.engine());
    });
  }

  // Until some request is complete. Throws errc::timed_out.
  void wait(duration patience) {
    std::array<core*, max_engines_in_wait> engines;  // NOLINT(*-member-init): filled as far as `count`
    std::size_t count = 0;
    each_in_use([&](request_lane& lane) {
      if (lane.engine().life.suspended()) refuse_suspended().raise("wait_next");
      engines[count++] = &lane.engine();
    });
    if (wait_on_engines({engines.data(), count}, *this, patience)) return;
    each_in_use([](request_lane& lane) { lane.note_overdue(); });
    each_in_use([](request_lane& lane) {
      if (const operation* const late = lane.any_pending()) throw_overdue("wait_next", *late);
    });
  }

  void cancel_all() {
    each_in_use([](request_lane& lane) { lane.cancel_all(); });
  }

  [[nodiscard]] bool met() override {
    bool any = false;
    each_in_use([&](const request_lane& lane) { any = any || lane.has_completed(); });
    return any;
  }
  void stalled() override {
    each_in_use([](request_lane& lane) { lane.judge_wildcards(); });
  }

 private:
  [[nodiscard]] completed_request take_instant() noexcept {
    completed_request first = std::move(instant_[next_instant_++]);
    if (2 * next_instant_ >= instant_.size()) {
      instant_.erase(instant_.begin(), instant_.begin() + static_cast<std::ptrdiff_t>(std::exchange(next_instant_, 0)));
    }
    return first;
  }

  template <class Visit>
  void each_in_use(Visit visit) {
    for (const auto& lane : lanes_) {
      if (lane->empty()) continue;
      const guard held(lane->engine());
      visit(*lane);
    }
  }

  std::vector<completed_request> instant_;  // those that had completed with no operation
  std::size_t next_instant_ = 0;
  std::vector<std::unique_ptr<request_lane>> lanes_;
  std::size_t turn_ = 0;
};

}  // namespace sennit::detail
