// libfabric's headers, owners for its objects, and its errors in words. It serves the headers of 1.17 to 2.x alike.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/os/system_error.hpp>

#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_eq.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>

#include <memory>
#include <string>
#include <string_view>

namespace sennit::detail {

// FI_OPT_MAX_MSG_SIZE and FI_OPT_MAX_RMA_SIZE. The headers of 1.17 lack them, yet may run on a library that has them.
inline constexpr int ofi_option_max_message = 12;
inline constexpr int ofi_option_max_rma = 14;

inline constexpr std::string_view ofi_error_prefix = "libfabric: ";

struct ofi_closer {
  template <class Object>
  void operator()(Object* object) const noexcept {
    fi_close(&object->fid);
  }
  void operator()(fi_info* list) const noexcept { fi_freeinfo(list); }
};

template <class Object>
using ofi_owner = std::unique_ptr<Object, ofi_closer>;

[[nodiscard]] inline std::string_view ofi_name(const char* name) noexcept { return name != nullptr ? name : ""; }

// Takes a result or an error number: providers differ on the sign.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::string ofi_message(long result) {
  const int number = static_cast<int>(result < 0 ? -result : result);
  return number == EMFILE ? system_message(number) : std::string(fi_strerror(number));
}

[[gnu::cold, gnu::noinline]] inline void ofi_check(long result, const char* call) {
  if (result == 0) return;
  fail(is_shortage(static_cast<int>(-result)) ? errc::limit_exceeded : errc::io_error,
       {ofi_error_prefix, call, " failed: ", ofi_message(result)});
}

// ofi_open<fid_cq>("fi_cq_open", [&](fid_cq** out) { return fi_cq_open(domain, &attributes, out, nullptr); })
template <class Object, class Open>
[[nodiscard]] ofi_owner<Object> ofi_open(const char* call, Open open) {
  Object* object = nullptr;
  ofi_check(open(&object), call);
  return ofi_owner<Object>(object);
}

}  // namespace sennit::detail
