// What sennit's library does with unusual arguments, with a peer's bad message, and after a death. It is not portable.
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <cstring>

#include "chapters.hpp"
#include "one_sided/errand_message.hpp"

namespace chapters {
namespace {

void bad_errands_are_refused() {
  using namespace sennit_mpi;
  const auto is_read = [](const std::vector<std::byte>& message) {
    return read_errand(message,
                       [](MPI_Op op, MPI_Datatype type) { return type == MPI_INT && op != MPI_MINLOC ? 4 : 0; })
        .has_value();
  };
  const auto errand = [](MPI_Op op, const std::vector<run>& runs, std::size_t operand, std::size_t reply) {
    return compose_errand(op, MPI_INT, runs, std::vector<std::byte>(operand), reply);
  };
  expect(is_read(errand(MPI_SUM, {{0, 2}, {8, 6}}, 8, 8)) && is_read(errand(MPI_OP_NULL, {{0, 4}}, 8, 4)));
  expect(is_read(errand(MPI_NO_OP, {}, 0, 1)) && is_read(errand(MPI_NO_OP, {{0, 32 << 10}}, 0, 32 << 10)));
  std::vector<std::byte> cut = errand(MPI_NO_OP, {{0, 4}}, 0, 4);
  while (!cut.empty()) cut.pop_back(), expect(!is_read(cut));
  for (const auto& bad :
       {errand(MPI_NO_OP, std::vector(2000, run{0, 4}), 0, 0), errand(MPI_SUM, {{0, 8}, {8, -4}}, 4, 0),
        errand(MPI_NO_OP, {{0, 32 << 10}, {0, 4}}, 0, 0), errand(MPI_SUM, {{0, 8}}, 4, 0),
        errand(MPI_OP_NULL, {{0, 4}}, 4, 4), errand(MPI_NO_OP, {{0, 4}}, 0, 1 << 20),
        errand(MPI_MINLOC, {{0, 4}}, 4, 0), errand(MPI_SUM, {{0, 6}}, 6, 0)}) {
    expect(!is_read(bad));
  }
}

MPI_Comm blamed = MPI_COMM_WORLD;
void blame(MPI_Comm* comm, int* /*code*/, ...) { blamed = *comm; }

void wrong_calls_do_nothing() {
  int flag = 1;
  expect(MPI_Isend(&rank, 1, MPI_INT, rank, 0, MPI_COMM_WORLD, nullptr) == MPI_ERR_ARG);
  expect(MPI_Iprobe(rank, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE) == MPI_SUCCESS && flag == 0);

  MPI_Comm made = MPI_COMM_NULL;
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  expect(MPI_Comm_create_from_group(MPI_GROUP_EMPTY, "", MPI_INFO_NULL, handler, &made) == MPI_ERR_ERRHANDLER);
  MPI_Comm_create_errhandler(blame, &handler);
  expect(MPI_Comm_create_from_group(MPI_GROUP_NULL, "", MPI_INFO_NULL, handler, &made) == MPI_ERR_GROUP);
  expect(blamed == MPI_COMM_NULL);
}

// Half of the blocks are static and half on the stack, with the heap and unmapped memory between them.
void blocks_lie_anywhere() {
  static std::array<int, 2 * size> low;
  std::array<int, 2 * size> high{};
  const auto cell = [&](std::size_t at) -> int& { return (at % 2 == 0 ? low : high)[at]; };
  std::array<MPI_Aint, 2 * size> places{};
  for (std::size_t at = 0; at < places.size(); ++at) MPI_Get_address(&(cell(at) = rank), &places[at]);
  const std::array<MPI_Count, size> counts{4, 4, 4, 4};
  expect(MPI_Alltoallv_c(MPI_BOTTOM, counts.data(), &places[0], MPI_BYTE, MPI_BOTTOM, counts.data(), &places[size],
                         MPI_BYTE, MPI_COMM_WORLD) == MPI_SUCCESS);
  expect(MPI_Allgatherv_c(&rank, 4, MPI_BYTE, MPI_BOTTOM, counts.data(), &places[0], MPI_BYTE, MPI_COMM_WORLD) ==
         MPI_SUCCESS);
  for (std::size_t at = 0; at < places.size(); ++at) expect(cell(at) == static_cast<int>(at % size));

  static constexpr std::array read_only{0, -1, 1, -1, 2, -1, 3, -1};
  MPI_Datatype spaced = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_INT, 0, 8, &spaced);
  int own = 0;
  MPI_Scatter(read_only.data(), 1, committed(spaced), rank == 0 ? MPI_IN_PLACE : &own, 1, MPI_INT, 0, MPI_COMM_WORLD);
  expect(own == rank);
}

void shared_windows_agree_on_their_layout() {
  MPI_Info info = MPI_INFO_NULL;
  MPI_Info_create(&info);
  if (rank == 1) MPI_Info_set(info, "alloc_shared_noncontig", "true");
  if (rank == 2) MPI_Info_set(info, "mpi_minimum_memory_alignment", "16777216");
  void* base = nullptr;
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_allocate_shared(8, 1, info, MPI_COMM_WORLD, static_cast<void*>(&base), &win);
  expect(reinterpret_cast<std::intptr_t>(base) % (1 << 24) == std::intptr_t{8} * rank);

  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit lower{1 << 30, before.rlim_max};
  setrlimit(RLIMIT_FSIZE, &lower);
  int code = MPI_Win_allocate_shared(1 << 30, 1, info, MPI_COMM_WORLD, static_cast<void*>(&base), &win);
  setrlimit(RLIMIT_FSIZE, &before);
  std::array<char, MPI_MAX_ERROR_STRING> words{};
  MPI_Error_string(code, words.data(), &code);
  expect(std::strstr(words.data(), "ulimit -f") != nullptr);
}

// Rank 0 polls its own cells until every rank has added to the first.
void fetches_serve_and_report() {
  static std::array cells{0, 7};
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  for (int& each : cells)
    expect(MPI_Win_attach(win, &each, 4) == MPI_SUCCESS && MPI_Win_attach(win, &each, 0) == MPI_SUCCESS);
  expect(MPI_Win_detach(win, cells.data()) == MPI_SUCCESS);
  MPI_Aint far = 0;
  MPI_Get_address(cells.data(), &far);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, win);
  MPI_Bcast(&far, 1, MPI_AINT, 0, MPI_COMM_WORLD);
  const int one = 1;
  std::array old{-1, -1};
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Rget_accumulate(&one, 1, MPI_INT, old.data(), 2, MPI_INT, 0, far, 2, MPI_INT, MPI_SUM, win, &request);
  expect(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
  for (int seen = 0; rank == 0 && seen != size; MPI_Wait(&request, MPI_STATUS_IGNORE)) {
    MPI_Rget_accumulate(nullptr, 0, MPI_INT, &seen, 1, MPI_INT, 0, far, 1, MPI_INT, MPI_NO_OP, win, &request);
  }
  MPI_Allreduce(MPI_IN_PLACE, old.data(), 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  expect(old == std::array{0 + 1 + 2 + 3, 7 * size});
  MPI_Rget(old.data(), 1, MPI_INT, above(), 64, 1, MPI_INT, win, &request);
  expect(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_ERR_RMA_RANGE && MPI_Win_unlock_all(win) == MPI_ERR_RMA_RANGE);
}

// It starts in a folder of its own.
void files_keep_their_place() {
  MPI_File file = MPI_FILE_NULL;
  const auto view_at = [&](std::array<int, 2> offsets) {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    MPI_Type_create_indexed_block(2, 2, offsets.data(), MPI_INT, &type);
    return MPI_File_set_view(file, 0, MPI_INT, committed(type), "native", MPI_INFO_NULL);
  };
  MPI_File_open(MPI_COMM_WORLD, "file", MPI_MODE_RDWR | MPI_MODE_CREATE | MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL,
                &file);
  expect(view_at({4, 0}) == MPI_ERR_TYPE && view_at({0, 1}) == MPI_ERR_TYPE);
  MPI_File writable = file;
  MPI_File_open(MPI_COMM_WORLD, "file", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
  expect(view_at({0, 0}) == MPI_ERR_TYPE && view_at({0, 1}) == MPI_SUCCESS && MPI_File_close(&file) == MPI_SUCCESS);

  expect(chdir("/proc") == 0 && MPI_File_preallocate(writable, 4) == MPI_SUCCESS);
  MPI_Offset place = 0;
  MPI_File_read(writable, &place, 8, MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_File_get_position(writable, &place);
  expect(place == 4 && MPI_File_close(&writable) == MPI_SUCCESS);
  MPI_File_open(MPI_COMM_WORLD, "/dev/null", MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
  expect(MPI_File_close(&file) == MPI_SUCCESS);
}

int probe_any(MPI_Comm comm) {
  int flag = 0;
  return MPI_Iprobe(MPI_ANY_SOURCE, 0, comm, &flag, MPI_STATUS_IGNORE);
}

// It returns once this rank knows that the other will never send.
void await_loss(int other, MPI_Comm comm) {
  expect(MPI_Recv(nullptr, 0, MPI_INT, other, 0, comm, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
}

void freeing_is_no_failure() {
  std::array<MPI_Comm, 2> both{};
  for (MPI_Comm& each : both) MPI_Comm_dup(MPI_COMM_WORLD, &each);
  MPIX_Comm_revoke(both[0]);
  if (rank == 1) MPI_Comm_free(&both[1]);
  if (rank == 0) await_loss(1, both[1]), expect(probe_any(both[1]) == MPI_SUCCESS);
}

void interrupted_receives_stay_pending() {
  std::array got{-1, -1};
  std::array<MPI_Request, 2> requests{};
  for (std::size_t at = 0; at < 2; ++at)
    MPI_Irecv(&got[at], 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &requests[at]);
  int flag = 1;
  expect(MPI_Test(&requests[0], &flag, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED_PENDING && flag == 0);
  expect(MPI_Testall(2, requests.data(), &flag, MPI_STATUSES_IGNORE) == MPI_ERR_IN_STATUS && flag == 0);
  MPI_Request_free(&requests[0]);
  MPI_Send(nullptr, 0, MPI_INT, 1, 2, MPI_COMM_WORLD);
  while (MPI_Wait(&requests[1], MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED_PENDING) sched_yield();
  expect(got == std::array{1, 1});
}

}  // namespace

void corners() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (const auto check : {bad_errands_are_refused, wrong_calls_do_nothing, blocks_lie_anywhere,
                           shared_windows_agree_on_their_layout, fetches_serve_and_report, files_keep_their_place})
    check();
}

// Rank 2 dies.
void deaths() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  freeing_is_no_failure();
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm halves = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &halves);
  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 2) static_cast<void>(std::raise(SIGKILL));
  await_loss(2, MPI_COMM_WORLD);
  expect(probe_any(halves) == (rank == 0 ? MPI_SUCCESS : MPIX_ERR_PROC_FAILED));
  if (rank == 0) {
    expect(MPI_Win_lock_all(0, win) == MPIX_ERR_PROC_FAILED);
    expect(MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win) == MPI_SUCCESS);
    interrupted_receives_stay_pending();
  } else if (rank == 1) {
    MPI_Recv(nullptr, 0, MPI_INT, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    for (int message = 0; message < 2; ++message) MPI_Send(&rank, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
  }
}

}  // namespace chapters
