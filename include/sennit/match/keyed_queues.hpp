// One FIFO for each key, in an open-addressed table. A slot holds only the oldest node, whose ring of links is the
// queue, so any operation costs the same at any depth and a key costs a few words.
#pragma once

#include <sennit/base/list.hpp>
#include <sennit/match/key.hpp>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace sennit::detail {

// `KeyOf` gives the key of a node from its link.
template <class KeyOf>
class keyed_queues {
 public:
  explicit keyed_queues(KeyOf key_of = {}) noexcept : key_of_(key_of) {}

  [[nodiscard]] bool empty() const noexcept { return keys_ == 0; }
  [[nodiscard]] link* oldest(match_key key) noexcept { return empty() ? nullptr : slots_[found_ = slot_for(key)]; }

  // Probably oldest(key), without a visit to any node. Needs !empty().
  [[nodiscard]] const link* guess(match_key key) const noexcept { return slots_[home_of(key)]; }

  // The only call that can throw. push() needs it first.
  void reserve_one() {
    if (keys_ >= max_keys_) [[unlikely]] {
      grow();
    }
  }

  void push(link& node) noexcept {
    link*& slot = slots_[slot_for(key_of_(node))];
    if (slot != nullptr) return node.insert_before(*slot);
    node.isolate();
    slot = &node;
    ++keys_;
  }

  // Puts the node before the first of its key's queue for which `later` holds.
  template <class Later>
  void insert(link& node, Later later) noexcept {
    link*& slot = slots_[slot_for(key_of_(node))];
    link* at = slot;
    while (at != nullptr && !later(*at)) at = at->next == slot ? nullptr : at->next;
    if (at == nullptr) return push(node);
    node.insert_before(*at);
    if (at == slot) slot = &node;
  }

  void remove(link& node) noexcept {
    const std::size_t at = slots_[found_] == &node ? found_ : slot_for(key_of_(node));
    if (node.isolated()) return vacate(at);
    if (slots_[at] == &node) slots_[at] = node.next;
    node.unlink();
  }

  // Some node, or null. Emptying the table through it takes one pass, since each search resumes where the last ended.
  [[nodiscard]] link* any() noexcept {
    if (empty()) return nullptr;
    while (slots_[resume_ & mask_] == nullptr) ++resume_;
    return slots_[resume_ & mask_];
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (link* first : slots_) {
      for (link* at = first; at != nullptr; at = at->next == first ? nullptr : at->next) visit(*at);
    }
  }

 private:
  [[nodiscard]] std::size_t home_of(match_key key) const noexcept {
    const std::uint64_t mixed = key.what + static_cast<std::uint32_t>(key.source) * 0xd6e8feb86659fd93;
    return (mixed * 0x9e3779b97f4a7c15) >> shift_;
  }

  // The key's slot, or the empty one that it would take.
  [[nodiscard]] std::size_t slot_for(match_key key) const noexcept {
    std::size_t at = home_of(key);
    while (slots_[at] != nullptr && key_of_(*slots_[at]) != key) at = (at + 1) & mask_;
    return at;
  }

  // Pulls later entries of the cluster back, so that there are no tombstones to slow a search.
  void vacate(std::size_t hole) noexcept {
    for (std::size_t at = (hole + 1) & mask_; slots_[at] != nullptr; at = (at + 1) & mask_) {
      if (((at - home_of(key_of_(*slots_[at]))) & mask_) < ((at - hole) & mask_)) continue;
      slots_[hole] = slots_[at];
      hole = at;
    }
    slots_[hole] = nullptr;
    --keys_;
  }

  [[gnu::cold, gnu::noinline]] void grow() {
    std::vector<link*> old(slots_.empty() ? 128 : 2 * slots_.size());
    old.swap(slots_);
    mask_ = slots_.size() - 1;
    // Each occupied slot on a search's way is a visit to its node, so a table is kept sparse while that is cheap.
    max_keys_ = slots_.size() / (slots_.size() <= 65'536 ? 4 : 2);
    shift_ = static_cast<unsigned>(std::countl_zero(mask_));
    for (link* node : old) {
      if (node != nullptr) slots_[slot_for(key_of_(*node))] = node;
    }
  }

  std::size_t keys_ = 0;
  std::size_t max_keys_ = 0;
  std::vector<link*> slots_;
  std::size_t found_ = 0;  // by the last search, whose node is usually the next to be removed
  std::size_t mask_ = 0;
  std::size_t resume_ = 0;
  unsigned shift_ = 0;
  [[no_unique_address]] KeyOf key_of_;
};

}  // namespace sennit::detail
