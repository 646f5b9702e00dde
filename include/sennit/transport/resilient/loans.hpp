// Gathered frames, kept for resending without a copy if that can be helped.
//
// Such a frame stays in the caller's memory until the peer confirms it, or until this rank has had nothing better to do
// than to copy it. Whichever comes first ends the loan, so a send never waits for a peer that computes.
#pragma once

#include <sennit/iov/batch.hpp>
#include <sennit/transport/concept.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <memory>
#include <vector>

namespace sennit::detail {

struct resend_chunk {
  static constexpr std::size_t capacity = 32 * kib;

  resend_chunk* next;
  std::size_t used;
  alignas(cache_line) std::array<std::byte, capacity> bytes;
};

// Hands out the one last given back, which is still in the cache. It frees them when it goes.
class chunk_pool {
 public:
  [[nodiscard]] resend_chunk& take() {
    resend_chunk& chunk = free_ != nullptr ? *std::exchange(free_, free_->next)
                                           : *all_.emplace_back(std::make_unique_for_overwrite<resend_chunk>());
    chunk.next = nullptr;
    chunk.used = 0;
    return chunk;
  }

  void give_back(resend_chunk& chunk) noexcept { chunk.next = std::exchange(free_, &chunk); }

 private:
  resend_chunk* free_ = nullptr;
  std::vector<std::unique_ptr<resend_chunk>> all_;
};

struct lent_frame {
  struct piece {
    std::size_t offset;  // in the frame
    bytes_view bytes;
  };

  std::vector<piece> borrowed;      // what has yet to be copied
  std::vector<resend_chunk*> copy;  // by offset; null where nothing has been copied
  std::size_t size = 0;
  transfer_token token{};
  std::uint32_t index = 0;
  int peer = -1;
  int holds = 0;           // gathers of the transport below that use its bytes
  bool kept = false;       // the peer has not confirmed it
  bool owes_done = false;  // the caller waits for its memory
  bool has_left = false;   // the transport below has once sent all of it
};

class loan_book {
 public:
  explicit loan_book(chunk_pool& chunks) noexcept : chunks_(chunks) {}

  [[nodiscard]] lent_frame& at(std::size_t index) noexcept { return frames_[index]; }

  // The one that open() will fill.
  [[nodiscard]] lent_frame& vacant() {
    if (free_.empty()) grow();
    return at(free_.back());
  }

  // Notes where the bytes of `frame` lie, after its first `header` bytes. Bounced ones are copied now.
  void open(int peer, transfer_token token, const batch& frame, std::size_t header) {
    lent_frame& loan = vacant();
    free_.pop_back();
    loan.size = frame.bytes() - header;
    loan.token = token;
    loan.peer = peer;
    loan.kept = true;
    loan.has_left = false;
    loan.copy.assign((loan.size + resend_chunk::capacity - 1) / resend_chunk::capacity, nullptr);
    const auto bounce = reinterpret_cast<std::uintptr_t>(frame.entries().front().iov_base);
    std::size_t offset = 0;
    for (const iovec& entry : frame.entries()) {
      const bytes_view bytes =
          bytes_view(static_cast<std::byte*>(entry.iov_base), entry.iov_len).subspan(std::exchange(header, 0));
      if (reinterpret_cast<std::uintptr_t>(entry.iov_base) - bounce < frame.bounced_bytes()) {
        store(loan, offset, bytes);
      } else {
        loan.borrowed.push_back({offset, bytes});
      }
      offset += bytes.size();
    }
  }

  // Takes the answer of the transport below to the first sending, and gives the caller's.
  post start(lent_frame& loan, post below) {
    note_sending(loan, below);
    loan.owes_done = loan.holds != 0 || !loan.borrowed.empty();
    if (loan.owes_done) waiting_.push_back(&loan);
    return loan.owes_done ? post::pending : post::done;
  }

  static void note_sending(lent_frame& loan, post below) noexcept {
    loan.holds += below == post::pending ? 1 : 0;
    loan.has_left |= below == post::done;
  }

  // Appends the frame from its copy, which must be whole. False, having done nothing, if the batch cannot take it.
  static bool replay(const lent_frame& loan, batch& frame) noexcept {
    const auto part = [&](std::size_t index) {
      return mutable_bytes(loan.copy[index]->bytes)
          .first(std::min(resend_chunk::capacity, loan.size - index * resend_chunk::capacity));
    };
    const bool passes = loan.copy.size() <= frame.free_entries() && loan.size != 0 && frame.may_pass(part(0));
    if (loan.size > (passes ? frame.room() : frame.bounce_room())) return false;
    for (std::size_t index = 0; index < loan.copy.size(); ++index) {
      const mutable_bytes bytes = part(index);
      passes ? frame.pass(bytes)
             : static_cast<void>(std::memcpy(frame.bounce(bytes.size()), bytes.data(), bytes.size()));
    }
    return true;
  }

