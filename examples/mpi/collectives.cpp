// The collectives that move data. Dense datatypes go straight to the library; others are packed before and unpacked
// after.
#include <sennit/collective/allgather.hpp>
#include <sennit/collective/alltoall.hpp>
#include <sennit/collective/barrier.hpp>
#include <sennit/collective/broadcast.hpp>
#include <sennit/collective/gather.hpp>

#include <algorithm>
#include <span>

#include "session.hpp"

using namespace sennit_mpi;

namespace {

// A buffer with equal parts, or only one, as contiguous bytes. A default one is empty.
class flat_buffer {
 public:
  flat_buffer() = default;
  flat_buffer(const void* base, int count, MPI_Datatype type, int parts = 1)
      : user_(buffer_of(base, std::ptrdiff_t{count} * parts, type)), parts_(static_cast<std::size_t>(parts)) {
    if (!user_->type.dense) packed_.resize(user_->bytes());
    bytes_ = {user_->type.dense ? user_->base : packed_.data(), user_->bytes()};
    if (!packed_.empty()) user_->pack(packed_.data());
  }

  [[nodiscard]] std::span<std::byte> all() const noexcept { return bytes_; }
  [[nodiscard]] std::span<std::byte> part(int rank) const noexcept {
    return bytes_.subspan(static_cast<std::size_t>(rank) * (bytes_.size() / parts_), bytes_.size() / parts_);
  }
  void store() const {
    if (!packed_.empty()) user_->unpack(packed_.data());
  }

 private:
  std::optional<typed_buffer> user_;
  std::size_t parts_ = 1;
  std::vector<std::byte> packed_;
  std::span<std::byte> bytes_;
};

// The same for parts with counts and offsets of their own.
class varying_buffer {
 public:
  varying_buffer() = default;
  varying_buffer(const void* base, const int* counts, const int* offsets, MPI_Datatype type, int parts) {
    require(counts != nullptr && offsets != nullptr, MPI_ERR_ARG, "an array of counts or offsets is null");
    const datatype& element = datatype_of(type);
    // An offset may be negative, or anything at all if its count is 0.
    std::ptrdiff_t lowest = 0;
    for (int rank = 0; rank < parts; ++rank) {
      if (counts[rank] > 0) lowest = std::min<std::ptrdiff_t>(lowest, offsets[rank]);
    }
    std::size_t end = 0;
    for (int rank = 0; rank < parts; ++rank) {
      typed_buffer part = buffer_of(base, counts[rank], type);
      const std::ptrdiff_t offset = part.bytes() != 0 ? offsets[rank] : 0;
      part.base += offset * element.memory.extent;
      counts_.push_back(part.bytes());
      offsets_.push_back(element.dense ? static_cast<std::size_t>((offset - lowest) * element.memory.extent) : end);
      end = std::max(end, offsets_.back() + part.bytes());
      if (!element.dense) user_.push_back(part);
    }
    if (!element.dense) packed_.resize(end);
    std::byte* const origin = static_cast<std::byte*>(const_cast<void*>(base));
    bytes_ = {element.dense ? origin + lowest * element.memory.extent : packed_.data(), end};
    for (std::size_t rank = 0; rank < user_.size(); ++rank) user_[rank].pack(packed_.data() + offsets_[rank]);
  }

  [[nodiscard]] auto all() const noexcept { return sennit::parts(bytes_, counts_, offsets_); }
  [[nodiscard]] std::span<std::byte> part(int rank) const noexcept {
    return bytes_.subspan(offsets_[static_cast<std::size_t>(rank)], counts_[static_cast<std::size_t>(rank)]);
  }
  void store() const {
    for (std::size_t rank = 0; rank < user_.size(); ++rank) user_[rank].unpack(packed_.data() + offsets_[rank]);
  }

