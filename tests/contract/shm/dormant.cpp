// One thread plays a reader and its writers, so that the reader's way into sleep can fall inside a send.
#include <sennit/os/random.hpp>
#include <sennit/transport/shm.hpp>

#include "support/catch.hpp"

#include <poll.h>

#include <array>
#include <optional>

namespace {

using namespace sennit;

struct counting_sink {
  int frames = 0;

  void on_frame(int /*peer*/, bytes_view /*frame*/) { ++frames; }
  static bool sated() { return false; }
  static void on_peer_error(int /*peer*/, std::string_view cause) { FAIL(cause); }
};

TEST_CASE("a frame on a dormant ring wakes a reader that falls asleep while it is written, at the ring's wrap too") {
  const options settings{.shm = {.ring_bytes = 16 * detail::kib}};
  const detail::chunk_table heap;
  std::array<identity, 4> names;
  std::array<std::optional<shm>, 4> ends;
  for (std::size_t rank = 0; rank < ends.size(); ++rank) {
    names[rank] = {detail::random_word(), {1, 2}, detail::this_location()};
    ends[rank].emplace(transport_setup{.settings = settings, .self = names[rank], .heap = heap, .local_peers = 3});
  }
  shm& reader = *ends[0];
  const auto blank = [](std::byte* /*frame*/) {};
  for (std::size_t rank = 1; rank < ends.size(); ++rank) {
    ends[rank]->connect(0, {names[0], reader.describe()});
    reader.connect(static_cast<int>(rank), {names[rank], ends[rank]->describe()});
    REQUIRE(ends[rank]->try_send(0, 24, blank) == post::done);
  }
  counting_sink sink;
  for (int frame = 0; frame < 20; ++frame) {
    do {
      for (const std::size_t busy : {2U, 3U}) REQUIRE(ends[busy]->try_send(0, 24, blank) == post::done);
      reader.service(sink);
      reader.poll(sink);
    } while (reader.report(1).find("dormant") == std::string::npos);
    bool moved = false;
    const auto fall_asleep = [&](std::byte* /*frame*/) {
      static_cast<void>(reader.arm());
      moved = reader.poll(sink);
    };
    REQUIRE(ends[1]->try_send(0, 3000, fall_asleep) == post::done);
    pollfd doorbell{reader.wait_fd(), POLLIN, 0};
    REQUIRE((moved || ::poll(&doorbell, 1, 0) == 1));
    const int before = sink.frames;
    reader.service(sink);
    reader.poll(sink);
    REQUIRE(sink.frames == before + 1);
  }
}

}  // namespace
