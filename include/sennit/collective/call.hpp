// One rank's part in one collective. A rank that meets an error still sends and receives every message of the
// algorithm, but empty, with the error in the tag. So nobody waits for ever, and nothing is left for the next call.
#pragma once

#include <sennit/any_communicator.hpp>

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <exception>
#include <new>
#include <string>

namespace sennit::detail::collective {

enum class kind : std::uint8_t { barrier, broadcast, reduce, allreduce, scan, gather, scatter, allgather, alltoall };

[[nodiscard, gnu::cold]] inline const char* name_of(kind which) noexcept {
  switch (which) {
    case kind::barrier: return "barrier";
    case kind::broadcast: return "broadcast";
    case kind::reduce: return "reduce";
    case kind::allreduce: return "allreduce";
    case kind::scan: return "scan";
    case kind::gather: return "gather";
    case kind::scatter: return "scatter";
    case kind::allgather: return "allgather";
    case kind::alltoall: return "alltoall";
  }
  return "another collective";
}

// What a message's tag tells. It stays below 2^30, and so clear of the tags that other collective parts reserve.
struct stamp {
  static constexpr int unnamed = (1 << 20) - 1;

  kind which;
  bool more;  // the sender has more for the receiver, as a long algorithm does
  errc fault = errc::ok;
  int culprit = 0;  // the rank that was lost, or that found the fault

  [[nodiscard]] int tag() const noexcept {
    return static_cast<int>(which) | int{more} << 4 | static_cast<int>(fault) << 5 | std::min(culprit, unnamed) << 10;
  }
  [[nodiscard]] static stamp of(int tag) noexcept {
    return {static_cast<kind>(tag & 15), (tag & 16) != 0, static_cast<errc>(tag >> 5 & 31), tag >> 10};
  }
};

class call {
 public:
  call(any_communicator& comm, kind which) : inner_(communicator_access::for_collectives(comm)), which_(which) {
    const guard held(engine());
    if (engine().life.suspended()) refuse_suspended().raise(name_of(which));
  }
  // A root out of range is refused before any message, since no rank could tell what its part is.
  call(any_communicator& comm, kind which, int root) : call(comm, which) {
    if (root >= 0 && root < size()) return;
    fail(errc::invalid_argument, {name_of(which), ": the root ", root, " is no rank; the ranks are 0 to ", size() - 1});
  }

  [[nodiscard]] int rank() const noexcept { return inner_.rank(); }
  [[nodiscard]] int size() const noexcept { return inner_.size(); }
  // The rank `distance` places on, round the ring. The distance is from -size() to size().
  [[nodiscard]] int neighbour(int distance) const noexcept {
    const std::int64_t place = std::int64_t{rank()} + distance;
    return static_cast<int>(place < 0 ? place + size() : place < size() ? place : place - size());
  }
  [[nodiscard]] core& engine() const noexcept { return *communicator_access::ranks(inner_).home; }

  // Why this rank's data is no longer to be trusted, or errc::ok.
  [[nodiscard]] errc fault() const noexcept { return fault_; }
  [[nodiscard]] bool spoiled() const noexcept { return fault_ != errc::ok; }

  [[nodiscard]] request isend(bytes_view data, int to, bool more = false) {
    return inner_.isend(spoiled() ? bytes_view{} : data, {to, stamp{which_, more, fault_, culprit_}.tag()});
  }
  [[nodiscard]] request isend(const pieces_layout& data, int to) {
    return spoiled() ? isend(bytes_view{}, to) : inner_.isend(data, {to, stamp{which_, false}.tag()});
  }
  // A send that fails is this rank's error, but does its data no harm.
  void settle(request& send, int to) {
    const errc outcome = send.wait(std::nothrow).error;
    if (outcome != errc::ok) note_link_failure(outcome, to);
  }
  void send(bytes_view data, int to) {
    request sending = isend(data, to);
    settle(sending, to);
  }

  // These two return whether the sender has more.
  [[gnu::noinline]] bool receive(mutable_bytes data, int from, bool more = false) {
    return check(inner_.recv(spoiled() ? mutable_bytes{} : data, {from, any_tag}, std::nothrow), data.size(), from,
                 more);
  }
  bool exchange(bytes_view out, int to, mutable_bytes in, int from, bool more = false) {
    request sending = isend(out, to, more);
    const bool theirs = receive(in, from, more);
    settle(sending, to);
    return theirs;
  }

