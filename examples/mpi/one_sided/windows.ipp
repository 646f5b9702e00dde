// Making and freeing windows, and what a program can ask of one.
#pragma once

#include <sennit/collective/allgather.hpp>
#include <sennit/collective/barrier.hpp>

#include <array>
#include <atomic>
#include <limits>

#include "../core/entry.hpp"
#include "shared_memory.hpp"
#include "window.hpp"

namespace sennit_mpi {
namespace {

// All ranks must lay the segments out alike, so the strictest wishes hold. Contiguous ones are aligned only as a whole.
void map_segments(window& win, MPI_Info info) {
  std::array<MPI_Aint, 2> wishes{win.advice.is_true("alloc_shared_noncontig") ? 0 : 1,
                                 static_cast<MPI_Aint>(alignment_asked_in(info))};
  sennit::allreduce(*win.comm->link, wishes, sennit::maximum());
  const bool contiguous = wishes[0] != 0;
  const MPI_Aint alignment = std::max<MPI_Aint>(wishes[1], sysconf(_SC_PAGESIZE));
  const MPI_Aint step = contiguous ? 1 : alignment;
  if (contiguous) win.advice.set("alloc_shared_noncontig", "false");
  MPI_Aint total = 0;
  for (window::segment& each : win.segments) {
    each.start = total;
    total = checked_product(checked_product(1, each.size, step - 1) / step, step, total);
  }
  win.mapping = map_together(*win.comm, total, alignment);
  win.memory.base = win.mapping.get() + win.own().start;
}

window& create_window(int flavor, void* base, MPI_Aint size, MPI_Aint unit, MPI_Info info, MPI_Comm handle,
                      MPI_Win& result) {
  communicator& parent = intracommunicator_of(handle);
  require(size >= 0, MPI_ERR_SIZE, "the size is negative");
  require(unit > 0, MPI_ERR_DISP, "the displacement unit is not positive");
  require(flavor != MPI_WIN_FLAVOR_CREATE || base != nullptr || size == 0, MPI_ERR_ARG, "the base is null");
  const ref<window> made = make<window>();
  window& win = *made;
  for (const char* key : {"no_locks", "same_size", "same_disp_unit", "alloc_shared_noncontig"}) {
    win.advice.set(key, "false");
  }
  win.advice.set("accumulate_ordering", "rar,raw,war,waw");
  win.advice.set("accumulate_ops", "same_op_no_op");
  win.advice.update(info);
  win.flavor = flavor;
  win.unit = static_cast<int>(unit);
  win.comm = clone(parent);
  win.segments.resize(parent.size());
  sennit::allgather(*win.comm->link, window::segment{size, unit}, win.segments);

  win.memory.base = flavor == MPI_WIN_FLAVOR_ALLOCATE ? allocate_memory(size, info) : base;
  if (flavor == MPI_WIN_FLAVOR_SHARED) {
    map_segments(win, info);
  } else if (flavor != MPI_WIN_FLAVOR_DYNAMIC) {
    win.direct.emplace(*win.comm->link, std::span(static_cast<std::byte*>(win.memory.base), size));
  }
  if (flavor != MPI_WIN_FLAVOR_DYNAMIC) win.memory.ranges[0] = size;
  win.locks.emplace(*win.comm);
  win.errands.emplace(*win.comm, win.memory);
  result = win.publish();
  return win;
}

void free_window(MPI_Win& handle) {
  window& win = window_of(handle);
  require(!win.open.is_passive() && !win.open.targets && !win.open.posted, MPI_ERR_RMA_SYNC, "an epoch is still open");
  win.cached.clear(handle);
  // Others may still be accessing it. With a lost member, closing it waits for the live ones.
  sennit::barrier(*win.comm->link, std::nothrow);
  win.shut();
  free_handle(win, handle, MPI_WIN_NULL, MPI_ERR_WIN);
}

local_memory& dynamic_memory_of(MPI_Win handle) {
  window& win = window_of(handle);
  require(win.flavor == MPI_WIN_FLAVOR_DYNAMIC, MPI_ERR_RMA_FLAVOR, "the window is not dynamic");
  return win.memory;
}

void attach_memory(local_memory& memory, MPI_Aint start, MPI_Aint size) {
  require(size >= 0, MPI_ERR_SIZE, "the size is negative");
  require(start >= 0 && size <= std::numeric_limits<MPI_Aint>::max() - start, MPI_ERR_SIZE,
          "the memory reaches past the last address");
  if (size == 0) return static_cast<void>(memory.empty_ranges.insert(start));
  const auto next = memory.ranges.lower_bound(start);
  require(!memory.contains({start, 1}) && (next == memory.ranges.end() || next->first - start >= size),
          MPI_ERR_RMA_ATTACH, "part of the memory is attached already");
  memory.ranges[start] = size;
}

// Of several ranges with that start, the empty ones go first.
void detach_memory(local_memory& memory, MPI_Aint start) {
  if (!memory.empty_ranges.extract(start).empty()) return;
  require(memory.ranges.erase(start) == 1, MPI_ERR_ARG, "it is not attached");
}

// Only a shared window has other ranks' memory to show.
template <class Number>
void query_segment(const window& win, int rank, MPI_Aint& size, Number* unit, void* address_of_base) {
  if (rank == MPI_PROC_NULL) {
    const auto first = std::ranges::find_if(win.segments, [](const window::segment& each) { return each.size != 0; });
    rank = first != win.segments.end() ? static_cast<int>(first - win.segments.begin()) : 0;
  }
  check_target(win, rank);
  const window::segment& found = win.segments[rank];
  size = win.mapping || rank == win.comm->rank() ? found.size : 0;
  store_exactly(unit, found.unit);
  store_pointer(address_of_base, size == 0 ? nullptr : win.mapping ? win.mapping.get() + found.start : win.memory.base);
}

}  // namespace

void window::flush(int target, bool at_target) {
  first_failure trouble;
  trouble.attempt([&] { errands->flush(target, at_target); });
  if (direct) {
    const auto lists = std::exchange(borrowed, {});
    trouble.attempt([&] { direct->flush(); });
  }
  std::atomic_thread_fence(std::memory_order_seq_cst);
  trouble.rethrow();
}

void window::shut() {
  if (!errands) return;
  direct.reset();
  locks.reset();
  errands.reset();
  open = {};
  mapping.reset();
  comm = {};
  if (flavor == MPI_WIN_FLAVOR_ALLOCATE) free_memory(memory.base);
}

attributes& attributes_of(MPI_Win handle) { return window_of(handle).cached; }

bool get_window_fact(MPI_Win handle, int key, void*& value) {
  window& win = window_of(handle);
  switch (key) {
    case MPI_WIN_BASE: return value = win.memory.base, true;
    case MPI_WIN_SIZE: return value = &win.segments[win.comm->rank()].size, true;
    case MPI_WIN_DISP_UNIT: return value = &win.unit, true;
    case MPI_WIN_CREATE_FLAVOR: return value = &win.flavor, true;
    case MPI_WIN_MODEL: return value = &win.model, true;
    default: return false;
  }
}

SENNIT_MPI_LARGE(MPI_Win_create,
                 (void* base, MPI_Aint size, Displacement unit, MPI_Info info, MPI_Comm comm, MPI_Win* made), comm,
                 create_window(MPI_WIN_FLAVOR_CREATE, base, size, unit, info, comm, given(made)));
SENNIT_MPI_LARGE(MPI_Win_allocate,
                 (MPI_Aint size, Displacement unit, MPI_Info info, MPI_Comm comm, void* address_of_base, MPI_Win* made),
                 comm, {
                   store_pointer(address_of_base, nullptr);
                   const window& win = create_window(MPI_WIN_FLAVOR_ALLOCATE, {}, size, unit, info, comm, given(made));
                   store_pointer(address_of_base, win.memory.base);
                 });
SENNIT_MPI_LARGE(MPI_Win_allocate_shared,
                 (MPI_Aint size, Displacement unit, MPI_Info info, MPI_Comm comm, void* address_of_base, MPI_Win* made),
                 comm, {
                   store_pointer(address_of_base, nullptr);
                   const window& win = create_window(MPI_WIN_FLAVOR_SHARED, {}, size, unit, info, comm, given(made));
                   store_pointer(address_of_base, win.memory.base);
                 });
SENNIT_MPI(MPI_Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win* made), comm,
           create_window(MPI_WIN_FLAVOR_DYNAMIC, MPI_BOTTOM, 0, 1, info, comm, given(made)));
