// Owns libfabric's objects for one endpoint, and the memory that the provider may touch until that endpoint is closed.
//
// A plain endpoint has one lane and serves one context, so contexts share nothing. A scalable endpoint has a lane for
// each context, and they share only what is used at set-up: the address vector and the source of keys. Its lanes stay
// open until the last context goes, since a message for a closed one would block those behind it.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/iov/device_hooks.hpp>
#include <sennit/os/random.hpp>
#include <sennit/transport/ofi/entry.hpp>
#include <sennit/transport/ofi/extensions.hpp>
#include <sennit/transport/ofi/profile.hpp>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <unordered_map>
#include <vector>

namespace sennit::detail {

// Page-aligned memory, left untouched so that only what is used takes room.
struct ofi_block {
  struct releaser {
    void operator()(std::byte* memory) const noexcept { ::operator delete(memory, std::align_val_t{4096}); }
  };
  std::unique_ptr<std::byte, releaser> memory;
  ofi_owner<fid_mr> registration;
};

// One context's way in and out.
struct ofi_lane {
  std::vector<ofi_block> blocks;
  ofi_owner<fid_cq> queue;
  ofi_owner<fid_ep> own_sender;  // these two only on a scalable endpoint
  ofi_owner<fid_ep> own_receiver;
  fid_ep* sender = nullptr;  // null once shut
  fid_ep* receiver = nullptr;
  int wait_fd = -1;
};

// Where memory lies. Other interfaces than the system's need the capability FI_HMEM.
struct ofi_placement {
  fi_hmem_iface interface = FI_HMEM_SYSTEM;
  int device = 0;
};

// FI_HMEM_SYSTEM if libfabric cannot be told of it.
[[nodiscard]] constexpr fi_hmem_iface ofi_interface_of(device_interface driver) noexcept {
  switch (driver) {
    case device_interface::cuda: return FI_HMEM_CUDA;
    case device_interface::rocr: return FI_HMEM_ROCR;
    case device_interface::neuron: return FI_HMEM_NEURON;
    case device_interface::synapse_ai: return FI_HMEM_SYNAPSEAI;
    default: return FI_HMEM_SYSTEM;
  }
}

// Whether a provider that has a cache may keep the registration, and so its key, after it is closed.
enum class ofi_caching : bool { never, allowed };

class ofi_domain {
 public:
  // The most operations that a lane ever has posted in each direction. Its queue has room for both.
  static constexpr std::size_t max_posted = 1024;

  // More than one lane makes a scalable endpoint.
  [[gnu::cold, gnu::noinline]] ofi_domain(ofi_owner<fi_info> info, std::size_t lanes, bool wait_descriptor)
      : info_(std::move(info)), habits_(ofi_habits_of(*info_)), lanes_(lanes) {
    fabric_ = ofi_open<fid_fabric>("fi_fabric", [&](auto out) { return fi_fabric(info_->fabric_attr, out, nullptr); });
    domain_ = ofi_open<fid_domain>("fi_domain",
                                   [&](auto out) { return fi_domain(fabric_.get(), info_.get(), out, nullptr); });
    if (ofi_provider(*info_) == "cxi") habits_.checks_keys = cxi_make_keys_revocable(*domain_, needs(FI_MR_PROV_KEY));
    fi_av_attr table{};
    table.type = FI_AV_TABLE;
    table.rx_ctx_bits = context_bits();
    addresses_ =
        ofi_open<fid_av>("fi_av_open", [&](auto out) { return fi_av_open(domain_.get(), &table, out, nullptr); });
    try {
      for (ofi_lane& lane : lanes_) open_queue(lane, wait_descriptor && habits_.can_sleep && !habits_.wakes_by_domain);
      if (scalable()) {
        open_scalable();
      } else {
        open_plain();
      }
      read_name();
      cache_is_sound_ = habits_.caches_keys && verbs_cache_is_sound(*domain_);
      if (ofi_provider(*info_) == "efa") {
        // Emulation is no faster than frames, and never answers an access whose key is stale.
        habits_.safe_rma = !efa_emulates(*endpoint_, efa_emulated_read);
        habits_.real_writes = !efa_emulates(*endpoint_, efa_emulated_write);
      }
    } catch (...) {
      close();
      throw;
    }
  }
  ofi_domain(const ofi_domain&) = delete;
  ofi_domain& operator=(const ofi_domain&) = delete;
  ~ofi_domain() { close(); }

