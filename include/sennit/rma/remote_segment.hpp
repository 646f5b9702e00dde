// The way from this rank to one region of another, and the accesses that need nothing but a mapping.
#pragma once

#include <sennit/iov/overlap.hpp>
#include <sennit/rma/gate.hpp>
#include <sennit/rma/layout.hpp>
#include <sennit/rma/operations.hpp>
#if SENNIT_DEFINITIONS
#include <sennit/rma/grants.hpp>
#include <sennit/rma/stream_copy.hpp>
#endif

#include <algorithm>
#include <cstdint>
#include <utility>

namespace sennit::detail {

class grant_table;
class open_memory;
struct grant;

inline constexpr const char* was_revoked = "its key has been revoked, or its window closed";
inline constexpr const char* communicator_revoked = "its communicator was revoked";

// One access, checked against its key.
struct access_order {
  access_verb verb = access_verb::put;
  cursor near{};
  far_walk far{};
  std::size_t word_offset = 0;
  std::uint64_t operand = 0;
  std::uint64_t expected = 0;
  std::int64_t* fetched = nullptr;
};

struct remote_segment {
  // The most that is copied in one visit to the gate, and so the most that a revoke waits for.
  static constexpr std::size_t visit_bytes = mib;

  // The direct paths read only these. A mapping goes away with its peer, so they also look at owner->lost().
  std::size_t mapped_readable = 0;
  std::size_t mapped_writable = 0;
  std::byte* mapped = nullptr;
  gate* access_gate = nullptr;
  peer* owner = nullptr;
  std::uint64_t serial = 0;
  std::uint32_t process = gate::unknown_process;  // this one, as the owner sees it

  std::uint8_t direct_rights = 0;
  int rank = 0;
  key_fields key{};
  const fault_record* window_faults = nullptr;  // null in a remote region
  const open_memory* own_device = nullptr;      // if it is this rank's own, and on a device

  [[gnu::cold]] void open(core& engine, const grant_table& own, peer& other, const key_fields& given);

  // Each of these three answers false, having done nothing, whenever the general path is needed.

  [[nodiscard, gnu::always_inline]] bool direct_put(bytes_view data, std::size_t offset) const noexcept {
    if (!admits(mapped_writable, offset, data.size())) return false;
    move_small(mapped + offset, data.data(), data.size());
    access_gate->leave();
    return true;
  }

  [[nodiscard, gnu::always_inline]] bool direct_get(mutable_bytes data, std::size_t offset) const noexcept {
    if (!admits(mapped_readable, offset, data.size())) return false;
    move_small(data.data(), mapped + offset, data.size());
    access_gate->leave();
    return true;
  }

  [[nodiscard, gnu::always_inline]] bool direct_atomic(access_verb verb, std::size_t offset, std::uint64_t operand,
                                                       std::uint64_t expected, std::int64_t& fetched) const noexcept {
    const bool aligned = (reinterpret_cast<std::uintptr_t>(mapped) + offset) % 8 == 0;
    if (!aligned || !admits(mapped_readable & mapped_writable, offset, 8)) return false;
    fetched = static_cast<std::int64_t>(apply_atomic(verb, mapped + offset, operand, expected));
    access_gate->leave();
    return true;
  }

  [[nodiscard]] bool allows_directly(access_verb verb) const noexcept {
    return (direct_rights & rights_for(verb)) == rights_for(verb);
  }

  // The whole of an access to mapped memory, or to this rank's own. It gives access_denied if the gate was closed
  // before its end, and io_error if a device's copy has failed.
  [[nodiscard]] errc perform(core& engine, access_order& order) const;

  // The same for this rank's own memory, which the data may overlap. It also gives limit_exceeded.
  [[nodiscard]] errc perform_on_self(core& engine, access_order& order) const;

