// The ranks of one collective file call, and their agreement. A rank that fails does not leave: it notes the failure
// and keeps its part in the exchange until the next agreement, where every rank throws the same error.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/file/error.hpp>
#include <sennit/file/identity.hpp>
#include <sennit/file/share.hpp>

#include <algorithm>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string>

namespace sennit::detail {

// What a rank brings to an agreement, and what they all take from it.
struct file_tally {
  share_outline outline{};
  std::uint64_t spans = 0;  // the sum of the ranks' high - low
  std::uint64_t moved = 0;
  std::uint64_t settings = 0;  // must be the same on every rank
  // Of these three, every rank gets rank 0's.
  file_identity file{};
  std::uint64_t token = 0;
  std::uint64_t token_offset = 0;
  std::uint64_t undecided = 0;  // how many ranks' files cannot be told from rank 0's by their inodes

  // A transfer's settings are its direction, and above that bit its exchange and these two.
  static constexpr int stripe_shift = 3;
  static constexpr int aggregators_shift = 35;

  // The option in which two transfers of one direction differ, or null.
  [[nodiscard]] const char* option_unlike(const file_tally& other) const noexcept {
    const std::uint64_t unlike = settings ^ other.settings;
    if (std::min(settings, other.settings) >> aggregators_shift == 0 || (unlike & 1) != 0) return nullptr;
    return unlike >> aggregators_shift != 0 ? "aggregators" : unlike >> stripe_shift != 0 ? "stripe_bytes" : "exchange";
  }

  void add(const file_tally& other) noexcept {
    outline = {std::min(outline.low, other.outline.low), std::max(outline.high, other.outline.high),
               outline.bytes + other.outline.bytes, outline.runs + other.outline.runs,
               std::max(outline.sweeps, other.outline.sweeps)};
    spans += other.spans;
    moved += other.moved;
    if (!file.comparable(other.file)) ++undecided;
  }
};

class file_team {
 public:
  // No other collective uses these. Tallies and rows are received in the order that they are sent, so they share one.
  enum tag : int { tally_tag = INT_MAX - 3, rows_tag = tally_tag, payload_tag };

  file_team(const any_communicator& comm, const char* call, const std::string& path)
      : comm_(communicator_access::for_collectives(comm)), call_(call), path_(path) {}

  [[nodiscard]] any_communicator& comm() noexcept { return comm_; }

  // Notes what `work` throws, unless a failure is noted already. Tells whether it succeeded.
  template <class Work>
  bool attempt(Work work) {
    try {
      work();
      return true;
    } catch (const std::exception& failure) {
      note(failure);
      return false;
    }
  }

  // Through rank 0 and not a tree, so that no other rank's death can keep the result from a survivor. It is one message
  // a rank, as a round is for an aggregator.
  file_tally agree(const file_tally& mine) {
    report_.tally = mine;
    if (comm_.rank() != 0) {
      tell(0);
      if (!attempt([&] { hear(0, report_, text_); })) raise();
    } else {
      for (int rank = 1; rank < comm_.size(); ++rank) attempt([&] { add_from(rank); });
      // A rank that is lost only now is left for the next agreement, since some have their answer already.
      for (int rank = 1; rank < comm_.size(); ++rank) tell(rank);
    }
    if (!text_.empty()) raise();
    return report_.tally;
  }

 private:
  static constexpr std::size_t longest_text = 16 * kib;

  struct report {
    file_tally tally{};
    // Of a failure, if there is text. The text follows in a message of its own.
    std::uint64_t text_bytes = 0;
    std::uint64_t offset = 0;
    std::int32_t number = 0;
    std::uint32_t code = 0;
  };

  [[gnu::cold, gnu::noinline]] void note(const std::exception& failure) {
    if (!text_.empty()) return;
    const auto* const ours = dynamic_cast<const error*>(&failure);
    const auto* const of_file = dynamic_cast<const file_error*>(&failure);
    const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&failure) != nullptr;
    text_ = text({"on rank ", comm_.rank(), ": ", failure.what()}).substr(0, longest_text);
    report_ = {report_.tally, text_.size(), of_file != nullptr ? of_file->offset() : 0,
               of_file != nullptr ? of_file->number() : 0,
               static_cast<std::uint32_t>(ours != nullptr ? ours->code()
                                          : out_of_memory ? errc::limit_exceeded
                                                          : errc::io_error)};
  }

  void tell(int rank) {
    comm_.send(report_, {.to = rank, .tag = tally_tag}, std::nothrow);
    if (!text_.empty()) comm_.send(text_, {.to = rank, .tag = tally_tag}, std::nothrow);
  }

  void hear(int rank, report& heard, std::string& words) {
    report theirs;
    const bool whole = comm_.recv(theirs, {.from = rank, .tag = tally_tag}).bytes == sizeof theirs;
    if (!whole || theirs.text_bytes > longest_text) fail(errc::mismatch, {"rank ", rank, " sent a malformed report"});
    std::string their_words(theirs.text_bytes, '\0');
    if (!their_words.empty()) comm_.recv(their_words, {.from = rank, .tag = tally_tag});
    heard = theirs;
    words = std::move(their_words);
  }

  void add_from(int rank) {
    report theirs;
    std::string words;
    hear(rank, theirs, words);
    report_.tally.add(theirs.tally);
    if (text_.empty() && !words.empty()) {
      theirs.tally = report_.tally;
      report_ = theirs;
      text_ = std::move(words);
    } else if (theirs.tally.settings != report_.tally.settings) {
      if (const char* const name = theirs.tally.option_unlike(report_.tally)) {
        fail(errc::mismatch, {"rank ", rank, " has other options than rank 0: file.", name, " differs"});
      }
      fail(errc::mismatch, {"rank ", rank, " made another call than rank 0, or with another mode or other options"});
    } else if (theirs.tally.file.comparable(report_.tally.file) &&
               theirs.tally.file.inode != report_.tally.file.inode) {
      fail(errc::mismatch, {"rank ", rank, another_file});
    }
  }

  [[noreturn, gnu::cold]] void raise() const {
    std::string message = text({call_, " failed ", text_});
    if (report_.tally.moved != 0) append(message, {" (all ranks together moved ", report_.tally.moved, " bytes)"});
    throw file_error(static_cast<errc>(report_.code), message, path_,
                     {report_.number, report_.offset, report_.tally.moved});
  }

  any_communicator comm_;
  const char* call_;
  std::string path_;
  report report_;
  std::string text_;  // of the first failure
};

}  // namespace sennit::detail
