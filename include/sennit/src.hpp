// The library's own functions, for a program that defines SENNIT_SEPARATE_COMPILATION in all of its files.
// Exactly one of them includes this, before any other header of sennit. Without that macro it adds nothing.
#pragma once

#if defined(SENNIT_SEPARATE_COMPILATION) && defined(SENNIT_DECL)
#error "sennit: include <sennit/src.hpp> before any other header of sennit."
#endif
#define SENNIT_SOURCE

#include <sennit/recovery/iagree.hpp>
#include <sennit/sennit.hpp>
