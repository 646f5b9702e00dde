// The buffer of a call, as data that sennit takes. It borrows the program's memory, and the call's direction decides
// whether that is written.
#pragma once

#include <sennit/iov/layouts.hpp>

#include <cstddef>
#include <memory>
#include <span>

#include "datatype.hpp"

namespace sennit_mpi {

// By way of integers, since with MPI_BOTTOM the base is null and the offset is the address.
[[nodiscard]] inline std::byte* displaced(const void* base, MPI_Aint offset) noexcept {
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) + offset);
}

struct buffer {
  [[nodiscard]] MPI_Count bytes() const noexcept { return count * type->size; }
  [[nodiscard]] bool is_one_run() const noexcept {
    return type->dense || count == 0 || (count == 1 && type->is_one_run());
  }
  // Needs is_one_run().
  [[nodiscard]] std::span<std::byte> run() const noexcept {
    return {displaced(base, type->true_lower), static_cast<std::size_t>(bytes())};
  }

  // The result may borrow `list`, but not the datatype.
  [[nodiscard]] sennit::strided_layout layout(piece_list& list) const;

  // Calls `use` with a span, which has sennit's quickest paths, or else with a layout.
  template <class Use>
  [[gnu::always_inline]] auto as_data(piece_list& list, Use use) const {
    if (type->dense) [[likely]] {
      return use(run());
    }
    return use(buffer(*this).layout(list));  // of a copy, so that the usual case stays in registers
  }

  // Both stop at the end of the packed bytes.
  void pack(std::span<std::byte> packed) const;
  void unpack(std::span<const std::byte> packed) const;

  // The same in external32, where it takes `count * type->external_size` bytes.
  void encode(std::span<std::byte> packed) const;
  void decode(std::span<const std::byte> packed) const;

  void* base;
  MPI_Count count;
  datatype* type;
};

// No data needs no datatype.
[[nodiscard, gnu::always_inline]] inline datatype& committed_type(MPI_Count count, MPI_Datatype handle) {
  datatype& type = datatype_of(handle == MPI_DATATYPE_NULL && count == 0 ? MPI_BYTE : handle);
  require(count >= 0, MPI_ERR_COUNT, "a count is negative");
  require(type.committed, MPI_ERR_TYPE, "the datatype is not committed");
  return type;
}

[[nodiscard, gnu::always_inline]] inline buffer buffer_of(const void* base, MPI_Count count, MPI_Datatype handle) {
  datatype& type = committed_type(count, handle);
  const MPI_Count bytes = checked_product(count, type.size);
  if (number_of(base) <= number_of(MPI_IN_PLACE)) [[unlikely]] {
    require(bytes == 0 || (base == MPI_BOTTOM && type.true_lower != 0), MPI_ERR_BUFFER,
            "a buffer is null, or is MPI_IN_PLACE where that is not allowed");
  }
  return {const_cast<void*>(base), count, &type};
}

[[nodiscard]] inline buffer buffer_of(std::span<std::byte> bytes) {
  return {bytes.data(), std::ssize(bytes), &datatype_of(MPI_BYTE)};
}

[[nodiscard]] inline buffer no_buffer() { return buffer_of({}); }

// For work that outlasts its call, since the program may free the datatype meanwhile.
struct kept_buffer : buffer {
  kept_buffer(const buffer& data) noexcept : buffer(data), kept(*data.type) {}  // NOLINT(google-explicit-constructor)

  ref<datatype> kept;
};

// Memory of the library's own, which starts with any contents.
class scratch {
 public:
  scratch() = default;
  explicit scratch(MPI_Count bytes) : memory_(std::make_unique_for_overwrite<std::byte[]>(bytes)), size_(bytes) {}

  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return {memory_.get(), size_}; }

 private:
  std::unique_ptr<std::byte[]> memory_;
  std::size_t size_ = 0;
};

[[nodiscard]] inline scratch packed_copy(const buffer& data) {
  scratch copy(data.bytes());
  data.pack(copy.bytes());
  return copy;
}

// A buffer as one run: the program's own memory if that is one, and otherwise a copy that is loaded or stored.
class staged {
 public:
  explicit staged(const buffer& data) : data_(data), copy_(data.is_one_run() ? scratch() : scratch(data.bytes())) {}

  [[nodiscard]] std::span<std::byte> bytes() const noexcept { return data_.is_one_run() ? data_.run() : copy_.bytes(); }

  void load() const { data_.pack(copy_.bytes()); }
  void store() const { data_.unpack(copy_.bytes()); }

 private:
  kept_buffer data_;
  scratch copy_;
};

}  // namespace sennit_mpi
