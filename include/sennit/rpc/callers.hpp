// What a server keeps for each caller that has more than a quick call with it, and which of them need the server's
// attention. A caller's record goes once the caller is lost and its last notification has run.
#pragma once

#include <sennit/rpc/messages.hpp>
#include <sennit/rpc/procedure.hpp>

#include <memory>
#include <optional>
#include <unordered_map>

namespace sennit::detail {

class incoming_call;
class open_call;

// Who has made a call, and how to reply.
struct call_origin {
  std::uint64_t id;  // only its number until the head has been read
  label replies;     // the caller's context for them
  int job_rank;
  int rank;  // in the communicator
  bool wants_reply;
};

// The arguments of a call whose body is on its way.
class landing : public memory_owner {
 public:
  [[nodiscard]] virtual cursor room() noexcept = 0;
  virtual void run(incoming_call& call) = 0;
};

// The one call of a caller that is not all here yet. That caller's later calls wait behind it.
struct call_intake {
  call_origin origin{};
  operation* receive = nullptr;  // null once it has completed, as `outcome`
  errc outcome = errc::ok;
  pooled_bytes head;
  std::unique_ptr<landing> arguments;  // null while the head is being fetched
};

class caller_table;

// NOLINTBEGIN(misc-non-private-member-variables-in-classes): the server and its open calls keep these.
struct caller : link {
  caller(caller_table& table, int its_job_rank) noexcept : link{this, this}, home(table), job_rank(its_job_rank) {}

  caller_table& home;
  const int job_rank;
  list<open_call> open;
  std::size_t open_calls = 0;
  std::size_t unsent_bytes = 0;
  std::optional<call_intake> intake;
  bool has_parked = false;  // calls of its wait under the parked context
};
// NOLINTEND(misc-non-private-member-variables-in-classes)

class caller_table {
 public:
  // `dispatch` is a user's handler to the engine, so it never runs inside another.
  caller_table(core& engine, const rpc_options& limits, callback dispatch) noexcept
      : engine_(engine), limits_(limits), dispatch_(engine, callbacks::all, dispatch) {}

  [[nodiscard]] core& engine() const noexcept { return engine_; }

  [[nodiscard, gnu::always_inline]] caller* find(int job_rank) noexcept {
    if (by_rank_.empty()) return nullptr;
    const auto found = by_rank_.find(job_rank);
    return found != by_rank_.end() ? &found->second : nullptr;
  }
  [[nodiscard]] caller& at(int job_rank) { return by_rank_.try_emplace(job_rank, *this, job_rank).first->second; }
  void erase(caller& gone) noexcept {
    gone.unlink();
    by_rank_.erase(gone.job_rank);
  }
  [[nodiscard]] std::size_t size() const noexcept { return by_rank_.size(); }

  template <class Visit>
  void for_each(Visit visit) {
    for (auto& [rank, each] : by_rank_) visit(each);
  }

  // Whether its next call may start, once those before it have.
  [[nodiscard]] bool may_start(const caller& one) const noexcept {
    return !one.intake && one.open_calls < limits_.max_open_calls && one.unsent_bytes < limits_.max_unsent_bytes;
  }

  // Ready callers take turns.
  void mark_ready(caller& one) noexcept {
    if (one.isolated()) ready_.push_back(one);
    wake();
  }
  [[nodiscard]] bool has_ready() const noexcept { return !ready_.empty(); }
  [[nodiscard]] caller& next_ready() noexcept { return ready_.pop_front(); }

  void wake() noexcept {
    if (!dispatching_) dispatch_.pull();
  }
  // While the server dispatches, it finds all new work by itself.
  [[nodiscard]] bool dispatching() const noexcept { return dispatching_; }
  [[nodiscard]] bool& dispatching() noexcept { return dispatching_; }

 private:
  core& engine_;
  const rpc_options& limits_;
  std::unordered_map<int, caller> by_rank_;
  list<caller> ready_;
  trigger dispatch_;
  bool dispatching_ = false;
};

}  // namespace sennit::detail
