// The predefined operators, on the datatypes that the standard allows for each.
#include <sennit/collective/allreduce.hpp>
#include <sennit/collective/reduce.hpp>

#include <algorithm>
#include <complex>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <type_traits>

#include "session.hpp"

using namespace sennit_mpi;

namespace {

enum class result_at : std::uint8_t { root, every_rank, each_prefix };

struct reduction_call {
  sennit::any_communicator& link;
  result_at where;
  int root;
  typed_buffer data;
  MPI_Op op;
};

// Each of these is false if the operator is not one of its kind.

template <class T, class Op>
bool reduce_with(const reduction_call& call, Op op) {
  const std::span data(reinterpret_cast<T*>(call.data.base), call.data.count);
  if (call.where == result_at::root) sennit::reduce(call.link, data, op, call.root);
  if (call.where == result_at::every_rank) sennit::allreduce(call.link, data, op);
  if (call.where == result_at::each_prefix) sennit::scan(call.link, data, op);
  return true;
}

template <class T>
bool ordered(const reduction_call& call) {
  if (call.op == MPI_MAX) return reduce_with<T>(call, [](T left, T right) { return std::max(left, right); });
  return call.op == MPI_MIN && reduce_with<T>(call, [](T left, T right) { return std::min(left, right); });
}

template <class T>
bool arithmetic(const reduction_call& call) {
  // Narrow unsigned numbers would be multiplied as int, and overflow.
  using wide = std::conditional_t<std::is_integral_v<T> && sizeof(T) < sizeof(int), unsigned, T>;
  if (call.op == MPI_SUM) return reduce_with<T>(call, std::plus<>{});
  return call.op == MPI_PROD && reduce_with<T>(call, std::multiplies<wide>{});
}

template <class T>
bool logical(const reduction_call& call) {
  if (call.op == MPI_LAND) return reduce_with<T>(call, std::logical_and<>{});
  if (call.op == MPI_LOR) return reduce_with<T>(call, std::logical_or<>{});
  return call.op == MPI_LXOR && reduce_with<T>(call, std::not_equal_to<bool>{});
}

bool bitwise(const reduction_call& call) {
  reduction_call on_bytes = call;
  on_bytes.data.count = call.data.bytes();
  if (call.op == MPI_BAND) return reduce_with<std::uint8_t>(on_bytes, std::bit_and<>{});
  if (call.op == MPI_BOR) return reduce_with<std::uint8_t>(on_bytes, std::bit_or<>{});
  return call.op == MPI_BXOR && reduce_with<std::uint8_t>(on_bytes, std::bit_xor<>{});
}

// Only the order depends on the sign, so the other operators wrap round as unsigned numbers do.
template <class T>
bool integer(const reduction_call& call) {
  using bits = std::make_unsigned_t<T>;
  return arithmetic<bits>(call) || ordered<T>(call) || logical<bits>(call) || bitwise(call);
}

template <class T>
bool located(const reduction_call& call) {
  using pair = value_and_index<T>;
  const auto better = [largest = call.op == MPI_MAXLOC](const pair& left, const pair& right) {
    if (left.value == right.value) return left.index < right.index ? left : right;
    return (left.value > right.value) == largest ? left : right;
  };
  return (call.op == MPI_MAXLOC || call.op == MPI_MINLOC) && reduce_with<pair>(call, better);
}

bool dispatch(const reduction_call& call) {
  switch (call.data.type.handle) {
    // The standard has no reductions of MPI_CHAR, but Open MPI and MPICH do, and programs rely on it.
    case MPI_CHAR: return integer<char>(call);
    case MPI_SIGNED_CHAR:
    case MPI_INT8_T: return integer<signed char>(call);
    case MPI_UNSIGNED_CHAR:
    case MPI_UINT8_T: return integer<unsigned char>(call);
    case MPI_SHORT:
    case MPI_INT16_T: return integer<short>(call);
    case MPI_UNSIGNED_SHORT:
    case MPI_UINT16_T: return integer<unsigned short>(call);
    case MPI_INT:
    case MPI_INT32_T: return integer<int>(call);
    case MPI_UNSIGNED:
    case MPI_UINT32_T: return integer<unsigned>(call);
    case MPI_LONG:
    case MPI_AINT:
    case MPI_OFFSET:
    case MPI_COUNT: return integer<long>(call);
    case MPI_UNSIGNED_LONG: return integer<unsigned long>(call);
    case MPI_LONG_LONG_INT:
    case MPI_INT64_T: return integer<std::int64_t>(call);
    case MPI_UNSIGNED_LONG_LONG:
    case MPI_UINT64_T: return integer<std::uint64_t>(call);
    case MPI_FLOAT: return arithmetic<float>(call) || ordered<float>(call);
    case MPI_DOUBLE: return arithmetic<double>(call) || ordered<double>(call);
    case MPI_LONG_DOUBLE: return arithmetic<long double>(call) || ordered<long double>(call);
    case MPI_C_FLOAT_COMPLEX: return arithmetic<std::complex<float>>(call);
    case MPI_C_DOUBLE_COMPLEX: return arithmetic<std::complex<double>>(call);
    case MPI_C_LONG_DOUBLE_COMPLEX: return arithmetic<std::complex<long double>>(call);
    case MPI_C_BOOL: return logical<unsigned char>(call);
    case MPI_BYTE: return bitwise(call);
    case MPI_FLOAT_INT: return located<float>(call);
    case MPI_DOUBLE_INT: return located<double>(call);
    case MPI_LONG_INT: return located<long>(call);
    case MPI_2INT: return located<int>(call);
    case MPI_SHORT_INT: return located<short>(call);
    case MPI_LONG_DOUBLE_INT: return located<long double>(call);
    default: return false;
  }
}

// sennit reduces in place, and only reads the data of a rank that gets no result.
void reduce_to(result_at where, const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, int root,
               MPI_Comm comm) {
  sennit::any_communicator& link = *communicator_of(comm).link;
  check_root(link, root);
  const bool gets_result = where != result_at::root || link.rank() == root;
  const typed_buffer data = buffer_of(gets_result ? in : out, count, type);
  require(op >= MPI_MAX && op <= MPI_MINLOC, MPI_ERR_OP, "the operator is null or no operator");
  require(type <= MPI_LONG_DOUBLE_INT, MPI_ERR_OP, "the predefined operators take no derived datatype");
  if (gets_result && out != MPI_IN_PLACE && count != 0) {
    std::memmove(in, buffer_of(out, count, type).base, data.count * static_cast<std::size_t>(data.type.memory.extent));
  }
  require(dispatch({link, where, root, data, op}), MPI_ERR_OP, "the operator is not defined on the datatype");
}

}  // namespace

int MPI_Reduce(const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, int root, MPI_Comm comm) {
  return guarded(__func__, comm, [&] { reduce_to(result_at::root, out, in, count, type, op, root, comm); });
}

int MPI_Allreduce(const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return guarded(__func__, comm, [&] { reduce_to(result_at::every_rank, out, in, count, type, op, 0, comm); });
}

int MPI_Scan(const void* out, void* in, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm) {
  return guarded(__func__, comm, [&] { reduce_to(result_at::each_prefix, out, in, count, type, op, 0, comm); });
}
