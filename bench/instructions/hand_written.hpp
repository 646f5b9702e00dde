// What one would write by hand, with no templates, for small tagged messages between ranks over shared rings. It does
// all that sennit's blocking calls do when nothing is queued: checks rank and tag, matches, spends and returns credit,
// guards against stale stamps, wakes a sleeper, looks at the clock now and then, and returns a status. Where sennit
// would turn to its general path this gives up, since only the usual path is compared.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <vector>

namespace by_hand {

struct status {
  int source;
  int tag;
  std::size_t bytes;
  int error;
};

struct ring {
  static constexpr std::size_t records = 8192;

  struct alignas(32) record {
    std::atomic<std::uint64_t> stamp;  // size and lap
    std::uint64_t head;                // kind and length
    std::uint64_t label;               // context and tag
    std::uint64_t payload;
  };

  alignas(128) std::atomic<std::uint64_t> consumed;
  alignas(128) std::atomic<std::int64_t> credit_returned;
  alignas(128) std::atomic<std::uint64_t> reader_needs_fence;
  alignas(128) record slots[records + 1];  // NOLINT(*-avoid-c-arrays)
};

class endpoint {
 public:
  void connect(ring& out, ring& in) {
    links_.push_back({.out = &out, .write = out.slots, .in = &in, .read = in.slots, .report_at = in.slots + batch});
  }

  status send(const std::uint64_t& value, int to, int tag) {
    if (static_cast<unsigned>(to) >= links_.size() || tag < 0) give_up();
    link& peer = links_[static_cast<unsigned>(to)];
    if (peer.queued) give_up();
    if ((peer.credit -= charge) < 0) take_credit(peer);
    if (--peer.room < 0) make_room(peer);
    ring::record* const slot = peer.write++;
    if (static_cast<std::uint32_t>(slot[1].stamp.load(std::memory_order_relaxed)) == peer.write_lap) slot[1].stamp = 0;
    slot->payload = value;
    slot->head = message_head;
    slot->label = peer.context | static_cast<std::uint32_t>(tag);
    slot->stamp.store(frame_bytes << 32 | peer.write_lap, std::memory_order_release);
    if (peer.out->reader_needs_fence.load(std::memory_order_relaxed) != 0) give_up();
    if (--until_tick_ < 0) tick();
    return {to, tag, sizeof value, 0};
  }

  status recv(std::uint64_t& value, int from, int tag) {
    if (static_cast<unsigned>(from) >= links_.size() || anything_queued_) give_up();
    if (--until_tick_ < 0) tick();
    link& peer = links_[static_cast<unsigned>(from)];
    const ring::record* const slot = peer.read;
    std::uint64_t stamp = 0;
    for (int spins = 256;
         static_cast<std::uint32_t>(stamp = slot->stamp.load(std::memory_order_acquire)) != peer.read_lap;) {
      if (--spins == 0) give_up();
    }
    const std::size_t bytes = (stamp >> 32) - 16;
    const std::uint64_t label = slot->label;
    const auto found = static_cast<int>(static_cast<std::uint32_t>(label));
    if (bytes > sizeof value || slot->head != (bytes << 8 | message_kind) || found < 0) give_up();
    const std::uint64_t wanted = context_ | static_cast<std::uint32_t>(tag);
    if (label != wanted && (label | UINT32_MAX) != wanted) give_up();
    bytes == sizeof value ? void(value = slot->payload) : void(std::memcpy(&value, &slot->payload, bytes));
    if (++peer.read >= peer.report_at) report_room(peer);
    if ((peer.until_credit -= static_cast<std::int64_t>(bytes) + overhead) < 0) return_credit(peer);
    return {from, found, bytes, 0};
  }

 private:
  static constexpr std::uint64_t message_kind = 16;
  static constexpr std::uint64_t message_head = 8 << 8 | message_kind;
  static constexpr std::uint64_t frame_bytes = 24;
  static constexpr std::int64_t overhead = 160;
  static constexpr std::int64_t charge = 8 + overhead;
  static constexpr std::int64_t budget = 16 << 20;
  static constexpr std::size_t batch = ring::records / 8;

  struct link {
    ring* out;
    ring::record* write;
    ring* in;
    const ring::record* read;
    const ring::record* report_at;
    std::int64_t credit = budget;
    std::int64_t room = 0;
    std::int64_t until_credit = budget / 4;
    std::uint64_t context = 0;
    std::uint64_t written = 0;  // counts the room too
    std::uint32_t write_lap = 1;
    std::uint32_t read_lap = 1;
    bool queued = false;
  };

  [[noreturn, gnu::noinline]] static void give_up() {
    throw std::logic_error("the hand-written ring left its usual path");
  }

  [[gnu::noinline]] static void take_credit(link& peer) {
    if ((peer.credit += peer.out->credit_returned.exchange(0)) < 0) give_up();
  }
  [[gnu::noinline]] static void return_credit(link& peer) {
    peer.in->credit_returned += budget / 4 - peer.until_credit;
    peer.until_credit = budget / 4;
  }
  [[gnu::noinline]] static void make_room(link& peer) {
    if (peer.written + batch >= peer.out->consumed + ring::records) give_up();
    if (peer.write == peer.out->slots + ring::records) {
      peer.write = peer.out->slots;
      ++peer.write_lap;
    }
    peer.written += batch;
    peer.room = batch - 1;
  }
  [[gnu::noinline]] static void report_room(link& peer) {
    peer.in->consumed += batch;
    if (peer.read == peer.in->slots + ring::records) {
      peer.read = peer.in->slots;
      ++peer.read_lap;
    }
    peer.report_at = peer.read + batch;
  }
  [[gnu::noinline]] void tick() {
    until_tick_ = 63;
    last_tick_ = std::chrono::steady_clock::now();
  }

  std::vector<link> links_;
  std::uint64_t context_ = 0;
  int until_tick_ = 0;
  bool anything_queued_ = false;
  std::chrono::steady_clock::time_point last_tick_;
};

}  // namespace by_hand
