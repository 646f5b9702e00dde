// Turns a user's data and operator into the plan of a reduction. The algorithms put the lower ranks' values on the
// left, so the operator has to be associative, but need not commute.
#pragma once

#include <sennit/collective/any_operator.hpp>
#include <sennit/collective/combine.hpp>
#include <sennit/collective/forms.hpp>
#include <sennit/collective/narrowing.hpp>
#include <sennit/collective/operators.hpp>
#include <sennit/collective/parts.hpp>

#include <type_traits>

namespace sennit::detail::collective {

template <class Op>
struct bare_operator {
  using type = Op;
  [[nodiscard]] static Op& in(Op& op) noexcept { return op; }
};
template <class Op>
struct bare_operator<any_order<Op>> {
  using type = Op;
  [[nodiscard]] static Op& in(any_order<Op>& marked) noexcept { return marked.op; }
};

template <class Data>
using operand = std::remove_cv_t<typename element_in<Data>::type>;

// `In` may be parts(), whose elements are known only at run time.
template <class In, class Out, class Op>
constexpr bool check_operands() noexcept {
  constexpr bool flat = (!layout<In> || typed_device_data<In>) && (!layout<Out> || typed_device_data<Out>);
  static_assert(flat, "sennit: a reduction needs a contiguous range or one object, not a layout.");
  if constexpr (flat) {
    using bare = typename bare_operator<Op>::type;
    constexpr bool alike = parted<In> || std::same_as<operand<In>, operand<Out>>;
    static_assert(alike, "sennit: the input and the output of a reduction must have elements of one type.");
    if constexpr (std::same_as<bare, any_operator>) {
      return alike;
    } else if constexpr (alike) {
      return check_operator<bare, operand<Out>>();
    }
  }
  return false;
}

template <class In, class Out, class Op, use Reading>
constexpr bool check_reduction() noexcept {
  if constexpr (!check_receivable<Out>()) {
    return false;
  } else if constexpr (check_operands<In, Out, Op>()) {
    return check_part<In, Reading>();
  }
  return false;
}

// It borrows `op`.
template <class Element, class Op>
[[nodiscard, gnu::always_inline]] inline reduction reduction_of(Op& op) noexcept {
  using bare = bare_operator<Op>;
  constexpr bool commutes = !std::same_as<typename bare::type, Op>;
  if constexpr (std::same_as<typename bare::type, any_operator>) {
    const any_operator& erased = bare::in(op);
    return {erased.combine, erased.state, std::max<std::size_t>(erased.element_bytes, 1), commutes};
  } else {
    return {&combine_elements<Element, typename bare::type>, __builtin_addressof(bare::in(op)), sizeof(Element),
            commutes};
  }
}

// What the algorithms of all reductions take. `in` and `out` may overlap.
struct operands {
  bytes_view in;
  mutable_bytes out;
  reduction op;
  int root;
};

// Tells whether the two have one size, and spoils the call if not.
inline bool check_sizes(call& current, const operands& data) noexcept {
  if (data.in.size() == data.out.size()) return true;
  current.spoil(errc::invalid_argument,
                {"the input has ", data.in.size(), " bytes, but the output has ", data.out.size()});
  return false;
}

// Only an any_operator can meet data that is not whole elements.
inline void check_elements(call& current, const operands& data) noexcept {
  if (data.in.size() % data.op.element_bytes == 0) return;
  current.spoil(errc::invalid_argument, {data.in.size(), " bytes are not whole elements of ", data.op.element_bytes});
}

// Runs an algorithm on copies of whichever of its data lies on a device. `writes` says whether it stores to `out`.
template <std::invocable<call&, const operands&> Algorithm>
task through_host(call& current, buffer in, buffer out, bool writes, operands data, Algorithm algorithm) {
  const bool in_place = in.bytes.data() == out.bytes.data() && in.size() == out.size();
  const scratch in_copy(current, in.on_host() ? 0 : in.size());
  const scratch out_copy(current, out.on_host() || in_place || !writes ? 0 : out.size());
  const mutable_bytes host_in = in.on_host() ? in.bytes : in_copy.all();
  const mutable_bytes host_out = out.on_host() ? out.bytes : in_place || !writes ? host_in : out_copy.all();
  copy_own(current, in, host_in);
  data.in = host_in;
  data.out = host_out;
  check_elements(current, data);
  co_await algorithm(current, data);
  if (writes) copy_own(current, host_out, out);
}

// `Algorithm` takes the call, or perhaps a shortcut, and operands that outlive it.
template <auto Algorithm, class Element, class Op>
struct start_on_host {
  operands data;
  Op op;

  template <class Call>
    requires std::invocable<decltype(Algorithm), Call&, const operands&>
  [[gnu::always_inline]] auto operator()(Call& current) {
    data.op.op = reduction_of<Element>(op).op;  // the plan may have moved
    if constexpr (std::same_as<typename bare_operator<Op>::type, any_operator>) {
      if constexpr (std::same_as<Call, call>) {
        check_elements(current, data);
      } else if (data.in.size() % data.op.element_bytes != 0) {
        return false;
      }
    }
    return Algorithm(current, data);
  }
};

template <kind Which, auto Algorithm, use Reading, class In, class Out, class Op>
[[nodiscard, gnu::always_inline]] inline auto plan_reduction(In& in, Out& out, Op& op, int root = 0) {
  if constexpr (!check_reduction<In, Out, Op, Reading>()) {
    return no_plan();
  } else if constexpr (!device_data<In> && !device_data<Out>) {
    return plan{Which, root,
                start_on_host<Algorithm, operand<Out>, Op>{
                    {bytes_of(in), bytes_of(out), reduction_of<operand<Out>>(op), root}, std::move(op)}};
  } else {
    return plan{
        Which, root, [in = buffer_of(in), out = buffer_of(out), op = std::move(op), root](call& current) mutable {
          const bool writes =
              Which == kind::reduce ? current.rank() == root : Which != kind::exscan || current.rank() != 0;
          return through_host(current, in, out, writes, {{}, {}, reduction_of<operand<Out>>(op), root}, Algorithm);
        }};
  }
}

// Tells an operator from the arguments that stand in its place in the other form of a call.
template <class Op>
concept operator_argument = !nothrow_tag<Op>;

}  // namespace sennit::detail::collective
