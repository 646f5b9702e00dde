// How a file is opened, and the numbers that tune it.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/option_list.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>

namespace sennit {

enum class open_mode : std::uint8_t {
  read,    // an existing file, which cannot be written
  update,  // an existing file, with its contents kept
  create,  // a new or emptied file
};

struct file_options {
  // Space for the pieces that the aggregation policy copies, and so the longest call that it makes of them.
  std::size_t bounce_bytes = 1 * detail::mib;
  // Entries of an unsorted list that are sorted together, at 16 bytes each. 1 keeps list order.
  std::size_t sort_entries = 262'144;
  // How long the back end may go on answering EAGAIN.
  std::chrono::milliseconds busy_timeout{30'000};

  [[gnu::cold]] void describe(option_list& list) {
    list.add("bounce_bytes", bounce_bytes);
    list.add("sort_entries", sort_entries);
    list.add("busy_timeout", busy_timeout);
  }
};

// Whether the ranks of a collective call exchange their pieces.
enum class file_exchange : std::uint8_t {
  automatic,  // if the pieces are short, interleave between ranks and fill a good part of their range
  always,
  never,
};

// Every rank passes the same.
struct collective_file_options {
  // The ranks that call the back end. 0 means the square root of the number of ranks.
  int aggregators = 0;
  // The aligned part of the file that an aggregator assembles at a time.
  std::size_t stripe_bytes = 4 * detail::mib;
  file_exchange exchange = file_exchange::automatic;

  [[gnu::cold]] void describe(option_list& list) {
    list.add("aggregators", aggregators, {.least = 0});
    list.add("stripe_bytes", stripe_bytes, {.least = 1, .most = 1 << 30});
    list.add("exchange", exchange, "automatic|always|never");
  }
};

}  // namespace sennit
