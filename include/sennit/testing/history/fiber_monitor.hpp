// The lock of an engine that simulated threads share. thread_monitor cannot serve them: to it all fibers are one
// thread.
//
// Every waiting fiber polls for itself, and lets go of the lock between polls and while it sleeps. Whoever may have
// changed something wakes all the others.
#pragma once

#include <sennit/engine/waiting/wait.hpp>
#include <sennit/transport/sim/scheduler.hpp>

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace sennit::detail::history {

class fiber_monitor final : public monitor {
 public:
  // Takes the place of the lock of an engine that has one context, and that nobody is inside.
  static void install(core& engine, sim::scheduler& tasks) {
    const monitor* const old = engine.lock();
    engine.adopt_lock(new fiber_monitor(engine, tasks));
    delete old;
  }

  // The dump of a stuck run enters from outside all fibers, and does not lock.
  void enter() noexcept override {
    if (tasks_.current() == nobody) return;
    if (owner_ != tasks_.current()) acquire(0);
    ++depth_;
  }

  void leave() noexcept override {
    if (tasks_.current() == nobody || --depth_ != 0) return;
    wake(sleepers_);
    release();
    if (engine_.life.unreferenced()) delete &engine_;
  }

  bool wait(std::span<core* const> /*engines*/, condition& wanted, instant deadline,
            const operation* awaited) override {
    for (bool moved = true;; moved = false) {
      moved = engine_.spin(awaited) || moved;
      moved = tick(engine_, engine_.now()) || moved;
      moved = run_callbacks(engine_) || moved;
      if (!moved) wanted.stalled();
      const sleep_set armed(engine_, engine_.now());
      moved = moved || engine_.poll() || engine_.has_callbacks();
      if (wanted.met()) return true;
      if (engine_.now() >= deadline) return false;
      if (moved) wake(sleepers_);
      sleep_outside(moved ? engine_.now() : std::min(deadline, armed.deadline()));
      if (wanted.met()) return true;
    }
  }

  // A simulated stack has no progress thread.
  void stop_thread() noexcept override {}
  void rethrow_from_thread() override {}

 private:
  static constexpr int nobody = -1;

  fiber_monitor(core& engine, sim::scheduler& tasks) noexcept : engine_(engine), tasks_(tasks) {}

  void wake(const std::vector<int>& fibers) {
    for (const int each : fibers) tasks_.wake(each, tasks_.now());
  }

  void acquire(int depth) {
    const int self = tasks_.current();
    const sim::explanation explain = [] { return std::string("waits for the communicator's lock"); };
    contenders_.push_back(self);
    while (owner_ != nobody) tasks_.sleep_until(never, &explain);
    std::erase(contenders_, self);
    owner_ = self;
    depth_ = depth;
  }

  void release() {
    owner_ = nobody;
    wake(contenders_);
  }

  void sleep_outside(instant deadline) {
    const int self = tasks_.current();
    const int depth = depth_;
    release();
    sleepers_.push_back(self);
    engine_.sleep_in_simulation(deadline, dump);
    std::erase(sleepers_, self);
    acquire(depth);
  }

  core& engine_;
  sim::scheduler& tasks_;
  int owner_ = nobody;
  int depth_ = 0;
  std::vector<int> contenders_;
  std::vector<int> sleepers_;
};

}  // namespace sennit::detail::history
