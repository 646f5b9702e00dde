// Where the library's own functions are compiled. No macro here changes what a definition means.
//
// By default every function is inline. With SENNIT_SEPARATE_COMPILATION, what stands under `#if SENNIT_DEFINITIONS` is
// compiled only in the one file that includes <sennit/src.hpp>, and other files see only declarations.
// SENNIT_DECL marks the definitions that those files call.
#pragma once

#include <sennit/version.hpp>

#if !defined(SENNIT_SEPARATE_COMPILATION)
#define SENNIT_DECL inline
#define SENNIT_DEFINITIONS 1
#elif defined(SENNIT_SOURCE)
#define SENNIT_DECL
#define SENNIT_DEFINITIONS 1
#else
#define SENNIT_DECL
#define SENNIT_DEFINITIONS 0
#endif
