// The frames that engines exchange. All numbers are little-endian.
//
//   [number: 4 bytes, only on an unordered transport]  kind: 1  value: 7  word: 8  [body]  [payload]
//
//   kind      value              word                 body                                     payload
//   credit    bytes returned     offers returned
//   starved   bytes needed, or 0 context id           (0 asks for an offer; the sender waits)
//   borrow    bytes needed       context id           (the sender offers the message if it is refused)
//   loan      bytes lent         context id, offers   (nothing lent is a refusal)
//   overdraft bytes lent         context id, offers   (a loan to refund as soon as credit returns)
//   recall
//   refund    bytes given back   offers given back
//   fragment                     offset in message                                             the next bytes
//   segment   receiver's id      offset in message                                             bytes at that offset
//   ended     receiver's id      an errc
//   revoke    sender's id        label
//   marker    step of a suspend
//   notice    see engine/recovery/notice.hpp
//   opening   message length     label                [sender's id] the protocol's opening     the first bytes
//   packet    receiver's id      sender's id          the protocol's packet
//
// Kinds from first_protocol_kind up are a route's openings and packets, numbered in the order of its protocols. An id
// names an operation by index and generation. Every frame but a segment is numbered, and handled in that order.
#pragma once

#include <sennit/wire/little_endian.hpp>

#include <cstddef>
#include <cstdint>

namespace sennit {

inline constexpr std::uint32_t wire_version = 2;
inline constexpr std::size_t max_message_bytes = std::size_t{1} << 48;

namespace detail {

enum frame_kind : std::uint8_t {
  credit_kind,
  starved_kind,
  fragment_kind,
  segment_kind,
  ended_kind,
  revoke_kind,
  marker_kind,
  borrow_kind,
  loan_kind,
  overdraft_kind,
  recall_kind,
  refund_kind,
  notice_kind,
  first_protocol_kind = 16,
};

struct frame_header {
  static constexpr std::size_t bytes = 16;

  std::uint64_t head;
  std::uint64_t word;

  [[nodiscard]] static constexpr frame_header make(std::size_t kind, std::uint64_t value, std::uint64_t word) noexcept {
    return {value << 8 | kind, word};
  }
  [[nodiscard]] static frame_header read(const std::byte* from) noexcept {
    return {load_little<std::uint64_t>(from), load_little<std::uint64_t>(from + 8)};
  }
  void write(std::byte* to) const noexcept {
    store_little(to, head);
    store_little(to + 8, word);
  }

  [[nodiscard]] constexpr std::uint8_t kind() const noexcept { return static_cast<std::uint8_t>(head); }
  [[nodiscard]] constexpr std::uint64_t value() const noexcept { return head >> 8; }
};

inline constexpr std::size_t frame_number_bytes = 4;
inline constexpr std::uint8_t last_marker = 2;

}  // namespace detail
}  // namespace sennit
