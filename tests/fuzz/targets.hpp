// The fuzz targets. Each takes any bytes, and throws `broken` if the parser gets them wrong. A sennit::error is the
// parser's right, so each target catches its own. No target uses a socket that it did not make.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/error.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace sennit::fuzz {

struct broken : std::logic_error {
  using std::logic_error::logic_error;
};

inline void require(bool holds, const char* promise) {
  if (!holds) throw broken(promise);
}

// Hands out the bytes from the front, and zeros once they have run out.
class input {
 public:
  explicit input(std::string_view bytes) noexcept : rest_(bytes) {}

  [[nodiscard]] bool empty() const noexcept { return rest_.empty(); }

  std::string_view take(std::size_t most) noexcept {
    const std::string_view part = rest_.substr(0, most);
    rest_.remove_prefix(part.size());
    return part;
  }

  // Little-endian.
  std::uint64_t number(std::size_t bytes = 1) noexcept {
    std::uint64_t value = 0;
    int shift = -8;
    for (const char byte : take(bytes)) value |= std::uint64_t{static_cast<unsigned char>(byte)} << (shift += 8);
    return value;
  }

 private:
  std::string_view rest_;
};

// The parser's result, or nothing if it refused with the code that it should.
template <class Parse>
auto unless_refused(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const error& refusal) {
    require(refusal.code() == errc::invalid_argument, "a bad setting is an invalid argument");
    return std::nullopt;
  }
}

void addresses(std::string_view bytes);
void calls(std::string_view bytes);
void dispatch(std::string_view bytes);
void ofi_wire(std::string_view bytes);
void pmi(std::string_view bytes);
void ring(std::string_view bytes);
void serialized(std::string_view bytes);
void settings(std::string_view bytes);
void star(std::string_view bytes);
void tcp_answers(std::string_view bytes);
void tcp_framing(std::string_view bytes);
void tcp_handshake(std::string_view bytes);

}  // namespace sennit::fuzz
