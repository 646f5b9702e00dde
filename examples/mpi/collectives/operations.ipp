// The predefined operators, and those of the program.
#pragma once

#include <sennit/collective/operators.hpp>

#include <climits>
#include <complex>
#include <cstdint>

#include "../core/entry.hpp"
#include "operation.hpp"

namespace sennit_mpi {
namespace {

// Null if the operator does not take that type.
using kernel = std::optional<sennit::any_operator>;

template <class T, class Op>
kernel kernel_of() {
  static Op op;
  return sennit::any_operator::of<T>(op);
}

// Short unsigned numbers would otherwise multiply as int, and overflow.
struct wrapping_product {
  template <class T>
  T operator()(T left, T right) const noexcept {
    return static_cast<T>(1U * left * right);
  }
};

struct logical_xor {
  template <class T>
  bool operator()(T left, T right) const noexcept {
    return (left != 0) != (right != 0);
  }
};

#pragma pack(push, 1)
template <class Value, class Index>
struct packed_pair {
  Value value;
  Index index;
};
#pragma pack(pop)

template <class Choice>
struct choose_pair {
  template <class Value, class Index>
  packed_pair<Value, Index> operator()(packed_pair<Value, Index> left, packed_pair<Value, Index> right) const {
    using located = sennit::located<Value, Index>;
    const located chosen = Choice()(located{left.value, left.index}, located{right.value, right.index});
    return {chosen.value, chosen.index};
  }
};

template <class T>
kernel ordering_kernel(MPI_Op op) {
  if (op == MPI_MIN) return kernel_of<T, sennit::minimum>();
  if (op == MPI_MAX) return kernel_of<T, sennit::maximum>();
  return {};
}

template <class T, class Product = std::multiplies<>>
kernel arithmetic_kernel(MPI_Op op) {
  if (op == MPI_SUM) return kernel_of<T, std::plus<>>();
  if (op == MPI_PROD) return kernel_of<T, Product>();
  return {};
}

template <class T>
kernel real_kernel(MPI_Op op) {
  return op == MPI_MIN || op == MPI_MAX ? ordering_kernel<T>(op) : arithmetic_kernel<T>(op);
}

// Only an order depends on the sign.
template <std::unsigned_integral T>
kernel integer_kernel(MPI_Op op, family kind) {
  if (op == MPI_LAND) return kernel_of<T, std::logical_and<>>();
  if (op == MPI_LOR) return kernel_of<T, std::logical_or<>>();
  if (op == MPI_LXOR) return kernel_of<T, logical_xor>();
  if (kind == family::logical) return {};
  if (op == MPI_BAND) return kernel_of<std::uint8_t, std::bit_and<>>();
  if (op == MPI_BOR) return kernel_of<std::uint8_t, std::bit_or<>>();
  if (op == MPI_BXOR) return kernel_of<std::uint8_t, std::bit_xor<>>();
  if (op == MPI_SUM || op == MPI_PROD) return arithmetic_kernel<T, wrapping_product>(op);
  return kind == family::signed_integer ? ordering_kernel<std::make_signed_t<T>>(op) : ordering_kernel<T>(op);
}

template <class Value, class Index = int>
kernel pair_kernel(MPI_Op op) {
  if (op == MPI_MINLOC) return kernel_of<packed_pair<Value, Index>, choose_pair<sennit::located_minimum>>();
  if (op == MPI_MAXLOC) return kernel_of<packed_pair<Value, Index>, choose_pair<sennit::located_maximum>>();
  return {};
}

kernel find_pair_kernel(MPI_Op op, MPI_Datatype type) {
  if (type == MPI_FLOAT_INT) return pair_kernel<float>(op);
  if (type == MPI_DOUBLE_INT) return pair_kernel<double>(op);
  if (type == MPI_LONG_DOUBLE_INT) return pair_kernel<long double>(op);
  if (type == MPI_SHORT_INT) return pair_kernel<short>(op);
  if (type == MPI_LONG_INT) return pair_kernel<long>(op);
  if (type == MPI_2REAL) return pair_kernel<float, float>(op);
  if (type == MPI_2DOUBLE_PRECISION) return pair_kernel<double, double>(op);
  return pair_kernel<int>(op);
}

kernel find_kernel(MPI_Op op, const datatype& type) {
  switch (type.kind) {
    case family::signed_integer:
    case family::unsigned_integer:
    case family::logical:
      if (type.size == 1) return integer_kernel<std::uint8_t>(op, type.kind);
      if (type.size == 2) return integer_kernel<std::uint16_t>(op, type.kind);
      if (type.size == 4) return integer_kernel<std::uint32_t>(op, type.kind);
      return type.size == 8 ? integer_kernel<std::uint64_t>(op, type.kind) : kernel();
    case family::real:
      if (type.size == sizeof(float)) return real_kernel<float>(op);
      return type.size == sizeof(double) ? real_kernel<double>(op) : kernel();
    case family::complex:
      if (type.size == 2 * sizeof(float)) return arithmetic_kernel<std::complex<float>>(op);
      return type.size == 2 * sizeof(double) ? arithmetic_kernel<std::complex<double>>(op) : kernel();
    case family::long_double: return real_kernel<long double>(op);
    case family::long_double_complex: return arithmetic_kernel<std::complex<long double>>(op);
    case family::pair: return find_pair_kernel(op, type.handle());
    default: return {};
  }
}

// Room for `count` elements, laid out and aligned as a program's buffer of them is.
class unpacked_copy {
 public:
  unpacked_copy(datatype& type, MPI_Count count, std::span<const std::byte> packed)
      : reach_(reach_with_padding(type, count)),
        memory_(reach_.bytes + reach_.offset - aligned_start()),
        data_{displaced(memory_.bytes().data(), -aligned_start()), count, &type} {
    data_.unpack(packed);
  }

