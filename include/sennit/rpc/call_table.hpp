// A caller's pending calls, by number and by deadline. It owns none of them.
//
// Ids rise, and skip the slots that are taken, so a call's slot is the low bits of its id and nothing is ever probed.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/rpc/wire.hpp>

#include <algorithm>
#include <cstdint>
#include <vector>

namespace sennit::detail {

struct call_entry {
  static constexpr std::size_t untimed = SIZE_MAX;

  std::uint64_t id = 0;
  instant deadline = never;
  std::size_t heap_position = untimed;
};

class call_table {
 public:
  explicit call_table(std::uint64_t last_id = 0) : slots_(16), last_id_(last_id) {}

  [[nodiscard]] bool empty() const noexcept { return count_ == 0; }

  [[nodiscard, gnu::always_inline]] std::uint64_t next_id() noexcept {
    while (slot(++last_id_) != nullptr) continue;
    return last_id_;
  }

  // Afterwards set_deadline() needs no memory.
  void insert(call_entry& call) {
    // Other calls may have taken the slot since next_id().
    while (2 * count_ >= slots_.size() || slot(call.id) != nullptr) grow();
    heap_.reserve(slots_.size() / 2);
    slot(call.id) = &call;
    ++count_;
  }

  void erase(call_entry& call) noexcept {
    set_deadline(call, never);
    slot(call.id) = nullptr;
    --count_;
  }

  [[nodiscard]] call_entry* find(std::uint32_t number) noexcept {
    call_entry* const found = slot(number);
    return found != nullptr && has_number(found->id, number) ? found : nullptr;
  }

  // `visit` may erase any call.
  template <class Visit>
  void for_each(Visit visit) {
    for (std::size_t index = 0; index < slots_.size() && count_ != 0; ++index) {
      if (slots_[index] != nullptr) visit(*slots_[index]);
    }
  }

  [[nodiscard]] call_entry* earliest() const noexcept { return heap_.empty() ? nullptr : heap_.front(); }

  void set_deadline(call_entry& call, instant deadline) noexcept {
    call.deadline = deadline;
    if (call.heap_position == call_entry::untimed) {
      if (deadline == never) return;
      call.heap_position = heap_.size();
      heap_.push_back(&call);
    }
    if (deadline != never) return sift(call, call.heap_position);
    call_entry& last = *heap_.back();
    heap_.pop_back();
    if (&last != &call) sift(last, call.heap_position);
    call.heap_position = call_entry::untimed;
  }

 private:
  [[nodiscard]] call_entry*& slot(std::uint64_t id) noexcept { return slots_[id & (slots_.size() - 1)]; }

  // Ids that differ in their low bits still do with one bit more.
  [[gnu::cold]] void grow() {
    std::vector<call_entry*> old(2 * slots_.size());
    old.swap(slots_);
    for (call_entry* each : old) {
      if (each != nullptr) slot(each->id) = each;
    }
  }

  // Moves the hole at `position` up or down to where the call belongs.
  void sift(call_entry& call, std::size_t position) noexcept {
    const auto fill_from = [&](std::size_t other) {
      (heap_[position] = heap_[other])->heap_position = position;
      position = other;
    };
    while (position != 0 && call.deadline < heap_[(position - 1) / 2]->deadline) fill_from((position - 1) / 2);
    for (std::size_t child = 0; (child = 2 * position + 1) < heap_.size(); fill_from(child)) {
      if (child + 1 < heap_.size() && heap_[child + 1]->deadline < heap_[child]->deadline) ++child;
      if (heap_[child]->deadline >= call.deadline) break;
    }
    (heap_[position] = &call)->heap_position = position;
  }

  std::vector<call_entry*> slots_;  // a power of two, at most half full
  std::vector<call_entry*> heap_;
  std::size_t count_ = 0;
  std::uint64_t last_id_;
};

}  // namespace sennit::detail