SENNIT_MPI(MPI_Win_free, (MPI_Win* win), win, free_window(given(win)));

SENNIT_MPI(MPI_Win_attach, (MPI_Win win, void* base, MPI_Aint size), win,
           attach_memory(dynamic_memory_of(win), number_of(base), size));
SENNIT_MPI(MPI_Win_detach, (MPI_Win win, const void* base), win,
           detach_memory(dynamic_memory_of(win), number_of(base)));
SENNIT_MPI_LARGE(MPI_Win_shared_query,
                 (MPI_Win win, int rank, MPI_Aint* size, Displacement* unit, void* address_of_base), win,
                 query_segment(window_of(win), rank, given(size), unit, address_of_base));

SENNIT_MPI(MPI_Win_get_group, (MPI_Win win, MPI_Group* made), win,
           result_at(made).store(window_of(win).comm->own->publish()));
SENNIT_MPI(MPI_Win_set_info, (MPI_Win win, MPI_Info info), win, window_of(win).advice.update(info));
SENNIT_MPI(MPI_Win_get_info, (MPI_Win win, MPI_Info* made), win,
           result_at(made).store(window_of(win).advice.publish()));
SENNIT_MPI(MPI_Win_set_name, (MPI_Win win, const char* name), win, window_of(win).name = object_name(name));
SENNIT_MPI(MPI_Win_get_name, (MPI_Win win, char* name, int* length), win, {
  const std::string found = win == MPI_WIN_NULL ? "MPI_WIN_NULL" : window_of(win).name;
  given(length) = store_text(found, name, MPI_MAX_OBJECT_NAME);
});

}  // namespace sennit_mpi
