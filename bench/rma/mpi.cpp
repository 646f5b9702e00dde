// The one-sided workloads on MPI, inside one passive epoch. Its default error handler ends the job.
#include <mpi.h>

#include "rma/workloads.hpp"

namespace bench::one_sided {
namespace {

class mpi_window {
 public:
  mpi_window(trial& /*run*/, std::size_t size, memory kind) : plain_(kind == memory::plain ? size : 0, 1) {
    std::byte* base = plain_.all().data();
    const auto length = static_cast<MPI_Aint>(size);
    if (kind == memory::plain) {
      MPI_Win_create(base, length, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window_);
    } else {
      MPI_Win_allocate(length, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &window_);
    }
    own_ = {base, size};
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window_);
  }
  mpi_window(const mpi_window&) = delete;
  mpi_window& operator=(const mpi_window&) = delete;
  ~mpi_window() {
    MPI_Win_unlock_all(window_);
    MPI_Win_free(&window_);
    if (near_ != MPI_DATATYPE_NULL) MPI_Type_free(&near_);
    if (far_ != MPI_DATATYPE_NULL) MPI_Type_free(&far_);
  }

  [[nodiscard]] bytes own() const noexcept { return own_; }

  void put(bytes data) const { MPI_Put(data.data(), count(data), MPI_BYTE, 1, 0, count(data), MPI_BYTE, window_); }
  void get(bytes data) const { MPI_Get(data.data(), count(data), MPI_BYTE, 1, 0, count(data), MPI_BYTE, window_); }
  [[nodiscard]] std::int64_t fetch_add(std::int64_t addend) const {
    std::int64_t before = 0;
    MPI_Fetch_and_op(&addend, &before, MPI_INT64_T, 1, 0, MPI_SUM, window_);
    flush();
    return before;
  }
  void flush() const { MPI_Win_flush(1, window_); }

  void describe_pages(bytes data, const std::vector<int>& near, const std::vector<int>& far, std::size_t page) {
    pages_ = data.data();
    near_ = type_of(near, static_cast<int>(page));
    far_ = type_of(far, static_cast<int>(page));
  }
  void put_pages() const { MPI_Put(pages_, 1, near_, 1, 0, 1, far_, window_); }

 private:
  static int count(bytes data) noexcept { return static_cast<int>(data.size()); }

  static MPI_Datatype type_of(std::vector<int> numbers, int page) {
    for (int& number : numbers) number *= page;
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_indexed_block(static_cast<int>(numbers.size()), page, numbers.data(), MPI_BYTE, &type);
    MPI_Type_commit(&type);
    return type;
  }

  payload plain_;
  bytes own_;
  MPI_Win window_ = MPI_WIN_NULL;
  std::byte* pages_ = nullptr;
  MPI_Datatype near_ = MPI_DATATYPE_NULL;
  MPI_Datatype far_ = MPI_DATATYPE_NULL;
};

const enlist on_mpi{entries<mpi_window>({})};

}  // namespace
}  // namespace bench::one_sided
