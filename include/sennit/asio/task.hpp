// An asynchronous operation as the event loop's driver sees it, and the kinds that there are. Everything here runs
// under the engine's lock, and none of it knows of Asio.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/asio/data.hpp>
#include <sennit/rma/key_owner.hpp>
#include <sennit/rma/remote_memory.hpp>

#include <boost/intrusive/set_hook.hpp>

#include <exception>
#include <optional>
#include <utility>

namespace sennit::detail {

class driver;

// What a task's token asks for.
struct task_terms {
  const char* call;
  duration timeout;
  bool explains;
};

using deadline_hook = boost::intrusive::set_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

// NOLINTBEGIN(misc-non-private-member-variables-in-classes): the driver moves a task through its life.
class task : public link, public deadline_hook {
 public:
  using link::unlink;

  task() noexcept : link{this, this} {}
  task(const task&) = delete;
  task& operator=(const task&) = delete;

  // Both end the task's life, and are called without the lock. The second drops the handler uncalled.
  virtual void deliver() = 0;
  virtual void destroy() noexcept = 0;

  // A task with no request is a wait for something to become true. These throw if it never will.
  [[nodiscard]] virtual bool look() { return false; }
  virtual void stalled() {}
  // Lets go of whatever refers to the engine.
  virtual void retire() noexcept {}

  driver* home = nullptr;
  request handle;
  status result;
  task_terms terms{};
  std::exception_ptr explanation;  // of a failure, if the terms ask for one
  instant due = never;             // when the driver must look at it, while it is among the deadlines
  instant give_up_at = never;      // set once it is cancelled for good
  bool expired = false;
  bool finished = false;

 protected:
  ~task() = default;
};
// NOLINTEND(misc-non-private-member-variables-in-classes)

struct rma_access {
  template <class Memory>
  static key_owner* owner_of(Memory& memory) noexcept {
    return memory.owner_.get();
  }
  static const core& engine_of(const remote_memory& memory) { return memory.live("async_communicator").engine(); }
  static request start(remote_memory& memory, access_verb verb, const cursor& data, remote_target where,
                       remote_signal signal) {
    return memory.start("async_communicator", verb, data, where, nullptr, signal);
  }
};

// A plan is what an initiating function remembers. start() throws whatever the blocking call would.

struct send_plan {
  async_data data;
  destination where;

  request start(const group& ranks) const {
    const cursor from = data.start();
    if (from.contiguous()) return isend_bytes(*ranks.home, ranks, {from.base(), from.size()}, where);
    const strided_layout shaped(from);
    return isend<const strided_layout&>(*ranks.home, ranks, shaped, where);
  }
};

struct receive_plan {
  async_data data;
  selector which;

  request start(const group& ranks) const {
    const cursor into = data.start();
    if (into.contiguous()) return irecv_bytes(*ranks.home, ranks, {into.base(), into.size()}, which);
    const strided_layout shaped(into);
    return irecv<const strided_layout&>(*ranks.home, ranks, shaped, which);
  }
};

struct claim_plan {
  claimed_message* into;
  selector which;

  request start(const std::shared_ptr<communicator_state>& state) const { return post_claim(state, *into, which); }
};

struct sized_receive_plan {
  container_ref into;
  selector which;
  std::size_t max_bytes;

  request start(const group& ranks) const { return post_sized_receive(ranks, into, which, max_bytes); }
};

struct access_plan {
  remote_memory* memory;
  access_verb verb;
  async_data data;
  remote_target where;
  remote_signal signal{};

  request start(const group& ranks) const {
    if (&rma_access::engine_of(*memory) != ranks.home) fail(errc::invalid_argument, {"it is another communicator's"});
    return rma_access::start(*memory, verb, data.start(), where, signal);
  }
};

struct probe_plan {
  selector which;

  class watch {
   public:
    watch(const probe_plan& plan, const group& ranks)
        : search_("async_probe", ranks, plan.which), has_others_(ranks.members.size() > 1 && plan.which.from < 0) {}

    [[nodiscard]] std::optional<status> look() {
      return search_.met() ? std::optional(search_.summary()) : std::nullopt;
    }
    // A handler may yet send to this rank itself, so only the loss of all others ends it.
    void stalled() {
      if (has_others_) search_.stalled();
    }

   private:
    probe_search search_;
    bool has_others_;
  };
};

// It only keeps the loop at work on the communicator.
struct serve_plan {
  struct watch {
    watch(const serve_plan& /*plan*/, const group& /*ranks*/) noexcept {}

    [[nodiscard]] static std::optional<status> look() noexcept { return {}; }
    static void stalled() noexcept {}
  };
};

struct signal_plan {
  key_owner* owner;
  awaited_signal which;

  // It is in the owner's list for as long as that may be touched.
  class watch : link {
   public:
    watch(const signal_plan& plan, const group& ranks)
        : link{this, this}, wait_(checked_owner(plan, ranks), plan.which, false) {
      plan.owner->add_watcher(*this);
    }
    watch(const watch&) = delete;
    watch& operator=(const watch&) = delete;
    ~watch() { unlink(); }

    [[nodiscard]] std::optional<status> look() {
      return live().met() ? std::optional(status{.source = wait_.which.from}) : std::nullopt;
    }
    void stalled() { live().stalled(); }

   private:
    static key_owner& checked_owner(const signal_plan& plan, const group& ranks) {
      if (plan.owner == nullptr) fail(errc::invalid_state, {"this window or region is empty"});
      if (&plan.owner->user().engine() != ranks.home) fail(errc::invalid_argument, {"it is another communicator's"});
      plan.owner->check_signal(plan.which);
      return *plan.owner;
    }

    [[nodiscard]] condition& live() {
      if (isolated()) fail(errc::cancelled, {"its window or region has gone"});
      return wait_;
    }

    key_owner::signal_wait wait_;
  };
};

template <class Plan>
class planned_task : public task {
 public:
  explicit planned_task(Plan plan) noexcept : plan_(std::move(plan)) {}

  // Tells whether it must be looked at, having no request.
  bool start(const std::shared_ptr<communicator_state>& state) {
    if constexpr (requires { plan_.start(state); }) {
      handle = plan_.start(state);
    } else {
      handle = plan_.start(state->users());
    }
    return false;
  }

  // The handler's second argument.
  [[nodiscard]] auto take_value() {
    if constexpr (requires { plan_.result; }) {
      return std::move(plan_.result);
    } else {
      return result;
    }
  }

 protected:
  ~planned_task() = default;

 private:
  Plan plan_;
};

template <class Plan>
  requires requires { typename Plan::watch; }
class planned_task<Plan> : public task {
 public:
  explicit planned_task(Plan plan) noexcept : plan_(std::move(plan)) {}

  bool start(const std::shared_ptr<communicator_state>& state) { return watch_.emplace(plan_, state->users()), true; }

  [[nodiscard]] bool look() override {
    const std::optional<status> found = watch_ ? watch_->look() : std::nullopt;
    if (found) result = *found;
    return found.has_value();
  }
  void stalled() override {
    if (watch_) watch_->stalled();
  }
  void retire() noexcept override { watch_.reset(); }
  [[nodiscard]] status take_value() const noexcept { return result; }

 protected:
  ~planned_task() = default;

 private:
  Plan plan_;
  std::optional<typename Plan::watch> watch_;
};

}  // namespace sennit::detail
