// Reductions. sennit keeps the ranks in order, so an operator need not commute, and results repeat from run to run.
#pragma once

#include <sennit/collective/allreduce.hpp>
#include <sennit/collective/reduce.hpp>
#include <sennit/collective/reduce_scatter.hpp>
#include <sennit/collective/scan.hpp>

#include "exchange.hpp"
#include "operation.hpp"

namespace sennit_mpi {
namespace {

enum class result_for : std::uint8_t { root, all, prefix, earlier_prefix };

// The request of a call that blocks is complete.
sennit::request reduce_bytes(sennit::any_communicator& link, bool blocks, result_for who, std::span<std::byte> in,
                             std::span<std::byte> out, sennit::any_operator op, int root) {
  switch (who) {
    case result_for::root:
      if (!blocks) return sennit::ireduce(link, in, out, op, root);
      return sennit::reduce(link, in, out, op, root), sennit::request();
    case result_for::all:
      if (!blocks) return sennit::iallreduce(link, in, out, op);
      return sennit::allreduce(link, in, out, op), sennit::request();
    case result_for::prefix:
      if (!blocks) return sennit::iscan(link, in, out, op);
      return sennit::scan(link, in, out, op), sennit::request();
    default:
      if (!blocks) return sennit::iexscan(link, in, out, op);
      return sennit::exscan(link, in, out, op), sennit::request();
  }
}

// `result` is empty on a rank that gets none.
task run_reduce(turn now, result_for who, kept_buffer mine, kept_buffer result, combiner op, int root) {
  const staged in(mine);
  const staged out(result);
  in.load();
  co_await success_of(reduce_bytes(*now.comm.link, now.blocks, who, in.bytes(), out.bytes(), op.erased(), root));
  out.store();
}

// A group reduces its own data, and passes the total to the other. `result` gets the other's total from `skipped` bytes
// on. With MPI_UNDEFINED as the root, both groups do this, and every rank gets a result.
task run_reduce_between_groups(turn now, kept_buffer mine, kept_buffer result, MPI_Count skipped, combiner op,
                               int root) {
  communicator& comm = now.comm;
  const int tag = comm.next_tag();
  const bool to_all = root == MPI_UNDEFINED;
  const staged in(mine);
  const scratch total(to_all || comm.rank() == 0 ? mine.bytes() : 0);
  const scratch others(to_all ? mine.bytes() : 0);
  in.load();
  co_await success_of(reduce_bytes(*comm.local, now.blocks, to_all ? result_for::all : result_for::root, in.bytes(),
                                   total.bytes(), op.erased(), 0));
  round_of_messages round;
  if (to_all) {
    round.receive(comm, comm.rank() % comm.peers, buffer_of(others.bytes()));
    for (int to = comm.rank(); to < comm.peers; to += comm.size()) round.send(comm, to, buffer_of(total.bytes()));
  } else if (comm.rank() == 0) {
    round.send(comm, root, buffer_of(total.bytes()));
  }
  const task passing = exchange_with_tag(now, std::move(round), tag);
  co_await passing;
  result.unpack(others.bytes().subspan(skipped, result.bytes()));
}

void reduce_between_groups(const form& how, const argument& out, const argument& in, MPI_Op op, int root) {
  if (root == MPI_ROOT || root == MPI_PROC_NULL) {
    round_of_messages round;
    if (root == MPI_ROOT) round.receive(how.comm, 0, in.one());
    return how.run(exchange, std::move(round));
  }
  const buffer mine = out.one();
  how.run(run_reduce_between_groups, mine, root == MPI_UNDEFINED ? in.one() : no_buffer(), 0, combiner(op, *mine.type),
          root);
}

void reduce(const form& how, result_for who, const argument& out, const argument& in, MPI_Op handle,
            int root = MPI_UNDEFINED) {
  communicator& comm = how.comm;
  if (who == result_for::root) check_root(comm, root);
  if (comm.is_inter()) {
    require(who == result_for::root || who == result_for::all, MPI_ERR_COMM, "a scan takes no intercommunicator");
    return reduce_between_groups(how, out, in, handle, root);
  }
  const bool may_be_in_place = who != result_for::root || root == comm.rank();
  const bool gets_result = may_be_in_place && (who != result_for::earlier_prefix || comm.rank() != 0);
  const buffer mine = out.in_place() && may_be_in_place ? in.one() : out.one();
  const buffer result = gets_result ? in.one() : no_buffer();
  combiner op(handle, *mine.type);
  if (!how.blocks() || !mine.type->dense) return how.run(run_reduce, who, mine, result, op, root);
  static_cast<void>(reduce_bytes(*comm.link, true, who, mine.run(), result.run(), op.erased(), root));
}

task run_reduce_scatter(turn now, kept_buffer all, kept_buffer result, std::vector<std::size_t> sizes, combiner op) {
  const staged in(all);
  // In place, the result belongs where another rank's part still is.
  const bool direct = result.is_one_run() && result.base != all.base;
  const scratch copy(direct ? 0 : result.bytes());
  const std::span<std::byte> own = direct ? result.run() : copy.bytes();
  const auto parts = sennit::parts(in.bytes(), sizes);
  in.load();
  if (now.blocks) {
    sennit::reduce_scatter(*now.comm.link, parts, own, op.erased());
  } else {
    co_await success_of(sennit::ireduce_scatter(*now.comm.link, parts, own, op.erased()));
  }
  result.unpack(copy.bytes());
}

// With `equal`, the first count is that of every rank.
void reduce_scatter(const form& how, const void* out, void* in, numbers counts, bool equal, MPI_Datatype type,
                    MPI_Op op) {
  communicator& comm = how.comm;
  const auto count_of = [&](int rank) { return counts[equal ? 0 : rank]; };
  const buffer result = buffer_of(in, count_of(comm.rank()), type);
  std::vector<std::size_t> sizes(comm.size());
  MPI_Count total = 0;
  MPI_Count skipped = 0;
  for (int rank = 0; rank < comm.size(); ++rank) {
    require(count_of(rank) >= 0, MPI_ERR_COUNT, "a count is negative");
    if (rank == comm.rank()) skipped = checked_product(total, result.type->size);
    sizes[rank] = checked_product(count_of(rank), result.type->size);
    total = checked_product(1, total, count_of(rank));
  }
  const buffer all = buffer_of(out == MPI_IN_PLACE && !comm.is_inter() ? in : out, total, type);
  if (comm.is_inter()) {
    return how.run(run_reduce_between_groups, all, result, skipped, combiner(op, *all.type), MPI_UNDEFINED);
  }
  how.run(run_reduce_scatter, all, result, std::move(sizes), combiner(op, *all.type));
}

}  // namespace

SENNIT_MPI_COLLECTIVE(MPI_Reduce, MPI_Ireduce,
                      (const void* out, void* in, Count count, MPI_Datatype type, MPI_Op op, int root),
                      reduce(how, result_for::root, {out, count, type}, {in, count, type}, op, root));
SENNIT_MPI_COLLECTIVE(MPI_Allreduce, MPI_Iallreduce,
                      (const void* out, void* in, Count count, MPI_Datatype type, MPI_Op op),
                      reduce(how, result_for::all, {out, count, type}, {in, count, type}, op));
SENNIT_MPI_COLLECTIVE(MPI_Scan, MPI_Iscan, (const void* out, void* in, Count count, MPI_Datatype type, MPI_Op op),
                      reduce(how, result_for::prefix, {out, count, type}, {in, count, type}, op));
SENNIT_MPI_COLLECTIVE(MPI_Exscan, MPI_Iexscan, (const void* out, void* in, Count count, MPI_Datatype type, MPI_Op op),
                      reduce(how, result_for::earlier_prefix, {out, count, type}, {in, count, type}, op));

SENNIT_MPI_COLLECTIVE(MPI_Reduce_scatter, MPI_Ireduce_scatter,
                      (const void* out, void* in, const Count counts[], MPI_Datatype type, MPI_Op op),
                      reduce_scatter(how, out, in, counts, false, type, op));
SENNIT_MPI_COLLECTIVE(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block,
                      (const void* out, void* in, Count count, MPI_Datatype type, MPI_Op op),
                      reduce_scatter(how, out, in, &count, true, type, op));

}  // namespace sennit_mpi
