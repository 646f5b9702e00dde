// What the library's own exchanges have in common. Each belongs to one process, and stays failed once a round has
// failed, since the ranks might no longer agree on which round is next.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/clock.hpp>
#include <sennit/base/cold.hpp>
#include <sennit/bootstrap/job.hpp>
#include <sennit/bootstrap/launch_options.hpp>

#include <unistd.h>

#include <cstdint>
#include <exception>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// One rank's bytes in one round. The limit bounds what a peer can make us allocate.
inline constexpr std::size_t max_contribution = 64 * mib;
inline constexpr int max_job_size = 1 << 20;

class process_exchange : public exchange {
 public:
  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int size() const noexcept { return size_; }

  [[gnu::cold]] std::vector<std::string> all_gather(std::string_view mine) final {
    if (!in_own_process()) {
      fail(errc::invalid_state, {"all_gather: this process was forked by rank ", rank_, ", and is not in its job"});
    }
    if (mine.size() > max_contribution) {
      fail(errc::limit_exceeded, {"all_gather: ", mine.size(), " bytes is past the limit of ", max_contribution});
    }
    if (failed_) fail(errc::peer_lost, {"all_gather: the job lost a rank in an earlier exchange"});
    std::vector<std::string> all(static_cast<std::size_t>(size_));
    failed_ = true;
    gather(++rounds_, mine, all.data());
    failed_ = false;
    return all;
  }

  // Says goodbye, and waits up to `patience` for the others if the launcher would kill them for this rank's exit.
  // False if patience ran out, or the launcher or a rank had gone.
  [[gnu::cold, gnu::noinline]] bool leave(duration patience) noexcept {
    if (!in_own_process() || std::exchange(left_, true)) return true;
    try {
      depart(rounds_ + 1, patience);
      return true;
    } catch (...) {
      return false;
    }
  }

  // Whether leave() waits for the other ranks.
  [[nodiscard]] virtual bool waits_to_leave() const noexcept { return false; }

  // Asks the launcher to stop every rank, if it would not do so when this one exits without a goodbye.
  virtual void stop_job(int /*status*/) {}

 protected:
  // For destructors. A rank that is failing does not wait long for ranks that may be waiting for it.
  void leave() noexcept { leave(std::uncaught_exceptions() == 0 ? forever : duration(launch_options{}.grace_period)); }

  void take_place(int rank, int size) noexcept {
    rank_ = rank;
    size_ = size;
  }

  // Fills all[0] to all[size() - 1]. Rounds count from 1.
  virtual void gather(std::uint64_t round, std::string_view mine, std::string* all) = 0;
  virtual void depart(std::uint64_t /*round*/, duration /*patience*/) {}

  [[noreturn, gnu::cold, gnu::noinline]] static void fail_gone(int rank, phrase how) {
    fail(errc::peer_lost, {"all_gather: rank ", rank, " ", how, " before it took part"});
  }
  [[noreturn, gnu::cold, gnu::noinline]] static void fail_late(phrases what) {
    fail(errc::timed_out, {text(what), ". If ranks are slow to start, raise SENNIT_JOIN_TIMEOUT."});
  }
  [[noreturn, gnu::cold, gnu::noinline]] static void fail_second_join() {
    fail(errc::invalid_state, {"a process can join its launcher's job only once. Keep one sennit::job, and make every "
                               "communicator from it."});
  }

 private:
  [[nodiscard]] bool in_own_process() const noexcept { return ::getpid() == owner_; }

  std::uint64_t rounds_ = 0;
  int rank_ = 0;
  int size_ = 1;
  pid_t owner_ = ::getpid();
  bool failed_ = false;
  bool left_ = false;
};

}  // namespace sennit::detail
SENNIT_COLD_END
