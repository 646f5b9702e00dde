// What is to be sent next. A sink never calls a transport: it lists operations and peers here, and push() serves them
// in turn after the poll.
#pragma once

#include <sennit/base/list.hpp>
#include <sennit/engine/peer/peer.hpp>

#include <utility>

namespace sennit::detail {

class scheduler {
 public:
  [[nodiscard]] bool has_work() const noexcept { return !runnable_.empty() || !busy_.empty(); }

  // An operation that waits in a peer's queue runs from there.
  void schedule(operation& op) noexcept {
    if (op.isolated()) runnable_.push_back(op);
  }
  [[nodiscard]] bool has_runnable() const noexcept { return !runnable_.empty(); }
  [[nodiscard]] operation& next_runnable() noexcept { return runnable_.pop_front(); }

  // A peer stays listed until `drain` says that it has nothing left to send.
  void activate(peer& other) noexcept {
    if (other.isolated()) busy_.push_back(other);
  }
  template <class Drain>
  void drain_each(Drain drain) {
    busy_.for_each([&](peer& to) {
      if (drain(to)) to.unlink();
    });
  }

  // A peer is lost and not yet cut, or a communicator has operations to end. The peer is listed so that there is work.
  void note_fault(peer& concerned) noexcept {
    faults_ = true;
    activate(concerned);
  }
  [[nodiscard]] bool has_faults() const noexcept { return faults_; }
  void clear_faults() noexcept { faults_ = false; }

  // Whether a transport may be holding frames back for a fuller bundle.
  [[nodiscard]] bool unflushed() const noexcept { return unflushed_; }
  void note_bundled() noexcept { unflushed_ = true; }
  void note_flushed() noexcept { unflushed_ = false; }

  // Whether this poll has completed the last posted receive, so that further frames can wait.
  [[nodiscard]] bool sated() const noexcept { return sated_; }
  void set_sated(bool sated) noexcept { sated_ = sated; }

 private:
  bool unflushed_ = false;
  bool sated_ = false;
  bool faults_ = false;
  list<operation> runnable_;
  list<peer> busy_;
};

}  // namespace sennit::detail
