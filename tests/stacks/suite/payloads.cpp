// Payload arrives whole, for each protocol, order of arrival, size and layout.
#include "stack.hpp"

#include <algorithm>
#include <cstring>
#include <span>

namespace sennit::test {

std::vector<unsigned char> marked(std::size_t bytes, std::size_t salt) {
  // Doubling a block of prime length is quick even without optimisation, and no power of two repeats it.
  std::vector<unsigned char> data(bytes);
  std::size_t filled = std::min<std::size_t>(bytes, 1021);
  for (std::size_t at = 0; at < filled; ++at) data[at] = static_cast<unsigned char>(at * 7 + at / 251 + salt * 13 + 1);
  for (; filled < bytes; filled *= 2) std::memcpy(&data[filled], data.data(), std::min(filled, bytes - filled));
  return data;
}

void progress_until(any_communicator& comm, const std::function<bool()>& done) {
  while (!done()) {
    if (!comm.progress()) ::usleep(100);
  }
}

void meet(any_communicator& comm, int other) {
  constexpr int tag = 32'000;
  comm.sendrecv(bytes_view{}, {.to = other, .tag = tag}, mutable_bytes{}, {.from = other, .tag = tag});
}

namespace {

constexpr unsigned char untouched = 0xa5;
const scenario every_protocol{.protocols = {forced::nothing, forced::eager, forced::rendezvous}, .moves_payload = true};

// Rank 0 sends `out`, and rank 1 receives into `in`.
template <class Out, class In>
status pass(suite_communicator& comm, bool posted_first, const Out& out, const In& in) {
  if (comm.rank() == 0) {
    if (posted_first) meet(comm, 1);
    return comm.send(out, {.to = 1, .tag = 3});
  }
  if (!posted_first) comm.probe({.from = 0, .tag = 3});
  request receive = comm.irecv(in, {.from = 0, .tag = 3});
  if (posted_first) meet(comm, 0);
  return receive.wait(std::nothrow);
}

std::vector<std::size_t> boundary_sizes() {
  std::vector<std::size_t> sizes{0, 1, 7, 8, 39, 40, 41, 107, 108, 112, 113, 1000, 100'003};
  for (const std::size_t edge : {4096U, 8192U, 16'384U, 32'768U, 65'536U, 262'144U}) {
    sizes.insert(sizes.end(), {edge - 24, edge - 1, edge, edge + 1});
  }
  sizes.insert(sizes.end(), {(1U << 20) + 1, long_bytes});
  return sizes;
}

// The same bytes in one of three shapes, inside a buffer whose other bytes must stay as they are.
class shaped {
 public:
  shaped(int shape, std::size_t block, std::size_t blocks) : shape_(shape), block_(block), blocks_(blocks) {
    const std::size_t bytes = block * blocks;
    memory_.assign(4 * bytes + 64, untouched);
    if (shape == 0) runs_.push_back({memory_.data(), bytes});
    for (std::size_t i = 0; shape == 1 && i < blocks; ++i) {
      runs_.push_back({&memory_[i / 4 * 13 * block + i % 4 * 3 * block], block});
    }
    for (std::size_t at = 0, i = 0; shape == 2 && at < bytes; at += runs_.back().iov_len, ++i) {
      runs_.push_back({&memory_[2 * at], std::min(bytes - at, i % 9 == 8 ? 20'000 : i * 37 % 300)});
    }
  }

  void fill(const std::vector<unsigned char>& data) {
    const unsigned char* from = data.data();
    for (const iovec& run : runs_)
      from += std::copy_n(from, run.iov_len, static_cast<unsigned char*>(run.iov_base)) -
              static_cast<unsigned char*>(run.iov_base);
  }

  status pass_through(suite_communicator& comm, bool posted_first) {
    if (shape_ == 2) return pass(comm, posted_first, pieces(runs_), pieces(runs_));
    const std::span flat(memory_.data(), block_ * blocks_);
    const auto faces = strided(memory_.data(), {.count = 4, .block = block_, .stride = 3 * block_},
                               {.count = blocks_ / 4, .stride = 13 * block_});
    return shape_ == 0 ? pass(comm, posted_first, flat, flat) : pass(comm, posted_first, faces, faces);
  }

  [[nodiscard]] const std::vector<unsigned char>& memory() const noexcept { return memory_; }

 private:
  int shape_;
  std::size_t block_;
  std::size_t blocks_;
  std::vector<unsigned char> memory_;
  std::vector<iovec> runs_;
};

TEST_CASE("a message of any size arrives whole, posted first or arrived first") {
  on_every_stack(every_protocol, [](suite_communicator& comm) {
    for (const std::size_t bytes : boundary_sizes()) {
      const std::vector<unsigned char> sent = marked(bytes, bytes);
      for (const bool posted_first : {true, false}) {
        std::vector<unsigned char> in(bytes + 9, untouched);
        const status result = pass(comm, posted_first, sent, std::span(in));
        EXPECT_EQ(result.error, errc::ok);
        EXPECT_EQ(result.bytes, bytes);
        EXPECT_EQ(result.source, 1 - comm.rank());
        EXPECT_EQ(result.tag, 3);
        if (comm.rank() == 0) continue;
        EXPECT(std::equal(sent.begin(), sent.end(), in.begin()));
        EXPECT_EQ(std::count(in.end() - 9, in.end(), untouched), 9);
      }
    }
  });
}

TEST_CASE("the two ends may use different layouts, and the gaps stay as they were") {
  on_every_stack(every_protocol, [](suite_communicator& comm) {
    for (const auto& [block, blocks] : {std::pair<std::size_t, std::size_t>{3, 8}, {24, 1000}, {5001, 60}}) {
      const std::vector<unsigned char> data = marked(block * blocks);
      for (int pair = 0; pair < 9; ++pair) {
        const int shape = comm.rank() == 0 ? pair / 3 : pair % 3;
        shaped expected(shape, block, blocks);
        expected.fill(data);
        for (const bool posted_first : {true, false}) {
          shaped mine(shape, block, blocks);
          if (comm.rank() == 0) mine.fill(data);
          EXPECT_EQ(mine.pass_through(comm, posted_first).bytes, data.size());
          EXPECT(mine.memory() == expected.memory());
        }
      }
    }
  });
}

TEST_CASE("a truncated receive leaves its guards and the next message whole") {
  on_every_stack(every_protocol, [](suite_communicator& comm) {
    for (const std::size_t bytes : {8U, 5000U, 600'000U}) {
      const std::vector<unsigned char> sent = marked(bytes);
      for (const std::size_t room : {bytes - 1, bytes / 2, std::size_t{0}, bytes}) {
        for (const bool posted_first : {true, false}) {
          std::vector<unsigned char> in(bytes + 1, untouched);
          const status result = pass(comm, posted_first, sent, std::span(in).first(room));
          EXPECT_EQ(result.error, comm.rank() == 0 || room == bytes ? errc::ok : errc::truncated);
          if (comm.rank() == 0) continue;
          std::vector<unsigned char> expected(bytes + 1, untouched);
          std::copy_n(sent.begin(), room, expected.begin());
          EXPECT_EQ(result.bytes, room);
          EXPECT(in == expected);
        }
      }
    }
  });
}

TEST_CASE("allocated memory works on either end or both") {
  on_every_stack(every_protocol, [](suite_communicator& comm) {
    for (const std::size_t bytes : {std::size_t{100}, std::size_t{300'001}, long_bytes}) {
      const std::vector<unsigned char> sent = marked(bytes);
      for (const int allocated_by : {1, 2, 3}) {
        allocation<unsigned char> owned = comm.allocate<unsigned char>(bytes);
        EXPECT(std::ranges::equal(owned, std::vector<unsigned char>(bytes)));
        std::vector<unsigned char> plain(bytes);
        const auto mine = (allocated_by >> comm.rank() & 1) != 0 ? std::span<unsigned char>(owned) : std::span(plain);
        if (comm.rank() == 0) std::ranges::copy(sent, mine.begin());
        EXPECT_EQ(pass(comm, allocated_by != 2, mine, mine).bytes, bytes);
        EXPECT(std::equal(sent.begin(), sent.end(), mine.begin()));
      }
    }
  });
}

TEST_CASE("long messages in both directions all finish with a window of one") {
  scenario narrow{.protocols = {forced::rendezvous}, .moves_payload = true};
  narrow.adjust = [](options& settings) {
    settings.window_segments = 1;
    settings.segment_bytes = 3000;
    settings.shm.ring_bytes = 4096;
    settings.counter_origin = UINT32_MAX - 5;
  };
  on_every_stack(narrow, [](suite_communicator& comm) {
    const int other = 1 - comm.rank();
    const std::vector<unsigned char> sent = marked(40'000);
    std::vector<std::vector<unsigned char>> in(12, std::vector<unsigned char>(sent.size()));
    std::vector<request> all;
    for (auto& buffer : in) {
      all.push_back(comm.isend(sent, {.to = other}));
      all.push_back(comm.irecv(buffer, {.from = other}));
    }
    wait_all(all);
    for (const auto& buffer : in) EXPECT(buffer == sent);
  });
}

TEST_CASE("messages either side of 2 and 4 GiB are exact", "[.long]") {
  scenario huge{.moves_payload = true, .processes = {.deadline = std::chrono::minutes(10)}};
  on_every_stack(huge, [](suite_communicator& comm) {
    constexpr std::size_t most = (std::size_t{1} << 32) + 1;
    std::vector<std::uint64_t> words(most / 8 + 1);
    for (const std::size_t bytes : {std::size_t{2'147'479'553}, (std::size_t{1} << 31) + 1, most - 2, most}) {
      for (std::size_t i = 0; i < words.size(); ++i) words[i] = comm.rank() == 0 ? ~(i * bytes) : 0;
      const auto all = std::as_writable_bytes(std::span(words));
      EXPECT_EQ(pass(comm, true, all.first(bytes), all).bytes, bytes);
      std::size_t wrong = 0;
      for (std::size_t i = 0; i < bytes / 8; ++i) wrong += words[i] != ~(i * bytes) ? 1U : 0U;
      EXPECT_EQ(wrong, 0);
      const std::uint64_t last = ~(bytes / 8 * bytes);
      EXPECT_EQ(std::memcmp(&words[bytes / 8], &last, bytes % 8), 0);
    }
  });
}

}  // namespace
}  // namespace sennit::test
