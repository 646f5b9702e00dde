// The tour's start and end, and the ways in which a job can end badly.
#include "tour.hpp"

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <map>
#include <numeric>
#include <string_view>

namespace tour {

void show(const char* what, const ints& data) {
  std::string line = what;
  unsigned hash = 0;
  for (const int each : data) {
    if (data.size() <= 100) line += ' ' + std::to_string(each);
    hash = hash * 31 + static_cast<unsigned>(each);
  }
  say(line.c_str(), hash);
}

// The values of the wildcards differ between libraries.
void show(const char* what, const MPI_Status& status, MPI_Datatype type) {
  int count = 0;
  int cancelled = 0;
  MPI_Get_count(&status, type, &count);
  MPI_Test_cancelled(&status, &cancelled);
  const int source = status.MPI_SOURCE;
  say(what,
      source == MPI_ANY_SOURCE  ? -100
      : source == MPI_PROC_NULL ? -200
                                : source,
      status.MPI_TAG == MPI_ANY_TAG ? -100 : status.MPI_TAG, count == MPI_UNDEFINED ? -100 : count, cancelled);
}

void show_error(const char* what, int code) {
  const std::map<int, const char*> names{{MPI_SUCCESS, "success"},   {MPI_ERR_BUFFER, "buffer"},
                                         {MPI_ERR_COUNT, "count"},   {MPI_ERR_TYPE, "type"},
                                         {MPI_ERR_TAG, "tag"},       {MPI_ERR_COMM, "comm"},
                                         {MPI_ERR_RANK, "rank"},     {MPI_ERR_REQUEST, "request"},
                                         {MPI_ERR_ROOT, "root"},     {MPI_ERR_OP, "op"},
                                         {MPI_ERR_ARG, "arg"},       {MPI_ERR_TRUNCATE, "truncate"},
                                         {MPI_ERR_KEYVAL, "keyval"}, {MPI_ERR_IN_STATUS, "in status"},
                                         {MPI_ERR_OTHER, "other"}};
  int error_class = 0;
  int length = 0;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  MPI_Error_class(code, &error_class);
  MPI_Error_string(code, text.data(), &length);
  const bool explained = length > 0 && std::strlen(text.data()) == static_cast<std::size_t>(length);
  say((std::string(what) + ' ' + (names.contains(error_class) ? names.at(error_class) : "?")).c_str(), explained);
}

ints counting(int count, int first) {
  ints made(static_cast<std::size_t>(count));
  std::iota(made.begin(), made.end(), first);
  return made;
}

MPI_Status stale_status() {
  MPI_Status status;
  std::memset(&status, 1, sizeof(status));
  return status;
}

namespace {

void environment() {
  int version = 0;
  int subversion = 0;
  MPI_Get_version(&version, &subversion);
  say("version", version == MPI_VERSION, subversion == MPI_SUBVERSION, MPI_Pcontrol(1) == MPI_SUCCESS);
  const double before = MPI_Wtime();
  say("clock", MPI_Wtime() >= before, MPI_Wtick() > 0, MPI_Wtick() < 0.01);
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  say("name", length > 0, std::strlen(name.data()) == static_cast<std::size_t>(length));
  int* limit = nullptr;
  int flag = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &limit, &flag);
  int* memory = nullptr;
  MPI_Alloc_mem(2 * sizeof(int), MPI_INFO_NULL, &memory);
  memory[0] = 5;
  MPI_Sendrecv(memory, 1, MPI_INT, 0, *limit, memory + 1, 1, MPI_INT, 0, *limit, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  say("largest tag", flag, *limit >= 32767, memory[1]);
  show_error("free", MPI_Free_mem(memory));
}

// Rank 1 does the deed while rank 0 waits for it.
void end_badly(std::string_view how) {
  int value = 0;
  if (how == "survive") MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 1 && how == "abort") MPI_Abort(MPI_COMM_WORLD, 7);
  if (how == "quit") MPI_Abort(MPI_COMM_WORLD, 0);
  if (rank == 1 && how == "fatal") MPI_Send(&value, 1, MPI_INT, size, 0, MPI_COMM_WORLD);
  if (rank == 1 && how == "survive") static_cast<void>(std::raise(SIGKILL));
  show_error("lost", MPI_Recv(&value, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE));
  std::fputs(transcript.c_str(), stdout);
  std::fflush(stdout);
  MPI_Abort(MPI_COMM_WORLD, 3);
}

void print_in_rank_order() {
  if (rank != 0) MPI_Send(transcript.data(), static_cast<int>(transcript.size()), MPI_CHAR, 0, 0, MPI_COMM_WORLD);
  for (int from = 0; from < size && rank == 0; ++from) {
    if (from != 0) {
      transcript.assign(1 << 20, '\0');
      MPI_Recv(transcript.data(), 1 << 20, MPI_CHAR, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    std::fputs(transcript.c_str(), stdout);
  }
}

}  // namespace
}  // namespace tour

int main(int argc, char** argv) {
  using namespace tour;
  std::array<int, 4> flags{};
  int level = MPI_THREAD_FUNNELED;
  MPI_Initialized(&flags[0]);
  argc > 1 ? MPI_Init(&argc, &argv) : MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Finalized(&flags[1]);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  if (argc > 1) end_badly(argv[1]);
  say("started", size, level == MPI_THREAD_FUNNELED);
  environment();
  point_to_point();
  collectives();
  print_in_rank_order();
  MPI_Finalize();
  MPI_Initialized(&flags[2]);
  MPI_Finalized(&flags[3]);
  if (rank == 0) std::printf("ended: %d %d %d %d\n", flags[0], flags[1], flags[2], flags[3]);
}
