// Seeded randomness that is the same with every compiler and standard library, so that a seed replays anywhere.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace sennit::testing {

class dice {
 public:
  explicit dice(std::uint64_t seed) noexcept : state_(seed) {}

  // SplitMix64.
  std::uint64_t next() noexcept {
    std::uint64_t word = state_ += 0x9E3779B97F4A7C15;
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9;
    word = (word ^ word >> 27) * 0x94D049BB133111EB;
    return word ^ word >> 31;
  }

  // From 0 to `bound` - 1, and 0 if there is no such number.
  template <class Integer>
  Integer below(Integer bound) noexcept {
    return bound > 0 ? static_cast<Integer>(next() % static_cast<std::uint64_t>(bound)) : Integer{0};
  }

  // Both ends included.
  template <class Integer>
  Integer between(Integer least, Integer most) noexcept {
    return least + below<Integer>(most - least + 1);
  }

  bool chance(double probability) noexcept {
    return probability > 0 && static_cast<double>(next() >> 11) * 0x1p-53 < probability;
  }

  template <class Value>
  Value pick(std::initializer_list<Value> values) noexcept {
    return values.begin()[below(values.size())];
  }

 private:
  std::uint64_t state_;
};

}  // namespace sennit::testing
