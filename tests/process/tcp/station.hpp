// A transport with no engine above it, so that one thread can play several ranks and choose every ordering.
#pragma once

#include <sennit/os/random.hpp>
#include <sennit/transport/tcp.hpp>

#include "support/descriptors.hpp"
#include "support/expect.hpp"
#include "support/hosts.hpp"

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace sennit::test {

using namespace std::chrono_literals;

inline identity fresh_identity() { return {detail::random_word(), {11, 22}, detail::this_location()}; }

inline bool readable(int fd) {
  pollfd query{.fd = fd, .events = POLLIN, .revents = 0};
  return ::poll(&query, 1, 0) == 1;
}

// Takes turns for a time, or until `reached`, and tells which.
inline bool happens_within(detail::duration time, const std::function<void()>& turn,
                           const std::function<bool()>& reached) {
  const detail::instant end = detail::clock::now() + time;
  for (int turns = 0; !reached(); ++turns) {
    if (detail::clock::now() > end) return false;
    turn();
    if (turns > 200) ::usleep(500);
  }
  return true;
}

struct inbox {
  std::map<int, std::vector<std::string>> frames;
  std::map<int, std::string> losses;
  std::vector<bool> outcomes;

  void on_frame(int peer, bytes_view frame) {
    frames[peer].emplace_back();
    on_frame_part(peer, frame);
  }
  void on_frame_head(int peer, bytes_view head, std::size_t /*size*/) { on_frame(peer, head); }
  void on_frame_part(int peer, bytes_view part) {
    frames[peer].back().append(reinterpret_cast<const char*>(part.data()), part.size());
  }
  void on_peer_error(int peer, std::string_view cause) { EXPECT(losses.emplace(peer, cause).second); }
  void on_done(transfer_token /*token*/, bool ok) { outcomes.push_back(ok); }
  static const cursor* landing(int /*peer*/) { return nullptr; }
  static void on_landed(int /*peer*/, std::size_t /*bytes*/) {}
  static bool sated() { return false; }
};

// Where a station runs: on a test host, or by default on loopback.
struct place {
  const hosts* cluster = nullptr;
  int host = 0;
};

template <transport Transport>
class basic_station : public inbox {
 public:
  explicit basic_station(place where = {}, options settings = {}) : where_(where), settings_(std::move(settings)) {
    const auto there = go();
    self = fresh_identity();
    wire.emplace(
        transport_setup{.settings = settings_, .self = self, .heap = heap_, .loopback_only = where.cluster == nullptr});
    address = wire->describe();
  }

  void learn(int peer, const basic_station& other) { wire->connect(peer, {other.self, other.address}); }

  post offer(int peer, std::string_view frame) {
    const auto there = go();
    return wire->try_send(peer, frame.size(), [&](std::byte* to) { std::memcpy(to, frame.data(), frame.size()); });
  }

  post offer_in_place(int peer, std::string& frame) {
    const auto there = go();
    return wire->try_gather(peer, transfer_token{++tokens_}, [&](batch& out) {
      frame.resize(std::min(frame.size(), out.room()));
      out.pass(std::as_writable_bytes(std::span(frame)));
    });
  }

  // A blocking send, during which only this station runs.
  void send(int peer, std::string_view frame) {
    post answer = post::again;
    happens_within(10s, [&] { step(); }, [&] { return (answer = offer(peer, frame)) != post::again; });
    EXPECT(answer == post::done);
    wire->flush();
  }

  // Sends until the peer's window and this end's buffer are full. Returns how many frames that took.
  std::size_t fill(int peer, const std::string& frame) {
    std::size_t count = 0;
    while (happens_within(100ms, [&] { step(); }, [&] { return offer(peer, frame) == post::done; })) ++count;
    wire->flush();
    return count;
  }

  void watch(int peer) {
    const auto there = go();
    wire->watch(peer);
  }

  void step() {
    const auto there = go();
    wire->service(*this);
    wire->poll(*this);
  }

  void close() {
    EXPECT(happens_within(10s, [&] { step(); }, [&] { return wire->flushed(); }));
    wire.reset();
  }

 private:
  [[nodiscard]] std::unique_ptr<hosts::visit> go() const {
    return where_.cluster != nullptr ? std::make_unique<hosts::visit>(*where_.cluster, where_.host) : nullptr;
  }

  place where_;
  options settings_;
  detail::chunk_table heap_;
  std::uint64_t tokens_ = 0;

 public:
  identity self;
  std::string address;
  std::optional<Transport> wire;  // last, so that all it refers to outlives it
};

using station = basic_station<tcp>;

// A bare connection to the station's listener, on which `words` have been sent.
template <class Station>
detail::descriptor call_on(const Station& callee, std::string_view words = {}) {
  detail::ip_endpoint where{
      .port = static_cast<std::uint16_t>(std::uint8_t(callee.address[0]) << 8 | std::uint8_t(callee.address[1]))};
  std::memcpy(where.address.bytes.data(), &callee.address[2], sizeof where.address);
  detail::descriptor socket(::socket(where.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  EXPECT(where.apply(::connect, socket.get()) == 0);
  EXPECT(words.empty() || ::send(socket.get(), words.data(), words.size(), MSG_NOSIGNAL) > 0);
  return socket;
}

inline bool hung_up(const detail::descriptor& socket) {
  pollfd query{.fd = socket.get(), .events = POLLRDHUP, .revents = 0};
  return ::poll(&query, 1, 0) == 1;
}

// Each knows the other as peer 0.
template <class Station>
void introduce(Station& one, Station& other) {
  one.learn(0, other);
  other.learn(0, one);
}

template <class... Stations>
bool run_until(const std::function<bool()>& reached, Stations&... all) {
  return happens_within(10s, [&] { (all.step(), ...); }, reached);
}

template <class... Stations>
void run_for(detail::duration time, Stations&... all) {
  happens_within(time, [&] { (all.step(), ...); }, [] { return false; });
}

// Makes the connection, and forgets the frames that did it.
template <class Station>
void shake_hands(Station& one, Station& other) {
  EXPECT(run_until([&] { return one.offer(0, "hello") == post::done; }, one, other));
  EXPECT(run_until([&] { return one.frames[0].size() + other.frames[0].size() == 1; }, one, other));
  other.send(0, "hello");
  EXPECT(run_until([&] { return one.frames[0].size() == 1; }, one, other));
  one.frames.clear();
  other.frames.clear();
}

}  // namespace sennit::test
