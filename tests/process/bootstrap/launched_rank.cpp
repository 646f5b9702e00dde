// The program that real launchers start. Its argument is a scenario:
//   talk   gather and exchange messages       leave  rank 1 returns early, and the others must be told
//   join   the same, through job::join()      fail   rank 1 throws while the others wait forever
//   parent rank 1 runs children
//   global, joined-global, joined-leaked: a communicator outlives its job, with a long buffered send pending
#include <sennit/sennit.hpp>

#include "support/shm_stack.hpp"

#include <cstdio>
#include <cstdlib>
#include <optional>
#include <stdexcept>
#include <vector>

namespace {

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

// Longer than a PMI value, with every byte that one cannot hold.
std::string bytes_of(int rank, int round) {
  std::string bytes;
  for (int at = 0; at < round * (1500 + rank); ++at) bytes.push_back(static_cast<char>(at + rank));
  return bytes;
}

void talk(sennit::job& job) {
  for (int round = 0; round < 3; ++round) {
    int rank = 0;
    for (const std::string& bytes : job.all_gather(bytes_of(job.rank(), round))) {
      require(bytes == bytes_of(rank++, round), "all_gather changed the bytes");
    }
  }

  sennit::communicator<sennit::shm> comm{job};
  const int previous = (comm.rank() + comm.size() - 1) % comm.size();
  for (const std::size_t count : {1U, 300'000U}) {
    std::vector<int> received(count, -1);
    sennit::request receive = comm.irecv(received, {.from = previous});
    comm.send(std::vector<int>(count, comm.rank()), {.to = (comm.rank() + 1) % comm.size()});
    receive.wait();
    require(received == std::vector<int>(count, previous), "a message changed");
  }
}

bool finds_rank_gone(sennit::job& job) {
  try {
    job.all_gather("anyone there?");
    return false;
  } catch (const sennit::error& failure) {
    return failure.code() == sennit::errc::peer_lost;
  }
}

std::optional<sennit::any_communicator> lasting;
sennit::any_communicator* never_destroyed = nullptr;

// Rank 0 returns at once. Rank 1 wants its message late.
void send_last_words(sennit::job& job, bool leaks) {
  lasting = sennit::communicator<sennit::shm>(job);
  if (leaks) never_destroyed = new sennit::any_communicator(*lasting);
  const std::vector<int> words(1 << 20, 7);
  if (job.rank() == 0) lasting->send(words, {.to = 1, .mode = sennit::send_mode::buffered});
  if (job.rank() != 1) return;
  ::usleep(100'000);
  std::vector<int> heard(words.size());
  lasting->recv(heard, {.from = 0});
  require(heard == words, "the last words changed");
}

void run_children() {
  require(std::system("\"$LAUNCHED_RANK\" child && \"$LAUNCHED_RANK\" joined-child") == 0, "a child failed");
  if (const char* launcher = std::getenv("INNER_LAUNCHER")) {
    require(std::system((launcher + std::string(" \"$LAUNCHED_RANK\" inner")).c_str()) == 0, "an inner job failed");
  }
}

void play(sennit::job& job, std::string_view scenario) {
  talk(job);
  if (scenario.ends_with("child") || scenario == "inner") {
    std::printf("%s in a job of %d\n", scenario.data(), job.size());
    return;
  }
  if (scenario == "parent") {
    if (job.rank() == 1) run_children();
    talk(job);
  }
  if (scenario.ends_with("global") || scenario == "joined-leaked") send_last_words(job, scenario == "joined-leaked");
  if (scenario == "leave" && job.rank() != 1) require(finds_rank_gone(job), "rank 1 was not missed");
  if (scenario == "fail") {
    require(job.rank() != 1, "on purpose");
    for (;;) ::pause();
  }
  std::printf("rank %d of %d done\n", job.rank(), job.size());
}

}  // namespace

// libpmix leaks a few bytes of its own as it starts.
extern "C" const char* __lsan_default_suppressions() { return "leak:libpmix.so"; }

int main(int count, char** arguments) {
  const std::string_view scenario = count > 1 ? arguments[1] : "talk";
  if (!scenario.starts_with("join")) {
    return sennit::launch(2, {.grace_period = std::chrono::milliseconds(100)},
                          [&](sennit::job& job) { play(job, scenario); });
  }
  sennit::job job = sennit::job::join();
  play(job, scenario);
  return 0;
}
