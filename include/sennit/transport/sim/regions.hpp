// One simulated device's registered memory. Like a real one, it holds on to pages and not to addresses.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/transport/region.hpp>

#include <cstdint>
#include <map>
#include <vector>

namespace sennit::detail::sim {

class region_table {
 public:
  struct entry {
    int peer;
    access_rights rights;
    mutable_bytes memory;
    std::vector<std::byte> old_pages{};  // what the device uses once the address has been mapped afresh
    int transfers = 0;                   // pending, with this as their near side

    [[nodiscard]] std::byte* pages() noexcept { return old_pages.empty() ? memory.data() : old_pages.data(); }
    [[nodiscard]] bool holds(std::uint64_t offset, std::size_t bytes) const noexcept {
      return offset <= memory.size() && bytes <= memory.size() - offset;
    }
    [[nodiscard]] std::uint64_t offset_of(const std::byte* address) const noexcept {
      return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(memory.data());
    }
    [[nodiscard]] bool allows(access_rights wanted) const noexcept {
      return rights == wanted || rights == access_rights::read_write;
    }
  };

  void add(std::uint64_t key, int peer, access_rights rights, mutable_bytes memory) {
    entries_.emplace(key, entry{peer, rights, memory});
  }
  void remove(std::uint64_t key) noexcept { entries_.erase(key); }
  void clear() noexcept { entries_.clear(); }
  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }

  // Null unless the key is live, and was made for this peer.
  [[nodiscard]] entry* find(std::uint64_t key, int peer) noexcept {
    const auto found = entries_.find(key);
    return found != entries_.end() && found->second.peer == peer ? &found->second : nullptr;
  }

  void remap(bytes_view memory) {
    for (auto& [key, each] : entries_) {
      const bool overlaps =
          each.offset_of(memory.data()) < each.memory.size() || 0 - each.offset_of(memory.data()) < memory.size();
      if (overlaps && each.old_pages.empty()) each.old_pages.assign(each.memory.begin(), each.memory.end());
    }
  }

 private:
  std::map<std::uint64_t, entry> entries_;
};

}  // namespace sennit::detail::sim
