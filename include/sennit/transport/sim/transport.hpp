// The transport of a simulated network. It works only in the job that testing::network::run passes to a rank.
#pragma once

#include <sennit/transport/concept.hpp>
#include <sennit/transport/sim/device.hpp>

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::testing {

template <bool Ordered>
class basic_sim {
 public:
  static constexpr std::string_view name = Ordered ? "sim" : "unordered_sim";
  static constexpr bool ordered = Ordered;

  explicit basic_sim(const transport_setup& setup)
      : device_(setup, Ordered), entries_(rules().gather_pieces), bounce_(rules().limits.frame_bytes) {}

  [[nodiscard]] std::string describe() const { return device_.describe(); }
  void connect(int peer, const peer_card& card) { device_.connect(peer, card.address); }
  [[nodiscard]] const limits& limits_to(int /*peer*/) const noexcept { return rules().limits; }

  template <class Fill>
  post try_send(int peer, std::size_t size, Fill&& fill) {
    const post answer = device_.admit(peer, size, rules().limits.frame_bytes, true);
    if (answer != post::done) return answer;
    std::vector<std::byte> frame(size, std::byte{0xCD});
    fill(frame.data());
    device_.transmit(peer, std::move(frame));
    return post::done;
  }

  template <class Build>
  post try_gather(int peer, transfer_token token, Build&& build) {
    const post answer = device_.admit(peer, 1, rules().limits.gather_bytes, true);
    if (answer != post::done) return answer;
    batch frame(entries_, bounce_, rules().limits.gather_bytes);
    build(frame);
    return device_.gather(peer, token, frame, bounce_);
  }

  template <class Sink>
  bool poll(Sink& sink) {
    device_.look(idle_);
    idle_ = true;
    for (int budget = device_.net().roll.pick({1, 2, 16}); budget != 0; --budget) {
      const auto next = device_.take();
      if (!next) break;
      idle_ = false;
      deliver(*next, sink);
      if (sink.sated() && device_.net().roll.chance(0.5)) break;
    }
    return !idle_;
  }

  [[nodiscard]] bytes_view peek(int peer)
    requires Ordered
  {
    device_.look(idle_ || device_.net().roll.chance(0.5));
    const event* next = device_.front();
    idle_ = next == nullptr;
    return !idle_ && next->what == event::kind::frame && next->peer == peer ? bytes_view(next->bytes) : bytes_view();
  }

  void consume(int peer, bytes_view frame)
    requires Ordered
  {
    const auto taken = device_.take();
    if (!taken || taken->peer != peer || taken->bytes.data() != frame.data()) {
      device_.misuse({"it consumed a frame that peek() had not just shown"});
    }
    ++device_.counts().frames_taken_in_place;
  }

  // The short forms decline some frames, as a ring does.
  template <class Fill>
  bool try_send_short(int peer, std::size_t size, const Fill& fill)
    requires Ordered
  {
    if (size > short_bytes || try_send(peer, size, fill) != post::done) return false;
    ++device_.counts().short_frames_sent;
    return true;
  }

  template <class Take>
  bool take_short(int peer, std::uint32_t /*spins*/, const Take& take)
    requires Ordered
  {
    const bytes_view frame = peek(peer);
    if (frame.empty() || frame.size() > short_bytes || !take(frame)) return false;
    consume(peer, frame);
    return true;
  }

  [[nodiscard]] int next_sender()
    requires Ordered
  {
    const event* next = device_.front();
    return next != nullptr && next->what == event::kind::frame ? next->peer : -1;
  }

  [[nodiscard]] std::chrono::nanoseconds arm() const {
    device_.arm();
    return detail::forever;
  }
  [[nodiscard]] int wait_fd() const noexcept { return -1; }
  [[nodiscard]] bool flushed() { return device_.flushed(); }
  void abort(int peer) { device_.abort(peer); }
  void watch(int peer) { device_.watch(peer); }
  [[nodiscard]] std::string report(int peer) const { return device_.report(peer); }

  bool expose(int peer, mutable_bytes memory, access_rights rights, region& own) {
    return device_.expose(peer, memory, rights, own);
  }
  void conceal(int peer, region& own, bool /*early*/) { device_.conceal(peer, own); }
  post get(int peer, mutable_bytes near, region& own, const remote_key& far, std::uint64_t offset,
           transfer_token token) {
    return device_.move(event::kind::get, peer, near, own, far, offset, token);
  }
  post put(int peer, mutable_bytes near, region& own, const remote_key& far, std::uint64_t offset,
           transfer_token token) {
    return device_.move(event::kind::put, peer, near, own, far, offset, token);
  }

  [[nodiscard]] std::chrono::steady_clock::time_point now() const noexcept { return device_.net().now(); }
  void note_misuse(const char* what) { device_.misuse({what}); }
  void sleep_until(std::chrono::steady_clock::time_point deadline, const std::function<std::string()>& explain) {
    idle_ = false;
    device_.sleep_until(deadline, explain);
  }

 private:
  using event = detail::sim::event;

  static constexpr std::size_t short_bytes = 56;

  [[nodiscard]] const conditions& rules() const noexcept { return device_.net().rules; }

  template <class Sink>
  void deliver(const event& next, Sink& sink) {
    switch (next.what) {
      case event::kind::frame: sink.on_frame(next.peer, next.bytes); break;
      case event::kind::loss: sink.on_peer_error(next.peer, device_.cause(next.peer)); break;
      case event::kind::head:
        if constexpr (Ordered) sink.on_frame_head(next.peer, next.bytes, next.frame_bytes);
        break;
      case event::kind::part:
        if constexpr (Ordered) land(next.peer, next.bytes, sink);
        break;
      default: sink.on_done(next.token, next.ok);
    }
  }

  template <class Sink>
  void land(int peer, bytes_view part, Sink& sink) {
    while (!part.empty()) {
      const cursor* ground = device_.net().roll.chance(0.75) ? sink.landing(peer) : nullptr;
      if (ground == nullptr || ground->remaining() == 0) return sink.on_frame_part(peer, part);
      const std::size_t landed = cursor(*ground).write(part.data(), part.size());
      sink.on_landed(peer, landed);
      part = part.subspan(landed);
    }
  }

  detail::sim::device device_;
  std::vector<iovec> entries_;
  std::vector<std::byte> bounce_;
  bool idle_ = false;  // the last look found nothing, and the caller has not slept since
};

// Keeps each peer's frames in order, like shm and tcp.
using sim = basic_sim<true>;
// Lets them overtake each other, like libfabric.
using unordered_sim = basic_sim<false>;

}  // namespace sennit::testing
