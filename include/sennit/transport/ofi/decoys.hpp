// Keeps the keys of regions that were closed early alive, over zeros. A reader may have seen the stamp just before it
// went, and a software provider answers a get with a dead key by dropping the connection, or not at all. That get now
// ends well, and the reader's second look at the stamp fails it.
#pragma once

#include <sennit/os/mapping.hpp>
#include <sennit/transport/ofi/domain.hpp>

#include <cstdint>
#include <deque>
#include <memory>
#include <new>

namespace sennit::detail {

class ofi_decoys {
 public:
  static constexpr std::size_t capacity = 256;

  // It takes a provider that lets the owner choose keys, and addresses a region from its start.
  [[nodiscard]] static bool suit(const ofi_domain& domain) noexcept {
    return !domain.habits().refuses_cleanly() && !domain.needs(FI_MR_PROV_KEY | FI_MR_VIRT_ADDR);
  }

  // The key's own registration has been closed. Without the memory for a decoy, the key stays dead.
  [[gnu::cold, gnu::noinline]] void add(ofi_domain& domain, std::uint64_t key, std::size_t bytes) noexcept try {
    decoy made{decoys_.empty() ? nullptr : decoys_.back().zeros, nullptr};
    if (!made.zeros || made.zeros->size() < bytes) made.zeros = std::make_shared<const mapping>(mapping::zeros(bytes));
    if (!*made.zeros || domain.register_under(key, {made.zeros->data(), bytes}, made.registration) != 0) return;
    if (decoys_.size() == capacity) decoys_.pop_front();
    decoys_.push_back(std::move(made));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
  }

  void clear() noexcept { decoys_.clear(); }

 private:
  struct decoy {
    std::shared_ptr<const mapping> zeros;
    ofi_owner<fid_mr> registration;
  };

  std::deque<decoy> decoys_;
};

}  // namespace sennit::detail
