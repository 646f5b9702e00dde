// Starts ranks on this host. The caller forks one keeper, which forks the ranks and outlives them all.
// The keeper is a process of our own, so it may block signals and wait for any child, which a library may not do to its
// caller. It stops the ranks when the caller dies, and the kernel kills them if the keeper dies.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/base/cold.hpp>
#include <sennit/bootstrap/board.hpp>
#include <sennit/bootstrap/launch_options.hpp>
#include <sennit/bootstrap/rank_body.hpp>
#include <sennit/os/process.hpp>

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

SENNIT_COLD_BEGIN
namespace sennit::detail {

inline constexpr int max_local_ranks = 4096;
inline constexpr int timed_out_status = 124;  // as timeout(1)

class keeper {
 public:
  keeper(const board& shared, const launch_options& settings, bool quiet) noexcept
      : board_(shared), settings_(settings), quiet_(quiet) {}

  [[noreturn, gnu::cold, gnu::noinline]] void run(pid_t caller, rank_body body) noexcept {
    take_signals();
    if (settings_.timeout.count() > 0) deadline_ = from_now(settings_.timeout);
    for (int rank = 0; rank < board_.ranks() && next_signal_ == SIGTERM; ++rank) start(rank, body);
    for (reap(); running_ > 0; reap()) {
      const bool orphaned = ::getppid() != caller && next_signal_ == SIGTERM;
      if (orphaned || clock::now() >= deadline_) {
        if (next_signal_ == SIGTERM && !orphaned) explain_deadline();
        stop(timed_out_status);
      }
      if (sleep() == SIGTERM) stop(128 + SIGTERM);
    }
    board_.head().finished = true;
    ::_exit(0);
  }

 private:
  static constexpr std::chrono::milliseconds time_to_obey_sigterm{1000};

  [[gnu::cold, gnu::noinline]] static instant from_now(std::chrono::milliseconds delay) noexcept {
    return after(clock::now(), saturated(delay));
  }

  // The caller's handlers must not run here. SIGCHLD also tells of the caller's death.
  void take_signals() noexcept {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &callers_mask_);
    struct sigaction action{};
    ::sigaction(SIGCHLD, &action, &callers_child_action_);
    ::prctl(PR_SET_PDEATHSIG, SIGCHLD);
    ::sigemptyset(&awaited_);
    ::sigaddset(&awaited_, SIGCHLD);
    // A program that handles SIGTERM decides for itself when to end.
    ::sigaction(SIGTERM, nullptr, &action);
    if (action.sa_handler == SIG_DFL) ::sigaddset(&awaited_, SIGTERM);
  }

  void start(int rank, rank_body body) noexcept {
    const pid_t self = ::getpid();
    const pid_t process = ::fork();
    if (process == 0) {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (::getppid() != self) ::_exit(1);
      ::sigaction(SIGCHLD, &callers_child_action_, nullptr);
      ::pthread_sigmask(SIG_SETMASK, &callers_mask_, nullptr);
      // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): unwinding would run the caller's code in this process
      job joined(rank, board_.ranks(), new board_exchange(board_, rank));
      const auto lifetime = lifetime_of(joined) = std::make_shared<job_lifetime>();
      // Not exit: the static objects and atexit handlers are the caller's.
      ::_exit(body.run(joined, lifetime.get()));
    }
    if (process < 0) {
      report({"launch: cannot start rank ", rank, " of ", board_.ranks(), ": ", system_message(errno),
              ". Check the limits on processes (ulimit -u) and memory."});
      stop(1);
      return;
    }
    board_[rank].process = process;
    ++running_;
  }

  [[gnu::cold, gnu::noinline]] void reap() noexcept {
    int status = 0;
    for (pid_t process = 0; (process = ::waitpid(-1, &status, WNOHANG)) > 0;) {
      int rank = 0;
      while (rank < board_.ranks() && board_[rank].process != process) ++rank;
      if (rank == board_.ranks()) continue;
      board::seat& seat = board_[rank];
      seat.process = 0;
      seat.wait_status = status;
      if (status != 0 && !seat.stopped) note_failure(rank, status);
      seat.ended = true;
      board_.announce_change();
      --running_;
    }
  }

  void note_failure(int rank, int status) noexcept {
    // A rank that exits has had its chance to say why.
    if (WIFSIGNALED(status) && !quiet_) report({"rank ", rank, " ", describe_end(status)});
    if (WIFSIGNALED(status) && ++deaths_ <= std::min(settings_.tolerated_deaths, board_.ranks() - 1)) return;
    if (board_.head().result != 0) return;
    board_.head().result = exit_code_of(status);
    const instant end_of_grace = from_now(settings_.grace_period);
    if (settings_.keep_going || end_of_grace >= deadline_) return;
    deadline_ = end_of_grace;
    failed_rank_ = rank;
  }

  void explain_deadline() const noexcept {
    if (quiet_) return;
    if (failed_rank_ < 0) {
      report({"the job ran past its timeout of ", settings_.timeout.count(), " ms; stopping ", running_, " of ",
              board_.ranks(), " ranks"});
    } else {
      report({"rank ", failed_rank_, " ", describe_end(board_[failed_rank_].wait_status), "; stopping ", running_,
              " of ", board_.ranks(), " ranks, still running ", settings_.grace_period.count(), " ms later"});
    }
  }

  // Asks the first time, and insists the second.
  [[gnu::cold, gnu::noinline]] void stop(int result) noexcept {
    if (board_.head().result == 0) board_.head().result = result;
    for (int rank = 0; rank < board_.ranks(); ++rank) {
      if (board_[rank].process == 0) continue;
      board_[rank].stopped = true;
      ::kill(board_[rank].process, next_signal_);
    }
    deadline_ = next_signal_ == SIGTERM ? from_now(time_to_obey_sigterm) : never;
    next_signal_ = SIGKILL;
  }

  // Until a signal, which it returns, or the deadline.
  [[nodiscard]] int sleep() const noexcept {
    constexpr long second = 1'000'000'000;
    const long left = (deadline_ - clock::now()).count();
    const timespec delay{.tv_sec = left / second, .tv_nsec = left % second};
    return left > 0 ? ::sigtimedwait(&awaited_, nullptr, deadline_ == never ? nullptr : &delay) : 0;
  }

  const board& board_;
  launch_options settings_;
  bool quiet_;
  sigset_t awaited_{};
  sigset_t callers_mask_{};
  struct sigaction callers_child_action_{};
  instant deadline_ = never;
  int next_signal_ = SIGTERM;
  int failed_rank_ = -1;  // whose grace period the deadline is
  int running_ = 0;
  int deaths_ = 0;
};

// Returns once every rank has ended, with the status of the first to fail. The board then tells how each one ended.
[[gnu::cold, gnu::noinline]] inline int run_local_ranks(const board& shared, const launch_options& settings,
                                                        rank_body body, bool quiet = false) {
  flush_output();
  const pid_t caller = ::getpid();
  const pid_t process = ::fork();
  if (process < 0) fail_system("launch: cannot start a process");
  if (process == 0) keeper(shared, settings, quiet).run(caller, body);
  // If the caller ignores SIGCHLD or reaps children itself, this fails, but not before the keeper has ended.
  while (::waitpid(process, nullptr, 0) < 0 && errno == EINTR) {
  }
  if (!shared.head().finished)
    fail(errc::peer_lost, {"launch: the ranks' parent process was killed, and they with it"});
  return shared.head().result;
}

}  // namespace sennit::detail
SENNIT_COLD_END
