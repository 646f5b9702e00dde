// The sink of the contract checks. It judges each call as it comes and keeps the first broken rule, because a sink may
// not throw through its transport.
#pragma once

#include <sennit/base/text.hpp>
#include <sennit/iov/cursor.hpp>
#include <sennit/testing/contract/pattern.hpp>
#include <sennit/transport/concept.hpp>

#include <sys/uio.h>

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace sennit::detail::contract {

class tally {
 public:
  struct account {
    int rank = -1;
    std::set<std::uint32_t> frames;
    std::map<std::uint32_t, std::string> notes;
    std::size_t transfers = 0;  // pending
    bool lost = false;
    bool aborted = false;
    std::string cause;

    buffer partial;  // of a frame that comes in parts
    std::size_t whole_bytes = 0;
    buffer ground;  // two pieces to land in, with guards around them
    std::array<iovec, 2> plots{};
    std::optional<cursor> landing;
    bool landing_chosen = false;
  };

  tally(int peers, bool ordered) : accounts_(static_cast<std::size_t>(peers)), ordered_(ordered) {}

  [[nodiscard]] account& of(int peer) { return accounts_[static_cast<std::size_t>(peer)]; }
  [[nodiscard]] const std::string& broken_rule() const noexcept { return broken_; }
  [[nodiscard]] std::size_t calls() const noexcept { return calls_; }
  void set_polling(bool polling) noexcept {
    polling_ = polling;
    calls_before_poll_ = calls_;
  }

  void expect(transfer_token token, int peer) {
    pending_[token] = peer;
    ++of(peer).transfers;
  }
  [[nodiscard]] std::optional<bool> outcome(transfer_token token) const {
    const auto found = outcomes_.find(token);
    return found == outcomes_.end() ? std::nullopt : std::optional(found->second);
  }

  // Takes a whole frame, however it came.
  void judge(int peer, bytes_view frame) {
    account& from = of(peer);
    const std::uint32_t number = number_of(frame);
    if (number == note_mark && frame.size() >= stamp_bytes) {
      const bytes_view words = frame.subspan(stamp_bytes);
      const bool fresh =
          from.notes.try_emplace(number_of(frame.subspan(4)), reinterpret_cast<const char*>(words.data()), words.size())
              .second;
      hold(fresh, {"a frame arrives once, but one from rank ", from.rank, " came twice"});
      return;
    }
    hold(!frame.empty() && same_bytes(frame, numbered_frame(from.rank, number, frame.size())),
         {"a frame arrives whole, but ", frame.size(), " bytes from rank ", from.rank, " are not what it sent"});
    const std::size_t next = from.frames.size();
    hold(from.frames.insert(number).second,
         {"a frame arrives once, but number ", number, " from rank ", from.rank, " came twice"});
    hold(!ordered_ || number == next, {"an ordered transport keeps a peer's frames in order, but number ", number,
                                       " from rank ", from.rank, " came in place of ", next});
  }

  void on_frame(int peer, bytes_view frame) {
    if (admit(peer, "on_frame") && between_frames(peer)) judge(peer, frame);
  }

  void on_peer_error(int peer, std::string_view cause) {
    if (!admit(peer, "on_peer_error")) return;
    hold(of(peer).transfers == 0, {"on_peer_error comes after on_done for each pending transfer, but ",
                                   of(peer).transfers, " were still pending"});
    hold(!cause.empty(), {"on_peer_error gives a cause, but it was empty"});
    of(peer).lost = true;
    of(peer).cause = cause;
  }

  void on_done(transfer_token token, bool ok) {
    const auto found = pending_.find(token);
    if (!hold(found != pending_.end(), {"on_done comes once, and only for a transfer that answered pending"})) return;
    admit(found->second, "on_done");
    --of(found->second).transfers;
    pending_.erase(found);
    outcomes_[token] = ok;
  }

  // Now and then, so that what a transport leaves for later must still come.
  [[nodiscard]] bool sated() const noexcept { return calls_ % 3 == 1 && calls_ != calls_before_poll_; }

  void on_frame_head(int peer, bytes_view head, std::size_t frame_bytes) {
    if (!admit(peer, "on_frame_head") || !between_frames(peer)) return;
    hold(ordered_, {"only an ordered transport may hand over a frame in parts"});
    hold(head.size() >= min_frame_bytes, {"a head has at least min_frame_bytes, but one had ", head.size()});
    of(peer).whole_bytes = frame_bytes;
    extend(peer, head);
  }

  void on_frame_part(int peer, bytes_view part) {
    if (admit(peer, "on_frame_part")) extend(peer, part);
  }

  // In turn: nowhere, and pieces that end before the frame does or after it.
  const cursor* landing(int peer) {
    if (!admit(peer, "landing")) return nullptr;
    account& from = of(peer);
    if (!from.landing_chosen) {
      constexpr std::array<std::size_t, 5> lengths{64 * kib, 0, 37, 1, 5000};
      const std::size_t length = lengths[turn_++ % lengths.size()];
      from.ground.assign(2 * length + 3 * margin, guard_byte);
      from.plots = {{{&from.ground[margin], length}, {&from.ground[2 * margin + length], length}}};
      if (length != 0) from.landing.emplace(from.plots.data(), from.plots.size(), 2 * length);
      from.landing_chosen = true;
    }
    return from.landing ? &*from.landing : nullptr;
  }

  void on_landed(int peer, std::size_t bytes) {
    if (!admit(peer, "on_landed")) return;
    account& from = of(peer);
    if (!hold(from.landing && bytes <= 2 * from.plots[0].iov_len,
              {"on_landed counts bytes put where landing() said just before, but ", bytes, " do not fit there"})) {
      return;
    }
    buffer part;
    for (const iovec& plot : from.plots) {
      auto* start = static_cast<std::byte*>(plot.iov_base);
      const std::size_t used = std::min(plot.iov_len, bytes - part.size());
      part.insert(part.end(), start, start + used);
      std::fill_n(start, used, guard_byte);
    }
    hold(same_bytes(from.ground, buffer(from.ground.size(), guard_byte)),
         {"a transport writes only the bytes that it reports to on_landed"});
    extend(peer, part);
  }

 private:
  static constexpr std::size_t margin = 16;

  bool hold(bool kept, phrases rule) {
    if (!kept && broken_.empty()) broken_ = text(rule);
    return kept;
  }

  bool admit(int peer, const char* call) {
    ++calls_;
    return hold(polling_, {"only poll() and service() call the sink, but ", call, " came from elsewhere"}) &&
           hold(peer >= 0 && static_cast<std::size_t>(peer) < accounts_.size() && of(peer).rank >= 0,
                {"peers have the numbers that connect() gave them, but ", call, " named ", peer}) &&
           hold(!of(peer).lost, {"on_peer_error comes once and last, but ", call, " followed it"}) &&
           hold(!of(peer).aborted, {"the sink hears no more of an aborted peer, but ", call, " came"});
  }

  bool between_frames(int peer) {
    return hold(of(peer).whole_bytes == 0, {"the rest of a frame follows before any other frame from that peer"});
  }

  void extend(int peer, bytes_view part) {
    account& from = of(peer);
    from.landing.reset();
    from.landing_chosen = false;
    if (!hold(from.partial.size() + part.size() <= from.whole_bytes, {"the parts of a frame add up to its size"}))
      return;
    from.partial.insert(from.partial.end(), part.begin(), part.end());
    if (from.whole_bytes == 0 || from.partial.size() < from.whole_bytes) return;
    judge(peer, from.partial);
    from.partial.clear();
    from.whole_bytes = 0;
  }

  std::vector<account> accounts_;
  std::map<transfer_token, int> pending_;
  std::map<transfer_token, bool> outcomes_;
  std::string broken_;
  std::size_t calls_ = 0;
  std::size_t calls_before_poll_ = 0;
  std::size_t turn_ = 0;
  bool ordered_;
  bool polling_ = false;
};

}  // namespace sennit::detail::contract
