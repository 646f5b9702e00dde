// What the tests of real faults share: two stacks on shared memory, checked payloads, and a process's view of itself.
#pragma once

#include <sennit/policy/counters.hpp>
#include <sennit/policy/trace.hpp>
#include <sennit/sennit.hpp>

#include "support/ranks.hpp"

#include <sys/un.h>

#include <functional>
#include <random>
#include <span>
#include <string>
#include <vector>

namespace sennit::test {

using detail::kib;
using detail::mib;

[[nodiscard]] any_communicator open_default(job& ranks, const options& settings = {});

// A user's protocol with an option: it offers the messages from a size on, and by default none.
struct patient : rendezvous<stream> {
  static constexpr std::string_view name = "patient";

  struct options {
    std::size_t from = SIZE_MAX;
    void describe(option_list& list) { list.add("from", from, {.must_agree = true}); }
  };

  static bool accepts(const message_facts& message) {
    return message.bytes >= message.settings->policies.get<options>().from;
  }
};

struct both_observers {
  static constexpr std::string_view name = "both";

  enum class wording : std::uint8_t { brief, full };
  struct options {
    double share = 1;
    wording style = wording::brief;
    void describe(option_list& list) {
      list.add("share", share, {.least = 0, .most = 1});
      list.add("style", style, "brief|full");
    }
  };

  void configure(const options& given) noexcept { chosen = given; }

  void record(const event& completed) noexcept {
    totals.record(completed);
    timeline.record(completed);
  }

  counters totals;
  trace timeline;
  options chosen;
};

struct observed_communicator {
  any_communicator comm;
  both_observers& seen;
};

// Its long messages try cross-process reads, then cross-process writes, then frames.
[[nodiscard]] observed_communicator open_observed(job& ranks, options settings = {});

using words = std::vector<std::uint64_t>;

// Each word depends on its place and on `salt`.
void stamp(std::span<std::uint64_t> data, std::uint64_t salt);
[[nodiscard]] bool is_stamped(std::span<const std::uint64_t> data, std::uint64_t salt);

// Sends `bytes` to a rank that does the same, and checks what comes. Returns the first failure.
[[nodiscard]] errc swap_checked(any_communicator& comm, int other, std::size_t bytes, std::uint64_t salt,
                                bool allocated = false);

void keep_moving_until(any_communicator& comm, const std::function<bool()>& done);

[[nodiscard]] std::string file_text(const char* path);
[[nodiscard]] std::size_t resident_bytes();
[[nodiscard]] std::chrono::nanoseconds processor_time();

struct listener_address {
  sockaddr_un name;
  socklen_t length;
};

// Of this process's one communicator.
[[nodiscard]] listener_address own_listener(std::string_view prefix = "sennit-shm-");

// Whether `attempt` returns true in a child process.
[[nodiscard]] bool works_here(const std::function<bool()>& attempt);

}  // namespace sennit::test
