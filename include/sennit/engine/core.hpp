// One engine: its parts, held by value. Each part keeps its own invariants and knows neither the engine nor a
// transport. The functions in the folders beside this file take a core, and join the parts up.
#pragma once

#include <sennit/base/block_pool.hpp>
#include <sennit/base/cold.hpp>
#include <sennit/base/compilation.hpp>
#include <sennit/base/options.hpp>
#include <sennit/engine/lifecycle/closers.hpp>
#include <sennit/engine/lifecycle/configuration.hpp>
#include <sennit/engine/lifecycle/lifecycle.hpp>
#include <sennit/engine/lifecycle/query_server.hpp>
#include <sennit/engine/matching/context_ids.hpp>
#include <sennit/engine/operation/buffer_quota.hpp>
#include <sennit/engine/operation/operation_table.hpp>
#include <sennit/engine/operation/staging.hpp>
#include <sennit/engine/peer/peer_table.hpp>
#include <sennit/engine/progress/dispatcher.hpp>
#include <sennit/engine/progress/extension.hpp>
#include <sennit/engine/progress/fast_gate.hpp>
#include <sennit/engine/progress/scheduler.hpp>
#include <sennit/engine/recovery/fault_record.hpp>
#include <sennit/engine/route/route_set.hpp>
#include <sennit/engine/waiting/monitor.hpp>
#include <sennit/engine/waiting/waiter.hpp>
#include <sennit/match/posted.hpp>
#include <sennit/match/unexpected.hpp>

#include <memory>
#include <string>
#include <utility>

namespace sennit::detail {

class keyring;

// What connect() found out about this endpoint. Nothing else writes it.
struct local_endpoint {
  identity who;
  std::shared_ptr<chunk_table> heap;
  std::shared_ptr<const keyring> keys;  // of a route that encrypts
  std::string cards;
  std::string route_failures;       // why routes that are missing here could not open
  std::string devices;              // a line for each route, if options::report is set
  std::uint64_t first_arrival = 0;  // messages with an earlier number came over transports that a suspend has closed
  bool oversubscribed = false;      // the host has more ranks than CPUs
};

// NOLINTBEGIN(misc-non-private-member-variables-in-classes): the public members are parts that keep their own state.
class core : public route_set {
 public:
  [[gnu::cold]] core(const options& numbers, const stack_facts& type);
  [[gnu::cold]] ~core() override;

  [[gnu::always_inline]] void flush_if_due() {
    if (work.unflushed()) flush();
  }
  [[nodiscard]] peer* self() const noexcept { return peers.self(); }
  [[nodiscard]] bool has_callbacks(callbacks which = callbacks::all) const noexcept {
    return completions.has_due(which) && life.runs_callbacks();
  }

  // Null unless threads or an event loop share the engine.
  [[nodiscard]] monitor* lock() const noexcept { return lock_; }
  void adopt_lock(monitor* made) noexcept { lock_ = made; }

  // Null if the rank has one endpoint.
  [[nodiscard]] siblings* family() const noexcept { return family_; }
  void set_family(siblings* all) noexcept { family_ = all; }

 private:
  monitor* lock_ = nullptr;

 public:
  // The parts that every message touches come first.
  fast_gate gate;
  scheduler work;
  lifecycle life;
  operation_table operations{this};
  posted_receives posted;
  unexpected_messages unexpected;
  dispatcher completions;
  peer_table peers;
  context_ids contexts;

  stack_facts facts;  // fixed, but that a communicator_mutex may set `thread_safe`
  const options settings;
  block_pool pool;
  waiter waits;
  buffer_quota buffered_sends;
  stager_list stagers;
  local_endpoint local;
  std::unique_ptr<registrar> registrations;
  extension_list extensions;
  fault_records faults;
  closer_list closers;
  configuration configured;  // set as the engine is made
  query_server queries;

 private:
  siblings* family_ = nullptr;
};
// NOLINTEND(misc-non-private-member-variables-in-classes)

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN

SENNIT_DECL core::core(const options& numbers, const stack_facts& type)
    : facts(type),
      settings(numbers),
      pool(numbers.unexpected_bytes),
      waits(saturated(numbers.spin_time)),
      buffered_sends(numbers.buffered_bytes) {}

SENNIT_DECL core::~core() { delete lock_; }

SENNIT_COLD_END
#endif

// A forked child that calls exit() runs the destructors of its parent's objects. They must not speak for the rank.
[[nodiscard, gnu::cold]] inline bool is_forked_copy(const core& engine) noexcept {
  const std::uint32_t process = engine.local.who.where.process;
  return process != 0 && process != static_cast<std::uint32_t>(::getpid()) && !engine.life.offline();
}

// Holds the engine's lock, if it has one. Every public call has a guard, or has seen that there is no lock.
class guard {
 public:
  [[gnu::always_inline]] explicit guard(const core& engine) noexcept : lock_(engine.lock()) {
    if (lock_ != nullptr) [[unlikely]] {
      lock_->enter();
    }
  }
  guard(const guard&) = delete;
  guard& operator=(const guard&) = delete;
  [[gnu::always_inline]] ~guard() {
    if (lock_ != nullptr) [[unlikely]] {
      lock_->leave();
    }
  }

 private:
  monitor* lock_;
};

}  // namespace sennit::detail