  // A window that a fault has made its owner close early refuses an access with that fault.
  [[gnu::cold]] void trace_refusal(errc& outcome, const char*& why) const noexcept {
    if (outcome != errc::access_denied || window_faults == nullptr) return;
    if (window_faults->users.revoked) {
      outcome = errc::revoked;
      why = communicator_revoked;
    } else if (window_faults->is_marked(rank, abandons_windows)) {
      outcome = errc::peer_lost;
      why = "that rank has given the window up, having lost another member";
    }
  }

  // After an atomic. Pairs with the owner's store of the flag, after which it reads the word once more.
  [[nodiscard, gnu::always_inline]] bool owner_sleeps() const noexcept {
    return access_gate->owner_sleeps.load() && access_gate->owner_sleeps.exchange(false);
  }

 private:
  // Enters the gate if it does.
  [[nodiscard, gnu::always_inline]] bool admits(std::size_t size, std::size_t offset,
                                                std::size_t bytes) const noexcept {
    return offset < size && bytes <= size - offset && bytes <= visit_bytes && !owner->lost() &&
           access_gate->enter(serial, process);
  }

  [[nodiscard]] std::byte* map(core& engine, const remote_key& far, std::size_t bytes) const;

  [[nodiscard]] errc perform_on_device(core& engine, access_order& order) const;

  // False if the next piece is too short for it.
  [[nodiscard]] bool stream_runs(access_order& order) const noexcept;

