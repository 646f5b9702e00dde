// A buffer as a layout, and packing in the host's own representation and in external32.
#pragma once

#include <algorithm>
#include <bit>
#include <cfloat>

#include "../communicators/communicator.hpp"
#include "../core/entry.hpp"
#include "buffer.hpp"

namespace sennit_mpi {
namespace {

// A datatype keeps a list up to this long, at 16 bytes an entry.
constexpr std::size_t longest_kept_list = 1 << 16;

std::optional<sennit::cursor> regular_cursor(const buffer& data) {
  if (data.is_one_run()) return sennit::cursor(data.run().data(), data.run().size());
  const std::optional<grid> shape = data.type->grid_of(data.count);
  if (!shape) return {};
  const auto axis = [&](std::size_t at) { return sennit::dimension{shape->axes[at].count, shape->axes[at].stride}; };
  // As const, since the blocks of a send may overlap.
  const std::byte* const first = displaced(data.base, shape->offset);
  return sennit::strided(first, {axis(0).count, shape->block, axis(0).stride}, axis(1), axis(2), axis(3), axis(4))
      .start();
}

piece_list pieces_of(const buffer& data) {
  auto& last = data.type->last_use;
  if (last.list && last.base == data.base && last.count == data.count) return last.list;
  std::vector<iovec> list;
  for_each_run(*data.type, data.count, 0, [&](MPI_Aint offset, std::size_t bytes) {
    std::byte* const first = displaced(data.base, offset);
    if (!list.empty() && displaced(list.back().iov_base, list.back().iov_len) == first) {
      list.back().iov_len += bytes;
    } else {
      list.push_back({first, bytes});
    }
  });
  piece_list made = std::make_shared<const std::vector<iovec>>(std::move(list));
  if (made->size() <= longest_kept_list) last = {data.base, data.count, made};
  return made;
}

// Calls copy(memory, position, bytes) for the first `limit` bytes of the buffer.
template <class Copy>
void copy_runs(const buffer& data, std::size_t limit, Copy copy) {
  std::size_t position = 0;
  for_each_run(*data.type, data.count, 0, [&](MPI_Aint offset, std::size_t bytes) {
    bytes = std::min(bytes, limit - position);
    copy(displaced(data.base, offset), std::exchange(position, position + bytes), bytes);
  });
}

// Calls visit(type, memory) for each basic element.
template <class Visit>
void for_each_element(const datatype& type, MPI_Count count, std::byte* origin, Visit&& visit) {
  for (; count != 0 && type.size != 0; --count, origin = displaced(origin, type.extent())) {
    if (type.is_basic()) visit(type, origin);
    for (MPI_Count repeat = 0; repeat < type.repeats; ++repeat) {
      for (const datatype::member& each : type.members) {
        for_each_element(*each.type, each.count, displaced(origin, repeat * type.stride + each.offset), visit);
      }
    }
  }
}

#if LDBL_MANT_DIG == 64
using quadruple = __float128;
#else
using quadruple = long double;
#endif

template <class From, class To>
void convert_number(const std::byte* from, std::byte* to) noexcept {
  From value;
  std::memcpy(&value, from, sizeof(From));
  const auto result = static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): it is a number
  std::memcpy(to, &result, sizeof(To));
}

// Between the host's type and the type that external32 has for it, both in the host's byte order.
template <class Own, class External>
void convert_either_way(std::byte* own, std::byte* external, bool encodes) noexcept {
  encodes ? convert_number<Own, External>(own, external) : convert_number<External, Own>(external, own);
}

// One number, or one half of a complex one. external32 is big-endian, and has IEEE's formats.
void transcode(family kind, std::span<std::byte> own, std::span<std::byte> external, bool encodes) noexcept {
  std::array<std::byte, 16> between{};
  const auto swap_order = [](std::span<std::byte> bytes) {
    if constexpr (std::endian::native == std::endian::little) std::ranges::reverse(bytes);
  };
  const std::span<std::byte> value = std::span(between).first(external.size());
  if (!encodes) std::ranges::copy(external, value.begin()), swap_order(value);
  if (kind == family::long_double || kind == family::long_double_complex) {
    convert_either_way<long double, quadruple>(own.data(), value.data(), encodes);
  } else if (own.size() == value.size()) {
    encodes ? std::ranges::copy(own, value.begin()) : std::ranges::copy(value, own.begin());
  } else if (kind == family::signed_integer) {
    convert_either_way<long, std::int32_t>(own.data(), value.data(), encodes);
  } else if (kind == family::unsigned_integer) {
    convert_either_way<unsigned long, std::uint32_t>(own.data(), value.data(), encodes);
  } else {
    convert_either_way<wchar_t, std::uint16_t>(own.data(), value.data(), encodes);
  }
  if (encodes) swap_order(value), std::ranges::copy(value, external.begin());
}

void transcode(const buffer& data, std::span<std::byte> packed, bool encodes) {
  for_each_element(*data.type, data.count, displaced(data.base, 0), [&](const datatype& type, std::byte* memory) {
    const std::size_t halves = type.kind == family::complex || type.kind == family::long_double_complex ? 2 : 1;
    const std::size_t own = type.size / halves;
    const std::size_t external = type.external_size / halves;
    for (std::size_t half = 0; half < halves && packed.size() >= external; ++half) {
      transcode(type.kind, {memory + half * own, own}, packed.first(external), encodes);
      packed = packed.subspan(external);
    }
  });
}

// The next `bytes` of a packed buffer. It advances the position.
template <class Number>
std::span<std::byte> take_packed(const void* packed, MPI_Count size, Number* position, MPI_Count bytes) {
  require(given(position) >= 0 && size >= 0, MPI_ERR_ARG, "the position or the size is negative");
  require(bytes <= size - *position, MPI_ERR_TRUNCATE, "the packed buffer is too short");
  require(packed != nullptr || bytes == 0, MPI_ERR_BUFFER, "the packed buffer is null");
  return {displaced(packed, std::exchange(*position, static_cast<Number>(*position + bytes))),
          static_cast<std::size_t>(bytes)};
}

MPI_Count packed_size(MPI_Count count, MPI_Count each) {
  require(count >= 0, MPI_ERR_COUNT, "the count is negative");
  return checked_product(count, each);
}

MPI_Count external_size(const char* representation, MPI_Count count, const datatype& type) {
  require(text_of(representation) == "external32", MPI_ERR_UNSUPPORTED_DATAREP, "it takes only external32");
  return packed_size(count, type.external_size);
}

}  // namespace

