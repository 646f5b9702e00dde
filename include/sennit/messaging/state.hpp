// What the handles of one communicator share. The last of them closes it, and the last communicator closes the engine.
#pragma once

#include <sennit/engine/close.hpp>
#include <sennit/engine/connect.hpp>
#include <sennit/engine/group.hpp>

#include <exception>
#include <memory>
#include <span>
#include <utility>

namespace sennit::detail {

class communicator_state {
 public:
  // A job's first communicator, which owns the engine.
  [[gnu::cold]] explicit communicator_state(core* engine) noexcept { users.home = engine; }
  // One of a rank's several contexts, whose engines belong to their set.
  [[gnu::cold]] communicator_state(core* engine, communicator_state* const* all, int count) noexcept
      : contexts_(all), context_count_(count) {
    users.home = engine;
  }
  [[gnu::cold]] explicit communicator_state(std::shared_ptr<communicator_state> first) noexcept
      : first_(std::move(first)) {
    users.home = first_->users.home;
  }
  communicator_state(const communicator_state&) = delete;
  communicator_state& operator=(const communicator_state&) = delete;

  [[gnu::cold, gnu::noinline]] ~communicator_state() {
    if (contexts_ != nullptr) return;
    const bool unwinding = std::uncaught_exceptions() > exceptions_;
    if (!first_) {
      begin_closing(*users.home);
      wind_down(*users.home, unwinding);
      shut(*users.home);
    } else if (users.context != 0) {
      close_context(*users.home, users.context, unwinding);
    }
  }

  // The engine has been connected to a job of `size` ranks.
  [[gnu::cold, gnu::noinline]] void take_job(int size) {
    users.rank = users.home->self->rank;
    users.size = size;
    for (int rank = 0; rank < size; ++rank) users.members.push_back({&users.home->peer_at(rank), 0});
  }

  // The same ranks under the next number, which no user's receive can match. Added peers are not among them.
  [[nodiscard, gnu::noinline]] const group& collectives() {
    const guard held(*users.home);
    if (collectives_.home != nullptr) return collectives_;
    if (&context(0) != this) fail(errc::invalid_state, {"collective calls, windows, dup and split are for context 0"});
    group twin = users;
    twin.members.resize(static_cast<std::size_t>(users.size));
    twin.context += context_label(1);
    for (member& each : twin.members) each.context += context_label(1);
    return collectives_ = std::move(twin);
  }

  [[nodiscard]] int contexts() const noexcept { return context_count_; }
  [[nodiscard]] communicator_state& context(int index) noexcept {
    return contexts_ != nullptr ? *contexts_[index] : *this;
  }

  // Null in a job's first communicator.
  [[nodiscard]] const std::shared_ptr<communicator_state>& first() const noexcept { return first_; }

  group users;  // NOLINT(misc-non-private-member-variables-in-classes)

 private:
  group collectives_;
  std::shared_ptr<communicator_state> first_;
  communicator_state* const* contexts_ = nullptr;
  int context_count_ = 1;
  int exceptions_ = std::uncaught_exceptions();
};

// Collective. It takes ownership of the engine.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::shared_ptr<communicator_state> open_communicator(core* engine,
                                                                                                     job& ranks) {
  std::unique_ptr<core> owned(engine);
  auto state = std::make_shared<communicator_state>(engine);
  engine = owned.release();
  connect({&engine, 1}, ranks);
  state->take_job(ranks.size());
  return state;
}

}  // namespace sennit::detail