  void copy_runs(access_order& order) const noexcept;
};

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL void remote_segment::open(core& engine, const grant_table& own, peer& other,
                                                        const key_fields& given) {
  key = given;
  owner = &other;
  serial = key.serial;
  direct_rights = key.direct_rights & key.rights;
  if (key.process_space != 0 && key.process_space == engine.local.who.where.process_space)
    process = engine.local.who.where.process;
  if (&other == engine.self()) {
    const grant* const found = own.find(key.grant, serial, other);
    if (found == nullptr) return;
    access_gate = found->access_gate;
    if (found->memory.device() != nullptr) {
      own_device = &found->memory;
    } else {
      mapped = found->memory.bytes().data();
    }
    direct_rights = key.rights;
  } else if (key.gated != 0) {
    std::byte* const place = map(engine, key.gate, sizeof(gate));
    if (reinterpret_cast<std::uintptr_t>(place) % alignof(gate) == 0) access_gate = reinterpret_cast<gate*>(place);
    if (access_gate == nullptr) direct_rights = 0;
    if (direct_rights != 0) mapped = map(engine, key.memory, key.bytes);
  }
  if (mapped == nullptr) return;
  if ((direct_rights & key_fields::readable) != 0) mapped_readable = key.bytes;
  if ((direct_rights & key_fields::writable) != 0) mapped_writable = key.bytes;
}

[[gnu::noinline]] SENNIT_DECL errc remote_segment::perform(core& engine, access_order& order) const {
  if (mapped == nullptr) return perform_on_device(engine, order);
  const grid* const shape = order.far.regular();
  cursor strided = shape != nullptr ? cursor(mapped + order.far.base(), *shape) : cursor();
  while (order.near.remaining() != 0) {
    if (!access_gate->enter(serial, process)) return errc::access_denied;
    if (shape == nullptr) {
      if (order.near.size() < stream_from_bytes || !stream_runs(order)) copy_runs(order);
    } else {
      order.verb == access_verb::get ? copy(strided, order.near, visit_bytes) : copy(order.near, strided, visit_bytes);
    }
    access_gate->leave();
    if (order.near.failed()) return errc::io_error;
  }
  if (!uses_word(order.verb)) return errc::ok;
  if (!access_gate->enter(serial, process)) return errc::access_denied;
  const std::uint64_t word = apply_atomic(order.verb, mapped + order.word_offset, order.operand, order.expected);
  access_gate->leave();
  if (order.fetched != nullptr) *order.fetched = static_cast<std::int64_t>(word);
  if (owner_sleeps()) wake(engine, *owner);
  return errc::ok;
}

[[gnu::noinline]] SENNIT_DECL errc remote_segment::perform_on_self(core& engine, access_order& order) const {
  std::byte* const memory = own_device != nullptr ? own_device->bytes().data() : mapped;
  if (memory == nullptr) return perform(engine, order);
  std::byte* const first = memory + order.far.base();
  const grid* const shape = order.far.regular();
  if (!may_overlap(order.near, shape != nullptr ? cursor(first, *shape) : cursor(first, order.far.reach()))) {
    return perform(engine, order);
  }
  const pool_block stage(engine.pool, order.near.size());
  if (!stage) return errc::limit_exceeded;
  cursor data = std::exchange(order.near, stage.start());
  if (order.verb != access_verb::get) data.read(stage.data(), data.size());
  const errc outcome = data.failed() ? errc::io_error : perform(engine, order);
  if (order.verb == access_verb::get && outcome == errc::ok) data.write(stage.data(), data.size());
  return data.failed() ? errc::io_error : outcome;
}

// The caller has the engine, so no revoke can come between.
[[gnu::noinline]] SENNIT_DECL errc remote_segment::perform_on_device(core& engine, access_order& order) const {
  if (own_device == nullptr || access_gate->serial.load() != serial) return errc::access_denied;
  const std::size_t room = std::min(order.near.size(), visit_bytes);
  std::byte* const stage = take_block(engine, room);
  bool copied = true;
  while (copied && order.far.run() != 0) {
    const mutable_bytes part(stage, std::min(room, order.far.run()));
    if (order.verb == access_verb::get) {
      copied = own_device->read(order.far.offset(), part) && order.near.write(stage, part.size()) != 0;
    } else {
      order.near.read(stage, part.size());
      copied = !order.near.failed() && own_device->write(order.far.offset(), part);
    }
    order.far.advance(part.size());
  }
  engine.pool.give_back(stage, room);
  if (!copied || order.near.failed()) return errc::io_error;
  if (!uses_word(order.verb)) return errc::ok;
  const auto word = own_device->apply(order.verb, order.word_offset, order.operand, order.expected);
  if (word && order.fetched != nullptr) *order.fetched = static_cast<std::int64_t>(*word);
  return word ? errc::ok : errc::io_error;
}

SENNIT_DECL std::byte* remote_segment::map(core& engine, const remote_key& far, std::size_t bytes) const {
  std::byte nowhere{};
  memory_call call{.what = memory_call::verb::map, .near = {&nowhere, bytes}, .far = &far};
  return ask_transport(engine, *owner, call) ? call.near.data() : nullptr;
}

SENNIT_DECL bool remote_segment::stream_runs(access_order& order) const noexcept {
  const auto take = [&]() -> copy_segment {
    const mutable_bytes here = order.near.piece();
    std::size_t bytes = std::min(here.size(), order.far.run());
    if (bytes < copy_segment::least_bytes) return {};
    if (bytes >= copy_segment::most_bytes + copy_segment::least_bytes) bytes = copy_segment::most_bytes;
    std::byte* const there = mapped + order.far.offset();
    order.near.advance(bytes);
    order.far.advance(bytes);
    return order.verb == access_verb::get ? copy_segment{here.data(), there, bytes}
                                          : copy_segment{there, here.data(), bytes};
  };
  const std::size_t start = order.near.position();
  for (copy_segment now = take(); now.bytes != 0;) {
    const copy_segment next = order.near.position() - start < visit_bytes ? take() : copy_segment{};
    stream_copy(std::exchange(now, next), next);
  }
  end_streaming();
  return order.near.position() != start;
}

SENNIT_DECL void remote_segment::copy_runs(access_order& order) const noexcept {
  for (std::size_t left = visit_bytes; left != 0 && order.far.run() != 0;) {
    const std::size_t bytes = std::min(left, order.far.run());
    std::byte* const there = mapped + order.far.offset();
    order.verb == access_verb::get ? order.near.write(there, bytes) : order.near.read(there, bytes);
    order.far.advance(bytes);
    left -= bytes;
  }
}

#endif

}  // namespace sennit::detail
