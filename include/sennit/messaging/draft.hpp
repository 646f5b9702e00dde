// A communicator whose members find each other by means of their own: without blocking, or without the parent's other
// ranks. Each takes its ticket before it tells anyone, so a message can never arrive ahead of its communicator.
#pragma once

#include <sennit/any_communicator.hpp>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace sennit {

class communicator_draft {
 public:
  // Plain data, for the other members.
  struct ticket {
    std::int32_t rank = -1;  // in the parent
    std::uint32_t context = 0;
  };

  // Not collective.
  explicit communicator_draft(const any_communicator& parent);

  [[nodiscard]] ticket own_ticket() const noexcept { return own_; }

  // Sends nothing. Every member passes the same tickets, in the order of the new ranks.
  [[nodiscard]] any_communicator open(std::span<const ticket> members);

 private:
  void check(std::span<const ticket> members) const;

  std::shared_ptr<detail::communicator_state> parent_;
  std::shared_ptr<detail::communicator_state> made_;
  ticket own_;
};

#if SENNIT_DEFINITIONS

[[gnu::cold]] SENNIT_DECL communicator_draft::communicator_draft(const any_communicator& parent)
    : parent_(detail::communicator_access::state(parent)) {
  detail::core& engine = detail::communicator_access::engine(parent);
  const detail::guard held(engine);
  if (engine.life.suspended()) detail::refuse_suspended().raise("communicator_draft");
  if (engine.contexts.exhausted()) {
    detail::fail(errc::limit_exceeded, {"communicator_draft: ", detail::too_many_communicators});
  }
  static_cast<void>(parent_->collectives());  // refuses any context but the first
  made_ = std::make_shared<detail::communicator_state>(parent_);
  made_->open_context();
  own_ = {parent.rank(), detail::context_of(made_->users().context)};
}

[[gnu::cold]] SENNIT_DECL void communicator_draft::check(std::span<const ticket> members) const {
  std::vector<int> ranks;
  ranks.reserve(members.size());
  bool has_own = false;
  for (const ticket& each : members) {
    const bool issued =
        each.context != 0 && each.context % 2 == 0 && each.context < detail::context_of(detail::parked_bit);
    if (!issued || !parent_->users().is_member(each.rank)) {
      detail::fail(errc::invalid_argument, {"open: ticket ", ranks.size(), " is blank, or of another parent"});
    }
    has_own = has_own || (each.rank == own_.rank && each.context == own_.context);
    ranks.push_back(each.rank);
  }
  std::sort(ranks.begin(), ranks.end());
  if (!has_own || std::adjacent_find(ranks.begin(), ranks.end()) != ranks.end()) {
    detail::fail(errc::invalid_argument, {"open: the tickets must include this draft's own, and no rank twice"});
  }
}

[[gnu::cold]] SENNIT_DECL any_communicator communicator_draft::open(std::span<const ticket> members) {
  if (!made_) detail::fail(errc::invalid_state, {"open: this draft has been opened or moved from"});
  const detail::group& old = parent_->users();
  const detail::guard held(*old.home);
  check(members);
  std::vector<detail::member> found;
  found.reserve(members.size());
  for (const ticket& each : members) found.push_back({old.at(each.rank).endpoint, detail::context_label(each.context)});
  made_->faults().inquires = made_->faults().inquires || old.faults->inquires;
  made_->take_members(std::move(found));
  return detail::communicator_access::adopt(std::move(made_));
}

#endif

}  // namespace sennit
