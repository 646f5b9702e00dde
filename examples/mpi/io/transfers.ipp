// Reads and writes. Each moves its data before it returns, so a request is complete from the start. A nonblocking
// collective must not wait for other ranks, and therefore moves only its own rank's data.
#pragma once

#include <sennit/collective/broadcast.hpp>
#include <sennit/collective/scan.hpp>

#include "../core/entry.hpp"
#include "../datatypes/buffer.hpp"
#include "../point_to_point/request.hpp"
#include "file.hpp"

namespace sennit_mpi {
namespace {

// Where in the view a transfer starts.
struct file_place {
  enum class kind : std::uint8_t { given, own_pointer, shared_pointer, in_rank_order };

  kind by;
  MPI_Offset offset = 0;
};

constexpr file_place at_own_pointer{file_place::kind::own_pointer};
constexpr file_place at_shared_pointer{file_place::kind::shared_pointer};
constexpr file_place in_rank_order{file_place::kind::in_rank_order};
constexpr file_place at_offset(MPI_Offset offset) noexcept { return {file_place::kind::given, offset}; }

// A read stores through the pointer to its data, and a write has a pointer to const.
class file_transfer {
 public:
  template <class Data>
  file_transfer(MPI_File handle, file_place place, Data* data, MPI_Count count, MPI_Datatype type)
      : file_(file_of(handle)), place_(place), data_(buffer_of(data, count, type)), writes_(std::is_const_v<Data>) {}

  // Each gives the bytes of memory that it has moved.
  MPI_Count alone() { return perform(false); }
  MPI_Count together() { return perform(true); }

  MPI_Request as_request() { return request_for(file_, task(), alone()); }
  void begin_split() {
    require(!file_.split_bytes, MPI_ERR_IO, "a split collective has not been ended");
    file_.split_bytes = together();
  }

 private:
  MPI_Count perform(bool collective) {
    const file_view& view = *file_.view;
    require(!writes_ || file_.is_writable(), MPI_ERR_READ_ONLY, "the file is open for reading only");
    require(writes_ || (file_.mode & MPI_MODE_WRONLY) == 0, MPI_ERR_ACCESS, "the file is open for writing only");
    const MPI_Count bytes = view.filetype().size != 0 ? data_.count * view.size_in_file(*data_.type) : 0;
    require(bytes % view.unit() == 0, MPI_ERR_TYPE, "the data is not whole etypes");
    const MPI_Offset units = bytes / view.unit();
    const MPI_Offset first = claim(units);
    MPI_Count moved = 0;
    first_failure trouble;
    scratch external;
    trouble.attempt([&] {
      if (view.is_external()) external = scratch(bytes);
      if (writes_ && view.is_external()) data_.encode(external.bytes());
      const buffer memory = view.is_external() || bytes == 0 ? buffer_of(external.bytes()) : buffer(data_);
      moved = move(extents_of(memory, checked_product(first, view.unit())), collective);
    });
    // The individual pointer gives back what was not moved, unless another thread has claimed more since.
    if (place_.by == file_place::kind::own_pointer && file_.position == first + units) {
      file_.position = first + moved / view.unit();
    }
    trouble.rethrow();
    if (!view.is_external() || moved == 0) return moved;
    if (!writes_) data_.decode(external.bytes().first(moved));
    return moved / data_.type->external_size * data_.type->size;
  }

  // The offset of `units` etypes. A pointer moves past them at once, since the transfer may let other threads in.
  MPI_Offset claim(MPI_Offset units) {
    if (place_.by == file_place::kind::shared_pointer) return file_.shared->add(0, units);
    if (place_.by == file_place::kind::in_rank_order) {
      sennit::any_communicator& link = *file_.comm->link;
      MPI_Offset end = units;
      sennit::scan(link, end, std::plus<>());
      MPI_Offset first = link.rank() == link.size() - 1 ? file_.shared->add(0, end) : 0;
      sennit::broadcast(link, first, link.size() - 1);
      return first + end - units;
    }
    require_random_access(file_);
    require(place_.offset >= 0, MPI_ERR_ARG, "the offset is negative");
    if (place_.by == file_place::kind::given) return place_.offset;
    return std::exchange(file_.position, checked_product(1, file_.position, units));
  }

  [[nodiscard]] std::vector<sennit::extent> extents_of(const buffer& memory, MPI_Count position) const {
    std::vector<sennit::extent> extents;
    for_each_run(*memory.type, memory.count, 0, [&](MPI_Aint offset, MPI_Count bytes) {
      for (MPI_Count step = 0; bytes != 0; offset += step, position += step, bytes -= step) {
        const run place = file_.view->run_at(position);
        step = std::min(bytes, place.bytes);
        extents.push_back(
            {displaced(memory.base, offset), static_cast<std::size_t>(step), static_cast<std::uint64_t>(place.offset)});
      }
    });
    return extents;
  }

