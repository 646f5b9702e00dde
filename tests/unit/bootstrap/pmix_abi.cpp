// sennit declares what it uses of PMIx itself. This holds those declarations against the installed pmix.h.
#include <sennit/bootstrap/pmix_abi.hpp>

#include "support/catch.hpp"

#include <pmix.h>

#include <string>
#include <type_traits>

namespace ours = sennit::detail::pmix;

namespace {

// A type of ours, spelled with the real structs. Constness is dropped: it varies between releases and is not in the
// ABI.
template <class Type>
struct real : std::type_identity<Type> {};
template <class Type>
using real_t = typename real<std::remove_const_t<Type>>::type;
template <>
struct real<ours::process> : std::type_identity<pmix_proc_t> {};
template <>
struct real<ours::value> : std::type_identity<pmix_value_t> {};
template <>
struct real<ours::info> : std::type_identity<pmix_info_t> {};
template <class Type>
struct real<Type*> : std::type_identity<real_t<Type>*> {};
template <class Result, class... Arguments>
struct real<Result(Arguments...)> : std::type_identity<real_t<Result>(real_t<Arguments>...)> {};

template <class Ours, class Theirs>
constexpr bool same_signature = std::is_same_v<real_t<Ours>, real_t<Theirs>>;

template <class Ours>
constexpr bool same_shape = sizeof(Ours) == sizeof(real_t<Ours>) && alignof(Ours) == alignof(real_t<Ours>);

}  // namespace

TEST_CASE("the PMIx functions have the signatures of pmix.h") {
  CHECK(same_signature<ours::init_function, decltype(PMIx_Init)>);
  CHECK(same_signature<ours::finalize_function, decltype(PMIx_Finalize)>);
  CHECK(same_signature<ours::put_function, decltype(PMIx_Put)>);
  CHECK(same_signature<ours::commit_function, decltype(PMIx_Commit)>);
  CHECK(same_signature<ours::fence_function, decltype(PMIx_Fence_nb)>);
  CHECK(same_signature<ours::get_function, decltype(PMIx_Get)>);
  CHECK(same_signature<ours::describe_function, decltype(PMIx_Error_string)>);
}

TEST_CASE("the PMIx structs are laid out as in pmix.h") {
  CHECK(same_shape<ours::process>);
  CHECK(same_shape<ours::value>);
  CHECK(same_shape<ours::info>);
  CHECK(offsetof(ours::process, rank) == offsetof(pmix_proc_t, rank));
  CHECK(sizeof(ours::value::type) == sizeof(pmix_value_t::type));
  CHECK(offsetof(ours::value, data.object.bytes) == offsetof(pmix_value_t, data.bo.bytes));
  CHECK(offsetof(ours::value, data.object.size) == offsetof(pmix_value_t, data.bo.size));
  CHECK(offsetof(ours::info, flags) == offsetof(pmix_info_t, flags));
  CHECK(offsetof(ours::info, value) == offsetof(pmix_info_t, value));
}

TEST_CASE("the PMIx constants have the values of pmix.h") {
  CHECK(ours::success == PMIX_SUCCESS);
  CHECK(ours::finished_at_once == PMIX_OPERATION_SUCCEEDED);
  CHECK(ours::every_rank == (PMIX_RANK_WILDCARD));
  CHECK(ours::global_scope == PMIX_GLOBAL);
  CHECK(ours::bool_type == PMIX_BOOL);
  CHECK(ours::uint32_type == PMIX_UINT32);
  CHECK(ours::bytes_type == PMIX_BYTE_OBJECT);
  CHECK(std::string(ours::job_size_key) == PMIX_JOB_SIZE);
  CHECK(std::string(ours::collect_data.key.data()) == PMIX_COLLECT_DATA);
}
