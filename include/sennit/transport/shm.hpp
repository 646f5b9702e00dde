// The transport between ranks of one host: a ring for each direction of each pair that speaks. While both ends are
// awake, a frame costs no system call.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/transport/concept.hpp>
#include <sennit/transport/shm/connections.hpp>
#include <sennit/transport/shm/remote_memory.hpp>
#include <sennit/wire/record.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

namespace sennit {

class shm {
 public:
  static constexpr std::string_view name = "shm";
  static constexpr bool ordered = true;
  static constexpr bool reuses_numbers = true;

  [[gnu::cold]] explicit shm(const transport_setup& setup)
      : links_(setup),
        remote_(setup, links_),
        self_(setup.self),
        ring_bytes_(ring_bytes_for(setup)),
        crowded_(setup.crowded) {}

  [[nodiscard, gnu::cold]] std::string describe() const {
    return detail::record_writer().number(std::uint64_t{ring_bytes_}).number(std::uint8_t{big_endian}).bytes();
  }

  [[nodiscard, gnu::cold]] std::string refusal(const peer_card& card) const {
    const char* why = "";
    if (!card.who.where.same_host(self_.where)) {
      why = "needs the same host";
    } else if (card.who.where.user != self_.where.user) {
      why = "needs the same user";
    } else if (card.address.ends_with('\1') != big_endian) {
      why = "needs the same byte order";
    }
    return detail::text({why});
  }

  [[gnu::cold]] void connect(int peer, const peer_card& card) {
    const auto bytes = detail::record_reader(card.address).number<std::uint64_t>();
    if (bytes < min_ring || bytes > max_ring || !std::has_single_bit(bytes)) {
      detail::fail(errc::mismatch, {"shm: a peer asks for rings of ", bytes, " bytes"});
    }
    while (links_.all.size() <= static_cast<std::size_t>(peer)) links_.all.emplace_back();
    links_.rings.reserve(links_.all.size());
    link& to = links_.at(peer);
    to.state = link::phase::open;
    to.id = card.who.id;
    to.secret = card.who.secret;
    to.ring_bytes = bytes;
    to.bounds = {.frame_bytes = detail::ring_layout::max_frame(bytes),
                 .eager_bytes = 256 * detail::kib,
                 .segment_bytes = 16 * detail::kib,
                 .overlap_bytes = 12 * detail::kib,
                 .rma_bytes = 8 * detail::mib,
                 // Two overlapped copies beat the kernel's one, unless they have to share a CPU.
                 .rma_from = crowded_ ? 0 : detail::unlimited};
  }

  [[nodiscard]] const limits& limits_to(int peer) noexcept { return links_.at(peer).bounds; }

  // A frame that goes around the cache is filled in the stage, which stays in the first-level cache.
  template <class Fill>
  post try_send(int peer, std::size_t size, const Fill& fill) {
    link& to = links_.at(peer);
    if (!to.writer.has_room(size)) {
      if (const post outcome = make_room(peer, size); outcome != post::done) return outcome;
    }
    constexpr std::size_t lead = detail::cache_line - detail::ring_layout::long_offset;
    const bool asleep = to.writer.write(size, [&](std::byte* frame) {
      const bool long_enough = size >= detail::cache_bypass::min_bytes && size <= stage_bytes;
      const auto turn = long_enough ? to.bypass.begin(size) : detail::cache_bypass::turn{};
      std::byte* const place = turn.around ? stage_.data() + detail::ring_layout::long_offset : frame;
      fill(place);
      if (turn.around) {
        detail::copy_around_cache(frame + lead, place + lead, detail::round_up(size - lead, detail::cache_line));
        std::memcpy(frame, place, lead);
      }
      to.bypass.end(turn, size);
    });
    if (asleep) wake(to);
    return post::done;
  }

  template <class Fill>
  [[gnu::always_inline]] bool try_send_short(int peer, std::size_t size, const Fill& fill) {
    link& to = links_.at(peer);
    if (!to.writer.is_short(size) || !to.writer.has_room(size)) [[unlikely]] {
      return false;
    }
    if (to.writer.write(size, fill)) [[unlikely]] {
      wake(to);
    }
    return true;
  }

