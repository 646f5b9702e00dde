// One step of the soak: messages, collectives, a window, a file and calls. Contents follow from the step's number and
// the rank that made them, so every rank can check every byte.
#pragma once

#include <sennit/file.hpp>
#include <sennit/rpc.hpp>
#include <sennit/sennit.hpp>

#include "stacks/suite/stack.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <random>
#include <span>

namespace sennit::test {

// All that a rank keeps open on one communicator.
class soak_work {
 public:
  using bytes = std::vector<unsigned char>;

  soak_work(any_communicator& comm, const bytes& pattern, const std::string& path)
      : comm_(comm),
        pattern_(pattern),
        calls_(comm),
        memory_(comm.allocate<unsigned char>(most_bytes)),
        window_(comm, memory_),
        file_(open_all(comm, path, open_mode::update)) {
    calls_.define(reverse, [](bytes data) { return std::ranges::reverse(data), data; });
  }

  static constexpr std::size_t most_bytes = 2 << 20;
  [[nodiscard]] static bytes make_pattern() { return marked(most_bytes + offsets); }

  void step(std::uint64_t number) {
    dice_.seed(number);
    trade_messages();
    reduce();
    use_window();
    use_file();
    call();
    barrier(comm_);
  }

 private:
  using view = std::span<const unsigned char>;
  static constexpr procedure<bytes(bytes)> reverse{"reverse"};
  static constexpr std::size_t offsets = 251;

  // The same on every rank: mostly short, and now and then past every eager limit.
  struct draw {
    std::size_t size;
    std::size_t salt;
    int to;
    int from;
  };
  draw next() {
    constexpr std::array<std::size_t, 8> bounds{9, 100, 100, 3000, 3000, 20'000, 300'000, most_bytes};
    const std::size_t bound = bounds[dice_() % bounds.size()];
    const int ranks = comm_.size();
    const int distance = 1 + static_cast<int>(dice_() % static_cast<unsigned>(ranks - 1));
    return {dice_() % bound, dice_() % offsets, (comm_.rank() + distance) % ranks,
            (comm_.rank() + ranks - distance) % ranks};
  }
  [[nodiscard]] view made_by(int rank, const draw& what) const {
    return view(pattern_).subspan((what.salt + static_cast<std::size_t>(rank)) % offsets, what.size);
  }

  void trade_messages() {
    constexpr std::size_t count = 4;
    std::array<draw, count> draws{};
    std::array<bytes, count> places;
    std::vector<request> pending;
    for (std::size_t nth = 0; nth < count; ++nth) {
      const draw what = draws[nth] = next();
      const send_mode mode = what.salt % 4 == 0 ? send_mode::synchronous : send_mode::standard;
      places[nth].resize(what.size);
      pending.push_back(comm_.isend(made_by(comm_.rank(), what), {.to = what.to, .mode = mode}));
      pending.push_back(comm_.irecv(places[nth], {.from = what.from}));
    }
    // One failure must not wait for a rank that has turned to recovery.
    while (const auto index = wait_any(pending)) pending[*index].wait();
    for (std::size_t nth = 0; nth < count; ++nth) {
      EXPECT(std::ranges::equal(places[nth], made_by(draws[nth].from, draws[nth])));
    }
  }

  void reduce() {
    const draw summed = next();
    const draw spread = next();
    const int root = static_cast<int>(spread.salt) % comm_.size();
    const auto of = [&](int rank, const draw& what) {
      return bytes(made_by(rank, what).begin(), made_by(rank, what).end());
    };
    bytes total = of(comm_.rank(), summed);
    bytes copy = of(comm_.rank(), spread);
    request summing = iallreduce(comm_, total, std::bit_xor<unsigned char>{});
    broadcast(comm_, copy, root);
    summing.wait();
    EXPECT(copy == of(root, spread));
    for (int rank = 0; rank < comm_.size(); ++rank) {
      std::ranges::transform(total, made_by(rank, summed), total.begin(), std::bit_xor<>{});
    }
    EXPECT(total == bytes(total.size()));
  }

  void use_window() {
    const draw what = next();
    window_.put(made_by(comm_.rank(), what), {.to = what.to});
    window_.flush();
    barrier(comm_);
    EXPECT(std::ranges::equal(view(memory_.data(), what.size), made_by(what.from, what)));
    bytes back(what.size);
    window_.iget(back, {.from = what.to}).wait();
    EXPECT(std::ranges::equal(back, made_by(comm_.rank(), what)));
  }

  void use_file() {
    const draw what = next();
    const auto offset_of = [&](int rank) { return static_cast<std::uint64_t>(rank) * what.size; };
    const std::array own{const_extent{made_by(comm_.rank(), what).data(), what.size, offset_of(comm_.rank())}};
    const collective_file_options how{.exchange = what.salt % 2 == 0 ? file_exchange::always : file_exchange::never};
    EXPECT_EQ(write_all(comm_, file_, own, how), what.size);
    bytes back(what.size);
    const std::array others{extent{back.data(), back.size(), offset_of(what.from)}};
    EXPECT_EQ(read_all(comm_, file_, others, how), what.size);
    EXPECT(std::ranges::equal(back, made_by(what.from, what)));
  }

  void call() {
    const draw what = next();
    const view sent = made_by(comm_.rank(), what);
    const bytes answer = calls_.call(reverse, {.to = what.to}, bytes(sent.begin(), sent.end()));
    EXPECT(std::equal(answer.rbegin(), answer.rend(), sent.begin(), sent.end()));
  }

  any_communicator& comm_;
  const bytes& pattern_;
  std::mt19937_64 dice_;  // NOLINT(cert-msc*): each step seeds it
  rpc calls_;
  decltype(comm_.allocate<unsigned char>(0)) memory_;
  window window_;
  file<> file_;
};

}  // namespace sennit::test
