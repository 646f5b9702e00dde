// A request is one of sennit's, which is the usual and quick case, or else an activity of the library's own.
#pragma once

#include <sennit/request.hpp>

#include <functional>
#include <memory>

#include "../core/task.hpp"
#include "../datatypes/datatype.hpp"
#include "status.hpp"

namespace sennit_mpi {

class activity {
 public:
  activity() = default;
  activity(const activity&) = delete;
  activity& operator=(const activity&) = delete;
  virtual ~activity() = default;

  // Makes no progress.
  [[nodiscard]] virtual bool done() = 0;
  // Whether a wait must return with an error although it is not done.
  [[nodiscard]] virtual bool interrupted() { return false; }
  [[nodiscard]] bool has_outcome() { return done() || interrupted(); }
  // Needs has_outcome(). Throws its failure, and may be called again.
  virtual void report_outcome(MPI_Status* status) = 0;

  // Of a persistent request.
  virtual void start() {}
  virtual void cancel() {}
  // The last call that it gets.
  virtual void dispose() {}
  // Whether MPI_Finalize waits for it, if the program has freed its request.
  [[nodiscard]] virtual bool must_finish() const noexcept { return false; }
};

// Requests are used again as they were left, so steady traffic allocates nothing.
struct request final : with_handle<MPI_Request> {
  enum class kind : std::uint8_t { send, receive, with_nobody, other };

  [[nodiscard]] sennit::request& operation() noexcept { return persistent ? repeated : once; }
  [[nodiscard]] bool done() { return work ? work->done() : operation().done(); }
  [[nodiscard]] bool has_outcome() { return work ? work->has_outcome() : operation().done(); }

  void shut() override;

  kind what = kind::send;
  bool in_use = false;
  bool persistent = false;
  bool active = false;
  int first_peer = 0;
  ref<error_source> owner;  // hears of its errors, and stays open for it
  piece_list list;          // that the operation's layout borrows
  sennit::request once;
  sennit::persistent_request repeated;
  std::unique_ptr<activity> work;  // of the kind `other`
  request* next_spare = nullptr;
};

inline request* spare_requests = nullptr;

[[gnu::cold]] void add_spare_request();

// `begin` gives the request its operation, and may throw.
template <class Begin>
[[gnu::always_inline]] inline MPI_Request make_request(error_source& owner, request::kind what, bool persistent,
                                                       Begin begin) {
  if (spare_requests == nullptr) [[unlikely]] {
    add_spare_request();
  }
  request& made = *std::exchange(spare_requests, spare_requests->next_spare);
  try {
    begin(made);
  } catch (...) {
    made.next_spare = std::exchange(spare_requests, &made);
    throw;
  }
  made.owner = owner;
  made.what = what;
  made.in_use = true;
  made.persistent = persistent;
  made.active = !persistent;
  return made.handle();
}

[[nodiscard]] request& request_of(MPI_Request handle);

[[nodiscard]] MPI_Request request_for(error_source& owner, std::unique_ptr<activity> work, bool persistent = false);
// Its status tells of `bytes`.
[[nodiscard]] MPI_Request request_for(error_source& owner, task running, MPI_Count bytes = 0);
// It is complete once `done()` holds. `check` may then throw its failure.
[[nodiscard]] MPI_Request request_until(error_source& owner, std::function<bool()> done,
                                        std::function<void()> check = {});
// Each start makes a task anew.
[[nodiscard]] MPI_Request persistent_request_for(error_source& owner, std::function<task()> start);

// MPI_Wait, which throws the request's failure.
void complete(MPI_Request& handle, MPI_Status* status);
// Lets go of those that the program has freed and that have completed since.
void sweep_freed_requests();
void finish_freed_sends();

}  // namespace sennit_mpi
