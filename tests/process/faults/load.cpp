// A mixed load on eight ranks with every byte checked. SENNIT_LOAD_SECONDS sets the length of the long one.
#include "heap.hpp"
#include "rig.hpp"
#include "support/descriptors.hpp"

#include <sennit/base/settings.hpp>

namespace sennit::test {
namespace {

constexpr int load_ranks = 8;
constexpr std::size_t load_budget = 1 * mib;

// Every rank rolls the same dice, so each knows what its neighbour sends.
class mixed_load {
 public:
  explicit mixed_load(any_communicator& comm) : comm_(comm), mapped_(comm.allocate<std::uint64_t>(own_.size())) {}

  // Until rank 0 has seen `length` pass.
  void run_for(std::chrono::milliseconds length) {
    const auto end = std::chrono::steady_clock::now() + length;
    for (bool over = false; !over; broadcast(comm_, over, 0)) {
      any_communicator twin = comm_.dup();
      for (int shift = 1; shift < load_ranks; ++shift) round(roll(2) == 0 ? comm_ : twin, shift);
      over = std::chrono::steady_clock::now() >= end;
    }
  }

  std::uint64_t messages = 0;  // NOLINT(misc-non-private-member-variables-in-classes)
  std::uint64_t bytes = 0;     // NOLINT(misc-non-private-member-variables-in-classes)

 private:
  static constexpr std::size_t batch = 6;
  static constexpr std::size_t most_words = 64 * kib;

  std::size_t roll(std::size_t sides) { return dice_() % sides; }

  std::span<std::uint64_t> buffer(std::size_t slot, std::size_t count) {
    return {(roll(2) == 0 ? own_.data() : mapped_.data()) + slot * most_words, count};
  }

  void round(any_communicator& comm, int shift) {
    const int from = (comm.rank() + load_ranks - shift) % load_ranks;
    const auto salt = [&](int sender, std::size_t slot) {
      return ((messages + slot) << 3) + static_cast<unsigned>(sender);
    };
    std::array<std::span<std::uint64_t>, batch> in;
    std::array<request, 2 * batch> all;
    for (std::size_t slot = 0; slot < batch; ++slot) {
      const std::size_t count = roll((most_words >> roll(17)) + 1);
      const std::span<std::uint64_t> out = buffer(slot, count);
      in[slot] = buffer(batch + slot, count);
      stamp(out, salt(comm.rank(), slot));
      const destination where{.to = (comm.rank() + shift) % load_ranks,
                              .tag = shift * 100 + static_cast<int>(slot),
                              .mode = static_cast<send_mode>(roll(3))};
      all[slot] = comm.isend(out, where);
    }
    std::uint64_t spare = 0;
    const request never_matched = comm.irecv(spare, {.tag = 1});
    const bool backwards = roll(2) == 0;
    for (std::size_t step = 0; step < batch; ++step) {
      const std::size_t slot = backwards ? batch - 1 - step : step;
      const selector which{.from = roll(2) == 0 ? from : any_source, .tag = shift * 100 + static_cast<int>(slot)};
      if (roll(4) == 0) EXPECT_EQ(comm.probe(which).bytes, in[slot].size_bytes());
      all[batch + slot] = comm.irecv(in[slot], which);
    }
    wait_all(all);
    for (std::size_t slot = 0; slot < batch; ++slot) {
      EXPECT_EQ(all[batch + slot].wait().bytes, in[slot].size_bytes());
      EXPECT(is_stamped(in[slot], salt(from, slot)));
      bytes += in[slot].size_bytes();
    }
    messages += batch;
  }

  any_communicator& comm_;
  std::mt19937 dice_{1};
  words own_ = words(2 * batch * most_words);
  allocation<std::uint64_t> mapped_;
};

void run_load(std::chrono::milliseconds length, bool reports) {
  run_ranks(load_ranks, {.deadline = length + std::chrono::minutes(1)}, [&](job& ranks) {
    const std::size_t empty_heap = heap().live_bytes;
    const int no_descriptors = open_descriptors();
    {
      any_communicator comm = open_default(ranks, {.unexpected_bytes = load_budget});
      mixed_load load(comm);
      // The listener, the epoll set, the socket for queries, one chunk of the heap, and three for each peer.
      const int descriptors = no_descriptors + 4 + 3 * (load_ranks - 1);
      load.run_for(std::max<std::chrono::milliseconds>(length / 4, std::chrono::milliseconds(200)));
      const std::size_t warm_heap = heap().live_bytes;
      const std::size_t warm_resident = resident_bytes();
      const int warm_descriptors = open_descriptors();
      load.run_for(length * 3 / 4);
      if (reports) {
        detail::report({"rank ", comm.rank(), ": ", load.messages, " messages, ", load.bytes / mib, " MiB; heap ",
                        warm_heap / kib, " then ", heap().live_bytes / kib, " KiB; resident ", warm_resident / kib,
                        " then ", resident_bytes() / kib, " KiB; descriptors ", warm_descriptors, " then ",
                        open_descriptors()});
      }
      // What is held and what the pool keeps both vary, each within the budget.
      EXPECT(heap().live_bytes <= warm_heap + 2 * load_budget);
      EXPECT(open_descriptors() <= descriptors);
      barrier(comm);
    }
    EXPECT_EQ(heap().live_bytes, empty_heap);
    EXPECT_EQ(open_descriptors(), no_descriptors);
  });
}

TEST_CASE("a second of mixed load is exact, and gives back all its memory and descriptors") {
  run_load(std::chrono::seconds(1), false);
}

TEST_CASE("a long mixed load is exact, and its memory and descriptors stay flat", "[.long][load]") {
  const std::string_view typed = detail::setting("SENNIT_LOAD_SECONDS");
  run_load(
      std::chrono::seconds(typed.empty() ? 600 : detail::parse_integer("SENNIT_LOAD_SECONDS", typed, 1, 1'000'000)),
      true);
}

}  // namespace
}  // namespace sennit::test
