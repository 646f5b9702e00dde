// What the ranks of one random program did and saw. They share it, since they share a thread.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/status.hpp>
#include <sennit/base/text.hpp>
#include <sennit/transport/sim/dice.hpp>

#include <bitset>
#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

namespace sennit::detail::history {

inline constexpr int max_ranks = 16;
inline constexpr std::size_t max_payload = 4 * kib;
// Each rank's last message to each other has this tag, and no other has.
inline constexpr int end_tag = 99;

using rank_set = std::bitset<max_ranks>;

[[nodiscard]] constexpr std::size_t at(int rank) noexcept { return static_cast<std::size_t>(rank); }

enum class fate : std::uint8_t {
  certain,    // it must be received
  withdrawn,  // it must not be
  uncertain,  // its request was dropped or failed, so either is right
};

struct message {
  int from = 0;
  destination route{};
  bytes_view content{};
  fate end = fate::certain;
  std::uint64_t sent = 0;
  std::uint64_t completed = UINT64_MAX;  // when the sender saw success
};

// A receive or a probe.
struct receipt {
  enum class kind : std::uint8_t {
    unknown,  // its request was dropped
    missed,   // it ended with no message
    got,
  };

  selector wanted{};
  bool probe = false;
  std::size_t capacity = 0;
  std::uint64_t posted = 0;
  std::size_t slice = 0;  // orders the parts of a multi-receive
  kind outcome = kind::unknown;
  status result{};
  std::vector<std::byte> content{};
  rank_set settled{};  // if it missed: the ranks all of whose messages had come by then

  [[nodiscard]] bool covers(int source) const noexcept { return wanted.from == any_source || wanted.from == source; }
  [[nodiscard]] bool accepts(const message& sent) const noexcept {
    return covers(sent.from) && (wanted.tag == any_tag || wanted.tag == sent.route.tag);
  }
};

struct mailbox {
  std::deque<message> messages;  // to this rank, in the order sent
  std::deque<receipt> receipts;  // in the order posted
  rank_set waits_for{};          // the ranks whose programs this one is blocked on
  bool drops_receives = false;
  bool undid_receive = false;  // a failed sendrecv may have made a received message receivable again
  bool closing = false;
  rank_set cut_off{};  // by a kill or a silent link, now or later
};

class ledger {
 public:
  ledger(int ranks, std::uint64_t seed) : boxes_(at(ranks)), noise_(2 * max_payload / sizeof(std::uint64_t)) {
    testing::dice roll(seed);
    for (std::uint64_t& word : noise_) word = roll.next();
  }

  [[nodiscard]] int ranks() const noexcept { return static_cast<int>(boxes_.size()); }
  [[nodiscard]] mailbox& operator[](int rank) noexcept { return boxes_[at(rank)]; }
  [[nodiscard]] const mailbox& operator[](int rank) const noexcept { return boxes_[at(rank)]; }
  [[nodiscard]] std::uint64_t tick() noexcept { return ++clock_; }

  message& add_message(int from, destination route, std::size_t size) {
    const bytes_view content = std::as_bytes(std::span(noise_)).subspan(tick() % max_payload, size);
    return (*this)[route.to].messages.emplace_back(message{from, route, content, fate::certain, clock_});
  }

  receipt& add_receipt(int rank, selector wanted, std::size_t capacity) {
    return (*this)[rank].receipts.emplace_back(receipt{.wanted = wanted, .capacity = capacity, .posted = tick()});
  }

  // Whether `rank` may block until `other` gets further, without closing a circle.
  [[nodiscard]] bool may_wait(int rank, int other) const noexcept {
    rank_set reached = rank_set().set(at(other));
    for (rank_set before; std::exchange(before, reached) != reached;) {
      for (int each = 0; each < ranks(); ++each) {
        if (reached[at(each)]) reached |= (*this)[each].waits_for;
      }
    }
    return !reached[at(rank)];
  }

 private:
  std::vector<mailbox> boxes_;
  std::vector<std::uint64_t> noise_;
  std::uint64_t clock_ = 0;
};

[[nodiscard]] inline std::string describe(const message& sent) {
  const send_mode mode = sent.route.mode;
  return text({"[", sent.sent, "] ",
               mode == send_mode::standard   ? ""
               : mode == send_mode::buffered ? "buffered "
                                             : "synchronous ",
               "send of ", sent.content.size(), " bytes from ", sent.from, " to ", sent.route.to, ", tag ",
               sent.route.tag,
               sent.end == fate::certain     ? ""
               : sent.end == fate::withdrawn ? ", withdrawn"
                                             : ", dropped or failed"});
}

[[nodiscard]] inline std::string describe(const receipt& asked) {
  std::string words =
      text({"[", asked.posted, "] ", asked.probe ? "probe" : text({"receive of ", asked.capacity, " bytes"}), " from ",
            asked.wanted.from, ", tag ", asked.wanted.tag, ": "});
  if (asked.outcome == receipt::kind::unknown) return words + "dropped";
  const status& result = asked.result;
  append(words, {to_string(result.error), ", "});
  if (asked.outcome == receipt::kind::missed) return words + "no message";
  return words + text({result.bytes, " bytes from ", result.source, ", tag ", result.tag});
}

}  // namespace sennit::detail::history
