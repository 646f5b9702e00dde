// Ranks 0 and 1 live throughout. A supervisor stops any rank, has connections reset, and kills the other two ranks and
// their replacements. It waits for each fault to be overcome, since a spare is admitted over a link that does not heal.
#include "soak.hpp"

#include <sennit/membership.hpp>

#include "soak_step.hpp"
#include "support/descriptors.hpp"
#include "support/files.hpp"
#include "support/hosts.hpp"
#include "support/resets.hpp"

#include <malloc.h>
#include <sys/prctl.h>

#include <atomic>
#include <cstdio>
#include <optional>
#include <thread>

namespace sennit::test {
namespace {

using soak_clock = std::chrono::steady_clock;

constexpr int soak_ranks = 4;
constexpr int lasting_ranks = 2;
constexpr std::chrono::seconds longest_stall{40};

// What the processes share.
struct soak_board {
  std::array<std::atomic<pid_t>, soak_ranks> processes;
  std::array<std::atomic<bool>, soak_ranks> reset_due;
  std::array<char, 4096> spare_address;
  std::atomic<bool> spare_waits;
  std::atomic<bool> kill_unmended;
  std::atomic<bool> warm;
  std::atomic<bool> over;
  std::atomic<std::uint64_t> steps;
  std::atomic<int> resets;
};

struct soak_setting {
  const stack_under_test& stack;
  const hosts* cluster;  // or null
  std::string path;
  soak_board& board;

  [[nodiscard]] any_communicator open(job& ranks, int host) const {
    if (cluster != nullptr) cluster->enter(host);
    options settings = stack.settings;
    settings.accept_remote_peers = cluster != nullptr;
    return stack.open(ranks, settings);
  }
};

// Compares what a rank holds just after a replacement, when it has no operation and no window.
class growth_check {
 public:
  void sample(bool warm) {
    latest_ = {::mallinfo2().uordblks + ::mallinfo2().hblkhd, open_descriptors()};
    if (warm && !first_) first_ = latest_;
  }

  void conclude(const std::string& stack, int rank) const {
    if (!first_) return;
    std::printf("%s, rank %d: the heap went from %zu to %zu KiB, and descriptors from %d to %d\n", stack.c_str(), rank,
                first_->heap / 1024, latest_.heap / 1024, first_->descriptors, latest_.descriptors);
    // Freed blocks are kept for reuse, so a new peak of held messages takes memory once.
    EXPECT(latest_.heap < first_->heap + (8 << 20) && latest_.descriptors < first_->descriptors + 8);
  }

 private:
  struct holdings {
    std::size_t heap;
    int descriptors;
  };
  std::optional<holdings> first_;
  holdings latest_{};
};

// Tells whether the soak is over. If not, a rank has been lost.
bool work_until_a_loss(any_communicator& comm, const soak_setting& setting, const soak_work::bytes& pattern) {
  soak_board& board = setting.board;
  std::optional<soak_work> work;
  for (bool whole = false;; whole = true) {
    std::array<std::uint64_t, 2> order{board.steps, board.over ? 1U : 0U};
    try {
      if (!work) work.emplace(comm, pattern, setting.path);
      broadcast(comm, order, 0);
      work->step(order[0]);
    } catch (const error& failure) {
      if (!board.kill_unmended) throw std::runtime_error(std::string("with no rank killed: ") + failure.what());
      comm.revoke();
    }
    if (!agree(comm, !comm.revoked())) return comm.revoke(), false;
    if (comm.rank() == 0 && !whole) board.kill_unmended = false;
    if (comm.rank() == 0) ++board.steps;
    if (order[1] != 0) return true;
  }
}

void be_a_rank(any_communicator comm, const soak_setting& setting) {
  soak_board& board = setting.board;
  const auto rank = static_cast<std::size_t>(comm.rank());
  const std::jthread resetter([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ::usleep(5000)) {
      if (board.reset_due[rank]) board.resets += reset_connections(), board.reset_due[rank] = false;
    }
  });
  const soak_work::bytes pattern = soak_work::make_pattern();
  growth_check growth;
  board.processes[rank] = ::getpid();
  while (!work_until_a_loss(comm, setting, pattern)) {
    std::vector<std::string> spares{board.spare_address.data()};
    comm = replace_lost(comm, spares);
    EXPECT(comm.size() == soak_ranks && spares.empty());
    growth.sample(board.warm);
  }
  if (comm.rank() < lasting_ranks) growth.conclude(setting.stack.name, comm.rank());
}

[[noreturn]] void be_a_spare(const soak_setting& setting) noexcept {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    job own = job::alone();
    spare standby{setting.open(own, soak_ranks)};
    std::array<char, 4096>& address = setting.board.spare_address;
    address[standby.address().copy(address.data(), address.size() - 1)] = '\0';
    setting.board.spare_waits = true;
    be_a_rank(standby.wait(), setting);
  } catch (const std::exception& failure) {
    static_cast<void>(std::fprintf(stderr, "a replacement failed: %s\n", failure.what()));
    ::_exit(1);
  }
  ::_exit(0);
}

