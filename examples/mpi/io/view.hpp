// A rank's view of a file: the bytes that its filetype selects, tiled from a displacement, as one sequence.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "../datatypes/datatype.hpp"

namespace sennit_mpi {

class file_view {
 public:
  file_view(MPI_Offset displacement, datatype& etype, datatype& filetype, std::string_view representation,
            bool writable)
      : displacement_(displacement), etype_(etype), filetype_(filetype), representation_(representation) {
    require(representation == "native" || representation == "internal" || is_external(), MPI_ERR_UNSUPPORTED_DATAREP,
            "the data representation is none of native, internal and external32");
    require(displacement >= 0, MPI_ERR_ARG, "the displacement is negative");
    require(etype.committed && filetype.committed, MPI_ERR_TYPE, "a datatype is not committed");
    require(etype.size != 0 ? filetype.size % etype.size == 0 : filetype.size == 0, MPI_ERR_TYPE,
            "the filetype is not made of whole etypes");
    require(filetype.true_lower >= 0, MPI_ERR_TYPE, "the filetype has a negative displacement");
    static_cast<void>(extent_in_file(filetype));
    if (filetype.dense) return;
    runs_ = runs_of(filetype, 1, 0);
    check_order(writable);
    for (MPI_Count before = 0; const run& each : runs_) starts_.push_back(std::exchange(before, before + each.bytes));
  }

  [[nodiscard]] MPI_Offset displacement() const noexcept { return displacement_; }
  [[nodiscard]] datatype& etype() const noexcept { return *etype_; }
  [[nodiscard]] datatype& filetype() const noexcept { return *filetype_; }
  [[nodiscard]] const std::string& representation() const noexcept { return representation_; }
  [[nodiscard]] bool is_external() const noexcept { return representation_ == "external32"; }

  [[nodiscard]] MPI_Count size_in_file(const datatype& type) const noexcept {
    return is_external() ? type.external_size : type.size;
  }
  [[nodiscard]] MPI_Aint extent_in_file(const datatype& type) const {
    if (size_in_file(type) == type.size) return type.extent();
    require(type.dense && type.true_lower == 0, MPI_ERR_UNSUPPORTED_OPERATION,
            "in external32, a filetype with gaps must be made of types that keep their size");
    return type.external_size;
  }
  // The bytes of one etype, which offsets and file pointers count.
  [[nodiscard]] MPI_Count unit() const noexcept { return std::max<MPI_Count>(size_in_file(*etype_), 1); }

  // The run of the file that starts `position` bytes into the view.
  [[nodiscard]] run run_at(MPI_Count position) const {
    if (runs_.empty()) {
      return {checked_product(1, position, displacement_ + filetype_->true_lower),
              std::numeric_limits<MPI_Count>::max()};
    }
    const MPI_Count within = position % filetype_->size;
    const std::size_t index = std::ranges::upper_bound(starts_, within) - starts_.begin() - 1;
    const MPI_Offset tile = checked_product(position / filetype_->size, filetype_->extent(), displacement_);
    return {tile + runs_[index].offset + (within - starts_[index]), runs_[index].bytes - (within - starts_[index])};
  }

  // The first etype that starts at or past that byte of the file. The search needs the etypes in order. Those of
  // one tile are, but an extent that is shorter than the data lets the next tile start too soon.
  [[nodiscard]] MPI_Offset offset_from(MPI_Offset byte) const {
    MPI_Offset low = 0;
    MPI_Offset high = 1;
    const auto is_before = [&](MPI_Offset offset) { return run_at(checked_product(offset, unit())).offset < byte; };
    while (is_before(high)) high = checked_product(high, 2);
    while (low < high) {
      const MPI_Offset middle = low + (high - low) / 2;
      is_before(middle) ? low = middle + 1 : high = middle;
    }
    return low;
  }

 private:
  // In a file that is only read, a run may go back as far as the start of the last element before it. Of mixed elements
  // the size is not known here, and the whole run counts as one.
  void check_order(bool writable) const {
    for (std::size_t at = 1; at < runs_.size(); ++at) {
      const run& before = runs_[at - 1];
      const MPI_Count overlap = before.offset + before.bytes - runs_[at].offset;
      const MPI_Count last = filetype_->element != nullptr ? filetype_->element->size : before.bytes;
      require(overlap <= std::min(last, before.bytes), MPI_ERR_TYPE, "the filetype's displacements decrease");
      require(overlap <= 0 || !writable, MPI_ERR_TYPE,
              "the filetype overlaps itself, and the file is open for writing");
    }
  }

  MPI_Offset displacement_;
  ref<datatype> etype_;
  ref<datatype> filetype_;
  std::string representation_;
  std::vector<run> runs_;          // of one tile; none if the view has no gaps
  std::vector<MPI_Count> starts_;  // the bytes of a tile before each run
};

}  // namespace sennit_mpi
