// Runs a driver on an Asio executor. While any task is unfinished, exactly one step is posted or waits for the driver's
// descriptor; otherwise none is, and so run() can return.
#pragma once

#include <sennit/asio/driver.hpp>

#include <fcntl.h>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/require.hpp>

#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace sennit::detail {

class pump final : public driver, public std::enable_shared_from_this<pump> {
 public:
  pump(const boost::asio::any_io_executor& executor, const any_communicator& comm)
      : driver(comm), executor_(executor), loop_(std::in_place, executor, fd()) {}
  pump(const pump&) = delete;
  pump& operator=(const pump&) = delete;
  ~pump() { shut_down(); }

  // Every step runs on it.
  [[nodiscard]] const boost::asio::any_io_executor& executor() const noexcept { return executor_; }

  // False once its execution context has gone.
  [[nodiscard]] bool has_loop() const noexcept { return loop_.has_value(); }

  // Takes the task over, whatever happens.
  template <class Task>
  void launch(Task& made) {
    const std::shared_ptr<communicator_state> open = communicator();
    const guard held(engine());
    try {
      if (!loop_) fail(errc::invalid_state, {"async_communicator: its execution context was destroyed"});
      if (!running_) schedule(next::again);
      start(made, open);
    } catch (...) {
      made.handle = {};
      made.retire();
      made.destroy();
      throw;
    }
  }

  // After shut_down() the task no longer exists.
  void cancel(task* one, bool insist) {
    const guard held(engine());
    if (loop_) driver::cancel(*one, insist);
  }

  // The handlers still run, from the next step.
  void cancel_all() noexcept {
    const guard held(engine());
    end_all();
  }

  // The execution context is going. Every buffer is free before the first handler, which may own it, is destroyed.
  void shut_down() noexcept {
    list<task> dropped;
    {
      const guard held(engine());
      end_all();
      wake_up();
      loop_.reset();
      while (task* const one = take_finished()) dropped.push_back(*one);
    }
    while (!dropped.empty()) dropped.pop_front().destroy();
  }

 private:
  // Handlers that start operations which finish at once must not keep the loop from its other work.
  static constexpr int handlers_in_a_step = 16;
  // An answer to what a handler has sent may come sooner than the loop, which makes a system call between steps.
  static constexpr int polls_in_a_step = 4;

  // NOLINTBEGIN(misc-non-private-member-variables-in-classes)
  struct loop_objects {
    loop_objects(const boost::asio::any_io_executor& given, int fd)
        : executor(boost::asio::require(given, boost::asio::execution::blocking.never)),
          sleeper((reserve_standard_descriptors(), given)) {  // Asio may open its own now
      descriptor copy(::fcntl(fd, F_DUPFD_CLOEXEC, 0));
      if (!copy) fail_system("async_communicator: cannot copy a descriptor");
      sleeper.assign(copy.get());
      copy.release();
    }

    boost::asio::any_io_executor executor;
    boost::asio::posix::stream_descriptor sleeper;
  };
  // NOLINTEND(misc-non-private-member-variables-in-classes)

  void schedule(next what) {
    running_ = false;
    if (what == next::stop || !loop_) return;
    auto resume = [self = shared_from_this()](boost::system::error_code /*ignored*/ = {}) { self->run_step(); };
    if (what == next::again) {
      loop_->executor.execute(std::move(resume));
    } else {
      loop_->sleeper.async_wait(boost::asio::posix::descriptor_base::wait_read, std::move(resume));
    }
    running_ = true;
  }

  // The next step is scheduled before any handler runs, so one that throws or takes long holds up no other.
  void run_step() {
    task* due = nullptr;
    {
      const std::shared_ptr<communicator_state> open = communicator();
      const guard held(engine());
      next what = next::again;
      try {
        what = step(open != nullptr);
      } catch (...) {
        schedule(next::again);
        throw;
      }
      schedule(what);
      due = take_finished();
    }
    int polls_left = polls_in_a_step - 1;
    for (int left = handlers_in_a_step; due != nullptr;) {
      std::exchange(due, nullptr)->deliver();
      if (--left != 0) due = next_finished(polls_left);
    }
  }

  [[nodiscard]] task* next_finished(int& polls_left) {
    std::shared_ptr<communicator_state> open;
    const guard held(engine());
    if (task* const one = take_finished()) return one;
    if (polls_left-- == 0 || !(open = communicator())) return nullptr;
    poll_again();
    return take_finished();
  }

  boost::asio::any_io_executor executor_;
  std::optional<loop_objects> loop_;
  bool running_ = false;
};

// Tells each pump when its execution context goes, before the context destroys any handler of its own.
class pump_service final : public boost::asio::execution_context::service {
 public:
  using key_type = pump_service;

  explicit pump_service(boost::asio::execution_context& context) : service(context) {}

  static std::shared_ptr<pump> make(const boost::asio::any_io_executor& executor, const any_communicator& comm) {
    auto made = std::make_shared<pump>(executor, comm);
    // Services shut down from the youngest on, and the pump has just made those that it needs.
    auto& self = boost::asio::use_service<pump_service>(boost::asio::query(executor, boost::asio::execution::context));
    const std::lock_guard lock(self.mutex_);
    std::erase_if(self.pumps_, [](const std::weak_ptr<pump>& each) { return each.expired(); });
    self.pumps_.push_back(made);
    return made;
  }

 private:
  // A handler of one pump may own the buffers of another, so all let go of theirs first.
  void shutdown() override {
    for (const std::weak_ptr<pump>& each : pumps_) {
      if (const std::shared_ptr<pump> live = each.lock()) live->cancel_all();
    }
    for (const std::weak_ptr<pump>& each : std::exchange(pumps_, {})) {
      if (const std::shared_ptr<pump> live = each.lock()) live->shut_down();
    }
  }

  std::mutex mutex_;
  std::vector<std::weak_ptr<pump>> pumps_;
};

}  // namespace sennit::detail
