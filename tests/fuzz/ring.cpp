// A ring whose peer may write anything anywhere. Until it does, every frame must come out as it went in; after that,
// both ends must still stay inside the ring.
#include <sennit/transport/ring.hpp>

#include "targets.hpp"

#include <cstring>
#include <deque>
#include <string>
#include <vector>

void sennit::fuzz::ring(std::string_view bytes) {
  using layout = detail::ring_layout;
  input in(bytes);
  std::vector<std::uint64_t> words((layout::min_bytes + in.number() % 4 * detail::cache_line) / 8);
  const mutable_bytes memory = std::as_writable_bytes(std::span(words));
  const auto inside = [&](const std::byte* start, std::size_t size) {
    return start >= &memory[layout::records] && size <= static_cast<std::size_t>(&memory.back() + 1 - start);
  };
  const auto origin = static_cast<std::uint32_t>(0 - in.number());
  detail::ring_writer<> writer(memory, origin);
  detail::ring_reader<> reader(memory, origin);
  std::deque<std::string> unread;
  bool honest = true;
  const auto check_next = [&](bytes_view frame) {
    require(inside(frame.data(), frame.size()), "the reader stays inside the ring");
    if (!honest) return;
    const std::string_view text(reinterpret_cast<const char*>(frame.data()), frame.size());
    require(!unread.empty() && unread.front() == text, "a frame comes out as it went in");
    unread.pop_front();
  };

  while (!in.empty()) {
    const std::uint64_t action = in.number();
    if (action % 8 < 4) {
      // Eight bytes again and again, so that payload can pose as a stamp on any line.
      std::string frame(1 + in.number(2) % layout::max_frame(memory.size()), '\0');
      const std::uint64_t word = in.number(8);
      for (std::size_t at = 0; at < frame.size(); ++at) frame[at] = static_cast<char>(word >> at % 8 * 8);
      if (!writer.has_room(frame.size()) && !writer.make_room(frame.size())) {
        require(!honest || !unread.empty(), "an empty ring has room for any frame");
        continue;
      }
      static_cast<void>(writer.write(frame.size(), [&](std::byte* place) {
        require(inside(place, frame.size()), "the writer stays inside the ring");
        std::memcpy(place, frame.data(), frame.size());
      }));
      unread.push_back(std::move(frame));
    } else if (action % 8 < 6) {
      const bytes_view frame = reader.peek();
      require(!honest || (frame.data() == nullptr) == unread.empty(), "a frame shows if and only if one was written");
      if (frame.data() == nullptr) continue;
      check_next(frame);
      static_cast<void>(reader.consume(frame));
    } else if (action % 8 == 6) {
      if (reader.peek().data() == nullptr) continue;
      detail::short_run<> run = reader.run(action / 8);
      const std::byte* const start = run.position();
      for (bytes_view frame; !(frame = run.front()).empty(); run.pop(frame)) check_next(frame);
      if (run.position() != start) static_cast<void>(reader.consume(run));
    } else {
      honest = false;
      const std::size_t line = in.number() % (memory.size() / layout::half_line);
      words[line * layout::half_line / 8] = in.number(8);
    }
  }
}
