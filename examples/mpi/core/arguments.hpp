// The checks and conversions of plain arguments: pointers, arrays and strings.
#pragma once

#include <algorithm>
#include <cstring>
#include <limits>
#include <span>
#include <string_view>

#include "failure.hpp"

namespace sennit_mpi {

// An argument that the call reads or writes through.
template <class T>
T& given(T* pointer) {
  require(pointer != nullptr, MPI_ERR_ARG, "a pointer argument is null");
  return *pointer;
}

template <class T>
struct result_place {
  [[gnu::always_inline]] void store(T value) const noexcept { place = value; }

  T& place;
};

// `result_at(pointer).store(work())` refuses a null before the work begins. An assignment would do the work first.
template <class T>
[[nodiscard, gnu::always_inline]] inline result_place<T> result_at(T* pointer) {
  return {given(pointer)};
}

template <class T>
[[nodiscard]] std::span<T> array_of(T* first, MPI_Count length) {
  require(length >= 0, MPI_ERR_ARG, "the length of an array is negative");
  require(first != nullptr || length == 0, MPI_ERR_ARG, "an array is null");
  return {first, static_cast<std::size_t>(length)};
}

// MPI passes the address of a pointer as void*.
inline void store_pointer(void* place, const void* pointer) {
  require(place != nullptr, MPI_ERR_ARG, "a pointer argument is null");
  std::memcpy(place, static_cast<const void*>(&pointer), sizeof(pointer));
}

template <class Number>
void store_or_undefined(Number* place, MPI_Count value) {
  given(place) = value <= std::numeric_limits<Number>::max() ? static_cast<Number>(value) : Number{MPI_UNDEFINED};
}

template <class Number>
void store_exactly(Number* place, MPI_Count value) {
  require(value <= std::numeric_limits<Number>::max(), MPI_ERR_VALUE_TOO_LARGE, "the result needs the call's _c form");
  given(place) = static_cast<Number>(value);
}

// Stores as many as there is room for.
template <class Range, class T>
void store_list(const Range& values, T* place, MPI_Count room) {
  const std::span<T> list = array_of(place, std::min<MPI_Count>(room, std::ssize(values)));
  std::copy_n(values.begin(), list.size(), list.begin());
}

// `room` counts the terminator. Returns the length that it has stored.
inline int store_text(std::string_view text, char* place, std::size_t room) {
  const std::size_t length = text.copy(&given(place), room - 1);
  place[length] = '\0';
  return static_cast<int>(length);
}

[[nodiscard]] inline std::string_view text_of(const char* text) { return &given(text); }

// The name of a communicator, datatype or window.
[[nodiscard]] inline std::string_view object_name(const char* text) {
  const std::string_view name = text_of(text).substr(0, MPI_MAX_OBJECT_NAME - 1);
  return name.substr(0, name.find_last_not_of(' ') + 1);
}

template <class Range>
[[nodiscard]] int length_of(const Range& all) noexcept {
  return static_cast<int>(std::size(all));
}

// An array of counts or displacements, of either width, so that the two forms of a function share their code.
class numbers {
 public:
  numbers() = default;
  template <std::signed_integral Number>
  numbers(const Number* first) noexcept  // NOLINT(google-explicit-constructor)
      : first_(first), wide_(sizeof(Number) != sizeof(int)) {}

  [[nodiscard]] MPI_Count operator[](MPI_Count index) const {
    require(first_ != nullptr, MPI_ERR_ARG, "an array is null");
    return wide_ ? static_cast<const MPI_Count*>(first_)[index] : static_cast<const int*>(first_)[index];
  }

 private:
  const void* first_ = nullptr;
  bool wide_ = false;
};

// left * right + extra
[[nodiscard]] inline MPI_Count checked_product(MPI_Count left, MPI_Count right, MPI_Count extra = 0) {
  MPI_Count result = 0;
  require(!__builtin_mul_overflow(left, right, &result) && !__builtin_add_overflow(result, extra, &result),
          MPI_ERR_COUNT, "the data is past 2^63 bytes");
  return result;
}

// Frees the program's handle on an object.
template <class Object>
void free_handle(Object& target, typename Object::handle_type& handle, typename Object::handle_type null, int code) {
  require(target.names() != 0, code, "the handle has been freed already");
  target.drop_name();
  handle = null;
}

}  // namespace sennit_mpi
