// A TCP stream, cut into reads in any way. The frames must be those that a plain reading of the whole stream finds.
#include <sennit/transport/tcp/frame_reader.hpp>

#include "targets.hpp"

#include <cstring>
#include <string>
#include <vector>

namespace {

namespace framing = sennit::detail::tcp_framing;

struct frame_collector {
  std::vector<std::string> frames;
  std::string partial;
  std::size_t whole = 0;

  void on_frame(int /*peer*/, sennit::bytes_view frame) {
    sennit::fuzz::require(whole == 0, "a frame in parts ends before the next begins");
    frames.emplace_back(reinterpret_cast<const char*>(frame.data()), frame.size());
  }
  void on_frame_head(int peer, sennit::bytes_view head, std::size_t size) {
    sennit::fuzz::require(whole == 0 && head.size() >= sennit::min_frame_bytes, "a head is long enough, and alone");
    whole = size;
    on_frame_part(peer, head);
  }
  void on_frame_part(int /*peer*/, sennit::bytes_view part) {
    partial.append(reinterpret_cast<const char*>(part.data()), part.size());
    sennit::fuzz::require(partial.size() <= whole, "parts add up to their frame");
    if (partial.size() < whole) return;
    frames.push_back(std::move(partial));
    partial.clear();
    whole = 0;
  }
  static bool sated() { return false; }
};

// Short inputs must reach long frames, so each step is either raw bytes or a length with that much filling.
std::string stream_from(sennit::fuzz::input& in) {
  std::string stream;
  while (!in.empty() && stream.size() < 200'000) {
    const std::uint64_t step = in.number();
    if (step < 128) {
      stream += in.take(step);
      continue;
    }
    const auto size = static_cast<std::uint32_t>(in.number(2) << step % 2);
    const bool padded = step % 4 >= 2;
    const sennit::little<std::uint32_t> prefix = size | (padded ? framing::padded : 0);
    stream.append(reinterpret_cast<const char*>(&prefix), sizeof prefix);
    stream.append(size + (padded ? framing::padding_bytes : 0), static_cast<char>(step));
  }
  return stream;
}

}  // namespace

void sennit::fuzz::tcp_framing(std::string_view bytes) {
  input in(bytes);
  std::uint64_t cuts = in.number(8);
  const std::string stream = stream_from(in);

  std::vector<std::string> expected;
  bool malformed = false;
  for (std::string_view rest = stream; rest.size() >= framing::prefix_bytes;) {
    const std::size_t prefix = input(rest).number(framing::prefix_bytes);
    const std::size_t size = prefix % framing::padded;
    const std::size_t start = framing::prefix_bytes + prefix / framing::padded * framing::padding_bytes;
    malformed = size > framing::longest_bytes;
    if (malformed || start + size > rest.size()) break;
    expected.emplace_back(rest.substr(start, size));
    rest.remove_prefix(start + size);
  }

  detail::frame_reader reader;
  frame_collector sink;
  for (input rest(stream); !rest.empty() && !reader.malformed();) {
    cuts = cuts * 6364136223846793005 + 1;
    const std::size_t length = 1 + (cuts >> 20) % (std::size_t{2} << (cuts >> 60));
    if (reader.long_left() != 0 && reader.empty() && (cuts >> 40) % 2 == 0) {
      const std::string_view part = rest.take(std::min(length, reader.long_left()));
      reader.landed(part.size());
      sink.on_frame_part(0, std::as_bytes(std::span(part)));
      continue;
    }
    const mutable_bytes space = reader.space();
    require(!space.empty(), "a drained reader has space");
    const std::string_view part = rest.take(std::min(length, space.size()));
    std::memcpy(space.data(), part.data(), part.size());
    reader.filled(part.size());
    reader.deliver(0, sink);
  }
  require(sink.frames == expected, "the frames do not depend on the cuts");
  require(reader.malformed() == malformed, "only a length past the limit is malformed");
}