sennit::strided_layout buffer::layout(piece_list& list) const {
  if (const std::optional<sennit::cursor> regular = regular_cursor(*this)) return sennit::strided_layout(*regular);
  list = pieces_of(*this);
  return sennit::strided_layout(sennit::cursor(list->data(), list->size(), bytes()));
}

void buffer::pack(std::span<std::byte> packed) const {
  if (packed.empty()) return;
  if (auto regular = regular_cursor(*this)) return static_cast<void>(regular->read(packed.data(), packed.size()));
  copy_runs(*this, packed.size(), [&](const std::byte* memory, std::size_t position, std::size_t length) {
    std::memcpy(packed.data() + position, memory, length);
  });
}

void buffer::unpack(std::span<const std::byte> packed) const {
  if (packed.empty()) return;
  if (auto regular = regular_cursor(*this)) return static_cast<void>(regular->write(packed.data(), packed.size()));
  copy_runs(*this, packed.size(), [&](std::byte* memory, std::size_t position, std::size_t length) {
    std::memcpy(memory, packed.data() + position, length);
  });
}

void buffer::encode(std::span<std::byte> packed) const { transcode(*this, packed, true); }

void buffer::decode(std::span<const std::byte> packed) const {
  transcode(*this, {const_cast<std::byte*>(packed.data()), packed.size()}, false);
}

SENNIT_MPI_LARGE(MPI_Pack,
                 (const void* data, Count count, MPI_Datatype type, void* packed, Count size, Count* position,
                  MPI_Comm comm),
                 comm, {
                   const buffer from = buffer_of(data, count, type);
                   from.pack(take_packed(packed, size, position, from.bytes()));
                 });
SENNIT_MPI_LARGE(MPI_Unpack,
                 (const void* packed, Count size, Count* position, void* data, Count count, MPI_Datatype type,
                  MPI_Comm comm),
                 comm, {
                   const buffer to = buffer_of(data, count, type);
                   to.unpack(take_packed(packed, size, position, to.bytes()));
                 });
SENNIT_MPI_LARGE(MPI_Pack_size, (Count count, MPI_Datatype type, MPI_Comm comm, Count* size), comm,
                 store_or_undefined(size, packed_size(count, datatype_of(type).size)));

SENNIT_MPI_LARGE(MPI_Pack_external,
                 (const char* representation, const void* data, Count count, MPI_Datatype type, void* packed,
                  Address size, Address* position),
                 no_object, {
                   const buffer from = buffer_of(data, count, type);
                   from.encode(take_packed(packed, size, position, external_size(representation, count, *from.type)));
                 });
SENNIT_MPI_LARGE(MPI_Unpack_external,
                 (const char* representation, const void* packed, Address size, Address* position, void* data,
                  Count count, MPI_Datatype type),
                 no_object, {
                   const buffer to = buffer_of(data, count, type);
                   to.decode(take_packed(packed, size, position, external_size(representation, count, *to.type)));
                 });
SENNIT_MPI_LARGE(MPI_Pack_external_size, (const char* representation, Count count, MPI_Datatype type, Address* size),
                 no_object, given(size) = external_size(representation, count, datatype_of(type)));

}  // namespace sennit_mpi
