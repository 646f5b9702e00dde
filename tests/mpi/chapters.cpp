// chapters PATH | threads | faults | refusals | corners | deaths: the checks that need a job of their own, and the way
// into the others.
#include "chapters.hpp"

#include <array>
#include <csignal>
#include <cstring>
#include <ctime>
#include <string_view>
#include <thread>

namespace chapters {
namespace {

int profiled_barriers = 0;

// Each thread has traffic of its own, and one is woken by a request that another completes.
void threads() {
  std::array<MPI_Comm, 3> own{};
  for (MPI_Comm& each : own) MPI_Comm_dup(MPI_COMM_WORLD, &each);
  MPI_Request signal = MPI_REQUEST_NULL;
  MPI_Grequest_start([](void*, MPI_Status*) { return 0; }, [](void*) { return 0; }, [](void*, int) { return 0; },
                     nullptr, &signal);
  std::thread sleeper([copy = signal]() mutable { MPI_Wait(&copy, MPI_STATUS_IGNORE); });
  std::vector<std::thread> workers;
  workers.reserve(own.size());
  for (MPI_Comm& comm : own) {
    workers.emplace_back([&comm] {
      for (int round = 0; round < 20; ++round) {
        int got = -1;
        int sum = round;
        MPI_Request summing = MPI_REQUEST_NULL;
        MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &summing);
        MPI_Sendrecv(&rank, 1, MPI_INT, above(), 0, &got, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
        MPI_Wait(&summing, MPI_STATUS_IGNORE);
        expect(got == below() && sum == size * round);
      }
      MPI_Comm_free(&comm);
    });
  }
  for (std::thread& each : workers) each.join();
  MPI_Grequest_complete(signal);
  sleeper.join();
}

// Once its message to itself has come, the thread is inside its call.
void free_while_receiving() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  int got = -1;
  std::thread receiver;
  if (rank == 0) {
    receiver = std::thread(
        [&got, comm] { MPI_Sendrecv(nullptr, 0, MPI_INT, 0, 0, &got, 1, MPI_INT, 1, 0, comm, MPI_STATUS_IGNORE); });
    MPI_Recv(nullptr, 0, MPI_INT, 0, 0, comm, MPI_STATUS_IGNORE);
    MPI_Comm_free(&comm);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1) MPI_Send(&rank, 1, MPI_INT, 0, 0, comm);
  if (rank == 0) receiver.join(), expect(got == 1);
}

void ask_until_finalized() {
  for (int ended = 0; ended == 0; std::this_thread::yield())
    expect(MPI_Finalized(&ended) == MPI_SUCCESS && !library().empty());
}

#ifdef SENNIT_MPI_H

// Rank 2 dies.
void faults() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Barrier(comm);
  if (rank == 2) static_cast<void>(std::raise(SIGKILL));
  int value = 0;
  MPI_Request waiting = MPI_REQUEST_NULL;
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, &waiting);
  expect(MPI_Wait(&waiting, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED_PENDING && waiting != MPI_REQUEST_NULL);
  expect(MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 2, comm, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  expect(MPI_Recv(&value, 1, MPI_INT, 2, 0, comm, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  int flag = ~(1 << rank);
  expect(MPIX_Comm_agree(comm, &flag) == MPIX_ERR_PROC_FAILED && flag == ~0b1011);

  // The last rank joins in only once the first has gone on from its call.
  MPI_Request agreeing = MPI_REQUEST_NULL;
  if (rank == 3) MPI_Recv(&flag, 1, MPI_INT, 0, 4, comm, MPI_STATUS_IGNORE);
  MPIX_Comm_iagree(comm, &flag, &agreeing);
  if (rank == 0) MPI_Send(&size, 1, MPI_INT, 3, 4, comm);
  expect(MPI_Wait(&agreeing, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED && flag == 4);

  MPI_Group failed = MPI_GROUP_NULL;
  MPI_Group all = MPI_GROUP_NULL;
  MPIX_Comm_get_failed(comm, &failed);
  MPI_Comm_group(comm, &all);
  int found = 0;
  MPI_Group_translate_ranks(failed, 1, &value, all, &found);
  expect(found == 2 && MPIX_Comm_ack_failed(comm, size, &found) == MPI_SUCCESS && found == 1);
  expect(MPIX_Comm_agree(comm, &flag) == MPI_SUCCESS);
  MPI_Send(&rank, 1, MPI_INT, rank, 1, comm);
  expect(MPI_Wait(&waiting, MPI_STATUS_IGNORE) == MPI_SUCCESS && value == rank);
  MPIX_Comm_agree(comm, &flag);

  if (rank == 0) MPIX_Comm_revoke(comm);
  expect(MPI_Recv(&value, 1, MPI_INT, 0, 3, comm, MPI_STATUS_IGNORE) == MPIX_ERR_REVOKED);
  MPI_Comm survivors = MPI_COMM_NULL;
  MPI_Comm same = MPI_COMM_NULL;
  std::array<MPI_Request, 3> pending{};
  std::array flags{~(1 << rank), ~(1 << (31 - rank))};
  MPIX_Comm_iagree(comm, flags.data(), pending.data());
  MPIX_Comm_ishrink(comm, &same, &pending[1]);
  MPIX_Comm_iagree(comm, &flags[1], &pending[2]);
  MPIX_Comm_shrink(comm, &survivors);
  expect(MPI_Waitall(3, pending.data(), MPI_STATUSES_IGNORE) == MPI_SUCCESS);
  expect(flags[0] == ~0b1011 && flags[1] == 0x2fff'ffff);
  expect(MPI_Comm_compare(survivors, same, &found) == MPI_SUCCESS && found == MPI_CONGRUENT);
  for (MPI_Comm each : {survivors, same}) {
    expect(MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_SUM, each) == MPI_SUCCESS && value == 4);
  }
}

// Wrong calls leave the job usable, and a wait takes next to no CPU time.
void refusals() {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Session session = MPI_SESSION_NULL;
  std::array<char, MPI_MAX_ERROR_STRING> words{};
  int value = MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
  expect(value == MPI_ERR_UNSUPPORTED_OPERATION);
  MPI_Error_string(value, words.data(), &value);
  expect(std::strstr(words.data(), "MPI_Session_init") != nullptr);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  expect(MPI_Type_contiguous_c(MPI_Count{1} << 62, MPI_INT, &type) == MPI_ERR_COUNT);
  expect(MPI_Type_size(MPI_Type_fromint(123'456), &value) == MPI_ERR_TYPE);

  MPI_Win win = MPI_WIN_NULL;
  MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
  MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
  expect(MPI_Put(&rank, 1, MPI_INT, above(), 64, 1, MPI_INT, win) == MPI_ERR_RMA_SYNC);
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, above(), 0, win);
  MPI_Put(&rank, 1, MPI_INT, above(), 64, 1, MPI_INT, win);
  expect(MPI_Win_unlock(above(), win) == MPI_ERR_RMA_RANGE);

  if (rank == 0) std::this_thread::sleep_for(std::chrono::milliseconds(300));
  const std::clock_t before = std::clock();
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  expect(std::clock() - before < CLOCKS_PER_SEC / 10);
  // The window is left to MPI_Finalize.
}

#endif

}  // namespace
}  // namespace chapters

int MPI_Barrier(MPI_Comm comm) {
  ++chapters::profiled_barriers;
  return PMPI_Barrier(comm);
}

int main(int argc, char** argv) {
  using namespace chapters;
  const std::string_view what = argc == 2 ? argv[1] : "";
  const int wanted = what == "threads" ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int number = 0;
  MPI_Init_thread(&argc, &argv, wanted, &number);
  expect(number >= wanted);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &number);
  expect(number == size && !what.empty());
  MPI_Barrier(MPI_COMM_WORLD);
  expect(profiled_barriers == 1);
#ifdef SENNIT_MPI_H
  if (what == "faults") faults();
  if (what == "refusals") refusals();
#endif
#ifdef WITH_CORNERS
  if (what == "corners") corners();
  if (what == "deaths") deaths();
#endif
  if (what == "threads") threads(), free_while_receiving();
  if (what.starts_with('/')) {
    for (const auto chapter : {datatypes, communicators, collectives, windows}) chapter();
    files(argv[1]);
  }
  std::thread asker = what == "threads" ? std::thread(ask_until_finalized) : std::thread();
  MPI_Finalize();
  if (asker.joinable()) asker.join();
  if (rank == 0) std::printf("passed on %s\n", library().c_str());
}
