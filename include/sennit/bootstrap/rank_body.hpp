// A borrowed `body(job&)`, so that only one small function is compiled for each body.
#pragma once

#include <sennit/bootstrap/job.hpp>
#include <sennit/os/process.hpp>

#include <concepts>
#include <exception>
#include <type_traits>

namespace sennit {

template <class Body>
concept rank_function = std::invocable<Body&, job&> && (std::is_void_v<std::invoke_result_t<Body&, job&>> ||
                                                        std::same_as<std::invoke_result_t<Body&, job&>, int>);

namespace detail {

class rank_body {
 public:
  template <rank_function Body>
  explicit rank_body(Body* body) noexcept : body_(body), call_(&call<Body>) {}

  // Returns an exit status, which is 0 only if the body succeeded. An exception is reported with its rank.
  // If the body returns, the communicators of `ending` that have outlived it are closed.
  [[gnu::cold, gnu::noinline]] int run(job& joined, job_lifetime* ending = nullptr) const noexcept {
    const int rank = joined.rank();
    int status = 1;
    try {
      const int result = call_(body_, joined);
      if (result == 0 || (result & 0xff) != 0) status = result & 0xff;
      flush_output();
      if (ending != nullptr) ending->close_communicators();
    } catch (const std::bad_alloc&) {
      flush_output();
      report({"rank ", rank, " failed with std::bad_alloc. If the host has memory to spare, see ulimit -v."});
    } catch (const std::exception& failure) {
      flush_output();
      report({"rank ", rank, " failed: ", failure.what()});
    } catch (...) {
      flush_output();
      report({"rank ", rank, " failed with an exception that is not a std::exception"});
    }
    flush_output();
    return status;
  }

 private:
  template <class Body>
  static int call(void* erased, job& joined) {
    Body& body = *static_cast<Body*>(erased);
    if constexpr (std::is_void_v<std::invoke_result_t<Body&, job&>>) {
      body(joined);
      return 0;
    } else {
      return body(joined);
    }
  }

  void* body_;
  int (*call_)(void*, job&);
};

}  // namespace detail
}  // namespace sennit
