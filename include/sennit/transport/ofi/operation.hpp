// One thing posted to libfabric, with the packet of memory that goes with it, and a pool of them.
// Both lie in the domain's blocks, because the provider owns them until they complete or the endpoint closes.
#pragma once

#include <sennit/transport/concept.hpp>
#include <sennit/transport/ofi/domain.hpp>

#include <array>
#include <cstdint>
#include <new>
#include <vector>

namespace sennit::detail {

struct ofi_operation {
  static constexpr std::size_t max_pieces = 8;

  enum class kind : std::uint8_t { idle, receive, notice, packet, gather, body_out, body_in, get, put };
  // A get or put of a stamped region reads the stamp first, and a get again afterwards.
  enum class stage : std::uint8_t { check, move, confirm };

  fi_context2 context{};  // first, so that a completion's context is the operation
  ofi_operation* next = nullptr;
  std::byte* space = nullptr;
  void* space_descriptor = nullptr;
  std::size_t bytes = 0;
  int peer = -1;
  kind what = kind::idle;
  stage step = stage::move;
  bool damaged = false;   // a receive that failed
  bool orphaned = false;  // its peer is gone, and nobody waits for it

  // From here on, only for those that borrow the caller's memory.
  transfer_token token{};
  std::size_t piece_count = 0;
  std::array<iovec, max_pieces> pieces{};
  std::array<void*, max_pieces> descriptors{};
  remote_key far{};
  std::uint64_t offset = 0;
  std::uint64_t tag = 0;  // of a body

  [[nodiscard]] bool borrows() const noexcept { return what >= kind::gather; }
};

class ofi_fifo {
 public:
  [[nodiscard]] bool empty() const noexcept { return first_ == nullptr; }
  [[nodiscard]] ofi_operation& front() const noexcept { return *first_; }

  void push(ofi_operation& operation) noexcept {
    operation.next = nullptr;
    (empty() ? first_ : last_->next) = &operation;
    last_ = &operation;
  }
  ofi_operation& pop() noexcept { return *std::exchange(first_, first_->next); }

 private:
  ofi_operation* first_ = nullptr;
  ofi_operation* last_ = nullptr;
};

// Hands out the one most recently used, whose memory is still in the cache.
class ofi_pool {
 public:
  ofi_pool(ofi_domain& domain, ofi_lane& lane, std::size_t packet_bytes) noexcept
      : domain_(domain), lane_(lane), stride_(round_up(packet_bytes, cache_line) | cache_line) {}

  [[nodiscard]] bool empty() const noexcept { return free_ == nullptr; }
  [[nodiscard]] const std::vector<ofi_operation*>& all() const noexcept { return all_; }

  ofi_operation& take() noexcept { return *std::exchange(free_, free_->next); }
  void give(ofi_operation& operation) noexcept {
    operation.what = ofi_operation::kind::idle;
    operation.next = std::exchange(free_, &operation);
  }

  [[gnu::cold, gnu::noinline]] void grow(std::size_t count) {
    const std::uint64_t rights = domain_.needs(FI_MR_LOCAL) ? FI_SEND | FI_RECV | FI_READ : 0;
    // A provider's header would put a packet that starts a page just past its own place in the kernel's page, and AMD's
    // Zen 3 copies that very slowly.
    constexpr std::size_t lead = 2 * cache_line;
    const ofi_block& packets = domain_.allocate(lane_, lead + count * stride_, rights);
    std::byte* const space = packets.memory.get() + lead;
    void* const descriptor = rights != 0 ? fi_mr_desc(packets.registration.get()) : nullptr;
    std::byte* const records = domain_.allocate(lane_, count * sizeof(ofi_operation), 0).memory.get();
    all_.reserve(all_.size() + count);
    for (std::size_t index = count; index-- > 0;) {
      all_.push_back(new (records + index * sizeof(ofi_operation))
                         ofi_operation{.space = space + index * stride_, .space_descriptor = descriptor});
      give(*all_.back());
    }
  }

 private:
  ofi_domain& domain_;
  ofi_lane& lane_;
  std::size_t stride_;  // an odd number of cache lines, so that the packets' first lines fall in different sets
  ofi_operation* free_ = nullptr;
  std::vector<ofi_operation*> all_;
};

}  // namespace sennit::detail
