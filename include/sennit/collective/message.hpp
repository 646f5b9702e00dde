// A message of a collective that did not pass inside its call. It lies at the front of a block of the engine's pool,
// before its stamp and the room for any data that does not move in place.
#pragma once

#include <sennit/collective/buffer.hpp>
#include <sennit/collective/fold.hpp>
#include <sennit/engine/core.hpp>

#include <array>
#include <new>
#include <optional>

namespace sennit::detail::collective {

class call;

// Hears each announcement's sender and length. It may throw.
struct listener {
  void (*hear)(void* user_data, call& current, int from, std::uint64_t bytes);
  void* user_data;
};

struct message : link {
  // The room is aligned, and the stamp ends where it begins.
  static constexpr std::size_t room_offset = 512;

  // Throws std::bad_alloc.
  [[nodiscard]] static message& make(block_pool& pool, call& home, int other, std::size_t room) {
    void* const block = room < unlimited / 2 ? pool.take_inline(room_offset + room) : nullptr;
    if (block == nullptr) throw std::bad_alloc();
    return *new (block) message(home, other, room);
  }
  void recycle(block_pool& pool) noexcept {
    const std::size_t bytes = room_offset + room_bytes;
    this->~message();
    pool.give_back_inline(this, bytes);
  }

  [[nodiscard]] mutable_bytes room() noexcept { return {reinterpret_cast<std::byte*>(this) + room_offset, room_bytes}; }
  // The stamp, and the room too unless a body follows.
  [[nodiscard]] mutable_bytes head_bytes() noexcept {
    return {room().data() - stamp::bytes, stamp::bytes + (has_body ? 0 : room_bytes)};
  }

  // NOLINTBEGIN(misc-non-private-member-variables-in-classes): the call moves a message through its round.
  call& home;
  int other;
  bool has_body = false;
  std::size_t room_bytes;
  std::array<operation*, 2> operations{};  // the head's and the body's; null if there is none
  // When the round ends, a receive's room is copied to `place` or combined.
  std::optional<cursor> place;
  std::optional<combination> how;
  std::optional<fold> folding;
  // NOLINTEND(misc-non-private-member-variables-in-classes)

 private:
  message(call& owner, int rank, std::size_t room) noexcept
      : link{this, this}, home(owner), other(rank), room_bytes(room) {}
};

static_assert(sizeof(message) + stamp::bytes <= message::room_offset);

}  // namespace sennit::detail::collective
