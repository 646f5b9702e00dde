// The semantic suite on the double of libscif, and what is particular to SCIF.
#include <sennit/sennit.hpp>
#include <sennit/transport/scif.hpp>

#include "scif_double.hpp"
#include "stacks/suite/stack.hpp"

namespace sennit::test {
namespace {

using over_scif = communicator<scif>;

const enlist_stack fenced{[] {
  stack_under_test stack = stack_of<over_scif>("emulated scif");
  stack.keeps_buffers = true;
  return stack;
}()};
const enlist_stack synchronous{
    stack_of<over_scif>("emulated scif with synchronous copies",
                        {.scif = {.ring_bytes = 8192, .cpu_copy = true, .synchronous = true}}, true)};

scif_double::state& driver() { return scif_double::shared_state(); }

TEST_CASE("scif connects on first use, and delivers while the sender and then the receiver compute") {
  const shared_counter steps;
  run_ranks(3, [&](job& ranks) {
    driver().node = ranks.rank() == 0 ? 0 : 1;
    over_scif comm{ranks, {.scif = {.initial_fragments = 1, .fragment_growth = 2}}};
    if (comm.rank() == 0) {
      for (int value = 0; value < 10; ++value) comm.send(value, {.to = 1});
      steps.add();
    } else if (comm.rank() == 1) {
      steps.wait_for(1);
      for (int expected = 0, value = 0; expected < 10; ++expected) EXPECT_EQ((comm.recv(value), value), expected);
      steps.add();
    }
    steps.wait_for(2);
    if (comm.rank() == 2) EXPECT_EQ(driver().connections.load(), 0U);
    static_cast<void>(ranks.all_gather(""));
  });
}

TEST_CASE("ranks that connect to each other at once do not wait for their own accepts") {
  constexpr int size = 6;
  run_ranks(size, {.deadline = std::chrono::seconds(30)}, [&](job& ranks) {
    driver().one_connect_queue = true;
    for (int round = 0; round < 10; ++round) {
      over_scif comm{ranks};
      const int own = comm.rank();
      for (int step = 1; step < size; ++step) comm.send(own, {.to = (own + step) % size});
      for (int step = 1, value = 0; step < size; ++step) {
        comm.recv(value, {.from = (own + step) % size});
        EXPECT_EQ(value, (own + step) % size);
      }
      static_cast<void>(ranks.all_gather(""));
    }
  });
}

TEST_CASE("scif's pool grows to its limit for a stopped peer, and further frames wait their turn") {
  const shared_array<pid_t> process(1);
  run_ranks(2, [&](job& ranks) {
    over_scif comm{ranks, {.scif = {.initial_fragments = 1, .fragment_growth = 3, .max_fragments = 6}}};
    if (comm.rank() == 1) process[0] = ::getpid();
    static_cast<void>(ranks.all_gather(""));
    const std::array values{0, 1, 2, 3, 4, 5, 6, 7, 8};
    if (comm.rank() == 1) {
      static_cast<void>(::raise(SIGSTOP));
      for (int value = 0; const int expected : values) EXPECT_EQ((comm.recv(value), value), expected);
      return;
    }
    const std::string path = detail::text({"/proc/", process[0], "/stat"});
    for (std::array<char, 256> state{}; std::strstr(state.data(), ") T ") == nullptr; ::usleep(5000)) {
      const detail::descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
      EXPECT(::read(file.get(), state.data(), state.size() - 1) > 0);
    }
    std::vector<request> sends;
    sends.reserve(values.size());
    for (const int& value : values) sends.push_back(comm.isend(value, {.to = 1}));
    const std::string dump = comm.dump();
    ::kill(process[0], SIGCONT);
    EXPECT(dump.find("6 frames waiting in a pool of 6") != std::string::npos);
    wait_all(sends);
  });
}

TEST_CASE("scif moves a long message by the kind of transfer that the options ask for, and leaves no window") {
  for (const bool plain : {false, true}) {
    run_ranks(2, [&](job& ranks) {
      over_scif comm{ranks, {.scif = {.cpu_copy = plain, .synchronous = plain}}};
      std::vector<unsigned char> data = marked(long_bytes, static_cast<std::size_t>(comm.rank()));
      barrier(comm);
      if (comm.rank() == 0) comm.send(data, {.to = 1});
      if (comm.rank() == 1) {
        comm.recv(data);
        EXPECT(data == marked(long_bytes) && driver().read_bytes == long_bytes);
        EXPECT((driver().cpu_transfers != 0) == plain && (driver().unfinished_transfers == 0) == plain);
      }
      EXPECT(driver().windows <= 1);  // the ring's
    });
  }
}

TEST_CASE("scif falls back on puts and then on frames when memory cannot be registered") {
  for (const bool receiver_can : {true, false}) {
    run_ranks(2, [&](job& ranks) {
      over_scif comm{ranks};
      std::vector<unsigned char> data = marked(long_bytes, static_cast<std::size_t>(comm.rank()));
      barrier(comm);
      barrier(comm);
      driver().refuse_registration = comm.rank() == 0 || !receiver_can;
      if (comm.rank() == 0) comm.send(data, {.to = 1});
      if (comm.rank() == 1) comm.recv(data);
      EXPECT(data == marked(long_bytes) && driver().read_bytes == 0);
      EXPECT_EQ(driver().written_bytes.load(), comm.rank() == 0 && receiver_can ? long_bytes : 0);
    });
  }
}

TEST_CASE("scif names what keeps it from working") {
  run_ranks(2, [](job& ranks) {
    const auto refusal = [&](const scif_options& settings) {
      try {
        const over_scif comm{ranks, {.scif = settings}};
      } catch (const error& failure) {
        return std::string(failure.what());
      }
      return std::string();
    };
    EXPECT(refusal({.ring_bytes = 100}).find("options::scif.ring_bytes is 100") != std::string::npos);
    EXPECT(refusal({.max_fragments = 2}).find("initial_fragments is 8") != std::string::npos);
    EXPECT(refusal({.network = ranks.rank() == 0 ? 1U : 2U}).find("same SCIF network") != std::string::npos);
    driver().has_driver = false;
    EXPECT(refusal({}).find("cannot open the SCIF device") != std::string::npos);
    driver().has_driver = true;

    driver().refuse_mapping = true;
    over_scif comm{ranks};
    if (comm.rank() == 0) {
      EXPECT_ERROR(errc::peer_lost, "cannot map its ring", comm.send(0, {.to = 1, .mode = send_mode::synchronous}));
    }
    static_cast<void>(ranks.all_gather(""));
  });
}

}  // namespace
}  // namespace sennit::test
