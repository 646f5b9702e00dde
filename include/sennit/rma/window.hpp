// A range of memory on every rank of a communicator, open to all of them. The range must outlive the window.
#pragma once

#include <sennit/rma/host.hpp>
#include <sennit/rma/remote_memory.hpp>

#include <chrono>
#include <climits>
#include <memory>
#include <span>
#include <vector>

namespace sennit {

class window : public remote_memory {
 public:
  window() = default;

  // Collective. Ranges may differ in size and rights, and may be empty.
  template <class Data>
  window(any_communicator& comm, Data&& memory, access rights = access::read_write) {
    open(comm, detail::bytes_to_open<Data>(memory), detail::rights_within<Data>(rights));
  }

  window(window&&) noexcept = default;
  window& operator=(window&& other) noexcept {
    if (this == &other) return *this;
    close();
    host_ = std::move(other.host_);
    visits_ = std::move(other.visits_);
    return *this;
  }

  // Collective: it completes this rank's accesses, and serves the others' until each has come here too or is lost.
  // While an exception unwinds it waits for no rank, and their later accesses to this one are refused.
  ~window() { close(); }

  // Returns the signal's value. The data of every put that it counts can then be read.
  std::int64_t wait_signal(awaited_signal which) { return wait_signal(which, detail::forever); }
  template <class Rep, class Period>
  std::int64_t wait_signal(awaited_signal which, std::chrono::duration<Rep, Period> patience) {
    static_cast<void>(live("wait_signal"));
    return host_->wait_signal(which, detail::saturated(patience));
  }

 private:
  static constexpr int opening_tag = INT_MAX - 8;
  static constexpr int closing_tag = INT_MAX - 7;

  // A key is for one peer, so every rank writes to every other. One that has failed sends blanks, which end the rest.
  [[gnu::cold, gnu::noinline]] void open(any_communicator& comm, mutable_bytes memory, access rights) {
    const auto size = static_cast<std::size_t>(comm.size());
    auto owned = std::make_unique<detail::host>("window", comm, memory, comm.size());
    auto visits = std::make_unique<detail::visitor>("window", comm, 0, comm.size(), false);
    std::vector<region_key> keys(2 * size);
    const std::span<region_key> given = std::span(keys).first(size);
    const std::span<region_key> taken = std::span(keys).last(size);
    std::exception_ptr trouble;
    try {
      for (std::size_t rank = 0; rank < size; ++rank) given[rank] = owned->admit(static_cast<int>(rank), rights);
    } catch (const error&) {
      trouble = std::current_exception();
      std::fill(given.begin(), given.end(), region_key{});
    }
    std::vector<request> letters = exchange(comm, opening_tag, given, taken);
    for (request& each : letters) each.wait(std::nothrow);
    if (trouble) std::rethrow_exception(trouble);
    taken[static_cast<std::size_t>(comm.rank())] = given[static_cast<std::size_t>(comm.rank())];
    for (int rank = 0; rank < comm.size(); ++rank) {
      const detail::key_fields& key = taken[static_cast<std::size_t>(rank)].fields;
      if (key.check != key.digest()) {
        const detail::peer& other = *owned->user().ranks().at(rank).first_context;
        detail::fail(errc::peer_lost, {"window: no key came from rank ", rank, " on ", other.host, ": ",
                                       other.lost ? other.cause : "it could not open its memory"});
      }
      visits->open(rank, key);
    }
    host_ = std::move(owned);
    visits_ = std::move(visits);
  }

  [[gnu::cold, gnu::noinline]] void close() noexcept {
    if (!host_) return;
    visits_.reset();
    try {
      for (request& each : exchange(host_->user().comm(), closing_tag, {}, {})) {
        host_->user().unwinding() ? each.detach() : static_cast<void>(each.wait(std::nothrow));
      }
      detail::send_what_waits(host_->user().engine());
    } catch (...) {  // NOLINT(bugprone-empty-catch): out of memory, and a destructor has nobody to tell
    }
    host_.reset();
  }

  // A message to and from every other rank: its key from each list, or nothing if they are empty.
  [[gnu::cold, gnu::noinline]] static std::vector<request> exchange(const any_communicator& comm, int tag,
                                                                    std::span<region_key> out,
                                                                    std::span<region_key> in) {
    any_communicator inner = detail::communicator_access::for_collectives(comm);
    const auto one = [](std::span<region_key> keys, int rank) {
      return keys.empty() ? keys : keys.subspan(static_cast<std::size_t>(rank), 1);
    };
    std::vector<request> letters;
    for (int step = 1; step < comm.size(); ++step) {
      const int to = (comm.rank() + step) % comm.size();
      const int from = (comm.rank() + comm.size() - step) % comm.size();
      letters.push_back(inner.irecv(one(in, from), {.from = from, .tag = tag}));
      letters.push_back(inner.isend(one(out, to), {.to = to, .tag = tag}));
    }
    return letters;
  }

  std::unique_ptr<detail::host> host_;
};

}  // namespace sennit
