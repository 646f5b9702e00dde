// Windows of every flavor under every kind of epoch, and files.
#include <algorithm>
#include <array>

#include "chapters.hpp"

namespace chapters {
namespace {

// More than one of an accumulate's messages holds, in bytes and in runs.
constexpr int cells = 20'000;

// `far` is the displacement of each rank's first cell.
void use_window(MPI_Win win, int* own, const std::array<MPI_Aint, size>& far) {
  const auto cell = [&](int target, MPI_Aint index) { return far[static_cast<std::size_t>(target)] + 4 * index; };
  std::fill_n(own, cells, 0);
  MPI_Datatype gapped = alternate(cells / 2);
  ints data(cells / 2, rank + 1);
  MPI_Win_fence(0, win);
  MPI_Put(data.data(), cells / 2, MPI_INT, above(), cell(above(), 1), 1, gapped, win);
  MPI_Accumulate(data.data(), cells / 2, MPI_INT, 0, cell(0, 0), 1, gapped, MPI_SUM, win);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
  expect(own[cells - 1] == below() + 1 && own[cells - 2] == (rank == 0 ? 10 : 0));

  std::array<MPI_Group, 3> groups{};
  const std::array neighbors{above(), below()};
  MPI_Win_get_group(win, &groups[2]);
  for (std::size_t at = 0; at < 2; ++at) MPI_Group_incl(groups[2], 1, &neighbors[at], &groups[at]);
  MPI_Win_post(groups[0], 0, win);
  MPI_Win_start(groups[1], 0, win);
  MPI_Get(data.data(), cells / 2, MPI_INT, below(), cell(below(), 1), 1, gapped, win);
  MPI_Win_complete(win);
  MPI_Win_wait(win);
  expect(data.back() == (rank + 2) % size + 1);
  MPI_Barrier(MPI_COMM_WORLD);

  // Only the lock makes the first of these increments atomic.
  const int one = 1;
  int value = 0;
  for (int round = 0; round < 5; ++round) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
    MPI_Rget(&value, 1, MPI_INT, 1, cell(1, 0), 1, MPI_INT, win, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ++value;
    MPI_Put(&value, 1, MPI_INT, 1, cell(1, 0), 1, MPI_INT, win);
    MPI_Win_unlock(1, win);
    MPI_Win_lock_all(0, win);
    MPI_Fetch_and_op(&one, &value, MPI_INT, 1, cell(1, 2), MPI_SUM, win);
    MPI_Win_unlock_all(win);
  }
  const int zero = 0;
  MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, win);
  MPI_Compare_and_swap(&one, &zero, &value, MPI_INT, 1, cell(1, 4), win);
  MPI_Win_unlock(1, win);
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  expect(value == size - 1 && (rank != 1 || (own[0] == 20 && own[2] == 20)));
  for (MPI_Group& each : groups) MPI_Group_free(&each);
  MPI_Type_free(&gapped);
  MPI_Win_free(&win);
}

}  // namespace

void windows() {
  constexpr MPI_Aint bytes = cells * sizeof(int);
  ints memory(cells);
  int* base = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_create(memory.data(), bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  use_window(win, memory.data(), {});
  MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &win);
  use_window(win, base, {});

  MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &win);
  int* first = nullptr;
  MPI_Aint address = 0;
  int unit = 0;
  MPI_Win_shared_query(win, 0, &address, &unit, static_cast<void*>(&first));
  expect(base - first == rank * cells);
  use_window(win, base, {});

  MPI_Win_allocate_shared(rank == 1 ? 0 : bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&base), &win);
  MPI_Win_shared_query(win, 1, &address, &unit, static_cast<void*>(&first));
  expect(address == 0 && first == nullptr);
  MPI_Win_free(&win);

  std::array<MPI_Aint, size> addresses{};
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_attach(win, memory.data(), bytes);
  MPI_Get_address(memory.data(), &address);
  MPI_Allgather(&address, 1, MPI_AINT, addresses.data(), 1, MPI_AINT, MPI_COMM_WORLD);
  use_window(win, memory.data(), addresses);
}

void files(const char* path) {
  MPI_File file = MPI_FILE_NULL;
  expect(class_of(MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDONLY, MPI_INFO_NULL, &file)) == MPI_ERR_NO_SUCH_FILE);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
  MPI_File_open(MPI_COMM_WORLD, path, MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, &file);
  MPI_Datatype every_fourth = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_INT, 0, size * sizeof(int), &every_fourth);
  MPI_File_set_view(file, MPI_Offset{4} * rank, MPI_INT, committed(every_fourth), "native", MPI_INFO_NULL);
  MPI_Type_free(&every_fourth);
  const ints out{rank, rank + 10};
  MPI_File_write_all(file, out.data(), 2, MPI_INT, MPI_STATUS_IGNORE);
  MPI_Offset place = 0;
  MPI_File_get_position(file, &place);
  MPI_File_get_byte_offset(file, place, &place);
  expect(place == 32 + 4 * rank);

  MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
  MPI_File_seek_shared(file, 8, MPI_SEEK_SET);
  MPI_File_write_ordered(file, &out[1], 1, MPI_INT, MPI_STATUS_IGNORE);
  MPI_File_sync(file);
  MPI_Barrier(MPI_COMM_WORLD);
  ints in(14, -1);
  MPI_Status status;
  int count = 0;
  MPI_File_read_at(file, 0, in.data(), 14, MPI_INT, &status);
  MPI_Get_count(&status, MPI_INT, &count);
  expect(count == 12 && in == ints{0, 1, 2, 3, 10, 11, 12, 13, 10, 11, 12, 13, -1, -1});
  MPI_File_close(&file);
}

}  // namespace chapters