  void on_released(lent_frame& loan, bool ok) noexcept {
    --loan.holds;
    loan.has_left |= ok;
    review(loan);
  }

  void on_confirmed(lent_frame& loan) noexcept {
    loan.kept = false;
    loan.has_left = true;
    loan.borrowed.clear();
    review(loan);
  }

  // Copies up to `bytes` of the frame.
  void redeem(lent_frame& loan, std::size_t bytes = unlimited) {
    while (bytes != 0 && !loan.borrowed.empty()) {
      lent_frame::piece& last = loan.borrowed.back();
      const std::size_t step = std::min(bytes, last.bytes.size());
      store(loan, last.offset + last.bytes.size() - step, last.bytes.last(step));
      last.bytes = last.bytes.first(last.bytes.size() - step);
      bytes -= step;
      if (last.bytes.empty()) loan.borrowed.pop_back();
    }
    review(loan);
  }

  [[nodiscard]] bool any_waiting() const noexcept { return !waiting_.empty(); }
  [[nodiscard]] bool has_news() const noexcept { return has_news_; }

  // The oldest frame whose caller waits for nothing but a receipt or a copy.
  [[nodiscard]] lent_frame* next_to_redeem() const noexcept {
    const auto ready = [](const lent_frame* loan) { return loan->holds == 0 && !loan->borrowed.empty(); };
    const auto found = std::find_if(waiting_.begin(), waiting_.end(), ready);
    return found != waiting_.end() ? *found : nullptr;
  }

  // Tells the sink of the loans that have ended.
  template <class Sink>
  void report(Sink& sink) {
    has_news_ = false;
    std::erase_if(waiting_, [&](lent_frame* loan) {
      if (loan->holds != 0 || !loan->borrowed.empty()) return false;
      loan->owes_done = false;
      sink.on_done(loan->token, true);
      review(*loan);
      return true;
    });
  }

  // For a peer that the transport below has let go of. Calls ended(token, ok) for each caller that still waits.
  template <std::invocable<transfer_token, bool> Ended>
  void close(int peer, Ended&& ended) {
    std::erase_if(waiting_, [&](const lent_frame* loan) {
      if (loan->peer == peer) ended(loan->token, loan->has_left);
      return loan->peer == peer;
    });
    for (lent_frame& loan : frames_) {
      if (loan.peer == peer) release(loan);
    }
  }

 private:
  // release() must not allocate.
  [[gnu::cold]] void grow() {
    if (free_.capacity() <= frames_.size()) free_.reserve(2 * frames_.size() + 1);
    const auto index = static_cast<std::uint32_t>(frames_.size());
    frames_.emplace_back().index = index;
    free_.push_back(index);
  }

  void store(lent_frame& loan, std::size_t offset, bytes_view bytes) {
    for (std::size_t step = 0; !bytes.empty(); bytes = bytes.subspan(step), offset += step) {
      resend_chunk*& chunk = loan.copy[offset / resend_chunk::capacity];
      if (chunk == nullptr) chunk = &chunks_.take();
      step = std::min(bytes.size(), resend_chunk::capacity - offset % resend_chunk::capacity);
      std::memcpy(&chunk->bytes[offset % resend_chunk::capacity], bytes.data(), step);
    }
  }

  void review(lent_frame& loan) noexcept {
    if (loan.holds != 0 || !loan.borrowed.empty()) return;
    has_news_ |= loan.owes_done;
    if (!loan.owes_done && !loan.kept) release(loan);
  }

  void release(lent_frame& loan) noexcept {
    for (resend_chunk* const chunk : loan.copy) {
      if (chunk != nullptr) chunks_.give_back(*chunk);
    }
    loan.copy.clear();
    loan.borrowed.clear();
    loan.peer = -1;
    loan.holds = 0;
    free_.push_back(loan.index);
  }

  chunk_pool& chunks_;
  std::deque<lent_frame> frames_;
  std::vector<std::uint32_t> free_;
  std::vector<lent_frame*> waiting_;  // those that owe on_done, oldest first
  bool has_news_ = false;             // some of them can have it
};

}  // namespace sennit::detail
