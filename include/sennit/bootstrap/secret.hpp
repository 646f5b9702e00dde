// The job's secret in a stack that encrypts. Rank 0's random words reach the others by the job's exchange, which may be
// read on the way. So they are hashed under SENNIT_SECRET, which no rank ever sends.
#pragma once

#include <sennit/base/settings.hpp>
#include <sennit/base/siphash.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace sennit::detail {

[[nodiscard, gnu::cold, gnu::noinline]] inline bool is_set(const char* name) noexcept { return !setting(name).empty(); }

[[nodiscard, gnu::cold]] inline bool under_torchrun() noexcept {
  return is_set("TORCHELASTIC_RUN_ID") || (is_set("RANK") && is_set("WORLD_SIZE"));
}

// It is read when the job is made, so a program may then take the variable out of its environment.
class typed_secret {
 public:
  [[gnu::cold]] typed_secret() noexcept {
    if (is_set("SENNIT_SECRET")) key_ = siphash::key_of(setting("SENNIT_SECRET"));
  }

  explicit operator bool() const noexcept { return key_.has_value(); }

  [[nodiscard, gnu::cold]] siphash_key applied_to(const siphash_key& words) const noexcept {
    if (!key_) return words;
    return {siphash::of_words(*key_, {0, words[0], words[1]}), siphash::of_words(*key_, {1, words[0], words[1]})};
  }

 private:
  std::optional<siphash_key> key_;
};

// A keyed digest of what one rank has heard from all in a round of the job's exchange. `earlier` chains rounds.
[[nodiscard, gnu::cold]] inline std::uint64_t digest_of_round(const siphash_key& secret, std::uint64_t earlier,
                                                              std::span<const std::string> round) noexcept {
  for (const std::string& said : round) earlier = siphash::of_words(secret, {2, earlier, siphash::of(secret, said), 0});
  return earlier;
}

}  // namespace sennit::detail
