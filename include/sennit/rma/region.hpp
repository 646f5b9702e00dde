// Memory that one rank opens to one other, with no collective call, and can take back at any time.
#pragma once

#include <sennit/rma/key_owner.hpp>
#include <sennit/rma/remote_memory.hpp>

#include <chrono>
#include <climits>
#include <memory>

namespace sennit {

struct exposure {
  int to = INT_MIN;  // the only rank, or added peer, that can use the key
  access_rights rights = access_rights::read_write;
};

// The owner's end. The range must outlive it, or its revoke().
class exposed_region {
 public:
  exposed_region() = default;

  template <class Data>
  exposed_region(any_communicator& comm, Data&& memory, exposure terms) {
    open(comm, detail::memory_to_open<Data>(memory), {terms.to, detail::rights_within<Data>(terms.rights)});
  }

  [[nodiscard]] const region_key& key() const noexcept { return key_; }

  // Once it has returned, no write arrives and every access fails at its origin. It needs no call of the holder's.
  // The destructor does the same.
  void revoke() noexcept {
    if (owner_) owner_->revoke();
  }

  // Returns the signal's value. The data of every put that it counts can then be read.
  std::int64_t wait_signal(awaited_signal which) { return wait_signal(which, detail::forever); }
  template <class Rep, class Period>
  std::int64_t wait_signal(awaited_signal which, std::chrono::duration<Rep, Period> patience) {
    if (!owner_) detail::fail(errc::invalid_state, {"wait_signal: this region is empty, or was moved from"});
    return owner_->wait_signal(which, detail::saturated(patience));
  }

 private:
  friend detail::rma_access;

  [[gnu::cold, gnu::noinline]] void open(any_communicator& comm, const detail::open_memory& memory, exposure terms) {
    if (terms.to == INT_MIN) detail::fail(errc::invalid_argument, {"exposed_region: no holder is given. Set .to."});
    owner_ = std::make_unique<detail::key_owner>("exposed_region", comm, memory, 1);
    key_ = owner_->admit(terms.to, terms.rights);
  }

  std::unique_ptr<detail::key_owner> owner_;
  region_key key_;
};

// The holder's end. Its destructor completes what is pending, unless an exception is unwinding.
class remote_region : public remote_memory {
 public:
  remote_region() = default;

  [[gnu::cold, gnu::noinline]] remote_region(any_communicator& comm, const region_key& key) {
    const detail::group& ranks = detail::communicator_access::ranks(comm);
    const detail::core& engine = *ranks.home;
    const detail::guard held(engine);
    if (key.fields.check != key.fields.digest()) refuse("this is not a key: it is blank or damaged");
    if (key.fields.holder != engine.local.who.id)
      refuse("the key was made for another rank or communicator, or before a resume");
    for (int rank = 0; ranks.has(rank); ++rank) {
      const detail::peer* const other = ranks.at(rank).endpoint;
      if (other->id() != key.fields.owner) continue;
      holder_ = std::make_unique<detail::key_holder>("remote_region", comm, rank, 1, true);
      holder_->open(rank, key.fields);
      return;
    }
    refuse("the key's owner is not in this communicator");
  }

  [[nodiscard]] int owner() const { return live("owner").at("owner", INT_MIN).rank; }

 private:
  [[noreturn]] static void refuse(const char* why) { detail::fail(errc::access_denied, {"remote_region: ", why}); }
};

}  // namespace sennit
