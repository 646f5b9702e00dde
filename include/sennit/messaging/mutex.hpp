// A communicator's own lock, for state that threads share with its handlers. A second lock beside it could deadlock,
// since handlers run under this one.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/engine/waiting/thread_monitor.hpp>

#include <concepts>

namespace sennit {

// Recursive, and for std::scoped_lock. A wait lets go of it. It keeps its communicator open.
class communicator_mutex {
 public:
  // A stack without `locked` behaves from now on as if it had it. No other thread may be using the communicator then,
  // and it must have no window or region. A template only so that other programs do not compile the lock.
  template <std::same_as<detail::core> Core = detail::core>
  explicit communicator_mutex(const any_communicator& comm) : comm_(comm) {
    Core& engine = detail::communicator_access::engine(comm);
    if (!engine.facts.thread_safe) {
      if (engine.facts.simulated) detail::fail(errc::unsupported, {"communicator_mutex: a simulation has one thread"});
      if (engine.life.has_memory_users()) {
        detail::fail(errc::invalid_state, {"communicator_mutex: make it before any window or region"});
      }
      if (engine.lock() == nullptr) engine.adopt_lock(new detail::thread_monitor<Core>(engine));
      engine.facts.thread_safe = true;
      engine.peers.set_open_ended(true);
    }
    lock_ = engine.lock();
  }

  void lock() noexcept { lock_->enter(); }
  void unlock() noexcept { lock_->leave(); }

 private:
  any_communicator comm_;
  detail::monitor* lock_ = nullptr;
};

}  // namespace sennit
