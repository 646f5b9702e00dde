// The text of PMI-1, with no I/O. A line is `name=value` pairs with spaces between them.
#pragma once

#include <sennit/base/cold.hpp>

#include <cstddef>
#include <string>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// Empty if there is no such field. Servers differ in which fields they send, and a value may hold `=`.
[[nodiscard, gnu::cold, gnu::noinline]] constexpr std::string_view pmi_field(std::string_view line,
                                                                             std::string_view name) noexcept {
  while (!line.empty()) {
    std::size_t length = 0;
    while (length < line.size() && line[length] != ' ' && line[length] != '\n') ++length;
    if (length > name.size() && line[name.size()] == '=' && line.starts_with(name)) {
      return {line.data() + name.size() + 1, length - name.size() - 1};
    }
    line.remove_prefix(length < line.size() ? length + 1 : length);
  }
  return {};
}

// A value cannot hold spaces or zero bytes, and is cut silently when long. So bytes travel in pieces of hexadecimal,
// each closed by a letter that says whether another follows. A piece that was cut has lost that letter.
enum class pmi_piece : char { malformed = 0, more = 'm', last = 'z' };

// Takes up to `most` bytes off the front of `bytes`.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::string encode_pmi_piece(std::string_view& bytes, std::size_t most) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string piece;
  for (; most != 0 && !bytes.empty(); --most, bytes.remove_prefix(1)) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    piece.push_back(digits[byte / 16]);
    piece.push_back(digits[byte % 16]);
  }
  piece.push_back(static_cast<char>(bytes.empty() ? pmi_piece::last : pmi_piece::more));
  return piece;
}

// Appends to `bytes`.
[[nodiscard, gnu::cold, gnu::noinline]] inline pmi_piece decode_pmi_piece(std::string_view piece, std::string& bytes) {
  if (piece.size() < 3 || piece.size() % 2 == 0) return pmi_piece::malformed;
  int byte = 0;
  for (std::size_t at = 0; at + 1 < piece.size(); ++at) {
    const char digit = piece[at];
    if ((digit < '0' || digit > '9') && (digit < 'a' || digit > 'f')) return pmi_piece::malformed;
    byte = byte % 16 * 16 + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
    if (at % 2 == 1) bytes.push_back(static_cast<char>(byte));
  }
  const auto end = static_cast<pmi_piece>(piece.back());
  return end == pmi_piece::more || end == pmi_piece::last ? end : pmi_piece::malformed;
}

}  // namespace sennit::detail
SENNIT_COLD_END
