// A call while the server reads it and its handler runs. A short reply that can leave at once needs no open_call.
#pragma once

#include <sennit/rpc/open_call.hpp>

#include <exception>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

namespace sennit::detail {

[[nodiscard, gnu::cold]] inline std::string describe_exception(const std::exception_ptr& thrown) {
  if (!thrown) return "its handler failed";
  try {
    std::rethrow_exception(thrown);
  } catch (const std::exception& failure) {
    return failure.what();
  } catch (...) {
    return "its handler threw something that is no std::exception";
  }
}

class incoming_call {
 public:
  incoming_call(caller_table& callers, const call_origin& origin, const rpc_options& limits) noexcept
      : callers_(callers), limits_(limits), origin_(origin), wanted_(origin.wants_reply) {}
  incoming_call(const incoming_call&) = delete;
  incoming_call& operator=(const incoming_call&) = delete;
  ~incoming_call() {
    if (open_ != nullptr) open_->release();
  }

  [[nodiscard]] core& engine() const noexcept { return callers_.engine(); }
  [[nodiscard]] const rpc_options& limits() const noexcept { return limits_; }
  [[nodiscard]] const call_origin& origin() const noexcept { return origin_; }
  [[nodiscard]] bool wanted() const noexcept { return open_ != nullptr ? open_->wanted() : wanted_; }

  // Once the arguments have been read, whatever is thrown is the handler's.
  void enter_handler() noexcept { in_handler_ = true; }

  [[nodiscard]] bool cancelled() const noexcept { return cancelled_; }
  void cancel() noexcept {
    cancelled_ = true;
    wanted_ = false;
  }

  [[nodiscard, gnu::noinline]] open_call& open() {
    if (open_ != nullptr) return *open_;
    caller& from = callers_.at(origin_.job_rank);
    open_ = new (engine()) open_call(from, origin_);
    const bool lost = engine().peers.by_rank(origin_.job_rank).lost();
    if (lost) callers_.mark_ready(from);
    if (lost || !wanted_) open_->cancel();
    return *open_;
  }

  [[gnu::always_inline]] void reply(bytes_view result) {
    if (!wanted_) return;
    if (result.size() > inline_bytes ||
        !engine().write_prefixed(engine().peers.by_rank(origin_.job_rank), reply_label(origin_, call_part::result),
                                 {origin_.id, result}, origin_.rank)) [[unlikely]] {
      open().reply(result);
    }
    wanted_ = false;
  }
  void reply(bytes_view result, std::unique_ptr<memory_owner> owner) { open().reply(result, std::move(owner)); }

  [[gnu::cold]] void fail(errc code, std::string_view why) {
    if (wanted()) open().fail(code, why);
  }

  [[gnu::cold, gnu::noinline]] void fail_with_current_exception() {
    const std::exception_ptr thrown = std::current_exception();
    if (!thrown) throw;  // not C++'s own, such as the cancellation of this thread
    if (in_handler_) return fail(errc::remote_error, describe_exception(thrown));
    try {
      throw;
    } catch (const error& refusal) {
      fail(refusal.code(), refusal.what());
    } catch (const std::bad_alloc&) {
      fail(errc::limit_exceeded, "that rank has no memory for its arguments");
    } catch (...) {
      fail(errc::remote_error, describe_exception(thrown));
    }
  }

 private:
  caller_table& callers_;
  const rpc_options& limits_;
  const call_origin& origin_;
  open_call* open_ = nullptr;
  bool wanted_;
  bool cancelled_ = false;
  bool in_handler_ = false;
};

}  // namespace sennit::detail
