// The commonest stack, which shm_stack.cpp compiles once for all tests.
#pragma once

#include <sennit/communicator.hpp>

extern template struct sennit::compiled<sennit::communicator<sennit::shm>>;
