// What waits for a simulated transport's poll(), in the order of the times at which it is due.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/clock.hpp>
#include <sennit/transport/concept.hpp>

#include <cstdint>
#include <map>
#include <vector>

namespace sennit::detail::sim {

struct event {
  enum class kind : std::uint8_t { frame, head, part, gathered, get, put, loss };

  kind what = kind::frame;
  int peer = 0;
  // A frame or a part of one. For a gather, what its pieces held when it was accepted.
  std::vector<std::byte> bytes{};
  std::size_t frame_bytes = 0;  // of a head
  bool last = true;             // ends its frame

  transfer_token token{};
  bool ok = false;
  std::vector<mutable_bytes> memory{};  // the caller's
  std::uint64_t near_key = 0;
  std::uint64_t far_key = 0;
  std::uint64_t offset = 0;

  [[nodiscard]] bool is_transfer() const noexcept {
    return what == kind::gathered || what == kind::get || what == kind::put;
  }
};

// Events that are due at the same time keep the order in which they were added.
using inbox = std::multimap<instant, event>;

}  // namespace sennit::detail::sim
