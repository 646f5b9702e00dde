// What one-sided access puts on the wire: keys, and the accesses that travel as messages.
//
//   request, with tag 0:       access_header  wire_extent...  [the data of a put]
//   answer, with reply_tag:    the data of a get, or else one word; nothing at all if the access is refused, and
//                              one byte too many if a copy on the owner's device has failed
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/os/host.hpp>
#include <sennit/transport/region.hpp>
#include <sennit/wire/little_endian.hpp>

#include <cstddef>
#include <cstdint>

namespace sennit {
namespace detail {

struct key_fields {
  static constexpr std::uint8_t readable = 1;
  static constexpr std::uint8_t writable = 2;

  little<std::uint64_t> owner;  // identities, which mean the same in every communicator
  little<std::uint64_t> holder;
  little<std::uint64_t> serial;  // never 0, and never used again by this owner
  little<std::uint64_t> bytes;
  little<std::uint64_t> process_space;
  little<std::uint32_t> grant;
  little<std::uint32_t> context;  // where requests go
  remote_key memory;
  remote_key gate;
  std::uint8_t rights;
  std::uint8_t direct_rights;  // those that `memory` gives without the owner's help
  std::uint8_t gated;
  std::uint8_t misalignment;  // the first byte's address, modulo 8
  little<std::uint64_t> check;

  // Catches a key that was never filled in, or was damaged on its way. It is no defence against forgery.
  [[nodiscard]] std::uint64_t digest() const noexcept {
    return fnv_hash({reinterpret_cast<const char*>(this), offsetof(key_fields, check)});
  }
};

enum class access_verb : std::uint8_t { put, put_signal, get, fetch_add, compare_swap };

struct access_header {
  little<std::uint64_t> serial;
  little<std::uint64_t> word_offset;  // of a signal or an atomic
  little<std::uint64_t> operand;
  little<std::uint64_t> expected;
  little<std::uint32_t> grant;
  little<std::uint32_t> reply_context;
  little<std::uint32_t> reply_tag;
  little<std::uint16_t> extents;
  little<std::uint16_t> verb;
};

struct wire_extent {
  little<std::uint64_t> offset;
  little<std::uint32_t> bytes;
};

inline constexpr int request_tag = 0;

// An access travels in parts. An origin keeps only so many unanswered, which bounds the memory at both ends.
inline constexpr std::size_t max_part_bytes = mib;
inline constexpr std::size_t max_request_bytes = sizeof(access_header) + sizeof(wire_extent) + max_part_bytes;
inline constexpr std::size_t unanswered_bytes = 2 * mib;

[[nodiscard]] constexpr std::size_t part_charge(std::size_t bytes) noexcept { return bytes + 8 * kib; }

[[nodiscard]] constexpr std::uint8_t rights_for(access_verb verb) noexcept {
  if (verb == access_verb::get) return key_fields::readable;
  return verb < access_verb::get ? key_fields::writable : key_fields::readable | key_fields::writable;
}

[[nodiscard]] constexpr bool uses_word(access_verb verb) noexcept {
  return verb != access_verb::put && verb != access_verb::get;
}

[[nodiscard]] constexpr bool fits(std::size_t offset, std::size_t bytes, std::size_t size) noexcept {
  return offset <= size && bytes <= size - offset;
}

}  // namespace detail

// Lets one rank reach another's exposed_region. It is plain data: send it like any other object.
struct region_key {
  detail::key_fields fields{};
};

}  // namespace sennit
