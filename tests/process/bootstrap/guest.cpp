// A job in a process that lacks its standard streams, data that overlaps, and objects that outlive their rank's body.
#include <sennit/file.hpp>
#include <sennit/sennit.hpp>

#include "fixtures.hpp"
#include "support/files.hpp"
#include "support/shm_stack.hpp"

#include <numeric>
#include <optional>

namespace sennit::test {
namespace {

TEST_CASE("a job that prints with its standard streams closed is unharmed, and so are its files") {
  const temporary_file target;
  const launch_outcome result = run_captured([&] {
    for (const int standard : {0, 1, 2}) ::close(standard);
    return launch(2, {.timeout = std::chrono::seconds(20)}, [&](job& ranks) {
      communicator<shm> comm{ranks};
      file<> kept(target.path(), open_mode::update);
      const std::string noise(100'000, 'x');
      for (const int standard : {1, 2}) EXPECT(::write(standard, noise.data(), noise.size()) < 0 && errno == EBADF);
      barrier(comm);
      gather_rounds(ranks, 2);
      return 7;
    });
  });
  CHECK(result.status == 7);
  CHECK(target.contents().empty());
}

TEST_CASE("4 MiB may overlap in sendrecv and allreduce between processes") {
  run_ranks(2, [](job& ranks) {
    communicator<shm> comm{ranks};
    constexpr int count = 1 << 20;
    std::vector<int> all(count + 1);
    const std::span<int> low = std::span(all).first(count);
    const std::span<int> high = std::span(all).last(count);
    std::iota(low.begin(), low.end(), comm.rank());
    comm.sendrecv(low, {.to = 1 - comm.rank()}, low);
    for (const int* at = low.data(); at != &all.back(); ++at) EXPECT(*at == at - low.data() + 1 - comm.rank());
    allreduce(comm, low, high, std::plus<>{});
    for (const int* at = low.data(); at != &all.back(); ++at) EXPECT(at[1] == 2 * (at - low.data()) + 1);
  });
}

// No destructor of these runs in a rank.
struct lasting_objects {
  std::array<std::optional<communicator<shm>>, 2> comms;
  std::vector<int> memory = std::vector<int>(1000);
  window win;
};

TEST_CASE("communicators that outlive a local rank's body deliver their sends, in any order") {
  lasting_objects lasting;
  const std::vector<int> words(1 << 20, 7);
  const std::size_t first = GENERATE(0U, 1U);
  run_ranks(2, [&](job& ranks) {
    for (auto& each : lasting.comms) each.emplace(ranks);
    for (const std::size_t index : {first, 1 - first}) {
      communicator<shm>& comm = *lasting.comms[index];
      std::vector<int> heard(words.size());
      comm.send(words,
                {.to = 1 - comm.rank(), .tag = comm.rank(), .mode = send_mode::buffered});  // rank 1's stay unread
      if (comm.rank() == 0) continue;
      comm.recv(heard, {.from = 0});
      EXPECT(heard == words);
    }
  });
}

TEST_CASE("a window that outlives a local rank's body serves until the others have closed it") {
  lasting_objects lasting;
  run_ranks(2, [&](job& ranks) {
    communicator<shm> comm{ranks};
    lasting.memory[5] = 40 + comm.rank();
    lasting.win = window(comm, lasting.memory);
    if (comm.rank() == 0) return;
    ::usleep(50'000);
    EXPECT_EQ(lasting.win.fetch_add(0, {.to = 0, .byte_offset = 16}) != 0, true);
    lasting.win = {};
  });
}

TEST_CASE("a forked child that destroys its copies of a rank's objects leaves the rank alone") {
  run_ranks(2, [](job& ranks) {
    std::optional<communicator<shm>> comm(std::in_place, ranks);
    auto words = comm->allocate<std::int64_t>(1024);
    words[0] = 5;
    window win(*comm, words);
    int late = 0;
    request pending = comm->irecv(late, {.from = 1 - comm->rank()});
    const pid_t child = ::fork();
    if (child == 0) {
      pending = {};
      win = {};
      words = {};
      comm.reset();
      ::_exit(0);
    }
    int status = -1;
    EXPECT(::waitpid(child, &status, 0) == child && status == 0);
    barrier(*comm);
    EXPECT_EQ(win.fetch_add(0, {.to = 1 - comm->rank()}), 5);
    comm->send(9, {.to = 1 - comm->rank()});
    EXPECT_EQ((pending.wait(), late), 9);
  });
}

}  // namespace
}  // namespace sennit::test
