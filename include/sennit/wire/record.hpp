// Writes and reads the variable-length records of set-up: addresses, cards and greetings.
// A reader never runs past its input: after the first shortfall it gives zeros, and ok() is false.
#pragma once

#include <sennit/wire/little_endian.hpp>

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>

namespace sennit::detail {

class record_writer {
 public:
  template <std::unsigned_integral Integer>
  [[gnu::cold, gnu::noinline]] record_writer& number(Integer value) {
    const little<Integer> field = value;
    bytes_.append(reinterpret_cast<const char*>(&field), sizeof field);
    return *this;
  }

  [[gnu::cold, gnu::noinline]] record_writer& string(std::string_view value) {
    number(static_cast<std::uint32_t>(value.size()));
    bytes_.append(value);
    return *this;
  }

  [[nodiscard]] const std::string& bytes() const noexcept { return bytes_; }

 private:
  std::string bytes_;
};

class record_reader {
 public:
  explicit record_reader(std::string_view bytes) noexcept : rest_(bytes) {}

  template <std::unsigned_integral Integer>
  [[nodiscard, gnu::noinline]] Integer number() noexcept {
    const std::string_view field = take(sizeof(Integer));
    return ok_ ? load_little<Integer>(reinterpret_cast<const std::byte*>(field.data())) : Integer{0};
  }

  // A view into the input.
  [[nodiscard, gnu::noinline]] std::string_view string() noexcept { return take(number<std::uint32_t>()); }

  [[nodiscard]] bool ok() const noexcept { return ok_; }
  [[nodiscard]] bool finished() const noexcept { return ok_ && rest_.empty(); }

 private:
  std::string_view take(std::size_t size) noexcept {
    ok_ = ok_ && size <= rest_.size();
    if (!ok_) return {};
    const std::string_view field(rest_.data(), size);
    rest_.remove_prefix(size);
    return field;
  }

  std::string_view rest_;
  bool ok_ = true;
};

}  // namespace sennit::detail
