// How a collective has gone on this rank: the failure that its caller hears of, and the fault, if any, that makes its
// data worthless to other ranks.
#pragma once

#include <sennit/base/compilation.hpp>
#include <sennit/base/error.hpp>

#include <exception>
#include <memory>
#include <new>
#include <string>

namespace sennit::detail::collective {

class verdict {
 public:
  [[nodiscard]] errc failure() const noexcept { return failure_; }
  [[nodiscard]] errc fault() const noexcept { return fault_; }
  // The rank that was lost, or that met the failure first.
  [[nodiscard]] int culprit() const noexcept { return culprit_; }

  // A failure that does the data no harm. Any fault replaces it, being nearer to the cause.
  [[gnu::cold]] void note(errc code, int culprit, phrases words) noexcept;
  // The first fault stands.
  [[gnu::cold]] void note_fault(errc code, int culprit, phrases words, std::exception_ptr thrown = {}) noexcept;

  // Throws what the user's own code threw, if that is the fault.
  void rethrow() const {
    if (details_ && details_->thrown) std::rethrow_exception(details_->thrown);
  }
  [[noreturn, gnu::cold]] void raise(phrases prefix) const;

 private:
  struct details {
    std::string words;
    std::exception_ptr thrown;
  };

  errc failure_ = errc::ok;
  errc fault_ = errc::ok;
  int culprit_ = 0;
  std::unique_ptr<details> details_;  // null also if there was no memory for them
};

#if SENNIT_DEFINITIONS

[[gnu::noinline]] SENNIT_DECL void verdict::note(errc code, int culprit, phrases words) noexcept {
  if (failure_ != errc::ok) return;
  failure_ = code;
  culprit_ = culprit;
  details_.reset();
  try {
    details_ = std::make_unique<details>();
    append(details_->words, words);
  } catch (const std::bad_alloc&) {
    if (details_) details_->words.clear();
  }
}

[[gnu::noinline]] SENNIT_DECL void verdict::note_fault(errc code, int culprit, phrases words,
                                                       std::exception_ptr thrown) noexcept {
  if (fault_ != errc::ok) return;
  fault_ = code;
  failure_ = errc::ok;
  note(code, culprit, words);
  if (details_) details_->thrown = std::move(thrown);
}

[[gnu::noinline]] SENNIT_DECL void verdict::raise(phrases prefix) const {
  rethrow();
  const bool worded = details_ && !details_->words.empty();
  fail(failure_, {text(prefix), ": ", worded ? std::string_view(details_->words) : to_string(failure_)});
}

#endif

}  // namespace sennit::detail::collective
