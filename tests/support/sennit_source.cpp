// The library's own functions, compiled once for all tests and examples.
#include <sennit/src.hpp>
