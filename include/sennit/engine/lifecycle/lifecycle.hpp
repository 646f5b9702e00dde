// Where an engine is in its life, and what keeps it from moving on.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sennit::detail {

class lifecycle {
 public:
  // Calls that need a peer are refused.
  [[nodiscard]] bool suspended() const noexcept { return state_ >= state::suspending; }
  // The transports are closed for a suspend.
  [[nodiscard]] bool offline() const noexcept { return state_ >= state::suspended; }
  [[nodiscard]] bool closing() const noexcept {
    return state_ == state::closing || state_ == state::closed || state_ == state::closing_offline;
  }
  [[nodiscard]] bool closed() const noexcept { return state_ == state::closed; }
  [[nodiscard]] bool open() const noexcept { return state_ == state::open; }
  [[nodiscard]] bool runs_callbacks() const noexcept { return !suspended() || closing(); }

  void begin_suspending() noexcept { state_ = state::suspending; }
  void finish_suspending() noexcept { state_ = state::suspended; }
  void resume() noexcept {
    state_ = state::open;
    marker_ = 0;
  }
  void begin_closing() noexcept { state_ = suspended() ? state::closing_offline : state::closing; }
  // `holders` requests still have a slot. The last of them deletes the engine.
  void finish_closing(std::size_t holders) noexcept {
    state_ = state::closed;
    holders_ = holders;
  }
  void drop_holder() noexcept { --holders_; }
  [[nodiscard]] bool unreferenced() const noexcept { return closed() && holders_ == 0; }

  // The last step of a suspend that this rank has announced, or 0.
  [[nodiscard]] std::uint8_t marker() const noexcept { return marker_; }
  void note_marker(std::uint8_t step) noexcept { marker_ = step; }

  // Claimed messages, and live windows, regions and registration caches. Neither can outlast a suspend.
  [[nodiscard]] bool has_claims() const noexcept { return claims_ != 0; }
  void add_claim() noexcept { ++claims_; }
  void drop_claim() noexcept { --claims_; }
  [[nodiscard]] bool has_memory_users() const noexcept { return memory_users_ != 0; }
  void add_memory_user() noexcept { ++memory_users_; }
  void drop_memory_user() noexcept { --memory_users_; }

 private:
  enum class state : std::uint8_t { open, closing, closed, suspending, suspended, closing_offline };

  state state_ = state::open;
  std::uint8_t marker_ = 0;
  std::size_t memory_users_ = 0;
  std::size_t claims_ = 0;
  std::size_t holders_ = 0;
};

}  // namespace sennit::detail
