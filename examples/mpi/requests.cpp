// Starting, completing, cancelling and freeing requests. A null or inactive request is complete, with an empty status.
#include <algorithm>
#include <functional>
#include <new>
#include <span>

#include "session.hpp"

namespace sennit_mpi {
namespace {

request& request_of(MPI_Request handle) {
  request* found = state().requests.find(handle);
  require(found != nullptr, MPI_ERR_REQUEST, "the request is null, freed or no request");
  return *found;
}

request* if_active(MPI_Request handle) {
  if (handle == MPI_REQUEST_NULL) return nullptr;
  request& found = request_of(handle);
  return found.active ? &found : nullptr;
}

std::span<MPI_Request> list_of(int count, MPI_Request* handles) {
  require(count >= 0, MPI_ERR_COUNT, "the count is negative");
  require(handles != nullptr || count == 0, MPI_ERR_REQUEST, "the array of requests is null");
  return {handles, static_cast<std::size_t>(count)};
}

void report_empty(MPI_Status* status) {
  if (status != MPI_STATUS_IGNORE) *status = {MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_SUCCESS, 0, 0};
}

[[gnu::always_inline]] inline void retire(request& done) {
  if (done.persistent) done.repeated = {};
  release(*done.comm);
  current_session->requests.recycle(done);
}

// Waits. False if it failed, which being cancelled is not.
bool report_outcome(request& awaited, MPI_Status* status) {
  const sennit::status result = awaited.operation().wait(std::nothrow);
  report(awaited.what == request::kind::with_nobody ? from_nobody : result, status);
  return result.error == sennit::errc::ok || result.error == sennit::errc::cancelled;
}

[[gnu::cold]] failure failure_of(request& failed) {
  failure found{MPI_ERR_INTERN};
  try {
    failed.operation().wait();
  } catch (...) {
    found = current_failure();
  }
  found.handler = failed.comm->handler;
  return found;
}

void deactivate(request& done, MPI_Request& handle) {
  done.active = false;
  if (done.persistent) return;
  done.once = {};
  retire(done);
  handle = MPI_REQUEST_NULL;
}

[[gnu::noinline]] void complete_slowly(MPI_Request& handle, MPI_Status* status) {
  request* awaited = if_active(handle);
  if (awaited == nullptr) return report_empty(status);
  if (report_outcome(*awaited, status)) return deactivate(*awaited, handle);
  const failure found = failure_of(*awaited);
  deactivate(*awaited, handle);
  throw failure(found);
}

// The usual end is that of a plain request that goes well. A second wait gives the same status at once.
[[gnu::always_inline]] inline void complete(MPI_Request& handle, MPI_Status* status) {
  request* awaited = state().requests.find(handle);
  if (awaited != nullptr && !awaited->persistent && awaited->what != request::kind::with_nobody) [[likely]] {
    if (const sennit::status result = awaited->once.wait(std::nothrow); result.error == sennit::errc::ok) [[likely]] {
      report(result, status);
      retire(*awaited);
      handle = MPI_REQUEST_NULL;
      return;
    }
  }
  complete_slowly(handle, status);
}

// Completes `count` requests, which `handle_at` names. If any fails, every status gets its own request's code.
template <class HandleAt>
void complete_several(std::size_t count, MPI_Status* statuses, HandleAt handle_at) {
  failure first;
  for (std::size_t index = 0; index < count; ++index) {
    MPI_Status* status = statuses != MPI_STATUSES_IGNORE ? statuses + index : MPI_STATUS_IGNORE;
    try {
      complete(handle_at(index), status);
      if (first.code != MPI_SUCCESS && status != nullptr) status->MPI_ERROR = MPI_SUCCESS;
    } catch (const failure& found) {
      if (status != nullptr) status->MPI_ERROR = found.code;
      if (first.code != MPI_SUCCESS) continue;
      first = {MPI_ERR_IN_STATUS, found.words, found.handler};
      for (MPI_Status* earlier = statuses; earlier != status; ++earlier) earlier->MPI_ERROR = MPI_SUCCESS;
    }
  }
  if (first.code != MPI_SUCCESS) throw failure(first);
}

void complete_all(std::span<MPI_Request> all, MPI_Status* statuses) {
  complete_several(all.size(), statuses, [&](std::size_t index) -> MPI_Request& { return all[index]; });
}

bool is_pending(MPI_Request handle) {
  request* found = if_active(handle);
  return found != nullptr && !found->operation().done();
}

bool is_ready(MPI_Request handle) { return if_active(handle) != nullptr && !is_pending(handle); }

// Every communicator shares the transports of the first.
void step() { communicator_of(MPI_COMM_WORLD).link->progress(); }

// Takes a step of progress, or with `wait` as many as one of the requests needs. False if none is active.
bool advance(std::span<MPI_Request> all, bool wait) {
  if (std::none_of(all.begin(), all.end(), if_active)) return false;
  step();
  if (!wait || std::any_of(all.begin(), all.end(), is_ready)) return true;
  std::vector<std::reference_wrapper<sennit::request>> pending;
  for (const MPI_Request each : all) {
    if (request* found = if_active(each)) pending.emplace_back(found->operation());
  }
  sennit::wait_any(pending);
  return true;
}

void complete_any(std::span<MPI_Request> all, bool wait, int& index, int& flag, MPI_Status* status) {
  index = MPI_UNDEFINED;
  flag = 1;
  if (!advance(all, wait)) return report_empty(status);
  const auto ready = std::find_if(all.begin(), all.end(), is_ready);
  flag = ready != all.end() ? 1 : 0;
  if (flag == 0) return;
  index = static_cast<int>(ready - all.begin());
  complete(*ready, status);
}

void complete_some(std::span<MPI_Request> all, bool wait, int& completed, int* indices, MPI_Status* statuses) {
  completed = MPI_UNDEFINED;
  if (!advance(all, wait)) return;
  require(indices != nullptr, MPI_ERR_ARG, "the array of indices is null");
  completed = 0;
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (is_ready(all[index])) indices[completed++] = static_cast<int>(index);
  }
  complete_several(static_cast<std::size_t>(completed), statuses,
                   [&](std::size_t nth) -> MPI_Request& { return all[static_cast<std::size_t>(indices[nth])]; });
}

void start(MPI_Request handle) {
  request& found = request_of(handle);
  try {
    require(found.persistent && !found.active, MPI_ERR_REQUEST, "the request is active, or is not persistent");
    if (found.what == request::kind::buffered_send) {
      send_buffered(*found.comm, found.data, found.where);
    } else if (found.what != request::kind::with_nobody) {
      found.repeated.start();
    }
    found.active = true;
  } catch (failure& refusal) {
    refusal.handler = found.comm->handler;
    throw;
  }
}

// A freed request keeps its communicator and its list until it is complete.
void sweep_freed_requests() {
  session& all = state();
  std::erase_if(all.freed_while_active, [](request* freed) {
    if (!freed->operation().done()) return false;
    freed->once = {};
    retire(*freed);
    return true;
  });
  all.sweep_at = 2 * all.freed_while_active.size();
}

}  // namespace

