// Compile errors that give a user's type and one sentence about it on the same line, which static_assert cannot do.
#pragma once

#include <sennit/version.hpp>

// Declares a variable template `name<Type>`, any use of which is that error. For a function, g++ would say it twice.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared
#if __has_attribute(unavailable)
#define SENNIT_COMPLAINT(name, sentence) \
  template <class Type>                  \
  __attribute__((unavailable("sennit: " sentence))) inline constexpr bool name = false
#else
#define SENNIT_COMPLAINT(name, sentence)                   \
  template <class Type>                                    \
  inline constexpr bool name = [] {                        \
    static_assert(sizeof(Type) == 0, "sennit: " sentence); \
    return false;                                          \
  }()
#endif
// NOLINTEND(bugprone-macro-parentheses)

namespace sennit::detail {

// Naming `complain` compiles it, and so gives its error. That spoils no constant expression, so no other follows.
[[nodiscard]] constexpr bool complains_with([[maybe_unused]] void (*complain)()) noexcept { return true; }

}  // namespace sennit::detail
