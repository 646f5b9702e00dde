// Checks the arguments of a send or receive, and words the refusal.
#pragma once

#include <sennit/engine/core.hpp>
#include <sennit/wire/frame.hpp>

#include <climits>
#include <string>

namespace sennit::detail {

// Why a call is refused before it has begun.
struct refusal {
  errc code = errc::ok;
  std::string words;

  explicit operator bool() const noexcept { return code != errc::ok; }
  [[noreturn]] void raise(const char* call) const { fail(code, {call, ": ", words}); }
};

[[nodiscard, gnu::cold]] refusal refuse_rank(const group& ranks, int rank);

[[nodiscard, gnu::cold]] refusal refuse_suspended();

[[nodiscard, gnu::cold]] refusal refuse_context(const group& ranks, int rank, int context);

[[nodiscard]] refusal check_send(const group& ranks, const destination& where, std::size_t bytes);

[[nodiscard]] refusal check_receive(const group& ranks, selector which);

// Throws if there is a `call` to name.
[[nodiscard, gnu::cold]] status refused(const refusal& no, const char* call);

#if SENNIT_DEFINITIONS

[[nodiscard, gnu::cold, gnu::noinline]] inline refusal refuse(errc code, phrases words) { return {code, text(words)}; }

[[gnu::noinline]] SENNIT_DECL refusal refuse_rank(const group& ranks, int rank) {
  return refuse(errc::invalid_argument, {"there is no rank ", rank, "; the ranks are 0 to ", ranks.ranks() - 1});
}

[[nodiscard, gnu::cold, gnu::noinline]] inline refusal refuse_tag(int tag) {
  return refuse(errc::invalid_argument, {"the tag ", tag, " is not from 0 to ", INT_MAX});
}

[[gnu::noinline]] SENNIT_DECL refusal refuse_suspended() {
  return refuse(errc::invalid_state, {"the communicator is suspended. Call resume() first."});
}

[[gnu::noinline]] SENNIT_DECL refusal refuse_context(const group& ranks, int rank, int context) {
  return refuse(errc::invalid_argument,
                {"rank ", rank, " has no context ", context, "; its contexts are 0 to ", endpoints_of(ranks, rank) - 1,
                 ranks.context == 0 ? "" : " in a communicator from dup or split"});
}

[[gnu::noinline]] SENNIT_DECL refusal check_send(const group& ranks, const destination& where, std::size_t bytes) {
  if (ranks.home->life.suspended()) return refuse_suspended();
  if (where.to == INT_MIN) return refuse(errc::invalid_argument, {"no destination is given. Set .to."});
  if (!ranks.has(where.to)) return refuse_rank(ranks, where.to);
  if (where.tag < 0) return refuse_tag(where.tag);
  if (where.mode > send_mode::buffered) return refuse(errc::invalid_argument, {"there is no such send mode"});
  if (where.context != 0 && (where.context < 0 || where.context >= endpoints_of(ranks, where.to))) {
    return refuse_context(ranks, where.to, where.context);
  }
  if (bytes > max_message_bytes) {
    return refuse(errc::limit_exceeded, {"a message of ", bytes, " bytes is past the limit of ", max_message_bytes});
  }
  return {};
}

[[gnu::noinline]] SENNIT_DECL refusal check_receive(const group& ranks, selector which) {
  if (ranks.home->life.suspended()) return refuse_suspended();
  if (which.from != any_source && which.from != any_source_or_loss && !ranks.has(which.from))
    return refuse_rank(ranks, which.from);
  if (which.tag < any_tag) return refuse_tag(which.tag);
  return {};
}

[[gnu::noinline]] SENNIT_DECL status refused(const refusal& no, const char* call) {
  if (call != nullptr) no.raise(call);
  return {.error = no.code};
}

#endif

}  // namespace sennit::detail
