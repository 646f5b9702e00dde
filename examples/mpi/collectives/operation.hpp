// The operators of reductions and accumulates. They work on packed elements, so no algorithm sees a datatype.
#pragma once

#include <sennit/collective/any_operator.hpp>

#include <functional>

#include "../datatypes/buffer.hpp"

namespace sennit_mpi {

struct operation final : with_handle<MPI_Op> {
  using with_handle::with_handle;

  bool commutes = true;
  // Empty in a predefined one.
  std::function<void(void* in, void* in_and_out, MPI_Count count, MPI_Datatype type)> function;
};

[[nodiscard]] operation& operation_of(MPI_Op handle);

// The code of a predefined operator, for the predefined type that `type` is made of. Fails if there is none.
[[nodiscard]] sennit::any_operator kernel_for(MPI_Op handle, const datatype& type);
[[nodiscard]] bool has_kernel(MPI_Op handle, const datatype& element);

// Any operator, with its datatype.
class combiner {
 public:
  combiner(MPI_Op handle, datatype& type);

  // It borrows this object.
  [[nodiscard]] sennit::any_operator erased() noexcept {
    return op_->predefined() ? kernel_ : sennit::any_operator{&call_user, this, static_cast<std::size_t>(type_->size)};
  }

 private:
  static void call_user(void* state, const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes);

  ref<operation> op_;
  ref<datatype> type_;
  sennit::any_operator kernel_{};
};

void define_operations();

}  // namespace sennit_mpi
