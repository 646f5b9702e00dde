// Brackets code that runs once and spends its time in the kernel, so that g++ does not optimise it for every user's
// program. It changes how long a build takes, and no definition. Put it after the includes, and keep out of it any
// template that is instantiated with a user's code. Under separate compilation it does nothing, since that code is then
// compiled once.
#pragma once

#include <sennit/version.hpp>

#if defined(__GNUC__) && !defined(__clang__) && !defined(__NVCOMPILER) && !defined(__CUDACC__) && \
    !defined(SENNIT_SEPARATE_COMPILATION)
#define SENNIT_COLD_BEGIN _Pragma("GCC push_options") _Pragma("GCC optimize(\"O0\")")
#define SENNIT_COLD_END _Pragma("GCC pop_options")
#else
#define SENNIT_COLD_BEGIN
#define SENNIT_COLD_END
#endif