class soak_supervisor {
 public:
  explicit soak_supervisor(const soak_setting& setting) : setting_(setting), board_(setting.board) {}

  void run(std::chrono::nanoseconds time) {
    const soak_clock::time_point start = soak_clock::now();
    await_steps();
    for (int rank = lasting_ranks; rank < soak_ranks; ++rank) stop(rank), reset(rank), replace(rank);
    while (soak_clock::now() - start < time) {
      board_.warm = soak_clock::now() - start > time / 4;
      const int rank = static_cast<int>(dice_() % soak_ranks);
      const auto kind = dice_() % 3;
      kind == 0 ? stop(rank) : kind == 1 ? reset(rank) : replace(lasting_ranks + rank % (soak_ranks - lasting_ranks));
    }
    board_.over = true;
    for (int status = 0; ::wait(&status) > 0;)
      EXPECT(status == 0 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    std::printf("%s: %llu steps in %.0f s, with %d ranks replaced, %d stopped and %d connections reset\n",
                setting_.stack.name.c_str(), static_cast<unsigned long long>(board_.steps),
                std::chrono::duration<double>(soak_clock::now() - start).count(), kills_, stops_, board_.resets.load());
  }

 private:
  template <class Test>
  static void await_or_fail(const char* what, Test test) {
    const soak_clock::time_point deadline = soak_clock::now() + longest_stall;
    for (; !test(); ::usleep(1000)) {
      if (soak_clock::now() > deadline) throw std::runtime_error(std::string("the job hangs, waiting for ") + what);
    }
  }

  // The next fault strikes anywhere in a step.
  void await_steps() {
    const std::uint64_t goal = board_.steps + 2 + dice_() % 4;
    await_or_fail("its next steps", [&] { return board_.steps >= goal; });
    ::usleep(static_cast<unsigned>(dice_() % 10'000));
  }

  void signal(int rank, int number) { EXPECT_EQ(::kill(board_.processes[static_cast<std::size_t>(rank)], number), 0); }

  void stop(int rank) {
    signal(rank, SIGSTOP);
    ::usleep(static_cast<unsigned>(dice_() % 150'000));
    signal(rank, SIGCONT);
    ++stops_;
    await_steps();
  }

  void reset(int rank) {
    if (setting_.cluster == nullptr) return;
    std::atomic<bool>& due = board_.reset_due[static_cast<std::size_t>(rank)];
    due = true;
    await_or_fail("a reset", [&] { return !due; });
    await_steps();
  }

  void replace(int rank) {
    for (int status = 0; ::waitpid(-1, &status, WNOHANG) > 0;)
      EXPECT(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    board_.spare_waits = false;
    if (::fork() == 0) be_a_spare(setting_);
    await_or_fail("a spare", [&] { return board_.spare_waits.load(); });
    board_.kill_unmended = true;
    signal(rank, SIGKILL);
    ++kills_;
    await_or_fail("a replacement", [&] { return !board_.kill_unmended; });
    await_steps();
  }

  const soak_setting& setting_;
  soak_board& board_;
  std::mt19937 dice_{1};  // NOLINT(cert-msc*): the faults repeat
  int kills_ = 0;
  int stops_ = 0;
};

}  // namespace

void soak(const stack_under_test& stack, soak_links links) {
  INFO(stack.name);
  const std::string_view typed = detail::setting("SENNIT_TEST_SOAK_TIME");
  const std::chrono::nanoseconds time =
      typed.empty() ? std::chrono::nanoseconds(0) : detail::parse_duration("the soak's time", typed);
  const auto deadline = std::chrono::duration_cast<std::chrono::milliseconds>(time + 3 * longest_stall);
  std::optional<hosts> cluster;
  if (links == soak_links::reset_between_hosts) cluster.emplace(soak_ranks + 1);
  const temporary_file data;
  const shared_value<soak_board> board;
  const soak_setting setting{stack, cluster ? &*cluster : nullptr, data.path(), *board};
  run_ranks(2, {.deadline = deadline}, [&](job& pair) {
    if (pair.rank() == 0) return soak_supervisor(setting).run(time);
    const std::string problems = try_ranks(soak_ranks, {.killed = {2, 3}, .deadline = deadline},
                                           [&](job& ranks) { be_a_rank(setting.open(ranks, ranks.rank()), setting); });
    if (!problems.empty()) throw std::runtime_error("\n" + problems);
  });
}

}  // namespace sennit::test
