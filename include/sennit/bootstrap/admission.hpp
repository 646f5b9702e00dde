// How a rank gets in at the root of a job that has no launcher's store, with no I/O. The root sends a challenge, the
// rank a claim, and the root a verdict. Each side proves the secret over both sides' nonces, and neither sends it.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/siphash.hpp>
#include <sennit/wire/little_endian.hpp>

#include <cstdint>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

struct challenge {
  static constexpr std::uint64_t version_1 = 0x01'6a'74'69'6e'6e'65'73;  // "sennitj", 1

  little<std::uint64_t> magic;
  little<std::uint64_t> nonce;
};

struct claim {
  little<std::uint32_t> rank;
  little<std::uint32_t> size;
  little<std::uint64_t> nonce;
  little<std::uint64_t> proof;
};

enum class ruling : std::uint8_t { admitted = 1, wrong_secret, wrong_size, rank_taken };

struct verdict {
  ruling outcome;
  little<std::uint64_t> proof;
};

template <class Message>
[[nodiscard]] std::string_view bytes_of_message(const Message& message) noexcept {
  return {reinterpret_cast<const char*>(&message), sizeof message};
}

[[nodiscard]] constexpr const char* explain(ruling outcome) noexcept {
  switch (outcome) {
    case ruling::wrong_size: return "it was told another size for the job";
    case ruling::rank_taken: return "another process has that rank";
    default: return "it has another SENNIT_SECRET, or belongs to another job";
  }
}

class job_secret {
 public:
  explicit job_secret(std::string_view typed) noexcept : key_(siphash::key_of(typed)) {}

  [[nodiscard]] claim make_claim(std::uint64_t root_nonce, int rank, int size, std::uint64_t nonce) const noexcept {
    claim made{static_cast<std::uint32_t>(rank), static_cast<std::uint32_t>(size), nonce, 0};
    made.proof = prove(root_nonce, made, {});
    return made;
  }

  // For the root, which must still check that an admitted rank is free.
  [[nodiscard]] ruling judge(std::uint64_t root_nonce, const claim& heard, int size) const noexcept {
    if (heard.proof != prove(root_nonce, heard, {})) return ruling::wrong_secret;
    if (heard.size != static_cast<std::uint32_t>(size) || heard.rank >= heard.size) return ruling::wrong_size;
    return heard.rank == 0 ? ruling::rank_taken : ruling::admitted;
  }

  // A stranger gets no proof, against which it could try guesses at leisure.
  [[nodiscard]] verdict make_verdict(std::uint64_t root_nonce, const claim& heard, ruling outcome) const noexcept {
    return {outcome, outcome == ruling::wrong_secret ? 0 : prove(root_nonce, heard, outcome)};
  }

  [[nodiscard]] ruling read_verdict(std::uint64_t root_nonce, const claim& made, const verdict& heard) const noexcept {
    return heard.proof == prove(root_nonce, made, heard.outcome) ? heard.outcome : ruling::wrong_secret;
  }

 private:
  // A claim's proof covers the ruling 0, so it cannot be sent back as an admission.
  [[nodiscard, gnu::cold, gnu::noinline]] std::uint64_t prove(std::uint64_t root_nonce, const claim& about,
                                                              ruling outcome) const noexcept {
    const struct {
      little<std::uint64_t> root_nonce, nonce;
      little<std::uint32_t> rank, size;
      ruling outcome;
    } covered{root_nonce, about.nonce, about.rank, about.size, outcome};
    return siphash::of(key_, bytes_of_message(covered));
  }

  siphash_key key_;
};

}  // namespace sennit::detail
SENNIT_COLD_END
