// With SENNIT_SEPARATE_COMPILATION, sennit's own functions are compiled here, once.
#include <sennit/src.hpp>
