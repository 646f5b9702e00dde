// A job that hangs is asked who waits for whom.
#include <sennit/rpc.hpp>

#include "rig.hpp"
#include "support/descriptors.hpp"
#include "support/files.hpp"

#include <sys/socket.h>
#include <sys/wait.h>

namespace sennit::test {
namespace {

// What sennit-ask prints of these processes.
std::string ask_about(std::span<const pid_t> processes, std::vector<std::string> arguments) {
  const temporary_file output;
  for (const pid_t each : processes) arguments.push_back(std::to_string(each));
  std::vector<const char*> line{ASK_PROGRAM};
  line.reserve(arguments.size() + 2);
  for (const std::string& each : arguments) line.push_back(each.c_str());
  line.push_back(nullptr);
  static_cast<void>(works_here([&] {
    ::dup2(::open(output.path().c_str(), O_WRONLY), STDOUT_FILENO);
    ::dup2(STDOUT_FILENO, STDERR_FILENO);
    return ::execv(ASK_PROGRAM, const_cast<char* const*>(line.data())) == 0;
  }));
  return file_text(output.path().c_str());
}

TEST_CASE("ranks that wait in a receive, a probe, a send, a call or a collective say for whom, and then go on") {
  constexpr procedure<int()> seven{"seven"};
  const shared_array<pid_t> processes(6);
  const shared_counter ready;
  run_ranks(6, [&](job& ranks) {
    any_communicator comm = open_default(ranks);
    any_communicator pair = comm.split(comm.rank() >= 4 ? 1 : 0, -comm.rank());
    processes[static_cast<std::size_t>(comm.rank())] = ::getpid();
    ready.add();
    int value = 0;
    if (comm.rank() == 0) comm.recv(value, {.from = 1, .tag = 7});
    if (comm.rank() == 1) comm.probe({.tag = 9}), comm.send(value, {.to = 0, .tag = 7});
    if (comm.rank() == 2) comm.send(value, {.to = 5, .mode = send_mode::synchronous});
    if (comm.rank() == 3) EXPECT_EQ(rpc(comm).call(seven, {.to = 5}), 7);
    if (comm.rank() == 4) barrier(pair);
    if (comm.rank() != 5) return static_cast<void>(barrier(comm));

    ready.wait_for(6);
    std::string said;
    const auto says = [&](std::size_t rank, const char* whom) {
      return mentions(said, detail::text({"  rank ", rank, " (process ", processes[rank], ") waits for ", whom, "\n"}));
    };
    const auto right = [&] {
      return says(0, "rank 1") && says(1, "any rank") && says(2, "rank 5") && says(3, "rank 5") && says(4, "rank 5") &&
             mentions(said, "the receive from rank 1 with tag 7") &&
             mentions(said, detail::text({"process ", ::getpid(), " makes no call"}));
    };
    // On a busy machine a rank may be late to its wait, or with its answer.
    for (const char* timeout : {"0.3", "2", "10"}) {
      if (!right()) said = ask_about({&processes[0], 6}, {"--dump", "--timeout", timeout});
    }
    if (!right()) throw expectation_failed(said);
    rpc calls{comm};
    calls.define(seven, [] { return 7; });
    comm.send(value, {.to = 1, .tag = 9});
    comm.recv(value, {.from = 2});
    barrier(pair);
    barrier(comm);
  });
}

TEST_CASE("a rank without answer_queries has no socket for them") {
  run_ranks(1, [](job& ranks) {
    const int before = open_descriptors();
    const any_communicator comm = open_default(ranks, {.answer_queries = false});
    EXPECT_EQ(open_descriptors(), before + 2);
    const pid_t self = ::getpid();
    EXPECT(mentions(ask_about({&self, 1}, {}), "no rank of yours among these processes"));
  });
}

TEST_CASE("a rank tells another user nothing, and sleeps again after any caller") {
  constexpr uid_t nobody = 65534;
  if (::geteuid() == nobody || !works_here([] { return ::setuid(nobody) == 0; }))
    SKIP("needs the privilege to change users");
  const shared_value<listener_address> listener;
  const shared_flag ready;
  run_ranks(2, [&](job& ranks) {
    any_communicator comm = open_default(ranks);
    if (comm.rank() == 0) {
      *listener = own_listener("sennit-ask-");
      ready.set();
      const auto used = processor_time();
      barrier(comm);
      return EXPECT(processor_time() - used < std::chrono::milliseconds(100));
    }
    ready.wait();
    const auto answer_bytes = [&] {
      const detail::descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET, 0));
      if (::connect(socket.get(), reinterpret_cast<const sockaddr*>(&listener->name), listener->length) != 0)
        return ssize_t{-1};
      char first = 0;
      return ::recv(socket.get(), &first, 1, 0);
    };
    EXPECT(works_here([&] { return ::setuid(nobody) == 0 && answer_bytes() == 0; }));
    for (int count = 0; count < 10; ++count) EXPECT_EQ(answer_bytes(), 1);
    ::usleep(200'000);
    barrier(comm);
  });
}

}  // namespace
}  // namespace sennit::test
