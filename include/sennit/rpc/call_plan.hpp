// What an asynchronous call remembers from its initiating function until it completes: its arguments and its result.
#pragma once

#include <sennit/request.hpp>
#include <sennit/rpc/result.hpp>

#include <tuple>
#include <type_traits>
#include <utility>

namespace sennit::detail {

// As for icall, a variable is borrowed unless it is small plain data. Temporaries are moved in.
template <class Parameter, class Given>
using kept_argument =
    std::conditional_t<small_plain<std::remove_cvref_t<Parameter>>, std::remove_cvref_t<Given>, Given>;

// `Kept` are the arguments, after a result_place if the caller has named one.
template <class Rpc, class Procedure, class... Kept>
struct call_plan {
  Rpc* calls;
  Procedure what;
  call_destination where;
  std::tuple<Kept...> arguments;

  request start(const group& /*ranks*/) {
    return std::apply([&](auto&... each) { return calls->icall(what, where, each...); }, arguments);
  }
};

// The handler gets `result` in place of the status.
template <class Result, class Plan>
struct returning_plan : Plan {
  Result result{};

  request start(const group& /*ranks*/) {
    return std::apply([&](auto&... each) { return this->calls->icall(this->what, this->where, into(result), each...); },
                      this->arguments);
  }
};

}  // namespace sennit::detail
