// Keeps the registrations of a program's buffers from one transfer to the next, for as long as this object lives.
//
// A device holds on to pages, not addresses, and nothing here hooks the allocator. So whoever frees or unmaps a buffer
// that has been transferred must call invalidate() first. Memory that peers may write is never kept.
#pragma once

#include <sennit/rma/memory_user.hpp>
#include <sennit/rma/wire.hpp>

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

namespace sennit {

struct registration_counts {
  std::size_t hits = 0;
  std::size_t misses = 0;
  std::size_t evictions = 0;
  std::size_t entries = 0;  // now
  std::size_t bytes = 0;    // now, counted once for each peer, and never above the limit
};

namespace detail {

class registration_store final : public registrar {
 public:
  explicit registration_store(core& engine) noexcept : engine_(engine) {}

  [[nodiscard]] bool in_use() const noexcept { return limit_ != 0; }
  [[nodiscard]] const registration_counts& counts() const noexcept { return counts_; }

  void begin(std::size_t limit) noexcept {
    limit_ = limit;
    counts_ = {};
  }
  void end() noexcept {
    drop_if([](const entry& /*each*/) { return true; });
    limit_ = 0;
  }

  [[gnu::noinline]] void invalidate(bytes_view memory) noexcept {
    const std::uintptr_t first = address_of(memory);
    drop_if([&](const entry& each) {
      return address_of(each.memory) < first + memory.size() && first < address_of(each.memory) + each.memory.size();
    });
  }

  [[nodiscard]] bool lend(operation& op, peer& to, mutable_bytes bytes, access_rights rights) override {
    // The library's own buffers come and go without a word to the user.
    const bool users = op.owner != nullptr ? context_of(op.owner->context) % 2 == 0 : op.now == stage::closing;
    if (!users || bytes.size() > limit_ || (rights != access_rights::local && rights != access_rights::read))
      return false;
    if (loans_.size() < engine_.operations.size()) loans_.resize(engine_.operations.size());
    entry* found = find(to, bytes, rights);
    ++(found != nullptr ? counts_.hits : counts_.misses);
    if (found == nullptr) found = add(to, bytes, rights);
    if (found == nullptr) return false;
    found->unlink();
    ++found->borrowers;
    loan_of(op) = found;
    op.memory = found->handle;
    return true;
  }

  [[nodiscard]] bool take_back(operation& op) noexcept override {
    entry* const lent = index_of(op) < loans_.size() ? std::exchange(loan_of(op), nullptr) : nullptr;
    if (lent == nullptr) return false;
    // Taking one buffer back early may void every key that the peer has been given.
    if (op.withdrawn)
      drop_if([&](const entry& each) { return each.other == lent->other && each.rights == access_rights::read; });
    if (--lent->borrowers != 0) return true;
    lent->stale ? erase(*lent, op.withdrawn) : idle_.push_back(*lent);
    return true;
  }

 private:
  struct entry;
  using place = std::pair<int, std::uintptr_t>;  // a peer and an address
  using table = std::multimap<place, std::unique_ptr<entry>>;

  // While nobody borrows it, it is in the idle list, oldest first.
  struct entry : link {
    peer* other;
    mutable_bytes memory;
    access_rights rights;
    region handle;
    table::iterator position;
    std::size_t borrowers;
    bool stale;  // it goes when its last borrower is done, and no longer counts
  };

  static std::uintptr_t address_of(bytes_view memory) noexcept {
    return reinterpret_cast<std::uintptr_t>(memory.data());
  }
  static std::size_t index_of(const operation& op) noexcept { return op.id & (operation_table::max_operations - 1); }
  entry*& loan_of(const operation& op) noexcept { return loans_[index_of(op)]; }

