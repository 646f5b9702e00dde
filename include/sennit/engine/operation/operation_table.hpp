// The slab that owns an engine's operations, their ids, and the count of those that are transfers.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/engine/operation/operation.hpp>

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

namespace sennit::detail {

class operation_table {
 public:
  static constexpr unsigned index_bits = 26;
  static constexpr std::size_t max_operations = std::size_t{1} << index_bits;

  // `home` is null in a table that serves no engine.
  explicit operation_table(core* home) noexcept : home_(home) {}

  [[nodiscard, gnu::always_inline]] operation& acquire() {
    if (free_ == nullptr) [[unlikely]] {
      grow();
    }
    operation& slot = *free_;
    free_ = static_cast<operation*>(slot.next);
    chained_ = false;
    return slot;
  }

  // The operation is no transfer.
  [[gnu::always_inline]] void release(operation& slot) noexcept {
    slot.now = stage::free;
    slot.next = free_;
    free_ = &slot;
  }

  // Makes every earlier id of the slot stale. Ids fit in 56 bits and are never 0.
  void begin_transfer(operation& slot, peer& other, stage now) noexcept {
    constexpr std::uint64_t step = max_operations;
    slot.id = (slot.id + step) & ((std::uint64_t{1} << 56) - 1);
    if (slot.id < step) slot.id += step;
    slot.other = &other;
    slot.now = now;
    ++transfers_;
  }

  [[gnu::always_inline]] void mark_done(operation& slot) noexcept {
    if (slot.with_peer()) --transfers_;
    slot.now = stage::done;
  }

  [[nodiscard]] std::size_t transfers() const noexcept { return transfers_; }

  // The transfer with this id, or null if it has ended.
  [[nodiscard]] operation* find(std::uint64_t id) const noexcept {
    const std::size_t index = id & (max_operations - 1);
    if (index >= size()) return nullptr;
    operation& slot = (*this)[index];
    return slot.with_peer() && slot.id == id ? &slot : nullptr;
  }
  // The same, for an id that came from a peer.
  [[nodiscard]] operation* find(std::uint64_t id, const peer& from) const noexcept {
    operation* const found = find(id);
    return found != nullptr && found->other == &from ? found : nullptr;
  }

  // Every slot, free ones too.
  [[nodiscard]] std::size_t size() const noexcept { return chunks_.size() * chunk_slots; }
  [[nodiscard]] operation& operator[](std::size_t index) const noexcept {
    return (*chunks_[index / chunk_slots])[index % chunk_slots];
  }

  // Whether no slot passes `test`. The search goes round from `start` and leaves it at the slot that passed, so a wait
  // that asks again and again visits each slot about once.
  template <class Test>
  [[nodiscard]] bool none_of(std::size_t& start, Test test) const {
    for (std::size_t left = size(); left != 0; --left, ++start) {
      if (start >= size()) start = 0;
      if (test((*this)[start])) return false;
    }
    return true;
  }

 private:
  friend class slot_walk;

  static constexpr std::size_t chunk_slots = 16;

  // An odd number of cache lines, so that the first lines of many operations spread over all of the cache's sets.
  struct alignas(cache_line) spaced : operation {
    std::array<std::byte, (round_up(sizeof(operation), cache_line) | cache_line) - sizeof(operation)> gap;
  };
  using chunk = std::array<spaced, chunk_slots>;

  [[gnu::cold, gnu::noinline]] void grow() {
    const std::size_t first = size();
    if (first == max_operations) fail(errc::limit_exceeded, {"more than ", max_operations, " operations are pending"});
    chunks_.push_back(std::make_unique<chunk>());
    for (std::size_t index = size(); index-- > first;) {
      operation& slot = (*this)[index];
      slot.home = home_;
      slot.id = index;
      release(slot);
    }
  }

  operation* free_ = nullptr;
  std::size_t transfers_ = 0;
  bool chained_ = false;  // no slot has been acquired since chains_ was made
  core* home_;
  std::vector<std::unique_ptr<chunk>> chunks_;
  std::vector<std::uint32_t> chains_;  // slot_walk's index of the slots by communicator
  std::size_t chainings_ = 0;          // how often chains_ was made
};

}  // namespace sennit::detail
