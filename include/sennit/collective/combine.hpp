// The loop that applies an operator to two runs of elements. A run may lie in a transport's frame, so nothing is
// assumed of its alignment.
#pragma once

#include <sennit/collective/float16.hpp>
#include <sennit/iov/copy.hpp>

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <type_traits>
#include <utility>

namespace sennit::detail::collective {

template <class T>
concept numeric = std::is_arithmetic_v<T> || std::same_as<T, float16> || std::same_as<T, bfloat16>;

template <class T, class Op>
[[gnu::always_inline]] inline T combine_one(Op& op, const std::byte* left, const std::byte* right) {
  if constexpr (numeric<T>) {
    T first;
    T second;
    std::memcpy(&first, left, sizeof(T));
    std::memcpy(&second, right, sizeof(T));
    return static_cast<T>(op(std::as_const(first), std::as_const(second)));
  } else {
    alignas(T) std::array<std::byte, 2 * sizeof(T)> both;  // NOLINT(*-member-init): `T` need have no constructor
    const auto* const first = static_cast<const T*>(std::memcpy(both.data(), left, sizeof(T)));
    const auto* const second = static_cast<const T*>(std::memcpy(both.data() + sizeof(T), right, sizeof(T)));
    return static_cast<T>(op(*first, *second));
  }
}

// `bytes` is whole cache lines. A line is read before any of it is written, so the loop is vectorised at -O2 although
// `out` may be an input.
template <class T, class Op>
[[gnu::always_inline]] inline void combine_lines(Op& op, const std::byte* left, const std::byte* right, std::byte* out,
                                                 std::size_t bytes) {
  for (std::size_t line = 0; line < bytes; line += cache_line) {
    std::array<T, cache_line / sizeof(T)> results;  // NOLINT(*-member-init): written before it is read
    for (std::size_t at = 0; at < results.size(); ++at) {
      results[at] = combine_one<T>(op, left + line + at * sizeof(T), right + line + at * sizeof(T));
    }
    std::memcpy(out + line, results.data(), cache_line);
  }
}

#if defined(__x86_64__)
// AVX2 alone has no fused multiply-add, so the results have the same bits as on any other processor.
template <class T, class Op>
[[gnu::target("avx2"), gnu::noinline]] void combine_wide(Op& op, const std::byte* left, const std::byte* right,
                                                         std::byte* out, std::size_t bytes) {
  combine_lines<T>(op, left, right, out, bytes);
}
#endif

template <class T, class Op>
void combine_elements(void* erased, const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes) {
  Op& op = *static_cast<Op*>(erased);
  std::size_t done = 0;
  if constexpr (numeric<T> && sizeof(T) <= 8) {
    done = bytes - bytes % cache_line;
#if defined(__x86_64__)
    if (done != 0 && has_wide_vectors()) {
      combine_wide<T>(op, left, right, out, done);
    } else {
      done = 0;
    }
#else
    combine_lines<T>(op, left, right, out, done);
#endif
  }
  for (; done < bytes; done += sizeof(T)) {
    const T result = combine_one<T>(op, left + done, right + done);
    std::memcpy(out + done, static_cast<const void*>(__builtin_addressof(result)), sizeof(T));
  }
}

}  // namespace sennit::detail::collective
