// How a feature that most programs never use hooks into an engine. Without any, the engine walks an empty list.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/base/list.hpp>

#include <cstddef>
#include <cstdint>

namespace sennit::detail {

class peer;
struct group;
struct operation;

// An engine has at most one extension of each kind, but for remote calls and agreements, which have one for each
// communicator. Agreements have no descriptor.
enum class extension_kind : std::uint8_t { membership, calls, one_sided, collectives, agreement };
inline constexpr std::size_t extension_kinds = 5;

class extension : public link {
 public:
  explicit extension(extension_kind kind) noexcept : link{this, this}, kind_(kind) {}
  extension(const extension&) = delete;
  extension& operator=(const extension&) = delete;
  virtual ~extension() = default;

  [[nodiscard]] extension_kind kind() const noexcept { return kind_; }

  // Slow work, done beside the transports' own. Tells whether anything moved.
  virtual bool service() { return false; }
  // A sleeping rank wakes when this is readable, or after patience().
  [[nodiscard]] virtual int wait_fd() const noexcept { return -1; }
  [[nodiscard]] virtual duration patience() const noexcept { return forever; }

  // A poll has left some message unmatched.
  virtual void on_unexpected() noexcept {}
  // The peer has been cut.
  virtual void on_peer_lost(peer& /*gone*/) {}
  // The operations of that communicator have been ended. Called inside push(), perhaps more than once.
  virtual void on_revoked(const group& /*ranks*/) {}
  // Whether peers must have this queued send before they hear that this rank has begun to suspend.
  [[nodiscard]] virtual bool precedes_suspension(const operation& /*send*/) const noexcept { return false; }
  // The peer has begun to suspend. Called inside a sink.
  virtual void on_peer_suspending(const peer& /*silent*/) {}

 private:
  extension_kind kind_;
};

class extension_list {
 public:
  extension_list() = default;
  extension_list(const extension_list&) = delete;
  extension_list& operator=(const extension_list&) = delete;
  ~extension_list() {
    while (!all_.empty()) delete &all_.pop_front();
  }

  // An extension that has not been removed is deleted with the engine.
  void add(extension& one) noexcept { all_.push_back(one); }
  static void remove(extension& one) noexcept { one.unlink(); }

  [[nodiscard]] bool empty() const noexcept { return all_.empty(); }
  [[nodiscard]] extension* find(extension_kind kind) const noexcept {
    return all_.find_if([&](const extension& each) { return each.kind() == kind; });
  }

  template <class Visit>
  void for_each(Visit visit) const {
    all_.for_each(visit);
  }

 private:
  list<extension> all_;
};

}  // namespace sennit::detail
