// The memory that this rank has opened to others: a grant for each range and peer. Once close() has returned, nothing
// writes there by any way: messages are checked against the table, mappings pass a gate, and a device has lost its key.
#pragma once

#include <sennit/os/descriptor.hpp>
#include <sennit/os/shared_heap.hpp>
#include <sennit/rma/gate.hpp>
#include <sennit/rma/open_memory.hpp>
#include <sennit/rma/operations.hpp>

#include <poll.h>
#include <sys/syscall.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

namespace sennit::detail {

struct grant {
  gate private_gate{};                // for a holder that cannot map one
  gate* access_gate = &private_gate;  // else in the shared heap, which never gets it back
  peer* holder = nullptr;             // stays the same when the slot is used again, until it is lost
  grant* next_free = nullptr;
  std::uint32_t index = 0;
  open_memory memory;
  key_fields key{};  // its serial is 0 in a free slot
  region exposed_memory{};
  region exposed_gate{};
};

class grant_table {
 public:
  grant_table(core& engine, label context) noexcept : engine_(engine), context_(context) {}

  [[nodiscard, gnu::cold, gnu::noinline]] grant& open(peer& holder, const open_memory& memory, access_rights rights) {
    grant& made = slot_for(holder);
    holder.pin();
    made.memory = memory;
    key_fields& key = made.key = {};
    key.owner = engine_.local.who.id;
    key.holder = holder.id();
    key.serial = ++last_serial_;
    key.bytes = memory.bytes().size();
    key.process_space = engine_.local.who.where.process_space;
    key.grant = made.index;
    key.context = context_of(context_);
    key.rights = static_cast<std::uint8_t>(rights);
    key.misalignment = reinterpret_cast<std::uintptr_t>(memory.bytes().data()) % 8;
    if (key.bytes != 0 && holder.link_limits().rma_bytes != 0) open_directly(made);
    key.check = key.digest();
    made.access_gate->serial.store(key.serial);
    return made;
  }

  // Waits only for a holder that is in the middle of one copy, however long it has been stopped there.
  [[gnu::cold, gnu::noinline]] void close(grant& ended) noexcept {
    ended.key.serial = 0;
    ended.access_gate->serial.store(0);
    while (occupied(ended)) {
      try {
        condition_of left([&] { return ended.access_gate->inside.load() == 0; });
        want_watched(engine_, *ended.holder);
        wait_until(engine_, left, after(engine_.now(), std::chrono::milliseconds(1)));
      } catch (...) {  // NOLINT(bugprone-empty-catch): whatever a callback throws, the memory is not free yet
      }
    }
    if (ended.key.direct_rights != 0) conceal(ended, ended.exposed_memory);
    if (ended.key.gated != 0) conceal(ended, ended.exposed_gate);
    ended.holder->unpin();
    if (ended.holder->cut()) return vacate(ended);
    ended.next_free = std::exchange(free_[static_cast<std::size_t>(ended.holder->index)], &ended);
  }

  void forget(const peer& gone) noexcept {
    if (static_cast<std::size_t>(gone.index) >= free_.size()) return;
    for (grant* each = std::exchange(free_[static_cast<std::size_t>(gone.index)], nullptr); each != nullptr;) {
      vacate(*std::exchange(each, each->next_free));
    }
  }

  // Null unless the key is live, and was made for this peer.
  [[nodiscard]] grant* find(std::uint32_t index, std::uint64_t serial, const peer& holder) const noexcept {
    grant* const found = index < slots_.size() ? slots_[index].get() : nullptr;
    return found != nullptr && serial != 0 && found->key.serial == serial && found->holder == &holder ? found : nullptr;
  }

 private:
  static_assert(static_cast<std::uint8_t>(access_rights::read) == key_fields::readable &&
                static_cast<std::uint8_t>(access_rights::write) == key_fields::writable);

  grant& slot_for(peer& holder) {
    if (free_.size() < engine_.peers.numbers()) free_.resize(engine_.peers.numbers());
    grant*& first = free_[static_cast<std::size_t>(holder.index)];
    if (first != nullptr) return *std::exchange(first, first->next_free);
    const bool maps = ask_transport(engine_, holder, {memory_call::verb::maps});
    grant*& vacant = maps && vacant_with_gate_ != nullptr ? vacant_with_gate_ : vacant_;
    if (vacant == nullptr) {
      vacant = slots_.emplace_back(std::make_unique<grant>()).get();
      vacant->index = static_cast<std::uint32_t>(slots_.size() - 1);
    }
    if (maps && vacant->access_gate == &vacant->private_gate) {
      vacant->access_gate = new (shared_heap::of(*engine_.local.heap).allocate(sizeof(gate)).data()) gate{};
    }
    vacant->holder = &holder;
    return *std::exchange(vacant, vacant->next_free);
  }

  // The slot of a lost holder serves any other. Its gate does too, unless that holder could still step into it.
  void vacate(grant& slot) noexcept {
    if (!slot.holder->ended()) slot.access_gate = &slot.private_gate;
    slot.holder = nullptr;
    slot.access_gate->inside.store(0);
    slot.next_free = std::exchange(slot.access_gate != &slot.private_gate ? vacant_with_gate_ : vacant_, &slot);
  }

  // Gives the holder as much as can be taken back without its word. The rest goes by messages.
  void open_directly(grant& made) {
    key_fields& key = made.key;
    if (made.access_gate != &made.private_gate) {
      const open_memory access_gate({made.access_gate, sizeof(gate)});
      if (!expose(made, access_gate, key_fields::readable | key_fields::writable, made.exposed_gate)) return;
      key.gated = 1;
      key.gate = made.exposed_gate.key;
    }
    const std::uint8_t reading = key.rights & key_fields::readable;
    if (key.rights != reading && ask_transport(engine_, *made.holder, {memory_call::verb::stops_writes}) &&
        expose(made, made.memory, key.rights, made.exposed_memory)) {
      key.direct_rights = key.rights;
    } else if (reading != 0 && expose(made, made.memory, reading, made.exposed_memory)) {
      key.direct_rights = reading;
    }
    if (key.direct_rights != 0) key.memory = made.exposed_memory.key;
  }

  bool expose(const grant& made, const open_memory& memory, std::uint8_t rights, region& out) {
    return ask_transport(engine_, *made.holder,
                         {.what = memory_call::verb::expose,
                          .near = memory.bytes(),
                          .own = &out,
                          .rights = access_rights{rights},
                          .device = memory.device()});
  }

  void conceal(const grant& ended, region& exposed) noexcept {
    memory_call call{.what = memory_call::verb::conceal, .own = &exposed, .early = ended.key.gated == 0};
    engine_.call_memory(*ended.holder, call);
  }

  // A holder that this rank has cut off may only be stopped, so its process is asked for where it can be seen.
  [[nodiscard]] static bool occupied(const grant& ended) noexcept {
    const std::uint32_t process = ended.access_gate->inside.load();
    if (process == 0 || !ended.holder->lost()) return process != 0;
    if (process == gate::unknown_process) return false;
    const descriptor watch(static_cast<int>(::syscall(SYS_pidfd_open, process, 0)));
    pollfd exited{watch.get(), POLLIN, 0};
    return watch && ::poll(&exited, 1, 0) != 1;
  }

  core& engine_;
  label context_;
  std::vector<std::unique_ptr<grant>> slots_;
  std::vector<grant*> free_;  // by peer
  grant* vacant_ = nullptr;
  grant* vacant_with_gate_ = nullptr;
  std::uint64_t last_serial_ = 0;
};

}  // namespace sennit::detail
