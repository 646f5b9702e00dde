// Runs fibers one at a time in virtual time. Time passes only while they sleep, and the seed breaks ties.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/transport/sim/dice.hpp>
#include <sennit/transport/sim/fiber.hpp>

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace sennit::detail::sim {

using explanation = std::function<std::string()>;

class scheduler {
 public:
  struct task {
    std::unique_ptr<fiber> context;
    int rank = 0;  // the first tasks are the ranks themselves, and later ones their further threads
    instant wake = never;
    std::uint64_t ticket = 0;  // of the one alarm that counts
    const explanation* explain = nullptr;
    bool frozen = false;
  };

  explicit scheduler(std::uint64_t seed) noexcept : ties_(seed) {}

  [[nodiscard]] instant now() const noexcept { return now_; }
  // The number of the task that is running, or -1.
  [[nodiscard]] int current() const noexcept { return current_; }
  [[nodiscard]] task& operator[](int number) noexcept { return tasks_[static_cast<std::size_t>(number)]; }
  [[nodiscard]] int size() const noexcept { return static_cast<int>(tasks_.size()); }
  // From a task.
  [[nodiscard]] int current_rank() noexcept { return (*this)[current_].rank; }

  void spawn(int rank, std::size_t stack_bytes, std::function<void()> body) {
    tasks_.push_back({.context = std::make_unique<fiber>(stack_bytes, std::move(body)), .rank = rank});
    wake(size() - 1, now_);
  }

  // Lets a sleeping task go on no later than `time`.
  void wake(int number, instant time) {
    task& sleeper = (*this)[number];
    time = std::max(time, now_);
    if (time >= sleeper.wake || sleeper.frozen) return;
    sleeper.wake = time;
    alarms_.push_back({time, sleeper.ticket = ties_.next(), number});
    std::push_heap(alarms_.begin(), alarms_.end(), later);
  }

  // From a task.
  void sleep_until(instant time, const explanation* explain = nullptr) {
    task& self = (*this)[current_];
    self.explain = explain;
    wake(current_, time);
    self.context->suspend();
    self.explain = nullptr;
  }

  // Runs the task that is due next until it sleeps or ends. False if none ever will be.
  bool advance() {
    while (!alarms_.empty()) {
      std::pop_heap(alarms_.begin(), alarms_.end(), later);
      const alarm next = alarms_.back();
      alarms_.pop_back();
      task& sleeper = (*this)[next.task];
      if (next.ticket != sleeper.ticket || sleeper.frozen) continue;
      now_ = next.time;
      sleeper.wake = never;
      current_ = next.task;
      sleeper.context->resume();
      current_ = -1;
      return true;
    }
    return false;
  }

 private:
  struct alarm {
    instant time;
    std::uint64_t ticket;
    int task;
  };

  static bool later(const alarm& left, const alarm& right) noexcept {
    return left.time != right.time ? left.time > right.time : left.ticket > right.ticket;
  }

  testing::dice ties_;
  std::deque<task> tasks_;  // a task may spawn another while references to both are held
  std::vector<alarm> alarms_;
  instant now_{std::chrono::hours(1)};
  int current_ = -1;
};

}  // namespace sennit::detail::sim
