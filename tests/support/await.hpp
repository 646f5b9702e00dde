// Waits for conditions that no event announces, such as another rank or thread having gone to sleep.
#pragma once

#include <sennit/os/descriptor.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <string>
#include <string_view>

namespace sennit::test {

// It has no deadline of its own: that of run_ranks ends it.
template <class Condition>
void await(Condition holds) {
  while (!holds()) ::usleep(100);
}

// One thread, for other threads to watch. In a shared_value it serves other ranks too.
class watched_thread {
 public:
  // The calling thread becomes the watched one. Call it just before the call that is to block.
  void enter() noexcept { id_ = ::gettid(); }

  // Until it has entered, and then sleeps or has ended. A transport that cannot sleep gets a second to settle.
  void await_sleep() const {
    await([&] { return id_ != 0; });
    const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    await([&] { return is_in("SZX") || std::chrono::steady_clock::now() > limit; });
  }

  // Until a SIGSTOP has taken effect.
  void await_stop() const {
    await([&] { return is_in("TtZX"); });
  }

  [[nodiscard]] pid_t id() const noexcept { return id_; }

 private:
  // The states are those of proc(5). A thread that has gone counts as X.
  [[nodiscard]] bool is_in(std::string_view states) const {
    const detail::descriptor file(::open(("/proc/" + std::to_string(id_) + "/stat").c_str(), O_RDONLY | O_CLOEXEC));
    std::array<char, 128> start{};
    const bool gone = !file || ::read(file.get(), start.data(), start.size() - 1) <= 0;
    const std::string_view line(start.data());
    return states.find(gone ? 'X' : line.at(line.rfind(')') + 2)) != std::string_view::npos;
  }

  std::atomic<pid_t> id_ = 0;
};

}  // namespace sennit::test
