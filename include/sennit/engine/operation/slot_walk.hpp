// Visits the operations of one communicator, so that closing many communicators in a row costs one pass over the slab.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/engine/operation/operation_table.hpp>
#include <sennit/engine/peer/group.hpp>

#include <new>
#include <utility>

SENNIT_COLD_BEGIN
namespace sennit::detail {

[[nodiscard]] inline bool has_owner(const operation& op) noexcept {
  return op.now != stage::free && op.owner != nullptr;
}

// It may also visit other slots, and visits all of them if the chains are stale. The first half of the chains gives
// each slot's successor, and the second half the first slot for each hash of a context id.
class slot_walk {
 public:
  [[gnu::cold, gnu::noinline]] slot_walk(operation_table& table, label context) noexcept : table_(table) {
    if (!table.chained_ && context != 0) make_chains();
    chaining_ = table.chainings_;
    if (chained()) index_ = head(context);
  }

  [[nodiscard]] bool more() const noexcept { return index_ < table_.size(); }
  [[nodiscard]] operation& now() const noexcept { return table_[index_]; }
  void next() noexcept { index_ = chained() ? table_.chains_[index_] : index_ + 1; }

 private:
  [[nodiscard]] bool chained() const noexcept { return table_.chained_ && table_.chainings_ == chaining_; }
  [[nodiscard]] std::uint32_t& head(label context) const noexcept {
    const std::size_t half = table_.chains_.size() / 2;
    return table_.chains_[half + context_of(context) / 2 % half];
  }

  void make_chains() noexcept {
    try {
      table_.chains_ = std::vector<std::uint32_t>(2 * (table_.size() + 1), UINT32_MAX);
    } catch (const std::bad_alloc&) {
      return;
    }
    for (auto index = static_cast<std::uint32_t>(table_.size()); index-- != 0;) {
      const operation& op = table_[index];
      if (has_owner(op)) table_.chains_[index] = std::exchange(head(op.owner->context), index);
    }
    table_.chained_ = true;
    ++table_.chainings_;
  }

  operation_table& table_;
  std::size_t chaining_ = 0;
  std::size_t index_ = 0;
};

}  // namespace sennit::detail
SENNIT_COLD_END