  // How many contexts one endpoint of this kind can serve.
  [[nodiscard]] static std::size_t lane_limit(const fi_info& info) noexcept {
    if ((info.caps & FI_NAMED_RX_CTX) == 0) return 1;
    return std::max<std::size_t>(1, std::min(info.domain_attr->max_ep_tx_ctx, info.domain_attr->max_ep_rx_ctx));
  }

  [[nodiscard]] const fi_info& info() const noexcept { return *info_; }
  [[nodiscard]] const ofi_habits& habits() const noexcept { return habits_; }
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] fid_fabric* fabric() const noexcept { return fabric_.get(); }
  [[nodiscard]] bool has_rma() const noexcept { return (info_->caps & FI_RMA) != 0 && habits_.safe_rma; }
  [[nodiscard]] bool scalable() const noexcept { return lanes_.size() > 1; }
  [[nodiscard]] std::size_t lanes() const noexcept { return lanes_.size(); }
  [[nodiscard]] ofi_lane& lane(std::size_t index) noexcept { return lanes_[index]; }
  [[nodiscard]] bool needs(int memory_mode) const noexcept { return (info_->domain_attr->mr_mode & memory_mode) != 0; }

  // Where RMA is granted, max_msg_size may be its limit rather than that of a send.
  [[nodiscard, gnu::cold]] std::size_t size_limit(int option) const noexcept {
    std::size_t bytes = 0;
    std::size_t length = sizeof bytes;
    const bool told = !scalable() && fi_getopt(&endpoint_->fid, FI_OPT_ENDPOINT, option, &bytes, &length) == 0;
    return told && bytes != 0 ? bytes : info_->ep_attr->max_msg_size;
  }

  [[nodiscard, gnu::cold, gnu::noinline]] fi_addr_t resolve(const std::string& name, std::size_t lane) {
    const std::lock_guard lock(mutex_);
    auto known = entries_.find(name);
    if (known == entries_.end()) {
      fi_addr_t entry = FI_ADDR_NOTAVAIL;
      std::string padded = name;  // a provider reads as much as the address's own first bytes tell it to
      padded.resize(name.size() + 256);
      const int count = fi_av_insert(addresses_.get(), padded.data(), 1, &entry, 0, nullptr);
      if (count != 1) ofi_check(count < 0 ? count : -FI_EADDRNOTAVAIL, "fi_av_insert");
      known = entries_.emplace(name, table_entry{entry, 0}).first;
    }
    ++known->second.users;
    const fi_addr_t address = known->second.address;
    return context_bits() == 0 ? address : fi_rx_addr(address, static_cast<int>(lane), context_bits());
  }

