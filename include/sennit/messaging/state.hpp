// What the handles of one communicator share. The last of them closes it, and the last communicator closes the engine.
#pragma once

#include <sennit/engine/lifecycle/close.hpp>
#include <sennit/engine/lifecycle/connect.hpp>
#include <sennit/engine/peer/group.hpp>
#include <sennit/engine/recovery/on_notice.hpp>
#include <sennit/messaging/collective_log.hpp>

#include <algorithm>
#include <exception>
#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

namespace sennit::detail {

class communicator_state {
 public:
  // A job's first communicator, which owns the engine.
  [[gnu::cold]] explicit communicator_state(core* engine) noexcept { users_.home = engine; }
  // One of a rank's several endpoints, whose engines belong to their set.
  [[gnu::cold]] communicator_state(core* engine, communicator_state* const* all, int count) noexcept
      : endpoints_(all), endpoint_count_(count) {
    users_.home = engine;
  }
  [[gnu::cold]] explicit communicator_state(const std::shared_ptr<communicator_state>& parent) noexcept
      : first_(parent->first_ ? parent->first_ : parent) {
    users_.home = first_->users_.home;
  }
  communicator_state(const communicator_state&) = delete;
  communicator_state& operator=(const communicator_state&) = delete;

  [[gnu::cold]] ~communicator_state();

  // The engine has been connected to its job.
  [[gnu::cold]] void take_job();

  [[nodiscard]] job_lifetime::hold& job_hold() noexcept { return job_; }

  // The same ranks under the next context id, which no user's receive can match. Added peers are not among them.
  [[nodiscard]] const group& collectives();
  [[nodiscard]] collective_log& log() noexcept { return log_; }

  [[nodiscard]] int endpoints() const noexcept { return endpoint_count_; }
  [[nodiscard]] communicator_state& endpoint(int index) noexcept {
    return endpoints_ != nullptr ? *endpoints_[index] : *this;
  }

  // Null in a job's first communicator.
  [[nodiscard]] const std::shared_ptr<communicator_state>& first() const noexcept { return first_; }

  [[nodiscard]] const group& users() const noexcept { return users_; }

  [[nodiscard]] fault_record& faults() noexcept { return faults_; }

  // A communicator that is made from another takes its context id at once, and its members later. This rank is one.
  [[gnu::cold]] void open_context();
  [[gnu::cold]] void take_members(std::vector<member> members);

 private:
  job_lifetime::hold job_;  // goes last, when the engine has closed
  group users_;
  group collectives_;
  fault_record faults_{users_, collectives_};
  collective_log log_;
  std::shared_ptr<communicator_state> first_;
  communicator_state* const* endpoints_ = nullptr;
  int endpoint_count_ = 1;
  int exceptions_ = std::uncaught_exceptions();
};

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL communicator_state::~communicator_state() {
  if (endpoints_ != nullptr || is_forked_copy(*users_.home)) return;
  const bool unwinding = std::uncaught_exceptions() > exceptions_ || job_.job_has_failed();
  if (!first_) {
    begin_closing(*users_.home);
    wind_down(*users_.home, unwinding);
    shut(*users_.home);
  } else if (users_.context != 0) {
    const guard held(*users_.home);
    close_context(faults_, unwinding);
    log_.unlink();
  }
}

[[gnu::noinline]] SENNIT_DECL void communicator_state::take_job() {
  const int size = users_.home->peers.job_size();
  users_.rank = users_.home->self()->rank;
  users_.size = size;
  users_.added = &users_.home->peers;
  for (int rank = 0; rank < size; ++rank) users_.members.push_back({&users_.home->peers.at(rank), 0});
  users_.open_direct_paths();
  users_.home->faults.add(faults_);
}

[[gnu::noinline]] SENNIT_DECL void communicator_state::open_context() {
  users_.context = users_.home->contexts.open();
  users_.home->faults.add(faults_);
}

[[gnu::noinline]] SENNIT_DECL void communicator_state::take_members(std::vector<member> members) {
  core& engine = *users_.home;
  const auto job_rank = [&](int rank) { return members[static_cast<std::size_t>(rank)].endpoint->rank; };
  std::vector<int> order(members.size());
  std::iota(order.begin(), order.end(), 0);
  if (!std::all_of(order.begin(), order.end(), [&](int rank) { return job_rank(rank) == rank; })) {
    std::sort(order.begin(), order.end(), [&](int left, int right) { return job_rank(left) < job_rank(right); });
    users_.by_job_rank = std::move(order);
  }
  users_.size = static_cast<int>(members.size());
  users_.members = std::move(members);
  users_.rank = users_.rank_of(engine.self()->rank);
  users_.open_direct_paths();
  for (const member& each : users_.members) each.endpoint->pin();
  read_early_notices(faults_);
  if (engine.work.has_work()) push_without_throwing(engine);
}

[[gnu::noinline]] SENNIT_DECL const group& communicator_state::collectives() {
  const guard held(*users_.home);
  if (collectives_.home != nullptr) return collectives_;
  if (&endpoint(0) != this) fail(errc::invalid_state, {"collective calls, windows, dup and split are for context 0"});
  group twin = users_;
  twin.added = nullptr;
  twin.context += context_label(1);
  for (member& each : twin.members) each.context += context_label(1);
  twin.open_direct_paths();
  return collectives_ = std::move(twin);
}

#endif

// Collective. It takes ownership of the engine.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::shared_ptr<communicator_state> open_communicator(core* engine,
                                                                                                     job& ranks) {
  std::unique_ptr<core> owned(engine);
  auto state = std::make_shared<communicator_state>(engine);
  engine = owned.release();
  connect({&engine, 1}, ranks);
  state->take_job();
  return state;
}

}  // namespace sennit::detail