  // In atomic mode the ranks take turns.
  MPI_Count move(std::span<const sennit::extent> extents, bool collective) {
    sennit::file<>& storage = *file_.storage;
    const auto alone = [&] { return writes_ ? storage.write(extents) : storage.read(extents); };
    if (collective && !file_.atomic) {
      sennit::any_communicator& link = *file_.comm->link;
      return on_storage([&] {
        return writes_ ? sennit::write_all(link, storage, extents) : sennit::read_all(link, storage, extents);
      });
    }
    if (!file_.atomic) return on_storage(alone);
    file_.shared->lock(0, writes_);
    MPI_Count moved = 0;
    try {
      moved = on_storage(alone);
    } catch (...) {
      file_.shared->unlock(0, writes_);
      throw;
    }
    file_.shared->unlock(0, writes_);
    return moved;
  }

  open_file& file_;
  file_place place_;
  kept_buffer data_;
  bool writes_;
};

void end_split(open_file& file, MPI_Status* status) {
  require(file.split_bytes.has_value(), MPI_ERR_IO, "no split collective has been begun");
  report_bytes(status, *std::exchange(file.split_bytes, std::nullopt));
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)

// The forms of one way of finding the place. `Data` is void to read, and const void to write.
#define SENNIT_MPI_BLOCKING_IO(name, leading, place, Data, how)                                                        \
  SENNIT_MPI_LARGE(name, (SENNIT_MPI_SPREAD leading, Data * data, Count count, MPI_Datatype type, MPI_Status* status), \
                   file, report_bytes(status, file_transfer(file, place, data, count, type).how()))
#define SENNIT_MPI_NONBLOCKING_IO(name, leading, place, Data)                                                      \
  SENNIT_MPI_LARGE(name,                                                                                           \
                   (SENNIT_MPI_SPREAD leading, Data * data, Count count, MPI_Datatype type, MPI_Request* request), \
                   file, result_at(request).store(file_transfer(file, place, data, count, type).as_request()))
#define SENNIT_MPI_COLLECTIVE_IO(name, leading, place, Data)                                                     \
  SENNIT_MPI_BLOCKING_IO(name, leading, place, Data, together);                                                  \
  SENNIT_MPI_LARGE(name##_begin, (SENNIT_MPI_SPREAD leading, Data * data, Count count, MPI_Datatype type), file, \
                   file_transfer(file, place, data, count, type).begin_split());                                 \
  SENNIT_MPI(name##_end, (MPI_File file, Data* /*data*/, MPI_Status* status), file, end_split(file_of(file), status))

#define SENNIT_MPI_IO(name, nonblocking_name, Data)                                                                  \
  SENNIT_MPI_BLOCKING_IO(name, (MPI_File file), at_own_pointer, Data, alone);                                        \
  SENNIT_MPI_BLOCKING_IO(name##_at, (MPI_File file, MPI_Offset offset), at_offset(offset), Data, alone);             \
  SENNIT_MPI_BLOCKING_IO(name##_shared, (MPI_File file), at_shared_pointer, Data, alone);                            \
  SENNIT_MPI_COLLECTIVE_IO(name##_all, (MPI_File file), at_own_pointer, Data);                                       \
  SENNIT_MPI_COLLECTIVE_IO(name##_at_all, (MPI_File file, MPI_Offset offset), at_offset(offset), Data);              \
  SENNIT_MPI_COLLECTIVE_IO(name##_ordered, (MPI_File file), in_rank_order, Data);                                    \
  SENNIT_MPI_NONBLOCKING_IO(nonblocking_name, (MPI_File file), at_own_pointer, Data);                                \
  SENNIT_MPI_NONBLOCKING_IO(nonblocking_name##_all, (MPI_File file), at_own_pointer, Data);                          \
  SENNIT_MPI_NONBLOCKING_IO(nonblocking_name##_at, (MPI_File file, MPI_Offset offset), at_offset(offset), Data);     \
  SENNIT_MPI_NONBLOCKING_IO(nonblocking_name##_at_all, (MPI_File file, MPI_Offset offset), at_offset(offset), Data); \
  SENNIT_MPI_NONBLOCKING_IO(nonblocking_name##_shared, (MPI_File file), at_shared_pointer, Data)

// NOLINTEND(bugprone-macro-parentheses)

SENNIT_MPI_IO(MPI_File_read, MPI_File_iread, void);
SENNIT_MPI_IO(MPI_File_write, MPI_File_iwrite, const void);

}  // namespace sennit_mpi
