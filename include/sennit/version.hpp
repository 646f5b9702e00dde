// Which sennit this is, and which C++ it needs. Every public header reaches this one before any other code.
#pragma once

// The compiler would go on after #error, and bury it. A missing file stops it.
#if !defined(__cplusplus) || __cplusplus < 202002L
#include "sennit needs C++20. Compile with -std=c++20 or later"
#endif

#define SENNIT_VERSION_MAJOR 0
#define SENNIT_VERSION_MINOR 1
#define SENNIT_VERSION_PATCH 0
#define SENNIT_VERSION_STRING "0.1.0"
// 1.2.3 is 10203.
#define SENNIT_VERSION (SENNIT_VERSION_MAJOR * 10000 + SENNIT_VERSION_MINOR * 100 + SENNIT_VERSION_PATCH)

#include <compare>

namespace sennit {

struct version_number {
  int major = 0;
  int minor = 0;
  int patch = 0;

  friend constexpr std::strong_ordering operator<=>(const version_number&, const version_number&) = default;
};

inline constexpr version_number version{SENNIT_VERSION_MAJOR, SENNIT_VERSION_MINOR, SENNIT_VERSION_PATCH};

}  // namespace sennit
