// What a history held, so that a caller can see that its seeds reach what it means to test.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace sennit::testing {

struct history_summary {
  std::uint64_t messages = 0;
  std::uint64_t truncated = 0;
  std::uint64_t cancelled = 0;
  std::uint64_t lost = 0;  // receives that ended as errc::peer_lost
  std::uint64_t frames = 0;
  std::uint64_t gets = 0;
  std::uint64_t puts = 0;
  std::uint64_t kills = 0;

  // Frames that took the inlined direct path of a send, and any direct path of a receive.
  std::uint64_t direct_sends = 0;
  std::uint64_t direct_receives = 0;

  // Frames of flow control. A refusal is not a loan.
  std::uint64_t loans = 0;
  std::uint64_t overdrafts = 0;
  std::uint64_t recalls = 0;
  std::uint64_t refunds = 0;

  // Messages of a second program beside the first, by where that runs.
  std::uint64_t messages_on_dups = 0;
  std::uint64_t messages_on_contexts = 0;
  std::uint64_t messages_of_sharing_threads = 0;
  // Messages of histories whose ranks have added each other.
  std::uint64_t messages_with_added_peers = 0;
  // Calls that had to advance a transfer which their rank was not waiting for.
  std::uint64_t pacing_calls = 0;

  history_summary& operator+=(const history_summary& more) noexcept {
    using all = history_summary;
    for (const auto count :
         {&all::messages, &all::truncated, &all::cancelled, &all::lost, &all::frames, &all::gets, &all::puts,
          &all::kills, &all::direct_sends, &all::direct_receives, &all::loans, &all::overdrafts, &all::recalls,
          &all::refunds, &all::messages_on_dups, &all::messages_on_contexts, &all::messages_of_sharing_threads,
          &all::messages_with_added_peers, &all::pacing_calls}) {
      this->*count += more.*count;
    }
    return *this;
  }
};

}  // namespace sennit::testing