  // Its outcome goes to check().
  template <class Data>
  [[nodiscard]] request irecv(const Data& data, int from) {
    return spoiled() ? inner_.irecv(mutable_bytes{}, {from, any_tag}) : inner_.irecv(data, {from, any_tag});
  }
  bool check(const status& got, std::size_t bytes, int from, bool more = false) {
    if (got.error == errc::ok && got.bytes == bytes && got.tag == stamp{which_, more}.tag()) [[likely]] {
      return more;
    }
    return diagnose(got, bytes, from);
  }

  // For what goes wrong on this rank itself.
  [[gnu::cold, gnu::noinline]] void spoil(errc code, phrases words) {
    note(code, words);
    spread(code, rank());
  }
  [[gnu::cold, gnu::noinline]] void spoil_with_current_exception() {
    if (failure_ == errc::ok) thrown_ = std::current_exception();
    spoil(errc::invalid_argument, {});
  }

  // Throws the first failure.
  void finish() const {
    if (failure_ == errc::ok) return;
    if (thrown_) std::rethrow_exception(thrown_);
    fail(failure_, {name_of(which_), ": ", words_});
  }

 private:
  [[gnu::cold, gnu::noinline]] void note(errc code, phrases words) {
    if (failure_ != errc::ok) return;
    failure_ = code;
    append(words_, words);
  }

  // Other faults outrank a loss, since ranks that disagree must not go on to a second phase.
  void spread(errc code, int culprit) noexcept {
    if (spoiled() && (fault_ != errc::peer_lost || code == errc::peer_lost)) return;
    fault_ = code;
    culprit_ = culprit;
  }

  [[gnu::cold, gnu::noinline]] void note_link_failure(errc code, int other) {
    const peer& gone = *communicator_access::ranks(inner_).at(other).endpoint;
    if (code == errc::peer_lost) return note(code, {"rank ", other, " on ", gone.host(), " is lost: ", gone.cause()});
    note(code, {"a message between this rank and rank ", other, " failed: ", to_string(code)});
  }

  [[gnu::cold, gnu::noinline]] bool diagnose(const status& got, std::size_t bytes, int from) {
    if (got.error != errc::ok && got.error != errc::truncated) {
      note_link_failure(got.error, from);
      spread(got.error, got.error == errc::peer_lost ? from : rank());
      return false;
    }
    const stamp theirs = stamp::of(got.tag);
    if (theirs.which != which_ || theirs.culprit > stamp::unnamed) {
      const char* other = theirs.culprit > stamp::unnamed ? "another collective" : name_of(theirs.which);
      spoil(errc::mismatch, {"rank ", from, " is in ", other, ". All ranks must make the same calls in one order."});
      return false;
    }
    if (theirs.fault != errc::ok) {
      const char* what = theirs.fault == errc::peer_lost          ? " is lost"
                         : theirs.fault == errc::mismatch         ? " found that the ranks' sizes or calls differ"
                         : theirs.fault == errc::invalid_argument ? " has a wrong argument, or its operator threw"
                                                                  : " has failed";
      note(theirs.fault, {"rank ", theirs.culprit, theirs.culprit == stamp::unnamed ? " or above" : "", what});
      spread(theirs.fault, theirs.culprit);
    } else if (!spoiled()) {
      const bool longer = got.error == errc::truncated || (got.bytes == bytes && theirs.more);
      spoil(errc::mismatch, {"the ranks' sizes differ: this rank expected ", bytes, " bytes from rank ", from,
                             ", which has ", longer ? "more" : "another amount"});
    }
    return theirs.more;
  }

  any_communicator inner_;
  kind which_;
  errc fault_ = errc::ok;
  errc failure_ = errc::ok;
  int culprit_ = 0;
  std::string words_;
  std::exception_ptr thrown_;
};

// The optional last argument of every collective.
template <class Argument>
concept nothrow_tag = std::same_as<Argument, std::nothrow_t>;

template <nothrow_tag... Nothrow, class Body>
status outcome_of(Body body) {
  if constexpr (sizeof...(Nothrow) == 0) {
    body();
  } else {
    try {
      body();
    } catch (const error& failure) {
      return {.error = failure.code()};
    }
  }
  return {};
}

}  // namespace sennit::detail::collective
