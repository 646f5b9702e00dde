// The requests that are no single message: tasks, conditions, and the program's generalized requests.
#pragma once

#include "../communicators/communicator.hpp"
#include "../core/entry.hpp"
#include "request.hpp"

namespace sennit_mpi {
namespace {

class task_activity final : public activity {
 public:
  task_activity(task running, MPI_Count bytes) : running_(std::move(running)), bytes_(bytes) {}
  explicit task_activity(std::function<task()> start) : start_(std::move(start)) {}

  [[nodiscard]] bool done() override { return running_.done(); }
  void report_outcome(MPI_Status* status) override {
    report_bytes(status, bytes_);
    running_.wait();
  }
  void start() override { running_ = start_(); }

 private:
  std::function<task()> start_;
  task running_;
  MPI_Count bytes_ = 0;
};

class condition_activity final : public activity {
 public:
  condition_activity(std::function<bool()> holds, std::function<void()> check)
      : holds_(std::move(holds)), check_(std::move(check)) {}

  [[nodiscard]] bool done() override { return holds_(); }
  void report_outcome(MPI_Status* status) override {
    report_bytes(status, 0);
    if (check_) check_();
  }

 private:
  std::function<bool()> holds_;
  std::function<void()> check_;
};

class generalized_activity final : public activity {
 public:
  generalized_activity(MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                       MPI_Grequest_cancel_function* cancel, void* state)
      : query_(query), free_(free), cancel_(cancel), state_(state) {}

  void mark_complete() noexcept { complete_ = true; }

  [[nodiscard]] bool done() override { return complete_; }
  void report_outcome(MPI_Status* status) override {
    MPI_Status filled{};
    report_empty(&filled);
    const int code = query_ != nullptr ? query_(state_, &filled) : MPI_SUCCESS;
    report(status, filled.MPI_SOURCE, filled.MPI_TAG, bytes_in(filled), filled.MPI_internal[cancelled_word] != 0);
    check(code);
  }
  void cancel() override { check(cancel_ != nullptr ? cancel_(state_, complete_) : MPI_SUCCESS); }
  void dispose() override { check(free_ != nullptr ? free_(state_) : MPI_SUCCESS); }

 private:
  static void check(int code) { require(code == MPI_SUCCESS, code, "a callback of a generalized request has failed"); }

  MPI_Grequest_query_function* query_;
  MPI_Grequest_free_function* free_;
  MPI_Grequest_cancel_function* cancel_;
  void* state_;
  bool complete_ = false;
};

}  // namespace

MPI_Request request_for(error_source& owner, std::unique_ptr<activity> work, bool persistent) {
  return make_request(owner, request::kind::other, persistent, [&](request& made) { made.work = std::move(work); });
}

MPI_Request request_for(error_source& owner, task running, MPI_Count bytes) {
  return request_for(owner, std::make_unique<task_activity>(std::move(running), bytes));
}

MPI_Request request_until(error_source& owner, std::function<bool()> done, std::function<void()> check) {
  return request_for(owner, std::make_unique<condition_activity>(std::move(done), std::move(check)));
}

MPI_Request persistent_request_for(error_source& owner, std::function<task()> start) {
  return request_for(owner, std::make_unique<task_activity>(std::move(start)), true);
}

SENNIT_MPI(MPI_Grequest_start,
           (MPI_Grequest_query_function* query, MPI_Grequest_free_function* free, MPI_Grequest_cancel_function* cancel,
            void* state, MPI_Request* request),
           no_object,
           result_at(request).store(request_for(source_of_last_resort(),
                                                std::make_unique<generalized_activity>(query, free, cancel, state))));
// The program may have freed the request already.
SENNIT_MPI(MPI_Grequest_complete, (MPI_Request handle), no_object, {
  request* const found = find<request>(handle);
  auto* const work = found != nullptr ? dynamic_cast<generalized_activity*>(found->work.get()) : nullptr;
  require(work != nullptr, MPI_ERR_REQUEST, "it is no generalized request");
  work->mark_complete();
  if (!found->in_use) sweep_freed_requests();
});

}  // namespace sennit_mpi