  [[nodiscard]] const buffer& data() const noexcept { return data_; }

 private:
  // A function may assign whole structs.
  static run reach_with_padding(const datatype& type, MPI_Count count) {
    const run data = reach_of(type, count);
    const MPI_Aint end = std::max(data.offset + data.bytes, type.lower + count * type.extent());
    const MPI_Aint start = std::min(data.offset, type.lower);
    return end - start <= data.bytes + std::abs(type.extent()) ? run{start, end - start} : data;
  }
  [[nodiscard]] MPI_Aint aligned_start() const noexcept { return reach_.offset & -MPI_Aint{alignof(std::max_align_t)}; }

  run reach_;
  scratch memory_;
  buffer data_;
};

template <class Number>
MPI_Op create_operation(void (*function)(void*, void*, Number*, MPI_Datatype*), bool commutes) {
  require(function != nullptr, MPI_ERR_ARG, "the function is null");
  const ref<operation> made = make<operation>();
  made->commutes = commutes;
  made->function = [function](void* in, void* in_and_out, MPI_Count count, MPI_Datatype type) {
    const MPI_Aint extent = datatype_of(type).extent();
    for (MPI_Count done = 0, step = 0; done < count; done += step) {
      step = std::min<MPI_Count>(count - done, std::numeric_limits<Number>::max());
      auto length = static_cast<Number>(step);
      function(displaced(in, done * extent), displaced(in_and_out, done * extent), &length, &type);
    }
  };
  return made->publish();
}

void reduce_locally(const buffer& in, const buffer& in_and_out, MPI_Op handle) {
  if (const operation& op = operation_of(handle); !op.predefined()) {
    return op.function(in.base, in_and_out.base, in.count, in.type->handle());
  }
  const sennit::any_operator op = kernel_for(handle, *in.type);
  const staged left(in);
  const staged right(in_and_out);
  left.load();
  right.load();
  op.combine(op.state, left.bytes().data(), right.bytes().data(), right.bytes().data(), right.bytes().size());
  right.store();
}

}  // namespace

operation& operation_of(MPI_Op handle) {
  operation* const found = find<operation>(handle);
  require(found != nullptr, MPI_ERR_OP, "the operator is null, freed or no operator");
  return *found;
}

sennit::any_operator kernel_for(MPI_Op handle, const datatype& type) {
  if (type.size == 0) return *kernel_of<std::uint8_t, std::bit_or<>>();
  const kernel found = type.element != nullptr ? find_kernel(handle, *type.element) : kernel();
  require(found.has_value(), MPI_ERR_OP, "the operator is not defined for the datatype");
  return *found;
}

bool has_kernel(MPI_Op handle, const datatype& element) { return find_kernel(handle, element).has_value(); }

combiner::combiner(MPI_Op handle, datatype& type) : op_(operation_of(handle)), type_(type) {
  if (op_->predefined()) kernel_ = kernel_for(handle, type);
}

void combiner::call_user(void* state, const std::byte* left, const std::byte* right, std::byte* out,
                         std::size_t bytes) {
  if (bytes == 0) return;
  const combiner& self = *static_cast<combiner*>(state);
  datatype& type = *self.type_;
  const MPI_Count count = static_cast<MPI_Count>(bytes) / type.size;
  if (type.dense && type.true_lower == 0 && out != left && (number_of(left) | number_of(out)) % type.alignment == 0) {
    if (out != right) std::memcpy(out, right, bytes);
    return self.op_->function(const_cast<std::byte*>(left), out, count, type.handle());
  }
  const unpacked_copy in(type, count, {left, bytes});
  const unpacked_copy in_and_out(type, count, {right, bytes});
  self.op_->function(in.data().base, in_and_out.data().base, count, type.handle());
  in_and_out.data().pack({out, bytes});
}

void define_operations() {
  for (MPI_Op each : {MPI_SUM, MPI_MIN, MPI_MAX, MPI_PROD, MPI_BAND, MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR,
                      MPI_MINLOC, MPI_MAXLOC}) {
    predefine<operation>(each);
  }
  for (MPI_Op each : {MPI_REPLACE, MPI_NO_OP}) predefine<operation>(each).commutes = false;
}

SENNIT_MPI(MPI_Op_create, (MPI_User_function* function, int commutes, MPI_Op* made), no_object,
           result_at(made).store(create_operation(function, commutes != 0)));
SENNIT_MPI(MPI_Op_create_c, (MPI_User_function_c* function, int commutes, MPI_Op* made), no_object,
           result_at(made).store(create_operation(function, commutes != 0)));
SENNIT_MPI(MPI_Op_commutative, (MPI_Op op, int* commutes), no_object, given(commutes) = operation_of(op).commutes);
SENNIT_MPI(MPI_Op_free, (MPI_Op* op), no_object, {
  require(!operation_of(given(op)).predefined(), MPI_ERR_OP, "the operator is predefined");
  free_handle(operation_of(*op), *op, MPI_OP_NULL, MPI_ERR_OP);
});
SENNIT_MPI_LARGE(MPI_Reduce_local, (const void* in, void* in_and_out, Count count, MPI_Datatype type, MPI_Op op),
                 no_object, reduce_locally(buffer_of(in, count, type), buffer_of(in_and_out, count, type), op));

}  // namespace sennit_mpi
