// Gathered frames, kept for resending without a copy if that can be helped.
//
// Such a frame stays in the caller's memory until the peer confirms it, or until this rank has had nothing better to do
// than to copy it. Whichever comes first completes the gather, so a send never waits for a peer that computes.
#pragma once

#include <sennit/iov/batch.hpp>
#include <sennit/transport/concept.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <deque>
#include <memory>
#include <new>
#include <vector>

namespace sennit::detail {

struct resend_chunk {
  static constexpr std::size_t capacity = 32 * kib;

  resend_chunk* next;
  std::size_t used;
  std::size_t slot;  // in its pool
  alignas(cache_line) std::array<std::byte, capacity> bytes;
};

// Hands out the one last given back, which is still in the cache. It owns them all.
class chunk_pool {
 public:
  // Past `idle_bytes`, chunks that are given back are freed, so a burst to many peers leaves little behind.
  explicit chunk_pool(std::size_t idle_bytes) noexcept : idle_room_(idle_bytes / resend_chunk::capacity) {}

  [[nodiscard]] resend_chunk& take() {
    if (free_ == nullptr) grow();
    ++idle_room_;
    resend_chunk& chunk = *std::exchange(free_, free_->next);
    chunk.next = nullptr;
    chunk.used = 0;
    return chunk;
  }

  void give_back(resend_chunk& chunk) noexcept {
    if (idle_room_ != 0) {
      --idle_room_;
      chunk.next = std::exchange(free_, &chunk);
      return;
    }
    all_.back()->slot = chunk.slot;
    std::swap(all_[chunk.slot], all_.back());
    all_.pop_back();
  }

 private:
  [[gnu::noinline]] void grow() {
    resend_chunk& fresh = *all_.emplace_back(std::make_unique_for_overwrite<resend_chunk>());
    fresh.slot = all_.size() - 1;
    give_back(fresh);
  }

  resend_chunk* free_ = nullptr;
  std::size_t idle_room_;
  std::vector<std::unique_ptr<resend_chunk>> all_;
};

struct gathered_frame {
  struct piece {
    std::size_t offset;  // in the frame
    bytes_view bytes;
  };

  std::vector<piece> borrowed;          // what has yet to be copied
  std::vector<resend_chunk*> copy;      // by offset; null where nothing has been copied
  std::unique_ptr<std::byte[]> joined;  // the copy in one piece, for resending in a batch of few entries
  std::size_t size = 0;
  transfer_token token{};
  std::uint32_t index = 0;
  int peer = -1;
  int holds = 0;             // gathers of the transport below that use its bytes
  bool kept = false;         // for resending, until the peer confirms it
  bool awaits_done = false;  // the caller waits for its memory
  bool has_left = false;     // the transport below has once sent all of it
};

class gather_table {
 public:
  explicit gather_table(chunk_pool& chunks) noexcept : chunks_(chunks) {}

  [[nodiscard]] gathered_frame& at(std::size_t index) noexcept { return frames_[index]; }

  // The one that open() will fill.
  [[nodiscard]] gathered_frame& vacant() {
    if (free_.empty()) grow();
    return at(free_.back());
  }

  // Notes where the bytes of `frame` lie, after its first `header` bytes. Bounced ones are copied now. If they all fit
  // `record`, they go there and the frame is not kept here, where even one byte would take a chunk.
  void open(int peer, transfer_token token, const batch& frame, std::size_t header, mutable_bytes record) {
    gathered_frame& gather = vacant();
    free_.pop_back();
    gather.size = frame.bytes() - header;
    gather.token = token;
    gather.peer = peer;
    gather.kept = gather.size > record.size();
    gather.has_left = false;
    if (gather.kept) gather.copy.assign((gather.size + resend_chunk::capacity - 1) / resend_chunk::capacity, nullptr);
    const auto bounce = reinterpret_cast<std::uintptr_t>(frame.entries().front().iov_base);
    std::size_t offset = 0;
    for (const iovec& entry : frame.entries()) {
      const bytes_view bytes =
          bytes_view(static_cast<std::byte*>(entry.iov_base), entry.iov_len).subspan(std::exchange(header, 0));
      if (!gather.kept) {
        std::ranges::copy(bytes, record.data() + offset);
      } else if (reinterpret_cast<std::uintptr_t>(entry.iov_base) - bounce < frame.bounced_bytes()) {
        store(gather, offset, bytes);
      } else {
        gather.borrowed.push_back({offset, bytes});
      }
      offset += bytes.size();
    }
  }

  // Takes the answer of the transport below to the first sending, and gives the caller's.
  post start(gathered_frame& gather, post below) {
    note_sending(gather, below);
    gather.awaits_done = gather.holds != 0 || !gather.borrowed.empty();
    if (gather.awaits_done) waiting_.push_back(&gather);
    if (!gather.awaits_done && !gather.kept) release(gather);
    return gather.awaits_done ? post::pending : post::done;
  }

  static void note_sending(gathered_frame& gather, post below) noexcept {
    gather.holds += below == post::pending ? 1 : 0;
    gather.has_left |= below == post::done;
  }

  // Appends the frame from its copy, which must be whole. False, having done nothing, if the batch cannot take it.
  static bool replay(gathered_frame& gather, batch& frame) noexcept {
    const auto part = [&](std::size_t index) {
      return mutable_bytes(gather.copy[index]->bytes)
          .first(std::min(resend_chunk::capacity, gather.size - index * resend_chunk::capacity));
    };
    const bool passes = gather.copy.size() <= frame.free_entries() && frame.may_pass(part(0));
    if (gather.size > frame.room()) return false;
    if (!passes && gather.size > frame.bounce_room()) return replay_joined(gather, frame);
    for (std::size_t index = 0; index < gather.copy.size(); ++index) {
      const mutable_bytes bytes = part(index);
      passes ? frame.pass(bytes)
             : static_cast<void>(std::memcpy(frame.bounce(bytes.size()), bytes.data(), bytes.size()));
    }
    return true;
  }

