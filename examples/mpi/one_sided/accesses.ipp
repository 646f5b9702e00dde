// Puts, gets and accumulates.
#pragma once

#include "../collectives/operation.hpp"
#include "../core/entry.hpp"
#include "../point_to_point/request.hpp"
#include "window.hpp"

namespace sennit_mpi {
namespace {

// sennit's put returns at once up to this length, having made a copy if it must.
constexpr MPI_Count short_put_bytes = 4096;

// The checked far side of an access.
struct far_buffer {
  [[nodiscard]] MPI_Count bytes() const noexcept { return count * type.size; }
  [[nodiscard]] std::vector<run> places() const { return runs_of(type, count, origin); }
  // In a shared window.
  [[nodiscard]] buffer mapped() const noexcept {
    return {displaced(win.mapping.get(), win.segments[rank].start + origin), count, &type};
  }

  window& win;
  int rank;
  MPI_Aint origin;  // in bytes
  MPI_Count count;
  datatype& type;
};

far_buffer far_buffer_of(MPI_Win handle, int rank, MPI_Aint displacement, MPI_Count count, MPI_Datatype type_handle) {
  window& win = window_of(handle);
  datatype& type = committed_type(count, type_handle);
  if (rank == MPI_PROC_NULL) return {win, rank, 0, 0, type};
  check_target(win, rank);
  require(win.open.reaches(rank), MPI_ERR_RMA_SYNC, "no epoch is open to the target");
  if (checked_product(count, type.size) == 0) return {win, rank, 0, 0, type};
  const MPI_Aint origin = checked_product(displacement, win.segments[rank].unit);
  if (win.flavor != MPI_WIN_FLAVOR_DYNAMIC) {
    require(displacement >= 0, MPI_ERR_DISP, "the displacement is negative");
    const run reach = reach_of(type, count);
    const MPI_Aint first = checked_product(1, origin, reach.offset);
    require(first >= 0 && reach.bytes <= win.segments[rank].size - first, MPI_ERR_RMA_RANGE,
            "the access reaches outside the target's window");
  }
  return {win, rank, origin, count, type};
}

// The far side as sennit takes it, and what the two sides borrow.
struct described_access {
  described_access(const buffer& data, const far_buffer& target) : near(data.layout(list)) {
    if (const std::optional<grid> shape = target.type.grid_of(target.count)) {
      const auto axis = [&](int at) { return sennit::dimension{shape->axes[at].count, shape->axes[at].stride}; };
      offset = target.origin + shape->offset;
      far = sennit::remote_layout::strided<std::byte>({axis(0).count, shape->block, axis(0).stride}, axis(1), axis(2),
                                                      axis(3), axis(4));
      return;
    }
    for (const run& each : target.places()) extents.push_back({each.offset, each.bytes});
    far = sennit::remote_layout::pieces(extents);
  }