 private:
  std::vector<typed_buffer> user_;
  std::vector<std::size_t> counts_;
  std::vector<std::size_t> offsets_;
  std::vector<std::byte> packed_;
  std::span<std::byte> bytes_;
};

// In these, `all` is the arguments of a `Buffer`. They are looked at only where they count.

template <class Buffer, class... Arguments>
void gather(MPI_Comm comm, int root, const void* out, int count, MPI_Datatype type, Arguments... all) {
  sennit::any_communicator& link = *communicator_of(comm).link;
  check_root(link, root);
  const bool in_place = link.rank() == root && out == MPI_IN_PLACE;
  const flat_buffer mine = in_place ? flat_buffer() : flat_buffer(out, count, type);
  const Buffer in = link.rank() == root ? Buffer(all..., link.size()) : Buffer();
  sennit::gather(link, in_place ? in.part(root) : mine.all(), in.all(), root);
  in.store();
}

template <class Buffer, class... Arguments>
void scatter(MPI_Comm comm, int root, void* in, int count, MPI_Datatype type, Arguments... all) {
  sennit::any_communicator& link = *communicator_of(comm).link;
  check_root(link, root);
  const bool in_place = link.rank() == root && in == MPI_IN_PLACE;
  const flat_buffer mine = in_place ? flat_buffer() : flat_buffer(in, count, type);
  const Buffer out = link.rank() == root ? Buffer(all..., link.size()) : Buffer();
  sennit::scatter(link, out.all(), in_place ? out.part(root) : mine.all(), root);
  mine.store();
}

template <class Buffer, class... Arguments>
void allgather(MPI_Comm comm, const void* out, int count, MPI_Datatype type, Arguments... all) {
  sennit::any_communicator& link = *communicator_of(comm).link;
  const flat_buffer mine = out == MPI_IN_PLACE ? flat_buffer() : flat_buffer(out, count, type);
  const Buffer in(all..., link.size());
  sennit::allgather(link, out == MPI_IN_PLACE ? in.part(link.rank()) : mine.all(), in.all());
  in.store();
}

template <class Buffer, class... Arguments>
void alltoall(sennit::any_communicator& link, const Buffer& in, const void* base, Arguments... rest) {
  const Buffer out = base == MPI_IN_PLACE ? Buffer() : Buffer(base, rest..., link.size());
  sennit::alltoall(link, (base == MPI_IN_PLACE ? in : out).all(), in.all());
  in.store();
}

}  // namespace

int MPI_Barrier(MPI_Comm comm) {
  return guarded(__func__, comm, [&] { sennit::barrier(*communicator_of(comm).link); });
}

int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm) {
  return guarded(__func__, comm, [&] {
    sennit::any_communicator& link = *communicator_of(comm).link;
    check_root(link, root);
    std::vector<iovec> list;
    buffer_of(buffer, count, type).as_data(list, [&](const auto& data) { sennit::broadcast(link, data, root); });
  });
}

int MPI_Gather(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
               int root, MPI_Comm comm) {
  return guarded(__func__, comm,
                 [&] { gather<flat_buffer>(comm, root, out, out_count, out_type, in, in_count, in_type); });
}

int MPI_Gatherv(const void* out, int out_count, MPI_Datatype out_type, void* in, const int in_counts[],
                const int in_offsets[], MPI_Datatype in_type, int root, MPI_Comm comm) {
  return guarded(__func__, comm, [&] {
    gather<varying_buffer>(comm, root, out, out_count, out_type, in, in_counts, in_offsets, in_type);
  });
}

int MPI_Scatter(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                int root, MPI_Comm comm) {
  return guarded(__func__, comm,
                 [&] { scatter<flat_buffer>(comm, root, in, in_count, in_type, out, out_count, out_type); });
}

int MPI_Scatterv(const void* out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type, void* in,
                 int in_count, MPI_Datatype in_type, int root, MPI_Comm comm) {
  return guarded(__func__, comm, [&] {
    scatter<varying_buffer>(comm, root, in, in_count, in_type, out, out_counts, out_offsets, out_type);
  });
}

int MPI_Allgather(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                  MPI_Comm comm) {
  return guarded(__func__, comm,
                 [&] { allgather<flat_buffer>(comm, out, out_count, out_type, in, in_count, in_type); });
}

int MPI_Allgatherv(const void* out, int out_count, MPI_Datatype out_type, void* in, const int in_counts[],
                   const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm) {
  return guarded(__func__, comm, [&] {
    allgather<varying_buffer>(comm, out, out_count, out_type, in, in_counts, in_offsets, in_type);
  });
}

int MPI_Alltoall(const void* out, int out_count, MPI_Datatype out_type, void* in, int in_count, MPI_Datatype in_type,
                 MPI_Comm comm) {
  return guarded(__func__, comm, [&] {
    sennit::any_communicator& link = *communicator_of(comm).link;
    alltoall(link, flat_buffer(in, in_count, in_type, link.size()), out, out_count, out_type);
  });
}

int MPI_Alltoallv(const void* out, const int out_counts[], const int out_offsets[], MPI_Datatype out_type, void* in,
                  const int in_counts[], const int in_offsets[], MPI_Datatype in_type, MPI_Comm comm) {
  return guarded(__func__, comm, [&] {
    sennit::any_communicator& link = *communicator_of(comm).link;
    alltoall(link, varying_buffer(in, in_counts, in_offsets, in_type, link.size()), out, out_counts, out_offsets,
             out_type);
  });
}
