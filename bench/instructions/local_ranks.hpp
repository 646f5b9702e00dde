// Ranks of one job inside one process, so that a single thread can drive them in turn and no call ever has to wait.
#pragma once

#include <sennit/sennit.hpp>

#include <barrier>
#include <optional>
#include <string>
#include <thread>
#include <vector>

template <class Communicator>
std::vector<Communicator> make_ranks(std::size_t count, const sennit::options& settings = {}) {
  std::vector<std::optional<Communicator>> made(count);
  std::vector<std::string> board(count);
  std::barrier all(static_cast<std::ptrdiff_t>(count));
  const auto join = [&](std::size_t rank) {
    const auto gather = [&](std::string_view mine) {
      board[rank] = mine;
      all.arrive_and_wait();
      std::vector<std::string> everyone = board;
      all.arrive_and_wait();
      return everyone;
    };
    made[rank].emplace(sennit::job(static_cast<int>(rank), static_cast<int>(count), gather), settings);
  };
  std::vector<std::thread> others;
  others.reserve(count);
  for (std::size_t rank = 1; rank < count; ++rank) others.emplace_back(join, rank);
  join(0);
  for (std::thread& each : others) each.join();
  std::vector<Communicator> ranks;
  ranks.reserve(count);
  for (std::optional<Communicator>& each : made) ranks.push_back(std::move(each.value()));
  return ranks;
}
