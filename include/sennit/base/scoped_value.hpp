// Gives a variable another value until the end of a scope.
#pragma once

#include <sennit/version.hpp>

#include <type_traits>
#include <utility>

namespace sennit::detail {

template <class T>
class scoped_value {
 public:
  scoped_value(T& variable, T value) noexcept : variable_(variable), before_(std::exchange(variable, value)) {}
  scoped_value(const scoped_value&) = delete;
  scoped_value& operator=(const scoped_value&) = delete;
  ~scoped_value() { variable_ = before_; }

 private:
  T& variable_;
  T before_;
};

}  // namespace sennit::detail