  void on_released(gathered_frame& gather, bool ok) noexcept {
    --gather.holds;
    gather.has_left |= ok;
    review(gather);
  }

  void on_confirmed(gathered_frame& gather) noexcept {
    gather.kept = false;
    gather.has_left = true;
    gather.borrowed.clear();
    review(gather);
  }

  // Copies up to `bytes` of the frame.
  void copy_out(gathered_frame& gather, std::size_t bytes = unlimited) {
    while (bytes != 0 && !gather.borrowed.empty()) {
      gathered_frame::piece& last = gather.borrowed.back();
      const std::size_t step = std::min(bytes, last.bytes.size());
      store(gather, last.offset + last.bytes.size() - step, last.bytes.last(step));
      last.bytes = last.bytes.first(last.bytes.size() - step);
      bytes -= step;
      if (last.bytes.empty()) gather.borrowed.pop_back();
    }
    review(gather);
  }

  // Copies every frame to that peer that the transport below has let go of.
  void copy_all_to(int peer) {
    for (gathered_frame* const gather : waiting_) {
      if (gather->peer == peer && gather->holds == 0) copy_out(*gather);
    }
  }

  [[nodiscard]] bool any_waiting() const noexcept { return !waiting_.empty(); }
  [[nodiscard]] bool has_completions() const noexcept { return has_completions_; }

  // The oldest frame whose caller waits for nothing but an ack or a copy.
  [[nodiscard]] gathered_frame* next_to_copy() const noexcept {
    const auto ready = [](const gathered_frame* gather) { return gather->holds == 0 && !gather->borrowed.empty(); };
    const auto found = std::find_if(waiting_.begin(), waiting_.end(), ready);
    return found != waiting_.end() ? *found : nullptr;
  }

  // Tells the sink of the gathers that have ended.
  template <class Sink>
  void report(Sink& sink) {
    has_completions_ = false;
    std::erase_if(waiting_, [&](gathered_frame* gather) {
      if (gather->holds != 0 || !gather->borrowed.empty()) return false;
      gather->awaits_done = false;
      sink.on_done(gather->token, true);
      review(*gather);
      return true;
    });
  }

  // For a peer that the transport below has let go of. Calls ended(token, ok) for each caller that still waits.
  template <std::invocable<transfer_token, bool> Ended>
  void close(int peer, Ended&& ended) {
    std::erase_if(waiting_, [&](const gathered_frame* gather) {
      if (gather->peer == peer) ended(gather->token, gather->has_left);
      return gather->peer == peer;
    });
    for (gathered_frame& gather : frames_) {
      if (gather.peer == peer) release(gather);
    }
  }

 private:
  static bool replay_joined(gathered_frame& gather, batch& frame) noexcept {
    if (!gather.joined) {
      gather.joined.reset(new (std::nothrow) std::byte[gather.size]);
      for (std::size_t offset = 0; gather.joined && offset < gather.size; offset += resend_chunk::capacity) {
        std::memcpy(&gather.joined[offset], gather.copy[offset / resend_chunk::capacity]->bytes.data(),
                    std::min(resend_chunk::capacity, gather.size - offset));
      }
    }
    if (!gather.joined || frame.free_entries() == 0 || !frame.may_pass({gather.joined.get(), gather.size}))
      return false;
    frame.pass({gather.joined.get(), gather.size});
    return true;
  }

  // release() must not allocate.
  [[gnu::cold]] void grow() {
    if (free_.capacity() <= frames_.size()) free_.reserve(2 * frames_.size() + 1);
    const auto index = static_cast<std::uint32_t>(frames_.size());
    frames_.emplace_back().index = index;
    free_.push_back(index);
  }

  void store(gathered_frame& gather, std::size_t offset, bytes_view bytes) {
    for (std::size_t step = 0; !bytes.empty(); bytes = bytes.subspan(step), offset += step) {
      resend_chunk*& chunk = gather.copy[offset / resend_chunk::capacity];
      if (chunk == nullptr) chunk = &chunks_.take();
      step = std::min(bytes.size(), resend_chunk::capacity - offset % resend_chunk::capacity);
      std::memcpy(&chunk->bytes[offset % resend_chunk::capacity], bytes.data(), step);
    }
  }

  void review(gathered_frame& gather) noexcept {
    if (gather.holds != 0 || !gather.borrowed.empty()) return;
    has_completions_ |= gather.awaits_done;
    if (!gather.awaits_done && !gather.kept) release(gather);
  }

  void release(gathered_frame& gather) noexcept {
    for (resend_chunk* const chunk : gather.copy) {
      if (chunk != nullptr) chunks_.give_back(*chunk);
    }
    gather.copy.clear();
    gather.joined.reset();
    gather.borrowed.clear();
    gather.peer = -1;
    gather.holds = 0;
    free_.push_back(gather.index);
  }

  chunk_pool& chunks_;
  std::deque<gathered_frame> frames_;
  std::vector<std::uint32_t> free_;
  std::vector<gathered_frame*> waiting_;  // those that await on_done, oldest first
  bool has_completions_ = false;          // some of them can have it
};

}  // namespace sennit::detail