void wait(MPI_Request& handle, MPI_Status* status) { complete(handle, status); }

void finish_freed_sends() {
  for (request* freed : state().freed_while_active) {
    if (freed->what != request::kind::receive) freed->operation().wait(std::nothrow);
  }
}

}  // namespace sennit_mpi

using namespace sennit_mpi;

int MPI_Start(MPI_Request* request) {
  return guarded(__func__, [&] { start(given(request)); });
}

int MPI_Startall(int count, MPI_Request requests[]) {
  return guarded(__func__, [&] {
    for (const MPI_Request each : list_of(count, requests)) start(each);
  });
}

int MPI_Cancel(MPI_Request* request) {
  return guarded(__func__, [&] { request_of(given(request)).operation().cancel(); });
}

int MPI_Test_cancelled(const MPI_Status* status, int* flag) {
  return guarded(__func__, [&] { given(flag) = given(status).sennit_cancelled; });
}

int MPI_Request_free(MPI_Request* request) {
  return guarded(__func__, [&] {
    auto& freed = request_of(given(request));
    state().freed_while_active.push_back(&freed);
    freed.named = false;
    *request = MPI_REQUEST_NULL;
    if (state().freed_while_active.size() > state().sweep_at) sweep_freed_requests();
  });
}

int MPI_Request_get_status(MPI_Request request, int* flag, MPI_Status* status) {
  return guarded(__func__, [&] {
    auto* found = if_active(request);
    given(flag) = found == nullptr || found->operation().test() ? 1 : 0;
    if (found == nullptr) return report_empty(status);
    if (*flag != 0 && !report_outcome(*found, status)) throw failure_of(*found);
  });
}

int MPI_Wait(MPI_Request* request, MPI_Status* status) {
  return guarded(__func__, [&] { complete(given(request), status); });
}

int MPI_Test(MPI_Request* request, int* flag, MPI_Status* status) {
  return guarded(__func__, [&] {
    auto* found = if_active(given(request));
    given(flag) = found == nullptr || found->operation().test() ? 1 : 0;
    if (*flag != 0) complete(*request, status);
  });
}

int MPI_Waitall(int count, MPI_Request requests[], MPI_Status* statuses) {
  return guarded(__func__, [&] { complete_all(list_of(count, requests), statuses); });
}

int MPI_Testall(int count, MPI_Request requests[], int* flag, MPI_Status* statuses) {
  return guarded(__func__, [&] {
    const std::span<MPI_Request> all = list_of(count, requests);
    step();
    given(flag) = std::none_of(all.begin(), all.end(), is_pending) ? 1 : 0;
    if (*flag != 0) complete_all(all, statuses);
  });
}

int MPI_Waitany(int count, MPI_Request requests[], int* index, MPI_Status* status) {
  int flag = 0;
  return guarded(__func__, [&] { complete_any(list_of(count, requests), true, given(index), flag, status); });
}

int MPI_Testany(int count, MPI_Request requests[], int* index, int* flag, MPI_Status* status) {
  return guarded(__func__, [&] { complete_any(list_of(count, requests), false, given(index), given(flag), status); });
}

int MPI_Waitsome(int count, MPI_Request requests[], int* completed, int indices[], MPI_Status* statuses) {
  return guarded(__func__, [&] { complete_some(list_of(count, requests), true, given(completed), indices, statuses); });
}

int MPI_Testsome(int count, MPI_Request requests[], int* completed, int indices[], MPI_Status* statuses) {
  return guarded(__func__,
                 [&] { complete_some(list_of(count, requests), false, given(completed), indices, statuses); });
}
