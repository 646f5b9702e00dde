// Starting and ending, the clock, memory, and communicators.
#include <sennit/bootstrap/join.hpp>
#include <sennit/collective/barrier.hpp>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <climits>
#include <cstring>
#include <ctime>
#include <utility>

#include "session.hpp"

using namespace sennit_mpi;

static_assert(MPI_ANY_SOURCE == sennit::any_source && MPI_ANY_TAG == sennit::any_tag);

namespace {

// Any thread may ask at any time.
std::atomic<bool> initialized{false};
std::atomic<bool> finalized{false};

MPI_Comm adopt(sennit::any_communicator link, MPI_Errhandler handler) {
  communicator& made = use(state().communicators.make());
  made.link = std::move(link);
  made.handler = handler;
  return made.handle;
}

void initialize() {
  require(!initialized, MPI_ERR_OTHER, "MPI has been initialized before");
  current_session = new session{.job = sennit::job::join()};
  sennit::any_communicator world = open_stack(state().job);
  adopt(world, MPI_ERRORS_ARE_FATAL);
  adopt(world.split(world.rank()), MPI_ERRORS_ARE_FATAL);
  define_basic_types();
  initialized = true;
}

}  // namespace

int MPI_Init(int* /*argc*/, char*** /*argv*/) { return guarded(__func__, initialize); }

int MPI_Init_thread(int* /*argc*/, char*** /*argv*/, int required, int* provided) {
  return guarded(__func__, [&] {
    given(provided) = std::clamp(required, MPI_THREAD_SINGLE, MPI_THREAD_SERIALIZED);
    initialize();
  });
}

int MPI_Finalize() {
  return guarded(__func__, [] {
    sennit::any_communicator& world = *communicator_of(MPI_COMM_WORLD).link;
    finish_freed_sends();
    finish_buffered_sends();
    sennit::barrier(world);
    // A receive that was freed may have its message waiting.
    while (world.progress()) {
    }
    delete std::exchange(current_session, nullptr);
    finalized = true;
  });
}

int MPI_Initialized(int* flag) {
  return guarded(__func__, [&] { given(flag) = initialized ? 1 : 0; });
}

int MPI_Finalized(int* flag) {
  return guarded(__func__, [&] { given(flag) = finalized ? 1 : 0; });
}

double MPI_Wtime() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double MPI_Wtick() {
  timespec tick{};
  clock_getres(CLOCK_MONOTONIC, &tick);
  return static_cast<double>(tick.tv_sec) + 1e-9 * static_cast<double>(tick.tv_nsec);
}

// It is a hook for profilers, which the standard has MPI itself ignore.
int MPI_Pcontrol(int /*level*/, ...) { return MPI_SUCCESS; }

int MPI_Get_version(int* version, int* subversion) {
  return guarded(__func__, [&] {
    given(version) = MPI_VERSION;
    given(subversion) = MPI_SUBVERSION;
  });
}

int MPI_Get_processor_name(char* name, int* length) {
  return guarded(__func__, [&] {
    require(gethostname(&given(name), MPI_MAX_PROCESSOR_NAME) == 0, MPI_ERR_OTHER, "the host has no name");
    given(length) = static_cast<int>(std::strlen(name));
  });
}

int MPI_Alloc_mem(MPI_Aint bytes, MPI_Info info, void* address_of_base) {
  return guarded(__func__, [&] {
    void*& base = given(static_cast<void**>(address_of_base));
    require(bytes >= 0, MPI_ERR_ARG, "the size is negative");
    require(info == MPI_INFO_NULL, MPI_ERR_INFO, "the only info is MPI_INFO_NULL");
    const auto size = static_cast<std::size_t>(std::max<MPI_Aint>(bytes, 1));
    sennit::allocation<std::byte> memory = communicator_of(MPI_COMM_WORLD).link->allocate<std::byte>(size);
    base = memory.data();
    state().allocations.emplace(base, std::move(memory));
  });
}

int MPI_Free_mem(void* base) {
  return guarded(__func__, [&] {
    require(state().allocations.erase(base) == 1 || base == nullptr, MPI_ERR_BASE, "it is not from MPI_Alloc_mem");
  });
}

int MPI_Comm_rank(MPI_Comm comm, int* rank) {
  return guarded(__func__, comm, [&] { given(rank) = communicator_of(comm).link->rank(); });
}

int MPI_Comm_size(MPI_Comm comm, int* size) {
  return guarded(__func__, comm, [&] { given(size) = communicator_of(comm).link->size(); });
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm* made) {
  return guarded(__func__, comm, [&] {
    communicator& parent = communicator_of(comm);
    MPI_Comm& result = given(made);
    result = adopt(parent.link->dup(), parent.handler);
  });
}

int MPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm* made) {
  return guarded(__func__, comm, [&] {
    communicator& parent = communicator_of(comm);
    MPI_Comm& result = given(made);
    require(color >= 0 || color == MPI_UNDEFINED, MPI_ERR_ARG, "the color is negative");
    // Every color of sennit's is also one of MPI's, so the ranks that want none are split off first.
    sennit::any_communicator alike = parent.link->split(color == MPI_UNDEFINED ? 1 : 0);
    result = color == MPI_UNDEFINED ? MPI_COMM_NULL : adopt(alike.split(color, key), parent.handler);
  });
}

int MPI_Comm_free(MPI_Comm* comm) {
  return guarded(__func__, comm != nullptr ? *comm : MPI_COMM_WORLD, [&] {
    communicator& freed = communicator_of(given(comm));
    require(*comm != MPI_COMM_WORLD && *comm != MPI_COMM_SELF, MPI_ERR_COMM, "the communicator is predefined");
    freed.named = false;
    release(freed);
    *comm = MPI_COMM_NULL;
  });
}

int MPI_Comm_get_attr(MPI_Comm comm, int key, void* address_of_value, int* flag) {
  // From MPI_TAG_UB to MPI_LASTUSEDCODE. The two keys after those are optional, and not set.
  static std::array values{INT_MAX, MPI_PROC_NULL, MPI_ANY_SOURCE, 0, MPI_ERR_LASTCODE};
  return guarded(__func__, comm, [&] {
    static_cast<void>(communicator_of(comm));
    require(key >= MPI_TAG_UB && key <= MPI_APPNUM, MPI_ERR_KEYVAL, "there is no such key");
    given(flag) = key <= MPI_LASTUSEDCODE ? 1 : 0;
    if (*flag != 0) given(static_cast<int**>(address_of_value)) = &values[static_cast<std::size_t>(key - MPI_TAG_UB)];
  });
}

int MPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler handler) {
  return guarded(__func__, comm, [&] {
    require(handler == MPI_ERRORS_ARE_FATAL || handler == MPI_ERRORS_RETURN, MPI_ERR_ARG, "there is no such handler");
    communicator_of(comm).handler = handler;
  });
}
