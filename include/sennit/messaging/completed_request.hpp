// What a request_set yields.
#pragma once

#include <sennit/request.hpp>

#include <cstddef>

namespace sennit {

// The request is complete, and its wait() tells how it went.
struct completed_request {
  std::size_t key;
  request handle;
};

}  // namespace sennit
