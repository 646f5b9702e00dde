// Joins a task to its completion handler, and honours the handler's allocator, executor and cancellation slot.
#pragma once

#include <sennit/asio/error_code.hpp>
#include <sennit/asio/pump.hpp>

#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/cancellation_type.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/recycling_allocator.hpp>

#include <exception>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

namespace sennit::detail {

// Null if the task went well.
[[nodiscard]] inline std::exception_ptr explain(const task& ended) {
  if (ended.result.error == errc::ok) return nullptr;
  if (ended.explanation) return ended.explanation;
  return std::make_exception_ptr(
      error(ended.result.error, text({ended.terms.call, ": ", to_string(ended.result.error)})));
}

// A cancelled operation has no effect or ends as it would have, which meets every type of cancellation.
class cancel_task {
 public:
  cancel_task(const std::shared_ptr<pump>& home, task& target) noexcept : home_(home), target_(&target) {}

  void operator()(boost::asio::cancellation_type type) const {
    using enum boost::asio::cancellation_type;
    const std::shared_ptr<pump> home = home_.lock();
    if (home && type != none) home->cancel(target_, (type & terminal) != none);
  }

 private:
  std::weak_ptr<pump> home_;
  task* target_;
};

// `Outcome` is the type of the handler's first argument.
template <class Plan, class Handler, class Outcome = boost::system::error_code>
class handler_task final : public planned_task<Plan> {
  using executor_type = boost::asio::any_io_executor;
  using handler_allocator = boost::asio::associated_allocator_t<Handler, boost::asio::recycling_allocator<void>>;
  using own_allocator = typename std::allocator_traits<handler_allocator>::template rebind_alloc<handler_task>;
  using traits = std::allocator_traits<own_allocator>;
  using handler_executor = boost::asio::associated_executor_t<Handler, executor_type>;
  using work_guard = boost::asio::executor_work_guard<handler_executor>;

 public:
  handler_task(Plan plan, Handler& handler, const executor_type& loop)
      : planned_task<Plan>(std::move(plan)),
        work_(guard_unless_on(loop, boost::asio::get_associated_executor(handler, loop))),
        handler_(std::move(handler)) {}

  static void launch(const std::shared_ptr<pump>& home, Plan plan, Handler handler,
                     const char* call = "async_communicator", duration timeout = forever) {
    auto slot = boost::asio::get_associated_cancellation_slot(handler);
    own_allocator allocator(allocator_of(handler));
    handler_task* const made = traits::allocate(allocator, 1);
    try {
      std::construct_at(made, std::move(plan), handler, home->executor());
    } catch (...) {
      traits::deallocate(allocator, made, 1);
      throw;
    }
    made->terms = {call, timeout, explains};
    // Once it is launched, another thread may complete it.
    owner unlaunched(made);
    if (slot.is_connected()) slot.template emplace<cancel_task>(home, *made);
    try {
      home->launch(*unlaunched.release());
    } catch (...) {
      if (slot.is_connected()) slot.clear();
      throw;
    }
  }

  void deliver() override {
    if (!work_) return upcall(*this)();
    const work_guard work = std::move(*work_);
    boost::asio::dispatch(work.get_executor(), upcall(*this));
  }

  // The handler may own the memory, so it goes last.
  void destroy() noexcept override { static_cast<void>(dismantle()); }

 private:
  static constexpr bool explains = std::is_same_v<Outcome, std::exception_ptr>;

  struct destroyer {
    void operator()(handler_task* one) const noexcept { one->destroy(); }
  };
  using owner = std::unique_ptr<handler_task, destroyer>;

  // The task lives until this runs on the handler's executor, the only place where its slot may be touched.
  class upcall {
   public:
    using allocator_type = handler_allocator;

    explicit upcall(handler_task& done) noexcept : allocator_(allocator_of(done.handler_)), done_(&done) {}

    [[nodiscard]] allocator_type get_allocator() const noexcept { return allocator_; }

    void operator()() {
      auto slot = boost::asio::get_associated_cancellation_slot(done_->handler_);
      if (slot.is_connected()) slot.clear();
      const errc code = done_->result.error;
      auto value = done_->take_value();
      if constexpr (explains) {
        const std::exception_ptr failure = explain(*done_);
        done_.release()->dismantle()(failure, std::move(value));
      } else {
        done_.release()->dismantle()(make_error_code(code), std::move(value));
      }
    }

   private:
    allocator_type allocator_;
    owner done_;
  };

  // The pump's steps keep its own executor at work, and deliver on it.
  static std::optional<work_guard> guard_unless_on(const executor_type& loop, const handler_executor& wanted) {
    if constexpr (std::is_same_v<handler_executor, executor_type>) {
      if (wanted == loop) return std::nullopt;
    }
    return work_guard(wanted);
  }

  static handler_allocator allocator_of(const Handler& handler) noexcept {
    return boost::asio::get_associated_allocator(handler, boost::asio::recycling_allocator<void>());
  }

  Handler dismantle() noexcept {
    own_allocator allocator(allocator_of(handler_));
    Handler kept = std::move(handler_);
    std::destroy_at(this);
    traits::deallocate(allocator, this, 1);
    return kept;
  }

  std::optional<work_guard> work_;
  Handler handler_;
};

}  // namespace sennit::detail
