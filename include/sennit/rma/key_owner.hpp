// The owner's side of one window or exposed region: its grants, and the wait for a signal.
#pragma once

#include <sennit/iov/data.hpp>
#include <sennit/rma/memory_user.hpp>
#include <sennit/rma/open_memory.hpp>
#include <sennit/rma/remote_segment.hpp>
#if SENNIT_DEFINITIONS
#include <sennit/rma/service.hpp>
#endif

#include <chrono>
#include <cstdint>
#include <optional>
#include <vector>

namespace sennit {

// A signal in this rank's own memory, and the value to wait for.
struct awaited_signal {
  detail::quantity byte_offset = 0;
  std::int64_t at_least = 1;
  int from = any_source;  // the rank whose loss ends the wait; with any_source, it takes the loss of all
};

namespace detail {

template <class Data>
[[nodiscard]] open_memory memory_to_open(Data& data) noexcept {
  if constexpr (check_sendable<Data>()) {
    static_assert(flat<Data> || device_data<Data>, "sennit: a window or region needs contiguous memory, not a layout.");
    static_assert(borrowed<Data>, "sennit: a window or region over a temporary would dangle. Keep it in a variable.");
    return open_memory(cursor_of(data));
  }
  return {};
}

// Constant memory is open for reading only, whatever is asked.
template <class Data>
[[nodiscard]] constexpr access_rights rights_within(access_rights asked) noexcept {
  const auto most = static_cast<std::uint8_t>(is_writable<Data>() ? access_rights::read_write : access_rights::read);
  return static_cast<access_rights>(static_cast<std::uint8_t>(asked) & most);
}

class key_owner {
 public:
  [[gnu::cold]] key_owner(const char* call, any_communicator& comm, const open_memory& memory, int holders);
  key_owner(const key_owner&) = delete;
  key_owner& operator=(const key_owner&) = delete;
  [[gnu::cold]] ~key_owner() { revoke(); }

  [[nodiscard]] const memory_user& user() const noexcept { return user_; }
  // In the order of admit().
  [[nodiscard]] const key_fields& key_of(int holder) const noexcept;

  // At most as often as there are holders.
  [[nodiscard, gnu::cold]] region_key admit(int rank, access_rights rights);

  [[gnu::cold]] void revoke() noexcept;

  // For a wait that may outlast this object. Revoking takes it off the list.
  void add_watcher(link& watcher) noexcept { watchers_.push_back(watcher); }

  void check_signal(awaited_signal which) const;

  std::int64_t wait_signal(awaited_signal which, duration patience);

  // NOLINTBEGIN(misc-non-private-member-variables-in-classes)
  struct signal_wait final : condition {
    signal_wait(key_owner& waiter, awaited_signal wanted, bool endless) noexcept
        : self(waiter), which(wanted), forever(endless) {}

    [[nodiscard]] bool met() override {
      if (self.user_.ranks().revoked) throw_barred("wait_signal", self.user_.ranks(), {errc::revoked});
      const std::optional<std::uint64_t> word = self.memory_.load(which.byte_offset);
      if (!word) fail(errc::io_error, {"wait_signal: ", device_copy_failed});
      seen = static_cast<std::int64_t>(*word);
      return seen >= which.at_least;
    }

    void stalled() override { self.on_stalled(*this); }

    key_owner& self;
    awaited_signal which;
    std::int64_t seen = 0;
    bool forever;
  };
  // NOLINTEND(misc-non-private-member-variables-in-classes)

 private:
  void on_stalled(signal_wait& wait);

  memory_user user_;
  grant_table& table_;
  open_memory memory_;
  std::vector<grant*> grants_;
  list<link> watchers_;
};

#if SENNIT_DEFINITIONS

SENNIT_DECL key_owner::key_owner(const char* call, any_communicator& comm, const open_memory& memory, int holders)
    : user_(call, comm), table_(service_of(user_, call).grants), memory_(memory) {
  grants_.reserve(static_cast<std::size_t>(holders));
}

SENNIT_DECL const key_fields& key_owner::key_of(int holder) const noexcept {
  return grants_[static_cast<std::size_t>(holder)]->key;
}

SENNIT_DECL region_key key_owner::admit(int rank, access_rights rights) {
  const guard held(user_.engine());
  if (!user_.ranks().has(rank)) refuse_rank(user_.ranks(), rank).raise("exposed_region");
  return {grants_.emplace_back(&table_.open(*user_.ranks().at(rank).endpoint, memory_, rights))->key};
}

[[gnu::noinline]] SENNIT_DECL void key_owner::revoke() noexcept {
  if (is_forked_copy(user_.engine())) return;
  const guard held(user_.engine());
  while (!watchers_.empty()) watchers_.pop_front();
  for (grant* each : std::exchange(grants_, {})) table_.close(*each);
}

SENNIT_DECL void key_owner::check_signal(awaited_signal which) const {
  const bool aligned = (reinterpret_cast<std::uintptr_t>(memory_.bytes().data()) + which.byte_offset) % 8 == 0;
  if (!fits(which.byte_offset, 8, memory_.bytes().size()) || !aligned) {
    fail(errc::invalid_argument, {"wait_signal: byte_offset ", static_cast<std::ptrdiff_t>(which.byte_offset),
                                  " is not an aligned 64-bit word of these ", memory_.bytes().size(), " bytes"});
  }
  if (which.from != any_source && !user_.ranks().has(which.from))
    refuse_rank(user_.ranks(), which.from).raise("wait_signal");
}

[[gnu::noinline]] SENNIT_DECL std::int64_t key_owner::wait_signal(awaited_signal which, duration patience) {
  core& engine = user_.engine();
  const guard held(engine);
  check_signal(which);
  signal_wait wanted(*this, which, patience == forever);
  // A store to mapped memory moves nothing that a poll would notice, so the word itself is watched first.
  const bool spins = !engine.facts.thread_safe && !engine.waits.looks_once() && patience > duration::zero() &&
                     memory_.device() == nullptr;
  for (int round = spins ? 256 : 0; round != 0 && !wanted.met(); --round) {
    engine.poll();
    run_callbacks(engine);
  }
  if (!wanted.met() && !wait_until(engine, wanted, patience == forever ? never : after(engine.now(), patience))) {
    fail(errc::timed_out, {"wait_signal: timed out with the signal at ", wanted.seen, ", short of ", which.at_least});
  }
  return wanted.seen;
}

SENNIT_DECL void key_owner::on_stalled(signal_wait& wait) {
  // Only a holder clears this, at the cost of one needless wake-up, since another wait may still need it.
  for (grant* each : grants_) each->access_gate->owner_sleeps.store(true);
  core& engine = user_.engine();
  const peer* const named = wait.which.from != any_source ? user_.ranks().at(wait.which.from).endpoint : nullptr;
  const peer* gone = nullptr;
  for (const grant* each : grants_) {
    if (each->holder == engine.self() || (named != nullptr && each->holder != named)) continue;
    if (!each->holder->lost()) return want_watched(engine, *each->holder);
    gone = each->holder;
  }
  if (wait.met()) return;
  if (gone != nullptr) {
    fail(errc::peer_lost,
         {"wait_signal: the signal is at ", wait.seen, ", short of ", wait.which.at_least, ", and rank ",
          user_.ranks().rank_of(gone->rank), " on ", gone->host(), " is lost: ", gone->cause()});
  }
  if (wait.forever && !engine.facts.thread_safe)
    fail(errc::invalid_state, {"wait_signal: no other rank holds a key with which to signal"});
}

#endif

}  // namespace detail
}  // namespace sennit
