// The buffers of a collective that have a block for each rank.
#pragma once

#include <sennit/collective/parts.hpp>

#include <algorithm>
#include <vector>

#include "../datatypes/buffer.hpp"

namespace sennit_mpi {

// Equal blocks, one after another, or a list of any.
class blocks {
 public:
  blocks(const buffer& first, int count) : first_(first), count_(count) {
    static_cast<void>(checked_product(first.bytes(), count));
  }
  explicit blocks(std::vector<kept_buffer> list)
      : first_(no_buffer()), count_(length_of(list)), list_(std::move(list)), varying_(true) {}

  [[nodiscard]] int size() const noexcept { return count_; }
  [[nodiscard]] bool varying() const noexcept { return varying_; }
  [[nodiscard]] buffer operator[](int index) const noexcept {
    if (varying_) return list_[index];
    return {displaced(first_.base, index * first_.count * first_.type->extent()), first_.count, first_.type};
  }
  // Needs equal blocks.
  [[nodiscard]] buffer whole() const noexcept { return {first_.base, first_.count * count_, first_.type}; }

 private:
  kept_buffer first_;
  int count_;
  std::vector<kept_buffer> list_;
  bool varying_ = false;
};

// A buffer as the program gave it. It is checked only on the ranks where it matters.
class argument {
 public:
  argument(const void* base, MPI_Count count, MPI_Datatype type) noexcept : base_(base), count_(count), type_(type) {}
  // Of the v forms, whose offsets count extents.
  argument(const void* base, numbers counts, numbers offsets, MPI_Datatype type) noexcept
      : base_(base), type_(type), counts_(counts), offsets_(offsets), shape_(shape::varying) {}
  // Of the w forms, whose offsets count bytes.
  argument(const void* base, numbers counts, numbers offsets, const MPI_Datatype* types) noexcept
      : base_(base), counts_(counts), offsets_(offsets), types_(types), shape_(shape::typed) {}

  [[nodiscard]] bool in_place() const noexcept { return base_ == MPI_IN_PLACE; }
  [[nodiscard]] bool varying() const noexcept { return shape_ != shape::equal; }
  [[nodiscard]] bool typed() const noexcept { return shape_ == shape::typed; }

  [[nodiscard]] buffer one() const { return buffer_of(base_, count_, type_); }

  [[nodiscard]] blocks split(int count) const {
    if (!varying()) return {count != 0 ? one() : no_buffer(), count};
    std::vector<kept_buffer> list;
    list.reserve(count);
    for (int at = 0; at < count; ++at) {
      const MPI_Datatype type = typed() ? (&given(types_))[at] : type_;
      const MPI_Count length = counts_[at];
      const MPI_Aint offset = length == 0 ? 0 : checked_product(offsets_[at], typed() ? 1 : datatype_of(type).extent());
      list.emplace_back(buffer_of(in_place() ? base_ : displaced(base_, offset), length, type));
    }
    return blocks(std::move(list));
  }

 private:
  enum class shape : std::uint8_t { equal, varying, typed };

  const void* base_;
  MPI_Count count_ = 0;
  MPI_Datatype type_ = MPI_DATATYPE_NULL;
  numbers counts_;
  numbers offsets_;
  const MPI_Datatype* types_ = nullptr;
  shape shape_ = shape::equal;
};

// Blocks as sennit's collectives take them: in the program's own memory if each is one run, or else in a copy.
template <bool Varying>
class staged_blocks;

template <>
class staged_blocks<false> : public staged {
 public:
  explicit staged_blocks(const blocks& all) : staged(all.whole()), each_(all[0].bytes()) {}

  [[nodiscard]] std::span<std::byte> parts() const noexcept { return bytes(); }
  [[nodiscard]] std::span<std::byte> part(int index) const noexcept { return bytes().subspan(index * each_, each_); }

 private:
  std::size_t each_;
};

// sennit gets one span from the lowest block to the highest. With blocks in separate allocations its gaps may hold
// anything, or be unmapped. sennit refuses an output that spans the call's tables, and reads the whole of an input that
// overlaps the output. So in those cases too the blocks go to a copy.
template <>
class staged_blocks<true> {
 public:
  // It borrows `all`.
  explicit staged_blocks(const blocks& all) : all_(all), counts_(all.size()), offsets_(all.size()) {
    std::uintptr_t low = UINTPTR_MAX;
    std::uintptr_t high = 0;
    bool all_are_runs = true;
    for (int at = 0; at < all.size(); ++at) {
      const buffer each = all[at];
      counts_[at] = each.bytes();
      if (each.bytes() == 0) continue;
      all_are_runs = all_are_runs && each.is_one_run();
      low = std::min(low, number_of(each.run().data()));
      high = std::max(high, number_of(each.run().data()) + each.bytes());
    }
    if (!all_are_runs) {
      use_copy();
    } else if (high != 0) {
      bytes_ = {displaced(nullptr, low), high - low};
      for (int at = 0; at < all.size(); ++at)
        offsets_[at] = counts_[at] != 0 ? number_of(all[at].run().data()) - low : 0;
      avoid_tables_of(*this);
    }
  }

  // For the two sides of one call, before any other use. This side is the input.
  void keep_apart_from(staged_blocks& output) {
    output.avoid_tables_of(*this);
    avoid(output.bytes_);
  }

  [[nodiscard]] std::span<std::byte> part(int index) const noexcept {
    return bytes_.subspan(offsets_[index], counts_[index]);
  }
  [[nodiscard]] sennit::basic_parts<std::byte> parts() const noexcept {
    return sennit::parts(bytes_, counts_, offsets_);
  }

  void load() const {
    for (int at = 0; copies_ && at < all_.size(); ++at) all_[at].pack(part(at));
  }
  void store() const {
    for (int at = 0; copies_ && at < all_.size(); ++at) all_[at].unpack(part(at));
  }

 private:
  void use_copy() {
    std::size_t total = 0;
    for (int at = 0; at < all_.size(); ++at) offsets_[at] = std::exchange(total, total + counts_[at]);
    bytes_ = (copy_ = scratch(total)).bytes();
    copies_ = true;
  }
  void avoid(std::span<const std::byte> other) {
    const std::uintptr_t own = number_of(bytes_.data());
    const std::uintptr_t first = number_of(other.data());
    if (!copies_ && std::max(own, first) < std::min(own + bytes_.size(), first + other.size())) use_copy();
  }
  void avoid_tables_of(const staged_blocks& other) {
    avoid(std::as_bytes(std::span(other.counts_)));
    avoid(std::as_bytes(std::span(other.offsets_)));
  }

  const blocks& all_;
  std::vector<std::size_t> counts_;
  std::vector<std::size_t> offsets_;
  bool copies_ = false;
  scratch copy_;
  std::span<std::byte> bytes_;
};

}  // namespace sennit_mpi
