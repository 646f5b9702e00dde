// Starting, completing, cancelling and freeing requests. A null or inactive request is complete, with an empty status.
#pragma once

#include <algorithm>
#include <functional>
#include <new>
#include <span>

#include "../core/entry.hpp"
#include "request.hpp"

namespace sennit_mpi {
namespace {

// Each keeps its communicator and its list until it is complete.
struct freed_requests {
  std::vector<request*> pending;
  std::size_t sweep_at = 0;
};
constinit immortal<freed_requests> freed;

request* if_active(MPI_Request handle) {
  if (handle == MPI_REQUEST_NULL) return nullptr;
  request& found = request_of(handle);
  return found.active ? &found : nullptr;
}

bool is_pending(MPI_Request handle) {
  request* const found = if_active(handle);
  return found != nullptr && !found->done();
}

// An interrupted request is both pending and ready. A test gives its error, and leaves the flag false.
bool is_ready(MPI_Request handle) {
  request* const found = if_active(handle);
  return found != nullptr && found->has_outcome();
}

bool would_block(MPI_Request handle) { return is_pending(handle) && !is_ready(handle); }

template <class Handle>
std::span<Handle> requests_in(Handle* handles, int count) {
  require(count >= 0, MPI_ERR_COUNT, "the count is negative");
  require(handles != nullptr || count == 0, MPI_ERR_REQUEST, "the array of requests is null");
  return {handles, static_cast<std::size_t>(count)};
}

[[gnu::always_inline]] inline void recycle(request& done) noexcept {
  done.in_use = false;
  done.list.reset();
  done.owner = {};
  done.next_spare = std::exchange(spare_requests, &done);
}

// Throws what a generalized request's last callback returns.
void retire(request& done) {
  const std::unique_ptr<activity> work = std::move(done.work);
  const ref<error_source> owner = done.owner;
  done.once = {};
  done.repeated = {};
  recycle(done);
  if (work) work->dispose();
}

// Waits, and leaves the request as it is. Being cancelled is no failure.
void report_outcome(request& awaited, MPI_Status* status) {
  try {
    if (awaited.work) {
      if (!awaited.has_outcome()) wait_until([&] { return awaited.has_outcome(); });
      return awaited.work->report_outcome(status);
    }
    if (awaited.what == request::kind::with_nobody) return report_nobody(status);
    const sennit::status result = awaited.operation().wait(std::nothrow);
    report(status, result, awaited.first_peer);
    if (result.error != sennit::errc::ok && result.error != sennit::errc::cancelled) awaited.operation().wait();
  } catch (...) {
    failure found = current_failure();
    found.source = awaited.owner;
    throw failure(found);
  }
}

void deactivate(request& done, MPI_Request& handle) {
  done.active = false;
  if (done.persistent) return;
  handle = MPI_REQUEST_NULL;
  retire(done);
}

[[gnu::noinline]] void complete_slowly(MPI_Request& handle, MPI_Status* status) {
  request* const awaited = if_active(handle);
  if (awaited == nullptr) return report_empty(status);
  try {
    report_outcome(*awaited, status);
  } catch (const failure& found) {
    if (found.code != MPIX_ERR_PROC_FAILED_PENDING) deactivate(*awaited, handle);
    throw;
  }
  deactivate(*awaited, handle);
}

// The usual end is that of one message that goes well. A second wait gives the same status at once.
[[gnu::always_inline]] inline void finish(MPI_Request& handle, MPI_Status* status) {
  request* const awaited = find<request>(handle);
  if (awaited != nullptr && awaited->in_use && awaited->active && awaited->what <= request::kind::receive) [[likely]] {
    if (const sennit::status result = awaited->operation().wait(std::nothrow); result.error == sennit::errc::ok)
        [[likely]] {
      report(status, result, awaited->first_peer);
      awaited->active = false;
      if (awaited->persistent) return;
      recycle(*awaited);
      handle = MPI_REQUEST_NULL;
      return;
    }
  }
  complete_slowly(handle, status);
}

// The MPI_Request_get_status calls take constant handles, and leave their requests active.
void finish(const MPI_Request& handle, MPI_Status* status) {
  request* const awaited = if_active(handle);
  awaited != nullptr ? report_outcome(*awaited, status) : report_empty(status);
}

// Finishes `count` requests, which `handle_at` names. If any fails, every status gets its own request's code.
template <class HandleAt>
void finish_several(std::size_t count, MPI_Status* statuses, HandleAt handle_at) {
  std::optional<failure> first;
  for (std::size_t index = 0; index < count; ++index) {
    MPI_Status* const status = statuses != MPI_STATUSES_IGNORE ? statuses + index : MPI_STATUS_IGNORE;
    try {
      finish(handle_at(index), status);
      if (first && status != nullptr) status->MPI_ERROR = MPI_SUCCESS;
    } catch (const failure& found) {
      if (status != nullptr) status->MPI_ERROR = found.code;
      if (first) continue;
      first = {MPI_ERR_IN_STATUS, found.words, found.source};
      for (MPI_Status* earlier = statuses; earlier != status; ++earlier) earlier->MPI_ERROR = MPI_SUCCESS;
    }
  }
  if (first) throw failure(*first);
}

template <class Handle>
void finish_all(std::span<Handle> all, MPI_Status* statuses) {
  finish_several(all.size(), statuses, [&](std::size_t index) -> Handle& { return all[index]; });
}

template <class Handle>
void test_all(std::span<Handle> all, int& flag, MPI_Status* statuses) {
  if (std::ranges::any_of(all, is_pending)) poll();
  flag = std::ranges::none_of(all, is_pending);
  if (flag != 0 || std::ranges::none_of(all, would_block)) finish_all(all, statuses);
}

// Takes a step of progress, or with `waits` as many as one of the requests needs. False if none is active.
bool make_headway(std::span<const MPI_Request> all, bool waits) {
  if (std::ranges::none_of(all, if_active)) return false;
  poll();
  const auto any_ready = [&] { return std::ranges::any_of(all, is_ready); };
  if (!waits || any_ready()) return true;
  std::vector<std::reference_wrapper<sennit::request>> messages;
  for (MPI_Request each : all) {
    request* const found = if_active(each);
    if (found != nullptr && found->work) return wait_until(any_ready), true;
    if (found != nullptr) messages.emplace_back(found->operation());
  }
  // Unlike a plain wait, this one also finds a receive that no live rank could satisfy.
  sennit::wait_any(messages);
  return true;
}

template <class Handle>
void finish_any(std::span<Handle> all, bool waits, int& index, int& flag, MPI_Status* status) {
  index = MPI_UNDEFINED;
  flag = 1;
  if (!make_headway(all, waits)) return report_empty(status);
  const auto ready = std::ranges::find_if(all, is_ready);
  flag = ready != all.end() && !is_pending(*ready);
  if (ready == all.end()) return;
  index = static_cast<int>(ready - all.begin());
  finish(*ready, status);
}

template <class Handle>
void finish_some(std::span<Handle> all, bool waits, int& finished, int* indices, MPI_Status* statuses) {
  finished = MPI_UNDEFINED;
  if (!make_headway(all, waits)) return;
  require(indices != nullptr, MPI_ERR_ARG, "the array of indices is null");
  finished = 0;
  for (int index = 0; index < length_of(all); ++index) {
    if (is_ready(all[index])) indices[finished++] = index;
  }
  finish_several(finished, statuses, [&](std::size_t nth) -> Handle& { return all[indices[nth]]; });
}

template <class Handle>
void test_one(Handle& handle, int& flag, MPI_Status* status) {
  if (is_pending(handle)) poll();
  flag = !is_pending(handle);
  if (flag != 0 || is_ready(handle)) finish(handle, status);
}

void start(MPI_Request handle) {
  request& found = request_of(handle);
  try {
    require(found.persistent && !found.active, MPI_ERR_REQUEST, "the request is active, or is not persistent");
    if (found.work) {
      found.work->start();
    } else if (found.what != request::kind::with_nobody) {
      found.repeated.start();
    }
    found.active = true;
  } catch (...) {
    failure refusal = current_failure();
    refusal.source = found.owner;
    throw failure(refusal);
  }
}

void free_request(MPI_Request& handle) {
  request& found = request_of(handle);
  handle = MPI_REQUEST_NULL;
  if (!found.active || found.done()) return retire(found);
  freed.value.pending.push_back(&found);
  found.in_use = false;
  if (freed.value.pending.size() > freed.value.sweep_at) sweep_freed_requests();
}

}  // namespace

void request::shut() {
  in_use = false;
  work.reset();
  once = {};
  repeated = {};
  owner = {};
}

void add_spare_request() { spare_requests = &predefine<request>(); }

request& request_of(MPI_Request handle) {
  request* const found = find<request>(handle);
  require(found != nullptr && found->in_use, MPI_ERR_REQUEST, "the request is null, freed or no request");
  return *found;
}

void complete(MPI_Request& handle, MPI_Status* status) { finish(handle, status); }

void sweep_freed_requests() {
  std::vector<request*>& pending = freed.value.pending;
  const auto ended = std::ranges::partition(pending, [](request* each) { return !each->done(); });
  const std::vector<request*> gone(ended.begin(), ended.end());
  pending.erase(ended.begin(), ended.end());
  freed.value.sweep_at = 2 * pending.size();
  for (request* const each : gone) retire(*each);
}

void finish_freed_sends() {
  for (request* const each : std::vector(freed.value.pending)) {
    if (each->what == request::kind::send) each->operation().wait(std::nothrow);
    if (each->work && each->work->must_finish()) wait_until([&] { return each->done(); });
  }
}

SENNIT_MPI(MPI_Start, (MPI_Request* request), no_object, start(given(request)));
SENNIT_MPI(MPI_Startall, (int count, MPI_Request requests[]), no_object,
           std::ranges::for_each(requests_in(requests, count), start));
SENNIT_MPI(MPI_Cancel, (MPI_Request* handle), no_object, {
  request& found = request_of(given(handle));
  found.work ? found.work->cancel() : found.operation().cancel();
});
SENNIT_MPI(MPI_Request_free, (MPI_Request* request), no_object, free_request(given(request)));

SENNIT_MPI(MPI_Wait, (MPI_Request* request, MPI_Status* status), no_object, finish(given(request), status));
SENNIT_MPI(MPI_Test, (MPI_Request* request, int* flag, MPI_Status* status), no_object,
           test_one(given(request), given(flag), status));
SENNIT_MPI(MPI_Request_get_status, (MPI_Request request, int* flag, MPI_Status* status), no_object,
           test_one(std::as_const(request), given(flag), status));

SENNIT_MPI(MPI_Waitall, (int count, MPI_Request requests[], MPI_Status* statuses), no_object,
           finish_all(requests_in(requests, count), statuses));
SENNIT_MPI(MPI_Testall, (int count, MPI_Request requests[], int* flag, MPI_Status* statuses), no_object,
           test_all(requests_in(requests, count), given(flag), statuses));
SENNIT_MPI(MPI_Request_get_status_all, (int count, const MPI_Request requests[], int* flag, MPI_Status* statuses),
           no_object, test_all(requests_in(requests, count), given(flag), statuses));

SENNIT_MPI(MPI_Waitany, (int count, MPI_Request requests[], int* index, MPI_Status* status), no_object, {
  int flag = 0;
  finish_any(requests_in(requests, count), true, given(index), flag, status);
});
SENNIT_MPI(MPI_Testany, (int count, MPI_Request requests[], int* index, int* flag, MPI_Status* status), no_object,
           finish_any(requests_in(requests, count), false, given(index), given(flag), status));
SENNIT_MPI(MPI_Request_get_status_any,
           (int count, const MPI_Request requests[], int* index, int* flag, MPI_Status* status), no_object,
           finish_any(requests_in(requests, count), false, given(index), given(flag), status));

SENNIT_MPI(MPI_Waitsome, (int count, MPI_Request requests[], int* finished, int indices[], MPI_Status* statuses),
           no_object, finish_some(requests_in(requests, count), true, given(finished), indices, statuses));
SENNIT_MPI(MPI_Testsome, (int count, MPI_Request requests[], int* finished, int indices[], MPI_Status* statuses),
           no_object, finish_some(requests_in(requests, count), false, given(finished), indices, statuses));
SENNIT_MPI(MPI_Request_get_status_some,
           (int count, const MPI_Request requests[], int* finished, int indices[], MPI_Status* statuses), no_object,
           finish_some(requests_in(requests, count), false, given(finished), indices, statuses));

}  // namespace sennit_mpi
