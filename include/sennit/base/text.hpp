// Builds messages from words and numbers. Call sites only fill an array, so they stay small and compile quickly.
#pragma once

#include <sennit/version.hpp>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <type_traits>

namespace sennit::detail {

// One word or number of a message. It borrows its text.
class phrase {
 public:
  // NOLINTBEGIN(google-explicit-constructor): the conversions are the point.
  phrase(const char* words) noexcept : phrase(std::string_view(words)) {}
  phrase(const std::string& words) noexcept : phrase(std::string_view(words)) {}
  phrase(std::string_view words) noexcept : words_(words.empty() ? "" : words.data()), value_(words.size()) {}
  template <std::integral Number>
  phrase(Number number) noexcept : value_(static_cast<std::uint64_t>(number)), signed_(std::is_signed_v<Number>) {}
  // NOLINTEND(google-explicit-constructor)

  void append_to(std::string& out) const {
    if (words_ != nullptr) {
      out.append(words_, value_);
      return;
    }
    const bool negative = signed_ && static_cast<std::int64_t>(value_) < 0;
    if (negative) out.push_back('-');
    const std::uint64_t magnitude = negative ? 0 - value_ : value_;
    std::uint64_t unit = 1;
    while (magnitude / unit >= 10) unit *= 10;
    for (; unit != 0; unit /= 10) out.push_back(static_cast<char>('0' + magnitude / unit % 10));
  }

 private:
  const char* words_ = nullptr;
  std::uint64_t value_;  // the length of the words, or the number
  bool signed_ = false;
};

using phrases = std::initializer_list<phrase>;

[[gnu::cold, gnu::noinline]] inline void append(std::string& out, phrases parts) {
  for (const phrase& part : parts) part.append_to(out);
}

// text({"rank ", 3, " is lost"})
[[nodiscard, gnu::cold, gnu::noinline]] inline std::string text(phrases parts) {
  std::string out;
  append(out, parts);
  return out;
}

}  // namespace sennit::detail
