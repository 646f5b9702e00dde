// Compares names as people type them, and finds the one that a mistyped name was meant to be.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/settings.hpp>

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// Takes what comes before the first of the `separators` off `rest`, and that separator too.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::string_view next_word(std::string_view& rest,
                                                                          const char* separators) noexcept {
  const std::string_view word = rest.substr(0, rest.find_first_of(separators));
  rest.remove_prefix(word.size() < rest.size() ? word.size() + 1 : word.size());
  return word;
}

// In capitals, with an underscore for each dot, hyphen or run of spaces: "shm.ring-bytes" is "SHM_RING_BYTES".
[[nodiscard, gnu::cold, gnu::noinline]] inline std::string spelled_as_variable(std::string_view name) {
  std::string out;
  bool spaced = false;
  for (const char letter : trimmed(name)) {
    const bool repeats = spaced && is_space(letter);
    spaced = is_space(letter);
    if (repeats) continue;
    const bool separates = spaced || letter == '.' || letter == '-';
    out.push_back(separates ? '_' : letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter);
  }
  return out;
}

// The letters to add, drop, change or swap with a neighbour. Only the start of a very long name counts.
[[nodiscard, gnu::cold, gnu::noinline]] inline std::size_t edit_distance(std::string_view one,
                                                                         std::string_view other) noexcept {
  constexpr std::size_t longest = 63;
  if (one == other) return 0;
  one = one.substr(0, longest);
  other = other.substr(0, longest);
  std::array<std::size_t, 3 * (longest + 1)> rows{};
  const std::size_t* row = rows.data();
  for (std::size_t down = 0; down <= one.size(); ++down) {
    const std::size_t* const above = row;
    const std::size_t* const two_above = &rows[(down + 1) % 3 * (longest + 1)];
    std::size_t* const next = &rows[down % 3 * (longest + 1)];
    const char* const left = one.data() + down;
    for (std::size_t across = 0; across <= other.size(); ++across) {
      const char* const right = other.data() + across;
      std::size_t best = down + across;
      if (down != 0 && across != 0) {
        best = above[across - 1] + (left[-1] != right[-1] ? 1 : 0);
        if (above[across] < best) best = above[across] + 1;
        if (next[across - 1] < best) best = next[across - 1] + 1;
        const bool swapped = down > 1 && across > 1 && left[-1] == right[-2] && left[-2] == right[-1];
        if (swapped && two_above[across - 2] < best) best = two_above[across - 2] + 1;
      }
      next[across] = best;
    }
    row = next;
  }
  return row[other.size()] != 0 ? row[other.size()] : 1;
}

// Keeps the nearest of the names that it is shown.
class nearest_name {
 public:
  [[gnu::cold, gnu::noinline]] explicit nearest_name(std::string_view typed) : typed_(spelled_as_variable(typed)) {}

  [[gnu::cold, gnu::noinline]] void consider(std::string_view name) {
    const std::string spelled = spelled_as_variable(name);
    std::size_t distance = 2 * edit_distance(typed_, spelled);
    // Words left off either end count as a slip and a half.
    if (distance > 3 && text({"_", spelled, "_"}).find(text({"_", typed_, "_"})) != std::string::npos) distance = 3;
    if (distance >= distance_) return;
    distance_ = distance;
    name_ = name;
  }

  // It is borrowed from the call that showed it.
  [[nodiscard]] std::string_view name() const noexcept { return name_; }
  [[nodiscard]] bool is_exact() const noexcept { return distance_ == 0; }
  // Short names are near each other by chance.
  [[nodiscard]] bool is_close() const noexcept { return distance_ <= 4 && distance_ / 2 <= typed_.size() / 5; }

 private:
  std::string typed_;
  std::string_view name_;
  std::size_t distance_ = SIZE_MAX;  // in half slips
};

}  // namespace sennit::detail
SENNIT_COLD_END
