// A transport whose rank 1 says whatever a fuzz target's input tells it to.
#pragma once

#include <sennit/communicator.hpp>

#include "targets.hpp"

#include <cstring>
#include <string>
#include <vector>

namespace sennit::fuzz {

// What the next poll delivers, and how the transport answers meanwhile.
struct puppet_strings {
  int from = 1;
  std::vector<std::byte> frame;
  std::size_t head_bytes = 0;  // if not 0, it comes in parts
  bool loses = false;
  post answer = post::done;
  std::vector<transfer_token> pending;
  bool finishes = false;
  int regions = 0;
};

template <bool Ordered>
class puppet {
 public:
  static constexpr std::string_view name = "puppet";
  static constexpr bool ordered = Ordered;

  explicit puppet(const transport_setup& setup) : strings_(*static_cast<puppet_strings*>(setup.environment)) {}
  static std::string describe() { return {}; }
  void connect(int /*peer*/, const peer_card& /*card*/) {}
  [[nodiscard]] const limits& limits_to(int /*peer*/) const { return limits_; }

  template <class Fill>
  post try_send(int peer, std::size_t size, Fill fill) {
    if (peer == 1 && strings_.answer == post::again) return post::again;
    require(size <= limits_.frame_bytes, "a frame keeps to the limit");
    fill(std::vector<std::byte>(size).data());
    return post::done;
  }

  template <class Sink>
  bool poll(Sink& sink) {
    const std::vector<std::byte> frame = std::exchange(strings_.frame, {});
    if (strings_.from == 1 && aborted_) return false;
    if (std::exchange(strings_.finishes, false) || strings_.loses) {
      for (const transfer_token token : std::exchange(strings_.pending, {})) sink.on_done(token, !strings_.loses);
    }
    if (std::exchange(strings_.loses, false)) sink.on_peer_error(1, "the input has ended");
    const std::size_t head = strings_.head_bytes;
    if (Ordered && head >= min_frame_bytes && head < frame.size()) {
      sink.on_frame_head(1, bytes_view(frame).first(head), frame.size());
      bytes_view rest = bytes_view(frame).subspan(head);
      if (const cursor* ground = sink.landing(1)) {
        const std::size_t landed = cursor(*ground).write(rest.data(), rest.size() - head % 2);
        sink.on_landed(1, landed);
        rest = rest.subspan(landed);
      }
      if (!rest.empty()) sink.on_frame_part(1, rest);
    } else if (!frame.empty()) {
      sink.on_frame(strings_.from, frame);
    }
    return !frame.empty();
  }

  bool expose(int /*peer*/, mutable_bytes /*memory*/, sennit::access_rights /*rights*/, region& own) {
    own = {};
    return strings_.answer != post::failed && ++strings_.regions > 0;
  }
  void conceal(int /*peer*/, region& /*own*/, bool /*early*/) { --strings_.regions; }
  post get(int /*peer*/, mutable_bytes near, region& /*own*/, const remote_key& /*far*/, std::uint64_t /*offset*/,
           transfer_token token) {
    std::memset(near.data(), 0, near.size());
    if (strings_.answer == post::pending) strings_.pending.push_back(token);
    return strings_.answer;
  }
  post put(int peer, mutable_bytes near, region& own, const remote_key& far, std::uint64_t at, transfer_token token) {
    return get(peer, near, own, far, at, token);
  }

  static std::chrono::nanoseconds arm() { throw broken("nothing here has to wait"); }
  static int wait_fd() { return -1; }
  static bool flushed() { return true; }
  void abort(int /*peer*/) { aborted_ = true; }

 private:
  puppet_strings& strings_;
  limits limits_{.frame_bytes = 256, .eager_bytes = 300, .rma_bytes = 500};
  bool aborted_ = false;
};

// The other ranks say what this one does, under other ids.
inline job mirrored_job(puppet_strings& strings) {
  const auto mirror = [round = 0](std::string_view mine) mutable {
    std::vector<std::string> all(3, std::string(mine));
    if (++round == 2) all[1][0] ^= 1, all[2][0] ^= 2;
    return all;
  };
  return {0, 3, mirror, &strings};
}

// Mostly a small number or the id of one of the first operations, since any other is refused at once.
inline std::uint64_t telling_number(input& in) {
  const std::uint64_t first = in.number();
  if (first < 0xC0) return first;
  if (first < 0xE0) return ((first >> 4 & 1) + 1) << detail::operation_table::index_bits | (first & 15);
  return in.number(first < 0xF8 ? 2 : 8);
}

inline std::vector<std::byte> frame_of(bool ordered, std::uint32_t number, detail::frame_header header,
                                       std::size_t body) {
  const std::size_t start = ordered ? 0 : detail::frame_number_bytes;
  std::vector<std::byte> frame(start + detail::frame_header::bytes + body);
  if (!ordered) detail::store_little(frame.data(), number);
  header.write(&frame[start]);
  return frame;
}

inline void hear_frame(input& in, puppet_strings& strings, bool ordered, std::uint32_t& number) {
  const std::uint64_t kind = in.number();
  const std::uint64_t value = telling_number(in);
  const auto header = detail::frame_header::make(kind % 32, value, telling_number(in));
  const std::size_t body = telling_number(in) % 1024;
  const std::uint32_t sent_as = (kind & 64) != 0 ? number + static_cast<std::uint32_t>(telling_number(in)) : number;
  if (kind % 32 != detail::segment_kind && sent_as == number) ++number;
  strings.frame = frame_of(ordered, sent_as, header, body);
  const std::string_view start = in.take(std::min<std::size_t>(body, in.number() % 48));
  std::copy_n(reinterpret_cast<const std::byte*>(start.data()), start.size(),
              strings.frame.end() - std::ptrdiff_t(body));
  strings.head_bytes = (kind & 32) != 0 ? min_frame_bytes + in.number() : 0;
  if ((kind & 128) != 0) strings.frame.resize(in.number() % strings.frame.size());
}

}  // namespace sennit::fuzz
