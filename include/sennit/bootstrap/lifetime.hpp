// Lets communicators outlive their job.
//
// A local rank ends with _exit, so what is still open then is closed on its behalf. Under PMI and PMIx a rank that
// leaves waits for the others, who may be waiting for its messages. So it leaves only when the job and all its
// communicators have gone, or else as the process exits.
#pragma once

#include <sennit/base/list.hpp>

#include <unistd.h>

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sennit::detail {

// The means by which a job gathers.
class exchange {
 public:
  exchange() = default;
  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;
  virtual ~exchange() = default;

  virtual std::vector<std::string> all_gather(std::string_view mine) = 0;
};

// Shared by a job and the communicators that are made from it.
class job_lifetime {
 public:
  // Closes communicators in a process that is about to end, after which none may be used or destroyed.
  using closer = void (*)(std::span<const std::shared_ptr<void>>) noexcept;

  // Destroying `launcher` leaves its job.
  explicit job_lifetime(std::unique_ptr<exchange> launcher = {}) noexcept : launcher_(std::move(launcher)) {}
  job_lifetime(const job_lifetime&) = delete;
  job_lifetime& operator=(const job_lifetime&) = delete;
  ~job_lifetime() {
    if (job_lifetime* self = this; awaits_exit_ != nullptr) awaits_exit_->compare_exchange_strong(self, nullptr);
  }

  // A communicator's hold on its job. Taking one allocates nothing, and any thread may let it go.
  class hold : public link {
   public:
    hold() noexcept : link{this, this} {}
    hold(const hold&) = delete;
    hold& operator=(const hold&) = delete;
    ~hold() {
      if (!job_) return;
      const std::lock_guard lock(job_->mutex_);
      unlink();
    }

    // At most once.
    [[gnu::cold]] void take(std::shared_ptr<job_lifetime> job, std::weak_ptr<void> communicator, closer close) {
      job_ = std::move(job);
      communicator_ = std::move(communicator);
      const std::lock_guard lock(job_->mutex_);
      job_->close_ = close;
      job_->holds_.push_back(*this);
    }

    [[nodiscard]] bool job_has_failed() const noexcept { return job_ && job_->failed_; }

   private:
    friend job_lifetime;

    std::shared_ptr<job_lifetime> job_;
    std::weak_ptr<void> communicator_;
  };

  [[gnu::cold, gnu::noinline]] void close_communicators() noexcept {
    try {
      const std::lock_guard lock(mutex_);
      holds_.for_each([&](const hold& each) {
        if (!(closed_.emplace_back() = each.communicator_.lock())) closed_.pop_back();
      });
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): peers see the rest as lost
    }
    if (!closed_.empty()) close_(closed_);
  }

  // The launcher stops the other ranks only once this one has exited, so closing must not wait for them.
  void note_failure() noexcept { failed_ = true; }

  // The job itself has gone. A communicator that is never destroyed must not keep the rank from leaving.
  void end_by_exit() noexcept { (awaits_exit_ = &outlived)->store(this); }

  static void at_exit() noexcept {
    job_lifetime* const self = outlived.exchange(nullptr);
    if (self == nullptr) return;
    self->awaits_exit_ = nullptr;
    if (self->process_ != ::getpid() || self->failed_) return;
    self->close_communicators();
    self->launcher_.reset();
  }

 private:
  // One for the process, which can join such a launcher only once. Each library that hides its symbols has its own.
  static inline std::atomic<job_lifetime*> outlived{nullptr};

  std::unique_ptr<exchange> launcher_;
  std::mutex mutex_;
  list<hold> holds_;
  std::vector<std::shared_ptr<void>> closed_;  // they hold this object in turn, so neither is ever destroyed
  closer close_ = nullptr;
  std::atomic<job_lifetime*>* awaits_exit_ = nullptr;
  std::atomic<bool> failed_{false};
  pid_t process_ = ::getpid();
};

}  // namespace sennit::detail
