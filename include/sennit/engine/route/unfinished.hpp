// Names a protocol that has left a transfer without calling finish(), which would otherwise look like a lost peer.
#pragma once

#include <sennit/engine/operation/operation.hpp>

#include <algorithm>
#include <array>
#include <string_view>

namespace sennit::detail {

// A receive whose protocol has had its turn with the whole payload, and has not ended it.
[[nodiscard]] inline bool awaits_only_finish(const operation& op) noexcept {
  const bool filled = op.moved >= op.bytes() || (op.moved == 0 && op.data.position() >= op.bytes());
  return op.now == stage::active && !op.sending && filled && op.in_flight == 0 && op.isolated();
}

// Stands in an operation's `why` until its route puts in the protocol's name. Only its first letter is compared, since
// its address differs between libraries.
inline constexpr const char* unnamed_unfinished = "?";

template <class Protocol>
inline constexpr auto unfinished_words = [] {
  constexpr std::string_view before = "the protocol \"";
  constexpr std::string_view name = Protocol::name;
  constexpr std::string_view after = "\" moved the whole message, but its advance() did not call port.finish()";
  std::array<char, before.size() + name.size() + after.size() + 1> words{};
  std::copy(after.begin(), after.end(),
            std::copy(name.begin(), name.end(), std::copy(before.begin(), before.end(), words.begin())));
  return words;
}();

}  // namespace sennit::detail