  // The near side of a transfer may lie anywhere inside an entry. A key that a peer is given must start at the buffer,
  // and has one borrower at a time, so that it can be taken back early. Only the nearest entries are tried.
  entry* find(const peer& to, mutable_bytes bytes, access_rights rights) noexcept {
    auto at = entries_.upper_bound({to.index, address_of(bytes)});
    for (int tries = 8; tries != 0 && at != entries_.begin(); --tries) {
      entry& each = *(--at)->second;
      const std::size_t offset = address_of(bytes) - address_of(each.memory);
      if (each.other != &to || each.stale || each.rights != rights || !fits(offset, bytes.size(), each.memory.size()))
        continue;
      if (rights == access_rights::local || (offset == 0 && each.borrowers == 0)) return &each;
    }
    return nullptr;
  }

  [[gnu::noinline]] entry* add(peer& to, mutable_bytes bytes, access_rights rights) {
    while (bytes.size() > limit_ - counts_.bytes) {
      if (!evict()) return nullptr;
    }
    const auto position = entries_.emplace(place(to.index, address_of(bytes)), std::make_unique<entry>());
    entry& made = *position->second;
    made = {{&made, &made}, &to, bytes, rights, {}, position, 0, false};
    // The device may have run out because of what is kept here.
    const memory_call call{.what = memory_call::verb::expose, .near = bytes, .own = &made.handle, .rights = rights};
    if (!ask_transport(engine_, to, memory_call(call)) && !(evict() && ask_transport(engine_, to, memory_call(call)))) {
      entries_.erase(position);
      return nullptr;
    }
    to.pin();
    ++counts_.entries;
    counts_.bytes += bytes.size();
    return &made;
  }

  bool evict() noexcept {
    if (idle_.empty()) return false;
    ++counts_.evictions;
    drop(idle_.front());
    return true;
  }

  template <class Test>
  void drop_if(Test test) noexcept {
    for (auto at = entries_.begin(); at != entries_.end();) {
      entry& each = *(at++)->second;
      if (!each.stale && test(each)) drop(each);
    }
  }

  void drop(entry& old) noexcept {
    old.stale = true;
    --counts_.entries;
    counts_.bytes -= old.memory.size();
    if (old.borrowers == 0) erase(old, false);
  }

  void erase(entry& old, bool early) noexcept {
    memory_call call{.what = memory_call::verb::conceal, .own = &old.handle, .early = early};
    engine_.call_memory(*old.other, call);
    old.other->unpin();
    old.unlink();
    entries_.erase(old.position);
  }

  core& engine_;
  std::size_t limit_ = 0;
  registration_counts counts_;
  table entries_;
  list<entry> idle_;
  std::vector<entry*> loans_;  // by the operation's slot
};

}  // namespace detail

class registration_cache {
 public:
  // It serves `comm` and every communicator that shares its transports. They can have one at a time.
  [[gnu::cold]] registration_cache(any_communicator& comm, std::size_t limit_bytes)
      : user_("registration_cache", comm) {
    detail::core& engine = user_.engine();
    const detail::guard held(engine);
    if (limit_bytes == 0) detail::fail(errc::invalid_argument, {"registration_cache: the limit is 0 bytes"});
    if (!engine.registrations) engine.registrations = std::make_unique<detail::registration_store>(engine);
    if (store().in_use()) detail::fail(errc::invalid_state, {"registration_cache: this communicator has one already"});
    store().begin(limit_bytes);
  }
  registration_cache(const registration_cache&) = delete;
  registration_cache& operator=(const registration_cache&) = delete;
  [[gnu::cold]] ~registration_cache() {
    const detail::guard held(user_.engine());
    store().end();
  }

  // Forgets every registration that overlaps the memory. One that a transfer is using goes when that ends.
  template <class Data>
    requires detail::flat<Data>
  void invalidate(Data&& memory) noexcept {
    const detail::guard held(user_.engine());
    store().invalidate(detail::bytes_of(memory));
  }

  [[nodiscard]] registration_counts counts() const noexcept {
    const detail::guard held(user_.engine());
    return store().counts();
  }

 private:
  [[nodiscard]] detail::registration_store& store() const noexcept {
    return static_cast<detail::registration_store&>(*user_.engine().registrations);
  }

  detail::memory_user user_;
};

}  // namespace sennit
