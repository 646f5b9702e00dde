// How a collective's messages are told apart. The tag holds the collective's number on its communicator, so no call can
// take another's message. The stamp, a word in front of the data, says which call its sender believes that to be.
#pragma once

#include <sennit/base/errc.hpp>
#include <sennit/wire/little_endian.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace sennit::detail::collective {

enum class kind : std::uint8_t {
  barrier,
  broadcast,
  reduce,
  allreduce,
  reduce_scatter,
  scan,
  exscan,
  gather,
  scatter,
  allgather,
  alltoall,
  neighbor_alltoall,
  sparse_alltoall,
};

[[nodiscard, gnu::cold]] inline const char* name_of(kind which) noexcept {
  static constexpr std::array names{
      "barrier", "broadcast", "reduce",    "allreduce", "reduce_scatter",    "scan",           "exscan",
      "gather",  "scatter",   "allgather", "alltoall",  "neighbor_alltoall", "sparse_alltoall"};
  return static_cast<std::size_t>(which) < names.size() ? names[static_cast<std::size_t>(which)] : "another collective";
}

enum class lane : std::uint8_t {
  head,          // a stamp, and the data if it is short
  body,          // long data, alone so that it can move without a copy
  notice,        // a stamp for the watchdog
  announcement,  // a stamp and a length, for a rank that does not know its senders
};

// Tags stay below 2^30, and so clear of those that split, windows and files reserve.
inline constexpr std::uint64_t number_mask = (1 << 28) - 1;

[[nodiscard]] constexpr int tag_for(std::uint64_t number, lane which) noexcept {
  return static_cast<int>((number & number_mask) << 2) | static_cast<int>(which);
}
[[nodiscard]] constexpr lane lane_of(int tag) noexcept { return static_cast<lane>(tag & 3); }

// How many of the `begun` collectives came after the one with this tag, plus one. 0 if it has not begun, or is none.
[[nodiscard]] constexpr std::uint64_t age_of(int tag, std::uint64_t begun) noexcept {
  const auto number = static_cast<std::uint64_t>(tag) >> 2;
  const std::uint64_t age = (begun - number) & number_mask;
  return number <= number_mask && age <= number_mask / 2 && age <= begun ? age : 0;
}

// From the lowest bit: the kind (4 bits), a fault (4), whether a body follows (1), whether the call has ended (1), and
// the signature, or with a fault the rank that is to blame.
class stamp {
 public:
  static constexpr std::size_t bytes = 8;

  // The signature is the sum of `size` and the root times 2^32, so either one that differs shows.
  [[nodiscard]] static constexpr stamp of_call(kind which, int root, std::uint64_t size) noexcept {
    return stamp(static_cast<std::uint64_t>(which) | (size + (static_cast<std::uint64_t>(root) << 32)) << 10);
  }
  [[nodiscard]] static constexpr stamp of_fault(errc fault, int culprit) noexcept {
    return stamp(static_cast<std::uint64_t>(fault) << 4 | static_cast<std::uint64_t>(culprit) << 10);
  }
  [[nodiscard]] constexpr stamp as_ended() const noexcept { return stamp(word_ | 512); }
  // Tells the head of long data from a whole message of none.
  [[nodiscard]] constexpr stamp with_body(bool follows) const noexcept {
    return stamp(follows ? word_ | 256 : word_ & ~std::uint64_t{256});
  }

  [[nodiscard]] static stamp read(const std::byte* from) noexcept { return stamp(load_little<std::uint64_t>(from)); }
  void write(std::byte* to) const noexcept { store_little(to, word_); }

  [[nodiscard]] constexpr std::uint64_t word() const noexcept { return word_; }
  [[nodiscard]] constexpr kind which() const noexcept { return static_cast<kind>(word_ & 15); }
  [[nodiscard]] constexpr errc fault() const noexcept { return static_cast<errc>(word_ >> 4 & 15); }
  [[nodiscard]] constexpr bool ended() const noexcept { return (word_ & 512) != 0; }
  [[nodiscard]] constexpr int culprit() const noexcept { return static_cast<int>(word_ >> 10 & 0x7FFF'FFFF); }
  [[nodiscard]] constexpr bool same_size(stamp other) const noexcept {
    return static_cast<std::uint32_t>((word_ ^ other.word_) >> 10) == 0;
  }

  friend bool operator==(stamp, stamp) = default;

 private:
  constexpr explicit stamp(std::uint64_t word) noexcept : word_(word) {}

  std::uint64_t word_;
};

}  // namespace sennit::detail::collective
