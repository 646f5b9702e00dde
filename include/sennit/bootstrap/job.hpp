// A job is a set of ranks that can exchange a few bytes before any transport is open. That is all a communicator needs
// from whoever started the processes.
#pragma once

#include <sennit/base/compilation.hpp>
#include <sennit/base/error.hpp>
#include <sennit/bootstrap/inherited.hpp>
#include <sennit/bootstrap/lifetime.hpp>
#include <sennit/bootstrap/secret.hpp>

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace sennit {

// Takes this rank's bytes, and returns those of every rank in rank order. Their lengths may differ.
template <class Function>
concept all_gather_function =
    std::move_constructible<Function> && std::is_invocable_r_v<std::vector<std::string>, Function&, std::string_view>;

namespace detail {

template <all_gather_function Function>
class function_exchange final : public exchange {
 public:
  explicit function_exchange(Function function) : function_(std::move(function)) {}

  std::vector<std::string> all_gather(std::string_view mine) override { return function_(mine); }

 private:
  Function function_;
};

}  // namespace detail

// Move-only, and for one thread at a time.
class job {
 public:
  // A job whose ranks something else has joined, such as MPI. Transports can read `environment`; sennit does not.
  template <all_gather_function Function>
  job(int rank, int size, Function all_gather, void* environment = nullptr)
      : job(rank, size, new detail::function_exchange<Function>(std::move(all_gather))) {
    environment_ = environment;
    detail::rank_mark::leave_for_runtime();
  }

  // The job that a launcher started, or else a job of one rank. It waits for every rank.
  // <sennit/bootstrap/join.hpp> defines it, and <sennit/sennit.hpp> includes that.
  [[nodiscard]] static SENNIT_DECL job join();

  [[nodiscard]] static job alone() { return {0, 1, static_cast<detail::exchange*>(nullptr)}; }

  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] void* environment() const noexcept { return environment_; }

  // Collective. Throws errc::peer_lost if a rank has gone without taking part.
  [[gnu::cold, gnu::noinline]] std::vector<std::string> all_gather(std::string_view mine) {
    if (!exchange_) {
      if (size_ != 1) fail_moved_from();
      std::vector<std::string> all(1);
      all[0].append(mine);
      return all;
    }
    std::vector<std::string> all = exchange_->all_gather(mine);
    const auto rank = static_cast<std::size_t>(rank_);
    if (all.size() != static_cast<std::size_t>(size_)) {
      detail::fail(errc::invalid_argument,
                   {"job: the all-gather function returned ", all.size(), " entries for ", size_, " ranks"});
    }
    if (all[rank] != mine) {
      detail::fail(errc::invalid_argument, {"job: the all-gather function changed or misplaced the ", mine.size(),
                                            " bytes of rank ", rank, ". Entries are binary, and in rank order."});
    }
    return all;
  }

  // For the library's own ways of joining. It takes ownership.
  [[gnu::cold, gnu::noinline]] job(int rank, int size, detail::exchange* owned)
      : exchange_(owned), rank_(rank), size_(size) {
    if (rank < 0 || rank >= size) {
      detail::fail(errc::invalid_argument, {"job: there is no rank ", rank, " in a job of ", size, " ranks"});
    }
  }

  // For the library's own use.
  [[nodiscard]] friend const detail::typed_secret& secret_of(const job& ranks) noexcept { return ranks.secret_; }
  // Null if nothing needs to be done for communicators that outlive it.
  [[nodiscard]] friend std::shared_ptr<detail::job_lifetime>& lifetime_of(job& ranks) noexcept {
    return ranks.lifetime_;
  }

 private:
  [[noreturn]] static void fail_moved_from() {
    detail::fail(errc::invalid_state, {"all_gather: this job has been moved from"});
  }

  std::unique_ptr<detail::exchange> exchange_;  // null in a job of one rank
  std::shared_ptr<detail::job_lifetime> lifetime_;
  detail::typed_secret secret_;
  void* environment_ = nullptr;
  int rank_;
  int size_;
};

}  // namespace sennit
