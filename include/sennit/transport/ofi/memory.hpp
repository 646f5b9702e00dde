// The registrations of one context: a chunk of comm.allocate once, and other memory for as long as it is exposed.
//
// Software providers let a stale key through, or go on with a read whose region has been closed, and verbs breaks the
// connection over one. So there a region has a stamp, in a table that peers can read. They look at it before a
// transfer, and again after a get. The same lets a region borrow a key that outlives it, its whole chunk's or one in
// the provider's cache, and still be revoked.
#pragma once

#include <sennit/os/chunk_table.hpp>
#include <sennit/transport/ofi/decoys.hpp>
#include <sennit/transport/ofi/domain.hpp>
#include <sennit/transport/region.hpp>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <vector>

namespace sennit::detail {

// One entry of the table, little-endian.
struct ofi_stamp {
  static constexpr std::uint64_t capacity = 16 * kib;
  static constexpr std::uint64_t readable = 1;
  static constexpr std::uint64_t writable = 2;

  std::uint64_t serial;  // remote_key::extra while the region is open, else 0. Modulo `capacity`, the entry's place.
  std::uint64_t terms;   // four times the length, plus the rights

  [[nodiscard]] static bool allows(const std::byte* copy, std::uint64_t serial, std::uint64_t right,
                                   std::uint64_t offset, std::uint64_t bytes) noexcept {
    const auto terms = load_little<std::uint64_t>(copy + offsetof(ofi_stamp, terms));
    const std::uint64_t length = terms / 4;
    return load_little<std::uint64_t>(copy) == serial && (terms & right) != 0 && offset <= length &&
           bytes <= length - offset;
  }
};

class ofi_memory {
 public:
  [[gnu::cold]] ofi_memory(ofi_domain& domain, ofi_lane& lane, const chunk_table& heap) : domain_(domain), heap_(heap) {
    if (!domain.has_rma()) return;
    constexpr std::size_t bytes = ofi_stamp::capacity * sizeof(ofi_stamp);
    const ofi_block& table = domain.allocate(lane, bytes, FI_REMOTE_READ);
    stamps_ = static_cast<ofi_stamp*>(std::memset(table.memory.get(), 0, bytes));
    table_key_ = key_of(table.registration.get(), table.memory.get(), table.memory.get());
  }

  [[nodiscard]] const remote_key& table_key() const noexcept { return table_key_; }

  // Whether a send may read the piece where it lies, and under which descriptor.
  [[nodiscard]] bool can_send(bytes_view piece) noexcept {
    return domain_.needs(FI_MR_LOCAL) ? chunk_registration(piece) != nullptr
                                      : domain_.habits().sends_in_place || heap_.find(piece) != nullptr;
  }
  [[nodiscard]] void* send_descriptor(bytes_view piece) noexcept {
    return domain_.needs(FI_MR_LOCAL) ? fi_mr_desc(chunk_registration(piece)) : nullptr;
  }

  [[nodiscard]] void* descriptor(const region& own) const noexcept {
    return own.handle != 0 ? regions_[own.handle - 1].descriptor : nullptr;
  }

