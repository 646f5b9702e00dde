// The collectives among async_communicator's operations. Each takes the arguments of the function of its name, and has
// its place in the communicator's order when it is initiated, which with a lazy token is later than the call.
#pragma once

#include <sennit/asio/completion_token.hpp>
#include <sennit/collective/allgather.hpp>
#include <sennit/collective/allreduce.hpp>
#include <sennit/collective/alltoall.hpp>
#include <sennit/collective/barrier.hpp>
#include <sennit/collective/broadcast.hpp>
#include <sennit/collective/gather.hpp>
#include <sennit/collective/neighbors.hpp>
#include <sennit/collective/reduce.hpp>
#include <sennit/collective/reduce_scatter.hpp>
#include <sennit/collective/scan.hpp>
#include <sennit/collective/sparse.hpp>

#include <span>
#include <utility>

namespace sennit::detail {

template <class Start>
struct collective_plan {
  collective::plan<Start> what;

  request start(const std::shared_ptr<communicator_state>& state) {
    return collective::start_plan(*state, std::move(what));
  }
};

// `Async` derives from it, and lets it call initiate().
template <class Async>
class async_collectives {
 public:
  template <completion_token Token>
  auto async_barrier(Token&& token) {
    return begin<Token>(collective::plan_barrier(), token);
  }
  template <class Data, completion_token Token>
  auto async_broadcast(Data&& data, int root, Token&& token) {
    return begin<Token>(collective::plan_broadcast<Data>(data, root), token);
  }
  template <class Data, class Op, completion_token Token>
  auto async_reduce(Data&& data, Op op, int root, Token&& token) {
    return begin<Token>(collective::plan_reduce<later, Data, Data>(data, data, op, root), token);
  }
  template <class In, class Out, class Op, completion_token Token>
  auto async_reduce(In&& in, Out&& out, Op op, int root, Token&& token) {
    return begin<Token>(collective::plan_reduce<later, In, Out>(in, out, op, root), token);
  }
  template <class Data, class Op, completion_token Token>
  auto async_allreduce(Data&& data, Op op, Token&& token) {
    return begin<Token>(collective::plan_allreduce<later, Data, Data>(data, data, op), token);
  }
  template <class In, class Out, class Op, completion_token Token>
  auto async_allreduce(In&& in, Out&& out, Op op, Token&& token) {
    return begin<Token>(collective::plan_allreduce<later, In, Out>(in, out, op), token);
  }
  template <class Data, class Op, completion_token Token>
  auto async_scan(Data&& data, Op op, Token&& token) {
    return begin<Token>(collective::plan_scan<later, Data, Data>(data, data, op), token);
  }
  template <class In, class Out, class Op, completion_token Token>
  auto async_scan(In&& in, Out&& out, Op op, Token&& token) {
    return begin<Token>(collective::plan_scan<later, In, Out>(in, out, op), token);
  }
  template <class Data, class Op, completion_token Token>
  auto async_exscan(Data&& data, Op op, Token&& token) {
    return begin<Token>(collective::plan_exscan<later, Data, Data>(data, data, op), token);
  }
  template <class In, class Out, class Op, completion_token Token>
  auto async_exscan(In&& in, Out&& out, Op op, Token&& token) {
    return begin<Token>(collective::plan_exscan<later, In, Out>(in, out, op), token);
  }
  template <class All, class Mine, class Op, completion_token Token>
  auto async_reduce_scatter(All&& all, Mine&& mine, Op op, Token&& token) {
    return begin<Token>(collective::plan_reduce_scatter<later, All, Mine>(all, mine, op), token);
  }
  template <class Mine, class All, completion_token Token>
  auto async_gather(Mine&& mine, All&& all, int root, Token&& token) {
    return begin<Token>(collective::plan_gather<later, Mine, All>(mine, all, root), token);
  }
  template <class All, class Mine, completion_token Token>
  auto async_scatter(All&& all, Mine&& mine, int root, Token&& token) {
    return begin<Token>(collective::plan_scatter<later, All, Mine>(all, mine, root), token);
  }
  template <class Mine, class All, completion_token Token>
  auto async_allgather(Mine&& mine, All&& all, Token&& token) {
    return begin<Token>(collective::plan_allgather<later, Mine, All>(mine, all), token);
  }
  template <class Out, class In, completion_token Token>
  auto async_alltoall(Out&& out, In&& in, Token&& token) {
    return begin<Token>(collective::plan_alltoall<later, Out, In>(out, in), token);
  }
  template <class Out, class In, completion_token Token>
  auto async_neighbor_alltoall(Out&& out, std::span<const int> to, In&& in, std::span<const int> from, Token&& token) {
    return begin<Token>(collective::plan_neighbor_alltoall<later, Out, In>(out, to, in, from), token);
  }
  template <class Out, class T, completion_token Token>
  auto async_sparse_alltoall(Out&& out, std::span<const int> to, received_parts<T>& in, Token&& token) {
    return begin<Token>(collective::plan_sparse_alltoall<later, Out>(out, to, in), token);
  }

 private:
  friend Async;

  static constexpr collective::use later = collective::use::read_later;

  async_collectives() = default;

  template <class Token, class Start>
  auto begin(collective::plan<Start> what, Token& token) {
    return static_cast<Async*>(this)->template initiate<Token>("an asynchronous collective",
                                                               collective_plan<Start>{std::move(what)}, token);
  }
};

}  // namespace sennit::detail