  // Undoes resolve() for a peer that has ended. Most providers may still have traffic that refers to the entry, and
  // keep it.
  [[gnu::cold, gnu::noinline]] void forget(fi_addr_t address) {
    if (!habits_.forgets_addresses) return;
    const std::lock_guard lock(mutex_);
    const auto known = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const auto& each) { return each.second.address == address; });
    if (known == entries_.end() || --known->second.users != 0) return;
    if (fi_av_remove(addresses_.get(), &address, 1, 0) == 0) entries_.erase(known);
  }

  // Under a new key. The result is libfabric's.
  [[gnu::noinline]] int register_memory(bytes_view bytes, std::uint64_t rights, ofi_owner<fid_mr>& out,
                                        ofi_placement where = {}, ofi_caching caching = ofi_caching::never) noexcept {
    if (!endpoint_) return -FI_EOPBADSTATE;
    const iovec range{const_cast<std::byte*>(bytes.data()), bytes.size()};
    fi_mr_attr wanted{};
    wanted.mr_iov = &range;
    wanted.iov_count = 1;
    wanted.access = (info_->caps & FI_RMA) != 0 ? rights : rights & (FI_SEND | FI_RECV);
    wanted.iface = where.interface;
    wanted.device.cuda = where.device;  // the other drivers' numbers lie in the same place
    const bool bypass = habits_.caches_keys && (caching == ofi_caching::never || !cache_is_sound_);
    fid_mr* made = nullptr;
    int result = -FI_ENOKEY;
    for (int attempt = 0; attempt < 8 && result == -FI_ENOKEY; ++attempt) {
      wanted.requested_key = needs(FI_MR_PROV_KEY) ? 0 : next_key();
      result = fi_mr_regattr(domain_.get(), &wanted, bypass ? verbs_bypass_cache : 0, &made);
    }
    return result != 0 ? result : adopt(made, out);
  }

  // For peers to read, under a key that has been closed. The result is libfabric's.
  [[gnu::cold]] int register_under(std::uint64_t key, bytes_view bytes, ofi_owner<fid_mr>& out) noexcept {
    if (!endpoint_) return -FI_EOPBADSTATE;
    fid_mr* made = nullptr;
    const int result = fi_mr_reg(domain_.get(), bytes.data(), bytes.size(), FI_REMOTE_READ, 0, key, 0, &made, nullptr);
    return result != 0 ? result : adopt(made, out);
  }

  // Memory that lives as long as the endpoint. It is registered if `rights` is not zero.
  [[gnu::cold, gnu::noinline]] ofi_block& allocate(ofi_lane& lane, std::size_t bytes, std::uint64_t rights) {
    ofi_block block;
    block.memory.reset(static_cast<std::byte*>(::operator new(bytes, std::align_val_t{4096})));
    if (rights != 0) {
      const int result = register_memory({block.memory.get(), bytes}, rights, block.registration);
      ofi_check(result, result == -FI_ENOMEM ? "fi_mr_reg (see ulimit -l)" : "fi_mr_reg");
    }
    return lane.blocks.emplace_back(std::move(block));
  }

  // A completion queue and its descriptor, or null.
  [[nodiscard, gnu::cold]] ofi_owner<fid_cq> open_waitable(std::size_t size, int& descriptor) const noexcept {
    fid_cq* made = nullptr;
    ofi_owner<fid_cq> queue(open_queue(FI_WAIT_FD, size, &made) == 0 ? made : nullptr);
    if (queue && fi_control(&queue->fid, FI_GETWAIT, &descriptor) == 0) return queue;
    descriptor = -1;
    return nullptr;
  }

  // The number of an error that belongs to no operation, or 0 if none waits.
  [[nodiscard]] int take_event() const noexcept {
    fi_eq_err_entry event{};
    return events_ && fi_eq_readerr(events_.get(), &event, 0) > 0 ? std::max(std::abs(event.err), 1) : 0;
  }

  // Ends all of a lane's operations, which is the only way that libfabric has to withdraw one.
  [[gnu::cold, gnu::noinline]] void shut(ofi_lane& lane) noexcept {
    lane.own_sender.reset();
    lane.own_receiver.reset();
    lane.sender = lane.receiver = nullptr;
    if (!scalable()) close_endpoint();
  }

 private:
  struct table_entry {
    fi_addr_t address;
    std::size_t users;
  };

  [[nodiscard]] int context_bits() const noexcept {
    return (info_->caps & FI_NAMED_RX_CTX) != 0 ? static_cast<int>(std::bit_width(info_->domain_attr->max_ep_rx_ctx))
                                                : 0;
  }

  int adopt(fid_mr* made, ofi_owner<fid_mr>& out) noexcept {
    out.reset(made);
    if (!needs(FI_MR_ENDPOINT)) return 0;
    int result = fi_mr_bind(made, &endpoint_->fid, 0);
    if (result == 0) result = fi_mr_enable(made);
    if (result != 0) out.reset();
    return result;
  }

  // Keys start anywhere, so that those of an earlier life open nothing.
  std::uint64_t next_key() noexcept {
    const std::size_t bits = std::clamp<std::size_t>(8 * info_->domain_attr->mr_key_size, 8, 63);
    return last_key_.fetch_add(1, std::memory_order_relaxed) & ((std::uint64_t{1} << bits) - 1);
  }

  int open_queue(fi_wait_obj wait, std::size_t size, fid_cq** out) const noexcept {
    fi_cq_attr wanted{};
    wanted.size = size;
    wanted.format = FI_CQ_FORMAT_MSG;
    wanted.wait_obj = wait;
    return fi_cq_open(domain_.get(), &wanted, out, nullptr);
  }

  void open_queue(ofi_lane& lane, bool with_descriptor) const {
    const std::size_t size = max_posted + std::max(max_posted, habits_.injects_complete ? info_->tx_attr->size : 0);
    if (with_descriptor) lane.queue = open_waitable(size, lane.wait_fd);
    if (lane.queue) return;
    lane.queue = ofi_open<fid_cq>("fi_cq_open", [&](auto out) { return open_queue(FI_WAIT_NONE, size, out); });
  }

  void open_plain() {
    if (ofi_provider(*info_) == "verbs;ofi_rxm") endpoint_.reset(rxm_open_sharing_receives(*domain_, *info_));
    if (!endpoint_) {
      endpoint_ = ofi_open<fid_ep>("fi_endpoint",
                                   [&](auto out) { return fi_endpoint(domain_.get(), info_.get(), out, nullptr); });
    }
    ofi_lane& lane = lanes_.front();
    ofi_check(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), "fi_ep_bind");
    ofi_check(fi_ep_bind(endpoint_.get(), &lane.queue->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
    if (habits_.needs_event_queue) {
      fi_eq_attr wanted{};
      events_ =
          ofi_open<fid_eq>("fi_eq_open", [&](auto out) { return fi_eq_open(fabric_.get(), &wanted, out, nullptr); });
      ofi_check(fi_ep_bind(endpoint_.get(), &events_->fid, 0), "fi_ep_bind");
    }
    const int result = fi_enable(endpoint_.get());
    const bool too_long = result == -FI_EINVAL && ofi_core_provider(*info_) == "verbs";
    ofi_check(result,
              too_long ? "fi_enable (lower FI_UNIVERSE_SIZE if other code starts libfabric first)" : "fi_enable");
    lane.sender = lane.receiver = endpoint_.get();
  }

  void open_scalable() {
    info_->ep_attr->tx_ctx_cnt = info_->ep_attr->rx_ctx_cnt = lanes_.size();
    endpoint_ = ofi_open<fid_ep>("fi_scalable_ep",
                                 [&](auto out) { return fi_scalable_ep(domain_.get(), info_.get(), out, nullptr); });
    fid_ep* const whole = endpoint_.get();
    ofi_check(fi_scalable_ep_bind(whole, &addresses_->fid, 0), "fi_scalable_ep_bind");
    int index = 0;
    for (ofi_lane& lane : lanes_) {
      lane.own_sender = ofi_open<fid_ep>("fi_tx_context",
                                         [&](auto out) { return fi_tx_context(whole, index, nullptr, out, nullptr); });
      lane.own_receiver = ofi_open<fid_ep>(
          "fi_rx_context", [&](auto out) { return fi_rx_context(whole, index, nullptr, out, nullptr); });
      lane.sender = lane.own_sender.get();
      lane.receiver = lane.own_receiver.get();
      ofi_check(fi_ep_bind(lane.sender, &lane.queue->fid, FI_TRANSMIT), "fi_ep_bind");
      ofi_check(fi_ep_bind(lane.receiver, &lane.queue->fid, FI_RECV), "fi_ep_bind");
      ofi_check(fi_enable(lane.sender), "fi_enable");
      ofi_check(fi_enable(lane.receiver), "fi_enable");
      ++index;
    }
    ofi_check(fi_enable(whole), "fi_enable");
  }

  void read_name() {
    std::size_t length = 256;
    name_.resize(length);
    ofi_check(fi_getname(&endpoint_->fid, name_.data(), &length), "fi_getname");
    name_.resize(length);
  }

  // Providers disagree on whether an endpoint or the memory bound to it goes first, and refuse the wrong order.
  void close_endpoint() noexcept {
    const auto try_close = [](auto& owner) {
      if (owner && fi_close(&owner->fid) == 0) static_cast<void>(owner.release());
    };
    try_close(endpoint_);
    for (ofi_lane& lane : lanes_) {
      for (ofi_block& block : lane.blocks) block.registration.reset();
    }
    try_close(endpoint_);
  }

  void close() noexcept {
    for (ofi_lane& lane : lanes_) {
      lane.own_sender.reset();
      lane.own_receiver.reset();
    }
    close_endpoint();
  }

  ofi_owner<fi_info> info_;
  ofi_habits habits_;
  ofi_owner<fid_fabric> fabric_;
  ofi_owner<fid_eq> events_;
  ofi_owner<fid_domain> domain_;
  ofi_owner<fid_av> addresses_;
  std::vector<ofi_lane> lanes_;
  ofi_owner<fid_ep> endpoint_;
  std::string name_;
  bool cache_is_sound_ = false;
  std::atomic<std::uint64_t> last_key_{random_word()};
  std::mutex mutex_;
  std::unordered_map<std::string, table_entry> entries_;
};

}  // namespace sennit::detail
