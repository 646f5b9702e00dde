// The collectives that only move data. Within one group they are sennit's, and between two groups each block goes
// straight to its rank.
#pragma once

#include <sennit/collective/allgather.hpp>
#include <sennit/collective/alltoall.hpp>
#include <sennit/collective/barrier.hpp>
#include <sennit/collective/broadcast.hpp>
#include <sennit/collective/gather.hpp>

#include "exchange.hpp"

namespace sennit_mpi {
namespace {

task run_barrier(turn now) { co_await success_of(sennit::ibarrier(*now.comm.link)); }

void barrier(const form& how) {
  if (how.blocks()) return static_cast<void>(sennit::barrier(*how.comm.link));
  how.run(run_barrier);
}

task run_broadcast(turn now, kept_buffer data, int root) {
  piece_list list;
  const sennit::strided_layout layout = data.layout(list);
  co_await success_of(sennit::ibroadcast(*now.comm.link, layout, root));
}

void broadcast(const form& how, const argument& data, int root) {
  communicator& comm = how.comm;
  check_root(comm, root);
  if (comm.is_inter()) {
    round_of_messages round;
    if (root == MPI_ROOT) round.send_to_all(comm, data.one());
    if (root >= 0) round.receive(comm, root, data.one());
    return how.run(exchange, std::move(round));
  }
  if (!how.blocks()) return how.run(run_broadcast, data.one(), root);
  piece_list list;
  data.one().as_data(list, [&](const auto& bytes) { sennit::broadcast(*comm.link, bytes, root); });
}

// With MPI_UNDEFINED as the root, every rank gets all.
template <bool Varying>
task run_gather(turn now, kept_buffer mine, blocks all, int root) {
  const staged out(mine);
  const staged_blocks<Varying> in(all);
  const std::span<std::byte> own = out.bytes();
  const auto parts = in.parts();
  sennit::any_communicator& link = *now.comm.link;
  out.load();
  if (now.blocks) {
    root == MPI_UNDEFINED ? sennit::allgather(link, own, parts) : sennit::gather(link, own, parts, root);
  } else {
    sennit::request begun =
        root == MPI_UNDEFINED ? sennit::iallgather(link, own, parts) : sennit::igather(link, own, parts, root);
    co_await success_of(std::move(begun));
  }
  in.store();
}

// For the ranks where an argument does not matter.
blocks no_blocks(const argument& like) {
  return like.varying() ? blocks(std::vector<kept_buffer>()) : blocks(no_buffer(), 0);
}

void gather_within_group(const form& how, const argument& out, const argument& in, int root) {
  const bool receives = root == MPI_UNDEFINED || root == how.comm.rank();
  blocks all = receives ? in.split(how.comm.size()) : no_blocks(in);
  const buffer mine = receives && out.in_place() ? all[how.comm.rank()] : out.one();
  how.run(in.varying() ? run_gather<true> : run_gather<false>, mine, std::move(all), root);
}

void gather(const form& how, const argument& out, const argument& in, int root) {
  communicator& comm = how.comm;
  check_root(comm, root);
  if (!comm.is_inter()) return gather_within_group(how, out, in, root);
  round_of_messages round;
  if (root == MPI_ROOT) round.receive_from_each(comm, in.split(comm.peers));
  if (root >= 0) round.send(comm, root, out.one());
  how.run(exchange, std::move(round));
}

void allgather(const form& how, const argument& out, const argument& in) {
  communicator& comm = how.comm;
  if (!comm.is_inter()) return gather_within_group(how, out, in, MPI_UNDEFINED);
  round_of_messages round;
  round.receive_from_each(comm, in.split(comm.peers));
  round.send_to_all(comm, out.one());
  how.run(exchange, std::move(round));
}

// In place, the root's part stays where sennit finds it, so nothing is written to the buffer that is sent.
template <bool Varying>
task run_scatter(turn now, blocks all, kept_buffer mine, int root, bool in_place) {
  const staged_blocks<Varying> out(all);
  const staged in(mine);
  const auto parts = out.parts();
  const std::span<std::byte> own = in_place ? out.part(root) : in.bytes();
  out.load();
  if (now.blocks) {
    sennit::scatter(*now.comm.link, parts, own, root);
  } else {
    co_await success_of(sennit::iscatter(*now.comm.link, parts, own, root));
  }
  in.store();
}

void scatter(const form& how, const argument& out, const argument& in, int root) {
  communicator& comm = how.comm;
  check_root(comm, root);
  if (comm.is_inter()) {
    round_of_messages round;
    if (root == MPI_ROOT) round.send_to_each(comm, out.split(comm.peers));
    if (root >= 0) round.receive(comm, root, in.one());
    return how.run(exchange, std::move(round));
  }
  blocks all = root == comm.rank() ? out.split(comm.size()) : no_blocks(out);
  const bool in_place = root == comm.rank() && in.in_place();
  const buffer mine = in_place ? no_buffer() : in.one();
  how.run(out.varying() ? run_scatter<true> : run_scatter<false>, std::move(all), mine, root, in_place);
}

template <bool Varying>
task run_alltoall(turn now, blocks sent, blocks received) {
  staged_blocks<Varying> out(sent);
  staged_blocks<Varying> in(received);
  if constexpr (Varying) out.keep_apart_from(in);
  const auto leaving = out.parts();
  const auto arriving = in.parts();
  out.load();
  if (now.blocks) {
    sennit::alltoall(*now.comm.link, leaving, arriving);
  } else {
    co_await success_of(sennit::ialltoall(*now.comm.link, leaving, arriving));
  }
  in.store();
}

void alltoall(const form& how, const argument& out, const argument& in) {
  communicator& comm = how.comm;
  blocks received = in.split(comm.peers);
  blocks sent = out.in_place() && !comm.is_inter() ? received : out.split(comm.peers);
  if (comm.is_inter() || in.typed()) {
    round_of_messages round;
    round.in_place = out.in_place();
    round.receive_from_each(comm, received);
    round.send_to_each(comm, sent);
    return how.run(exchange, std::move(round));
  }
  if (how.blocks() && !in.varying() && sent.whole().is_one_run() && received.whole().is_one_run()) {
    return static_cast<void>(sennit::alltoall(*comm.link, sent.whole().run(), received.whole().run()));
  }
  how.run(in.varying() ? run_alltoall<true> : run_alltoall<false>, std::move(sent), std::move(received));
}

}  // namespace

SENNIT_MPI(MPI_Barrier, (MPI_Comm comm), comm, barrier(form::blocking(comm)));
SENNIT_MPI(MPI_Ibarrier, (MPI_Comm comm, MPI_Request* request), comm, barrier(form::nonblocking(comm, request)));
SENNIT_MPI(MPI_Barrier_init, (MPI_Comm comm, MPI_Info /*info*/, MPI_Request* request), comm,
           barrier(form::persistent(comm, request)));

SENNIT_MPI_COLLECTIVE(MPI_Bcast, MPI_Ibcast, (void* data, Count count, MPI_Datatype type, int root),
                      broadcast(how, {data, count, type}, root));

SENNIT_MPI_COLLECTIVE(MPI_Gather, MPI_Igather,
                      (const void* out, Count out_count, MPI_Datatype out_type, void* in, Count in_count,
                       MPI_Datatype in_type, int root),
                      gather(how, {out, out_count, out_type}, {in, in_count, in_type}, root));
SENNIT_MPI_COLLECTIVE(MPI_Gatherv, MPI_Igatherv,
                      (const void* out, Count out_count, MPI_Datatype out_type, void* in, const Count in_counts[],
                       const Displacement in_offsets[], MPI_Datatype in_type, int root),
                      gather(how, {out, out_count, out_type}, {in, in_counts, in_offsets, in_type}, root));

SENNIT_MPI_COLLECTIVE(MPI_Scatter, MPI_Iscatter,
                      (const void* out, Count out_count, MPI_Datatype out_type, void* in, Count in_count,
                       MPI_Datatype in_type, int root),
                      scatter(how, {out, out_count, out_type}, {in, in_count, in_type}, root));
SENNIT_MPI_COLLECTIVE(MPI_Scatterv, MPI_Iscatterv,
                      (const void* out, const Count out_counts[], const Displacement out_offsets[],
                       MPI_Datatype out_type, void* in, Count in_count, MPI_Datatype in_type, int root),
                      scatter(how, {out, out_counts, out_offsets, out_type}, {in, in_count, in_type}, root));

SENNIT_MPI_COLLECTIVE(MPI_Allgather, MPI_Iallgather,
                      (const void* out, Count out_count, MPI_Datatype out_type, void* in, Count in_count,
                       MPI_Datatype in_type),
                      allgather(how, {out, out_count, out_type}, {in, in_count, in_type}));
SENNIT_MPI_COLLECTIVE(MPI_Allgatherv, MPI_Iallgatherv,
                      (const void* out, Count out_count, MPI_Datatype out_type, void* in, const Count in_counts[],
                       const Displacement in_offsets[], MPI_Datatype in_type),
                      allgather(how, {out, out_count, out_type}, {in, in_counts, in_offsets, in_type}));

SENNIT_MPI_COLLECTIVE(MPI_Alltoall, MPI_Ialltoall,
                      (const void* out, Count out_count, MPI_Datatype out_type, void* in, Count in_count,
                       MPI_Datatype in_type),
                      alltoall(how, {out, out_count, out_type}, {in, in_count, in_type}));
SENNIT_MPI_COLLECTIVE(MPI_Alltoallv, MPI_Ialltoallv,
                      (const void* out, const Count out_counts[], const Displacement out_offsets[],
                       MPI_Datatype out_type, void* in, const Count in_counts[], const Displacement in_offsets[],
                       MPI_Datatype in_type),
                      alltoall(how, {out, out_counts, out_offsets, out_type}, {in, in_counts, in_offsets, in_type}));
SENNIT_MPI_COLLECTIVE(MPI_Alltoallw, MPI_Ialltoallw,
                      (const void* out, const Count out_counts[], const Displacement out_offsets[],
                       const MPI_Datatype out_types[], void* in, const Count in_counts[],
                       const Displacement in_offsets[], const MPI_Datatype in_types[]),
                      alltoall(how, {out, out_counts, out_offsets, out_types}, {in, in_counts, in_offsets, in_types}));

}  // namespace sennit_mpi