  template <class Take>
  [[gnu::always_inline]] bool take_short(int peer, std::uint32_t spins, const Take& take) {
    link& from = links_.at(peer);
    const bytes_view frame = from.reader.peek_short(spins);
    if (frame.empty() || !take(frame)) [[unlikely]] {
      return false;
    }
    consume(from, frame);
    return true;
  }

  [[nodiscard, gnu::always_inline]] bytes_view peek(int peer) noexcept { return links_.at(peer).reader.peek(); }
  [[gnu::always_inline]] void consume(int peer, bytes_view frame) noexcept { consume(links_.at(peer), frame); }

  [[nodiscard, gnu::always_inline]] int next_sender() noexcept {
    if (links_.rings.has_dormant()) look_at_dormant();
    const std::span<const int> active = links_.rings.active();
    for (std::size_t left = active.size(); left != 0; --left) {
      if (++turn_ >= active.size()) turn_ = 0;
      if (links_.at(active[turn_]).reader.has_record()) return active[turn_];
    }
    return -1;
  }

  template <class Sink>
  [[gnu::always_inline]] bool poll(Sink& sink) {
    bool moved = false;
    if (links_.rings.has_dormant()) look_at_dormant();
    for (const int peer : links_.rings.active()) {
      link& from = links_.at(peer);
      bytes_view frame = from.reader.peek();
      if (frame.data() == nullptr) continue;
      moved = true;
      if (frame.size() <= detail::ring_layout::short_frame && offer_run(peer, from, sink)) continue;
      for (std::size_t turn = 1;; ++turn) {
        sink.on_frame(peer, frame);
        consume(from, frame);
        if (turn == frames_in_turn || sink.sated() || (frame = from.reader.peek()).data() == nullptr) break;
      }
    }
    return moved;
  }

  template <class Sink>
  [[gnu::noinline]] bool service(Sink& sink) {
    bool moved = look_around();
    for (int peer = next_ended(0); peer >= 0; peer = next_ended(peer + 1)) {
      sink.on_peer_error(peer, close_ended(peer));
      moved = true;
    }
    return moved;
  }

  [[gnu::noinline]] detail::duration arm() noexcept {
    armed_ = true;
    for (const int peer : links_.rings.active()) {
      link& from = links_.at(peer);
      from.reader.prepare_to_sleep();
      if (std::exchange(from.spinning, false)) stopped_spinning_ = detail::clock::now();
    }
    if (std::exchange(blocked_, false)) {
      for (link& to : links_.all) {
        if (std::exchange(to.blocked, false) && to.state == link::phase::open) to.writer.prepare_to_sleep();
      }
    }
    if (links_.ending) return {};
    constexpr std::chrono::milliseconds nap{1};
    if (links_.retrying) return nap;
    if (stopped_spinning_ == detail::never) return detail::forever;
    // An unfenced record shows within microseconds. Looking again ever more rarely costs nothing and needs no bound.
    return nap + 16 * (detail::clock::now() - stopped_spinning_);
  }

  [[nodiscard]] int wait_fd() const noexcept { return links_.fd(); }
  // A ring stays readable after its writer has gone.
  [[nodiscard]] static bool flushed() noexcept { return true; }
  void watch(int peer) noexcept { links_.watch(peer); }
  void abort(int peer) noexcept {
    remote_.withdraw(peer);
    if (const detail::shm_channel& out = links_.at(peer).out; out.memory) out.cut_off().store(1);
    links_.close(peer);
  }

  [[nodiscard]] bool near(int peer) noexcept { return !links_.at(peer).bypass.chosen(); }