  [[gnu::noinline]] bool expose(mutable_bytes bytes, access_rights rights, region& out, ofi_placement where = {}) {
    out = {};
    if (stamps_ == nullptr) return false;
    const bool on_host = where.interface == FI_HMEM_SYSTEM;
    if (!on_host && (domain_.info().caps & FI_HMEM) == 0) return false;
    if (bytes.empty() || (on_host && rights == access_rights::local && !domain_.needs(FI_MR_LOCAL))) return true;
    if (free_.empty()) {
      free_.reserve(regions_.size() + 1 > free_.capacity() ? 2 * regions_.size() + 16 : 0);
      regions_.emplace_back();
      free_.push_back(regions_.size() - 1);
    }
    const std::size_t index = free_.back();
    entry& made = regions_[index];
    const bool reads = rights == access_rights::read || rights == access_rights::read_write;
    const bool writes = rights == access_rights::write || rights == access_rights::read_write;
    const bool guarded = domain_.habits().checks_keys;
    const bool has_stamp = index < ofi_stamp::capacity;
    const bool needs_stamp = !domain_.habits().refuses_cleanly();
    if (!guarded && !has_stamp) return false;

    // Registering with a device is slow. A writable region always has its own key, which alone stops a write under way.
    fid_mr* registration = guarded && has_stamp && !writes ? chunk_registration(bytes) : nullptr;
    const bool borrowed = registration != nullptr;
    if (!borrowed) {
      const std::uint64_t wanted = FI_READ | FI_WRITE | (reads ? FI_REMOTE_READ : 0) | (writes ? FI_REMOTE_WRITE : 0);
      // Memory that peers only read may be constant, which a device refuses to register for writing.
      const ofi_caching caching = !writes && has_stamp ? ofi_caching::allowed : ofi_caching::never;
      if (domain_.register_memory(bytes, wanted, made.own, where, caching) != 0 &&
          (writes || domain_.register_memory(bytes, wanted & ~FI_READ, made.own, where, caching) != 0)) {
        return false;
      }
      registration = made.own.get();
    }
    free_.pop_back();
    made.descriptor = fi_mr_desc(registration);
    made.readable_bytes = reads ? bytes.size() : 0;
    out = {index + 1, key_of(registration, borrowed ? heap_.find(bytes)->memory.data() : bytes.data(), bytes.data())};
    if (borrowed || (needs_stamp && has_stamp)) {
      out.key.extra = ++last_serial_ * ofi_stamp::capacity + index;
      publish(stamps_[index].terms,
              4 * bytes.size() + (reads ? ofi_stamp::readable : 0) + (writes ? ofi_stamp::writable : 0));
      publish(stamps_[index].serial, out.key.extra);
    }
    return true;
  }

  // With `early`, a peer may be about to read it.
  void conceal(region& own, bool early) noexcept {
    if (own.handle == 0) return;
    const std::size_t index = std::exchange(own.handle, 0) - 1;
    if (index < ofi_stamp::capacity) publish(stamps_[index].serial, 0);
    const std::size_t readable_bytes = std::exchange(regions_[index], {}).readable_bytes;
    if (early && readable_bytes != 0 && ofi_decoys::suit(domain_)) decoys_.add(domain_, own.key.key, readable_bytes);
    free_.push_back(index);
  }

  // For an endpoint that is closing. Regions must still be concealed.
  [[gnu::cold]] void deregister_all() noexcept {
    for (entry& one : regions_) one = {};
    for (ofi_owner<fid_mr>& chunk : chunks_) chunk.reset();
    decoys_.clear();
    refused_chunks_ = UINT32_MAX;
  }

 private:
  struct entry {
    ofi_owner<fid_mr> own;
    void* descriptor = nullptr;
    std::size_t readable_bytes = 0;
  };

  // A full barrier: the stamp has gone before the owner reuses the memory.
  static void publish(std::uint64_t& word, std::uint64_t value) noexcept {
    std::atomic_ref(word).exchange(swap_if_big_endian(value));
  }

  [[nodiscard]] remote_key key_of(fid_mr* registration, const std::byte* base, const std::byte* start) const noexcept {
    const std::uintptr_t origin = domain_.needs(FI_MR_VIRT_ADDR) ? 0 : reinterpret_cast<std::uintptr_t>(base);
    return {.address = reinterpret_cast<std::uintptr_t>(start) - origin, .key = fi_mr_key(registration), .extra = 0};
  }

  // Null if the bytes are not from comm.allocate, or the device refused their chunk.
  fid_mr* chunk_registration(bytes_view bytes) noexcept {
    const heap_chunk* chunk = heap_.find(bytes);
    if (chunk == nullptr) return nullptr;
    ofi_owner<fid_mr>& registration = chunks_[chunk->index];
    if (!registration && (refused_chunks_ >> chunk->index & 1) == 0) {
      chunk->pinned.store(true);
      const bytes_view whole(chunk->memory.data(), chunk->memory.size());
      if (domain_.register_memory(whole, FI_SEND | FI_READ | FI_WRITE | FI_REMOTE_READ, registration) != 0) {
        refused_chunks_ |= std::uint32_t{1} << chunk->index;
      }
    }
    return registration.get();
  }

  ofi_domain& domain_;
  const chunk_table& heap_;
  std::array<ofi_owner<fid_mr>, chunk_table::max_chunks> chunks_;
  std::uint32_t refused_chunks_ = 0;  // a bit for each
  std::vector<entry> regions_;
  std::vector<std::size_t> free_;  // has room for every region, so that conceal() cannot fail
  ofi_decoys decoys_;
  ofi_stamp* stamps_ = nullptr;
  remote_key table_key_{};
  std::uint64_t last_serial_ = 0;
};

}  // namespace sennit::detail
