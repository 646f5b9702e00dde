// The sequencer gives back any order of frames in the order of their numbers, and refuses what no honest peer sends.
#include <sennit/engine/sequencer.hpp>

#include "support/catch.hpp"

#include <algorithm>
#include <numeric>
#include <random>
#include <vector>

namespace sennit::detail {
namespace {

bytes_view frame_of(const std::uint32_t& number) { return std::as_bytes(std::span(&number, 1)); }

TEST_CASE("shuffled frames come out in order, across the wrap of their numbers") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::vector<std::uint32_t> sent(500);
    std::iota(sent.begin(), sent.end(), UINT32_MAX - 25 * seed);
    std::vector<std::uint32_t> arriving = sent;
    std::shuffle(arriving.begin(), arriving.end(), std::mt19937(seed));
    block_pool pool(kib);
    sequencer order;
    order.start_at(sent.front());
    std::vector<std::uint32_t> handled;
    for (const std::uint32_t number : arriving) {
      if (!order.admit(number)) {
        if (!order.keep(number, frame_of(number), mib, pool)) break;
        continue;
      }
      handled.push_back(number);
      while (sequencer::early_frame* const early = order.take_next()) {
        std::memcpy(&handled.emplace_back(), early->bytes().data(), sizeof number);
        sequencer::recycle(early, pool);
      }
    }
    CHECK(handled == sent);
    CHECK(order.waiting() == 0);
  }
}

TEST_CASE("a repeated, past or absurd number is refused, and so is a frame past the budget") {
  block_pool pool(kib);
  sequencer order;
  order.start_at(10);
  const auto keeps = [&](std::uint32_t number) { return order.keep(number, frame_of(number), 8, pool); };
  CHECK(keeps(12));
  CHECK(!keeps(12));
  CHECK(!keeps(9));
  CHECK(!keeps(10 + sequencer::max_distance));
  CHECK(keeps(13));
  CHECK(!keeps(14));
  CHECK(order.waiting() == 2);
  order.clear(pool);
  CHECK(order.waiting() == 0);
}

}  // namespace
}  // namespace sennit::detail