  bool expose(int peer, mutable_bytes bytes, access_rights rights, region& made) noexcept {
    return remote_.expose(peer, bytes, rights, made);
  }
  void conceal(int peer, const region& /*made*/, bool early) noexcept {
    if (early) remote_.withdraw(peer);
  }
  post get(int peer, mutable_bytes near, const region& /*own*/, const remote_key& far, std::uint64_t offset,
           transfer_token /*token*/) {
    return remote_.get(peer, near, far, offset) ? post::done : post::failed;
  }
  post put(int peer, mutable_bytes near, const region& /*own*/, const remote_key& far, std::uint64_t offset,
           transfer_token /*token*/) {
    return remote_.put(peer, near, far, offset) ? post::done : post::failed;
  }
  [[nodiscard]] std::byte* map(int peer, const remote_key& far, std::size_t bytes) {
    return remote_.map(peer, far, 0, bytes);
  }

  [[nodiscard, gnu::cold]] std::string report(int peer) {
    const link& to = links_.at(peer);
    return detail::text({"ring of ", to.ring_bytes, " bytes", to.out.socket ? "" : " not made yet",
                         to.blocked ? ", full" : "", links_.rings.is_dormant(peer) ? ", inbound ring dormant" : "",
                         to.bypass.chosen() ? ", written around the cache" : "",
                         to.reads_refused ? ", cross-process reads refused, so copying" : "",
                         to.writes_refused ? ", cross-process writes refused, so copying" : ""});
  }

 private:
  using link = detail::shm_link;

  static constexpr std::size_t frames_in_turn = 64;
  static constexpr std::size_t stage_bytes = 20 * detail::kib;
  static constexpr std::size_t min_ring = 4 * detail::kib;
  static constexpr std::size_t max_ring = 1024 * detail::mib;
  static constexpr bool big_endian = std::endian::native == std::endian::big;

  static std::size_t ring_bytes_for(const transport_setup& setup) noexcept {
    const shm_options& wanted = setup.settings.shm;
    const auto peers = static_cast<std::size_t>(std::max(setup.local_peers, 1));
    const std::size_t share = wanted.ring_budget / (peers * (peers + 1));
    return std::bit_floor(
        std::clamp(std::min(wanted.ring_bytes, std::max(share, 16 * detail::kib)), min_ring, max_ring));
  }

  [[gnu::always_inline]] static void consume(link& from, bytes_view frame) noexcept {
    if (from.reader.consume(frame)) [[unlikely]] {
      from.in.ring_doorbell();
    }
  }

  // A sink may take many short frames in one call. False if it took none.
  template <class Sink>
  [[gnu::always_inline]] static bool offer_run(int peer, link& from, Sink& sink) {
    detail::short_run<> run = from.reader.run(frames_in_turn);
    if constexpr (requires { sink.on_run(peer, run); }) {
      if (!sink.on_run(peer, run)) return false;
      if (from.reader.consume(run)) from.in.ring_doorbell();
      return true;
    }
    return false;
  }

  [[gnu::noinline]] static void wake(link& to) noexcept {
    to.writer.waking_reader();
    to.out.ring_doorbell();
  }

  [[gnu::noinline]] post make_room(int peer, std::size_t size) noexcept {
    link& to = links_.at(peer);
    if (to.state == link::phase::open && !to.out.socket) links_.open(peer);
    if (to.state != link::phase::open) return post::failed;
    if (!to.out.socket) return post::again;
    // Small frames that the reader keeps up with stay in the narrow part, which is cheap to set up and to cache.
    // So do long ones on a crowded host with many busy rings, which together outgrow the cache anyway.
    const std::size_t longest_in_narrow = crowded_ && links_.rings.active().size() > 2
                                              ? detail::ring_layout::max_frame(to.writer.used_bytes())
                                              : detail::ring_layout::short_frame;
    const bool cramped =
        to.writer.narrow() && to.writer.would_wrap(size) && (size > longest_in_narrow || !to.writer.make_room(size));
    if (cramped) {
      const std::size_t used = to.writer.used_bytes();
      to.writer.widen(size);
      if (!to.out.memory.populate(used, to.writer.used_bytes())) {
        links_.end(to, "cannot widen the ring to it", errno);
        return post::failed;
      }
    }
    to.blocked = !to.writer.make_room(size);
    blocked_ = blocked_ || to.blocked;
    return to.blocked ? post::again : post::done;
  }