  piece_list list;
  std::vector<sennit::remote_extent> extents;
  sennit::strided_layout near;
  sennit::remote_layout far;
  MPI_Aint offset = 0;
};

task await_access(sennit::request operation, std::shared_ptr<const void> /*borrowed*/) {
  co_await success_of(std::move(operation));
}

// `request` is null for the calls that have none.
void finish_at_once(window& win, MPI_Request* request) {
  if (request != nullptr) *request = request_for(win, task());
}

void follow(window& win, sennit::request operation, std::shared_ptr<const void> borrowed, MPI_Request* request) {
  if (request != nullptr) {
    *request = request_for(win, await_access(std::move(operation), std::move(borrowed)));
  } else if (operation.done()) {
    operation.wait();
  } else {
    if (borrowed) win.borrowed.push_back(std::move(borrowed));
    operation.detach();
  }
}

// A program may poll a window with a loop of requests that complete at once, so each also serves the other ranks.
void serve_before_fetch(const MPI_Request* request) {
  if (request != nullptr) poll();
}

void check_fit(MPI_Count sent, MPI_Count room) {
  require(sent <= room, MPI_ERR_TRUNCATE, "the data is longer than the buffer that is to take it");
}

void copy_between(const buffer& from, const buffer& to) {
  if (to.is_one_run()) return from.pack(to.run().first(from.bytes()));
  const staged packed(from);
  packed.load();
  to.unpack(packed.bytes());
}

// Gives the first `bytes` of the target to the courier.
void send_errand(const far_buffer& target, MPI_Op op, const datatype& element, MPI_Count bytes, const buffer& operand,
                 const std::optional<buffer>& result, MPI_Request* request) {
  const staged packed(operand);
  packed.load();
  window& win = target.win;
  const auto outcome = result && request != nullptr ? std::make_shared<errand_outcome>() : nullptr;
  win.errands->send({target.rank, target.places(), op, element, bytes, packed.bytes(), result, outcome});
  if (!outcome) return finish_at_once(win, request);
  const auto done = [&win, outcome] {
    if (win.errands) win.errands->collect();
    return outcome->complete;
  };
  *request = request_until(win, done, [outcome] {
    if (outcome->trouble) throw failure(*outcome->trouble);
  });
}

void put(const buffer& data, const far_buffer& target, MPI_Request* request) {
  window& win = target.win;
  if (target.rank == MPI_PROC_NULL || data.bytes() == 0) return finish_at_once(win, request);
  check_fit(data.bytes(), target.bytes());
  if (win.mapping) return copy_between(data, target.mapped()), finish_at_once(win, request);
  if (!win.direct || data.bytes() != target.bytes()) {
    return send_errand(target, MPI_REPLACE, datatype_of(MPI_BYTE), data.bytes(), data, {}, request);
  }
  if (data.type->dense && target.type.dense) {
    const sennit::remote_target where{target.rank, target.origin + target.type.true_lower};
    if (data.bytes() > short_put_bytes) return follow(win, win.direct->iput(data.run(), where), nullptr, request);
    return win.direct->put(data.run(), where), finish_at_once(win, request);
  }
  const auto access = std::make_shared<described_access>(data, target);
  follow(win, win.direct->iput(access->near, {target.rank, access->offset}, access->far), access, request);
}

void get(const buffer& data, const far_buffer& target, MPI_Request* request) {
  window& win = target.win;
  if (target.bytes() == 0) return finish_at_once(win, request);
  check_fit(target.bytes(), data.bytes());
  serve_before_fetch(request);
  if (win.mapping) return copy_between(target.mapped(), data), finish_at_once(win, request);
  if (!win.direct || data.bytes() != target.bytes()) {
    return send_errand(target, MPI_NO_OP, datatype_of(MPI_BYTE), target.bytes(), no_buffer(), data, request);
  }
  if (data.type->dense && target.type.dense) {
    const sennit::remote_source where{target.rank, target.origin + target.type.true_lower};
    return follow(win, win.direct->iget(data.run(), where), nullptr, request);
  }
  const auto access = std::make_shared<described_access>(data, target);
  follow(win, win.direct->iget(access->near, {target.rank, access->offset}, access->far), access, request);
}

void accumulate(const void* data, MPI_Count count, MPI_Datatype type, const std::optional<buffer>& result,
                const far_buffer& target, MPI_Op op, MPI_Request* request) {
  require(operation_of(op).predefined() && (op != MPI_NO_OP || result), MPI_ERR_OP, "it does not take that operator");
  const buffer operand = op != MPI_NO_OP ? buffer_of(data, count, type) : no_buffer();
  if (target.bytes() == 0) return finish_at_once(target.win, request);
  const bool copies = op == MPI_REPLACE || op == MPI_NO_OP;
  if (!copies) static_cast<void>(kernel_for(op, target.type));
  const datatype& element = target.type.element != nullptr ? *target.type.element : datatype_of(MPI_BYTE);
  check_fit(operand.bytes(), target.bytes());
  require(operand.bytes() % element.size == 0, MPI_ERR_TYPE, "the origin and the target have different elements");
  if (result) check_fit(target.bytes(), result->bytes());
  if (result) serve_before_fetch(request);
  send_errand(target, op, element, result ? target.bytes() : operand.bytes(), operand, result, request);
}

void compare_and_swap(const buffer& desired, const buffer& expected, const buffer& result, const far_buffer& target) {
  require(result.type->is_basic(), MPI_ERR_TYPE, "it takes only a basic datatype");
  const scratch both(2 * result.bytes());
  desired.pack(both.bytes().first(result.bytes()));
  expected.pack(both.bytes().last(result.bytes()));
  send_errand(target, MPI_OP_NULL, *result.type->element, target.bytes(), buffer_of(both.bytes()), result, nullptr);
}

}  // namespace

// An access and its request-based form. The statement finds `target`, and `request`, which is null in the first.
#define SENNIT_MPI_ACCESS(name, request_name, parameters, ...)                                                   \
  SENNIT_MPI_LARGE(name, (SENNIT_MPI_SPREAD parameters, MPI_Win win), win, MPI_Request* const request = nullptr; \
                   const far_buffer target = far_buffer_of(win, rank, displacement, target_count, target_type);  \
                   __VA_ARGS__);                                                                                 \
  SENNIT_MPI_LARGE(request_name, (SENNIT_MPI_SPREAD parameters, MPI_Win win, MPI_Request* request), win,         \
                   given(request) = MPI_REQUEST_NULL;                                                            \
                   const far_buffer target = far_buffer_of(win, rank, displacement, target_count, target_type);  \
                   __VA_ARGS__)

SENNIT_MPI_ACCESS(MPI_Put, MPI_Rput,
                  (const void* data, Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                   Count target_count, MPI_Datatype target_type),
                  put(buffer_of(data, count, type), target, request));
SENNIT_MPI_ACCESS(MPI_Get, MPI_Rget,
                  (void* data, Count count, MPI_Datatype type, int rank, MPI_Aint displacement, Count target_count,
                   MPI_Datatype target_type),
                  get(buffer_of(data, count, type), target, request));
SENNIT_MPI_ACCESS(MPI_Accumulate, MPI_Raccumulate,
                  (const void* data, Count count, MPI_Datatype type, int rank, MPI_Aint displacement,
                   Count target_count, MPI_Datatype target_type, MPI_Op op),
                  accumulate(data, count, type, {}, target, op, request));
SENNIT_MPI_ACCESS(MPI_Get_accumulate, MPI_Rget_accumulate,
                  (const void* data, Count count, MPI_Datatype type, void* result, Count result_count,
                   MPI_Datatype result_type, int rank, MPI_Aint displacement, Count target_count,
                   MPI_Datatype target_type, MPI_Op op),
                  accumulate(data, count, type, buffer_of(result, result_count, result_type), target, op, request));

SENNIT_MPI(MPI_Fetch_and_op,
           (const void* data, void* result, MPI_Datatype type, int rank, MPI_Aint displacement, MPI_Op op, MPI_Win win),
           win, {
             const far_buffer target = far_buffer_of(win, rank, displacement, 1, type);
             accumulate(data, target.count, type, buffer_of(result, target.count, type), target, op, nullptr);
           });
SENNIT_MPI(MPI_Compare_and_swap,
           (const void* desired, const void* expected, void* result, MPI_Datatype type, int rank, MPI_Aint displacement,
            MPI_Win win),
           win, {
             const far_buffer target = far_buffer_of(win, rank, displacement, 1, type);
             compare_and_swap(buffer_of(desired, target.count, type), buffer_of(expected, target.count, type),
                              buffer_of(result, target.count, type), target);
           });

}  // namespace sennit_mpi
