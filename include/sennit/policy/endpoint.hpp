// The endpoint policy says how many independent contexts a rank has.
#pragma once

#include <concepts>

namespace sennit {

template <class Policy>
concept endpoint_policy = requires {
  { Policy::contexts } -> std::convertible_to<int>;
};

struct single_endpoint {
  static constexpr int contexts = 1;
};

// Up to N contexts, each with its own queues and transports, for a thread each. options::contexts may choose fewer.
template <int N>
struct scalable {
  static constexpr int contexts = N;
};

}  // namespace sennit
