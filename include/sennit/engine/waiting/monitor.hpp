// Where a lock meets the engine. Every program compiles this file, so it holds the interface and no logic.
#pragma once

#include <sennit/base/clock.hpp>

#include <atomic>
#include <span>

namespace sennit::detail {

class condition;
class core;
struct operation;

// One engine's lock. A thread may enter it again, as a callback that calls the communicator does.
class monitor {
 public:
  monitor() = default;
  monitor(const monitor&) = delete;
  monitor& operator=(const monitor&) = delete;
  virtual ~monitor() = default;

  virtual void enter() noexcept = 0;
  // The outermost one wakes the waits that may have ended, and deletes an engine that is closed and has no holders.
  virtual void leave() noexcept = 0;
  // wait_until() for engines that threads share. With one engine the caller is inside; others get in meanwhile.
  virtual bool wait(std::span<core* const> engines, condition& wanted, instant deadline, const operation* awaited) = 0;
  // These two concern the progress thread, and do nothing if there is none. The caller is inside.
  virtual void stop_thread() noexcept = 0;
  virtual void rethrow_from_thread() = 0;
};

// The engines of a rank that has several endpoints.
struct siblings {
  std::span<core* const> engines;
  std::atomic<bool> in_use = false;  // the program has asked for a context other than the first
  bool closing = false;              // one thread has them all, and a wait on any keeps all moving
};

}  // namespace sennit::detail
