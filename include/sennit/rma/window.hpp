// A range of memory on every rank of a communicator, open to all of them. The range must outlive the window.
#pragma once

#include <sennit/rma/key_owner.hpp>
#include <sennit/rma/remote_memory.hpp>
#if SENNIT_DEFINITIONS
#include <sennit/rma/window_release.hpp>
#endif

#include <algorithm>
#include <chrono>
#include <climits>
#include <exception>
#include <memory>
#include <vector>

namespace sennit {

class window : public remote_memory {
 public:
  window() = default;

  // Collective. Ranges may differ in size and rights, and may be empty.
  template <class Data>
  window(any_communicator& comm, Data&& memory, access_rights rights = access_rights::read_write) {
    open(comm, detail::memory_to_open<Data>(memory), detail::rights_within<Data>(rights));
  }

  window(window&& other) noexcept { take(other); }
  window& operator=(window&& other) noexcept {
    if (this == &other) return *this;
    close();
    take(other);
    return *this;
  }

  // Collective: it completes this rank's accesses, and serves the others' until each has come here too or is lost.
  // On a revoked communicator it waits only until each has heard of that, since none accesses the window afterwards.
  // While an exception unwinds it waits for no rank, and their later accesses to this one are refused: with
  // errc::peer_lost or errc::revoked if it knew of such a fault.
  ~window() { close(); }

  // Returns the signal's value. The data of every put that it counts can then be read.
  std::int64_t wait_signal(awaited_signal which) { return wait_signal(which, detail::forever); }
  template <class Rep, class Period>
  std::int64_t wait_signal(awaited_signal which, std::chrono::duration<Rep, Period> patience) {
    static_cast<void>(live("wait_signal"));
    return owner_->wait_signal(which, detail::saturated(patience));
  }

 private:
  friend detail::rma_access;

  // One of the collectives' tags.
  static constexpr int opening_tag = INT_MAX - 8;

  // A key is for one peer, so every rank writes to every other. One that has failed sends blanks, which end the rest.
  [[gnu::cold]] void open(any_communicator& comm, const detail::open_memory& memory, access_rights rights);

  [[gnu::cold]] static std::vector<region_key> exchange(any_communicator& comm, const std::vector<region_key>& given);

  void take(window& other) noexcept {
    owner_ = std::move(other.owner_);
    holder_ = std::move(other.holder_);
    closer_ = std::move(other.closer_);
    if (closer_) closer_->object = this;
  }

  [[gnu::cold]] void close() noexcept;

  // Each rank tells each other that it has done with that one's key. The message is named after the key, so it meets
  // neither a collective nor another window's, in whatever order ranks leave.
  [[gnu::cold]] void exchange_release(bool waits);

  std::unique_ptr<detail::key_owner> owner_;
  std::unique_ptr<detail::closer> closer_;
};

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL void window::open(any_communicator& comm, const detail::open_memory& memory,
                                                access_rights rights) {
  auto owned = std::make_unique<detail::key_owner>("window", comm, memory, comm.size());
  auto holder = std::make_unique<detail::key_holder>("window", comm, 0, comm.size(), false);
  auto closer = std::make_unique<detail::closer>();
  std::vector<region_key> given(static_cast<std::size_t>(comm.size()));
  std::exception_ptr trouble;
  try {
    int rank = 0;
    for (region_key& key : given) key = owned->admit(rank++, rights);
  } catch (const error&) {
    trouble = std::current_exception();
    std::fill(given.begin(), given.end(), region_key{});
  }
  const std::vector<region_key> taken = exchange(comm, given);
  if (trouble) std::rethrow_exception(trouble);
  int missing = -1;
  for (int rank = 0; rank < comm.size(); ++rank) {
    const detail::key_fields& key = taken[static_cast<std::size_t>(rank)].fields;
    if (key.check == key.digest()) {
      holder->open(rank, key);
    } else {
      missing = rank;
    }
  }
  owner_ = std::move(owned);
  holder_ = std::move(holder);
  const detail::guard held(owner_->user().engine());
  if (missing < 0) {
    closer->close = [](void* self) noexcept { static_cast<window*>(self)->close(); };
    closer->object = this;
    closer_ = std::move(closer);
    return owner_->user().engine().closers.add(*closer_);
  }
  // A rank that died half-way may have left others with a whole window, whose closing waits for this one.
  exchange_release(false);
  if (comm.revoked()) detail::throw_barred("window", owner_->user().ranks(), {errc::revoked});
  const detail::peer& other = *owner_->user().ranks().at(missing).endpoint;
  detail::fail(errc::peer_lost, {"window: no key came from rank ", missing, " on ", other.host(), ": ",
                                 other.lost() ? other.cause() : "it could not open its memory"});
}

SENNIT_DECL std::vector<region_key> window::exchange(any_communicator& comm, const std::vector<region_key>& given) {
  any_communicator inner = detail::communicator_access::for_collectives(comm);
  std::vector<region_key> taken(given.size());
  std::vector<request> notices;
  for (int step = 0; step < comm.size(); ++step) {
    const int to = (comm.rank() + step) % comm.size();
    const int from = (comm.rank() + comm.size() - step) % comm.size();
    notices.push_back(inner.irecv(taken[static_cast<std::size_t>(from)], {.from = from, .tag = opening_tag}));
    notices.push_back(inner.isend(given[static_cast<std::size_t>(to)], {.to = to, .tag = opening_tag}));
  }
  for (request& each : notices) each.wait(std::nothrow);
  return taken;
}

[[gnu::noinline]] SENNIT_DECL void window::close() noexcept {
  if (!owner_ || detail::is_forked_copy(owner_->user().engine())) return;
  {
    const detail::guard held(owner_->user().engine());
    std::exchange(closer_, {})->unlink();
  }
  holder_->settle();
  try {
    exchange_release(!owner_->user().unwinding());
  } catch (...) {  // NOLINT(bugprone-empty-catch): out of memory, and a destructor has nobody to tell
  }
  holder_.reset();
  owner_.reset();
}

[[gnu::noinline]] SENNIT_DECL void window::exchange_release(bool waits) {
  const detail::guard held(owner_->user().engine());
  const detail::memory_user& user = owner_->user();
  detail::core& engine = user.engine();
  std::vector<request> notices;
  const auto notice = [&](detail::peer& other, const detail::key_fields& key, bool sending) -> detail::operation& {
    const detail::label what = detail::with_tag(detail::context_label(key.context + 1), key.serial & INT_MAX);
    detail::operation& op = detail::make_internal(engine, other, what, {}, sending, {});
    op.flags = 0;
    notices.push_back(detail::request_access::pending(op));
    return op;
  };
  for (int rank = 0; rank < user.ranks().size; ++rank) {
    const detail::remote_segment& segment = holder_->at("window", rank);
    if (segment.owner == nullptr || segment.owner == engine.self()) continue;
    detail::start_receive(engine, notice(*segment.owner, owner_->key_of(rank), false));
    detail::enqueue(engine, notice(*segment.owner, segment.key, true));
  }
  if (!waits) detail::tell_why_window_ends(*user.ranks().faults);
  detail::send_what_waits(engine);
  if (waits) detail::await_releases(*user.ranks().faults, notices);
  for (request& each : notices) each.detach();
}

#endif

}  // namespace sennit
