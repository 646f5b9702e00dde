// What libfabric transports say to each other: the address, and the packets.
//
// A packet is one libfabric message: a ticket, then either frames, each behind its length, or one notice. A lone
// frame may be longer than its packet. Its body is then the next message, which is tagged.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/siphash.hpp>
#include <sennit/transport/setup.hpp>
#include <sennit/wire/little_endian.hpp>
#include <sennit/wire/record.hpp>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace sennit::detail {

inline constexpr std::size_t ofi_ticket_bytes = sizeof(std::uint64_t);
inline constexpr std::size_t ofi_length_bytes = sizeof(std::uint32_t);
inline constexpr std::size_t ofi_overhead = ofi_ticket_bytes + ofi_length_bytes;
inline constexpr std::size_t ofi_min_packet = 256;
inline constexpr std::size_t ofi_max_packet = 16 * mib;

// Names the sender to the receiver. It depends on both lives and on the receiver's secret, so neither a stranger nor a
// packet for an earlier owner of the address has a valid one. It is never 0.
[[nodiscard]] constexpr std::uint64_t ofi_ticket(std::uint64_t sender, std::uint64_t receiver,
                                                 const std::array<std::uint64_t, 2>& secret) noexcept {
  return siphash::of_words(secret, {sender, receiver}) | 1;
}

// The transport's own packet. The counts are of packets of frames, and cumulative, so notices may arrive in any order.
struct ofi_notice {
  static constexpr std::uint32_t mark = UINT32_MAX;  // where a frame has its length
  enum kind : std::uint16_t {
    receipt = 1,     // it only tells `received`. The first one, which opens the path, is the greeting.
    question = 2,    // send a receipt once `sent` packets have come
    disconnect = 4,  // the sender has cut the receiver off
  };

  little<std::uint64_t> ticket;
  little<std::uint32_t> marker;
  little<std::uint16_t> kinds;
  little<std::uint16_t> source_port;  // of the sender's connection, if it has just made one that can be severed; else 0
  little<std::uint64_t> sent;
  little<std::uint64_t> received;
};
static_assert(sizeof(ofi_notice) == 32);

// Takes the next frame off what follows a ticket. Nothing if it is malformed.
[[nodiscard]] inline std::optional<bytes_view> take_ofi_frame(bytes_view& rest) noexcept {
  if (rest.size() < ofi_length_bytes) return {};
  const std::size_t size = load_little<std::uint32_t>(rest.data());
  if (size > rest.size() - ofi_length_bytes) return {};
  const bytes_view frame = rest.subspan(ofi_length_bytes, size);
  rest = rest.subspan(ofi_length_bytes + size);
  return frame;
}

struct ofi_long_frame {
  // A message of 1 MiB fits, with its header.
  static constexpr std::size_t max_bytes = mib + 64;
  // The tcp provider reads 9,000 bytes ahead, and copies a tagged message for which no receive is posted. It reads the
  // end of a head this long exactly, so the head is seen before the body is.
  static constexpr std::size_t head_bytes = 16 * kib;
  static constexpr std::uint64_t count_mask = 0xffff;

  // `count` is that of the packets up to the head, so that a body cannot take the place of one that was lost.
  [[nodiscard]] static constexpr std::uint64_t tag(std::uint64_t ticket, std::uint64_t count) noexcept {
    return (ticket & ~count_mask) | (count & count_mask);
  }

  bytes_view head;
  std::size_t bytes;
  // Where packets may be lost, the receiver cannot count them, so the count follows the head.
  std::optional<std::uint64_t> count{};
};

// Reads all that follows a ticket as the start of a long frame. Nothing if it is malformed.
[[nodiscard]] inline std::optional<ofi_long_frame> read_ofi_long_frame(bytes_view rest) noexcept {
  constexpr std::size_t end = ofi_length_bytes + ofi_long_frame::head_bytes;
  if (rest.size() != end && rest.size() != end + sizeof(std::uint64_t)) return {};
  ofi_long_frame frame{rest.first(end).subspan(ofi_length_bytes), load_little<std::uint32_t>(rest.data())};
  if (rest.size() != end) frame.count = load_little<std::uint64_t>(&rest[end]);
  if (frame.bytes <= frame.head.size() || frame.bytes > ofi_long_frame::max_bytes) return {};
  return frame;
}

struct ofi_address {
  std::string kind;  // the provider and what else must agree, in words
  std::string name;  // from fi_getname
  std::string lifeline;
  std::uint32_t lane = 0;
  std::uint32_t packet_bytes = 0;
  bool one_host = false;
  bool real_writes = true;
  bool long_frames = false;
  std::uint64_t rma_bytes = 0;
  std::uint64_t stamps_address = 0;  // see memory.hpp
  std::uint64_t stamps_key = 0;

  [[nodiscard, gnu::cold]] std::string encode() const {
    record_writer out;
    out.string(kind).string(name).string(lifeline).number(lane).number(packet_bytes);
    out.number(std::uint32_t{one_host}).number(std::uint32_t{real_writes}).number(std::uint32_t{long_frames});
    return out.number(rma_bytes).number(stamps_address).number(stamps_key).bytes();
  }

  [[nodiscard, gnu::cold]] static std::optional<ofi_address> decode(std::string_view bytes) {
    record_reader in(bytes);
    ofi_address address{.kind = std::string(in.string()),
                        .name = std::string(in.string()),
                        .lifeline = std::string(in.string()),
                        .lane = in.number<std::uint32_t>(),
                        .packet_bytes = in.number<std::uint32_t>(),
                        .one_host = in.number<std::uint32_t>() != 0,
                        .real_writes = in.number<std::uint32_t>() != 0,
                        .long_frames = in.number<std::uint32_t>() != 0,
                        .rma_bytes = in.number<std::uint64_t>(),
                        .stamps_address = in.number<std::uint64_t>(),
                        .stamps_key = in.number<std::uint64_t>()};
    if (!in.finished() || address.name.empty() || address.packet_bytes < ofi_min_packet) return {};
    if (address.long_frames && address.packet_bytes < ofi_overhead + ofi_long_frame::head_bytes) return {};
    return address;
  }
};

}  // namespace sennit::detail