  [[gnu::always_inline]] void look_at_dormant() noexcept {
    const int peer = links_.rings.next_dormant();
    // A wrap marker alone must not wake the ring, or the writer would ring no doorbell for the frame behind it.
    if (links_.at(peer).reader.has_record() && peek(peer).data() != nullptr) [[unlikely]] {
      links_.wake_ring(peer);
    }
  }

  // A ring that is busy while this rank stays awake waives its writer's fence. One that idles has the fence back first,
  // and goes dormant some rounds later, when no unfenced record can still be on its way.
  void review_ring(int peer, bool was_armed) noexcept {
    constexpr std::uint8_t fence_after = 24;
    constexpr std::uint8_t dormant_after = 32;
    link& from = links_.at(peer);
    if (from.reader.broken()) links_.end(from, "it wrote a malformed ring record");
    const bool spoke = std::exchange(from.last_position, from.reader.position()) != from.reader.position();
    from.idle_rounds =
        spoke || !links_.rings.worth_resting() ? 0 : std::min<std::uint8_t>(from.idle_rounds + 1, dormant_after);
    if (from.idle_rounds == dormant_after) {
      from.reader.prepare_to_sleep();
      if (!from.reader.has_record()) return links_.rings.deactivate(peer);
      from.reader.awake();
    } else if (was_armed || (from.idle_rounds >= fence_after && from.spinning)) {
      if (std::exchange(from.spinning, false)) stopped_spinning_ = detail::clock::now();
      from.reader.awake();
    } else if (spoke && awake_rounds_ >= (crowded_ ? 8 : 0) && !std::exchange(from.spinning, true)) {
      from.reader.spinning();
    }
  }

  bool look_around() {
    const bool was_armed = std::exchange(armed_, false);
    awake_rounds_ = was_armed ? 0 : awake_rounds_ + 1;
    // Backwards, since a ring that goes dormant changes places with the last.
    for (std::size_t at = links_.rings.active().size(); at-- != 0;) review_ring(links_.rings.active()[at], was_armed);
    const bool ring_came = links_.handle_events();
    if (links_.ending) links_.accept();
    return ring_came;
  }

  // The first peer from `start` on that is gone and has nothing left to read, or -1.
  [[gnu::noinline]] int next_ended(int start) noexcept {
    if (start == 0 && !std::exchange(links_.ending, false)) return -1;
    for (int peer = start; static_cast<std::size_t>(peer) < links_.all.size(); ++peer) {
      if (links_.at(peer).state != link::phase::ending) continue;
      if (peek(peer).data() == nullptr) return peer;
      links_.ending = true;
      links_.wake_ring(peer);
    }
    return -1;
  }

  // The peer's chunks stay mapped until abort(), as map() promises.
  [[gnu::cold, gnu::noinline]] std::string close_ended(int peer) {
    link& from = links_.at(peer);
    std::string cause = "out of memory";  // short enough to need none, since a loss is found only once
    try {
      const bool numbered = from.cause_number != 0;
      cause =
          detail::text({from.cause, numbered ? ": " : "", numbered ? detail::system_message(from.cause_number) : ""});
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    }
    auto chunks = std::move(from.chunks);
    abort(peer);
    from.chunks = std::move(chunks);
    return cause;
  }

  detail::shm_connections links_;
  detail::shm_remote_memory remote_;
  const identity& self_;
  std::size_t ring_bytes_;  // of rings into this rank
  detail::instant stopped_spinning_ = detail::never;
  std::size_t turn_ = 0;           // among the active rings
  std::int64_t awake_rounds_ = 0;  // of service() since the last sleep
  bool crowded_;
  bool armed_ = false;
  bool blocked_ = false;  // some link is
  alignas(detail::cache_line) std::array<std::byte, stage_bytes + 2 * detail::cache_line> stage_{};
};

}  // namespace sennit
