#include <sennit/transport/tcp/frame_reader.hpp>
#include <sennit/transport/tcp/frame_writer.hpp>

#include "support/catch.hpp"

#include <random>
#include <string>
#include <vector>

namespace {

using sennit::bytes_view;
using sennit::detail::frame_reader;
using sennit::detail::frame_writer;
namespace framing = sennit::detail::tcp_framing;

std::string string_of(bytes_view bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

std::string prefix_of(std::size_t size) {
  const sennit::little<std::uint32_t> prefix = static_cast<std::uint32_t>(size);
  return {reinterpret_cast<const char*>(&prefix), sizeof prefix};
}

std::string random_frame(std::mt19937& random, std::size_t size) {
  std::string frame(size, '\0');
  for (std::size_t at = 0; at < size; at += 1 + at / 64) frame[at] = static_cast<char>(random());
  return frame;
}

struct frame_collector {
  std::vector<std::string> frames;
  std::vector<std::size_t> long_sizes;
  std::size_t shortest_head = SIZE_MAX;
  bool picky = false;

  void on_frame(int /*peer*/, bytes_view frame) { frames.push_back(string_of(frame)); }
  void on_frame_head(int /*peer*/, bytes_view head, std::size_t size) {
    frames.push_back(string_of(head));
    long_sizes.push_back(size);
    shortest_head = std::min(shortest_head, head.size());
  }
  void on_frame_part(int /*peer*/, bytes_view part) { frames.back() += string_of(part); }
  [[nodiscard]] bool sated() const { return picky; }
};

// Gives the reader up to `most` bytes from the front of `stream`.
void feed(frame_reader& reader, std::string_view& stream, std::size_t most) {
  const sennit::mutable_bytes space = reader.space();
  const std::size_t count = stream.copy(reinterpret_cast<char*>(space.data()), std::min(most, space.size()));
  stream.remove_prefix(count);
  reader.filled(count);
}

}  // namespace

TEST_CASE("frames come out as they went in, wherever the stream is cut") {
  for (unsigned seed = 0; seed < 60; ++seed) {
    INFO("seed " << seed);
    std::mt19937 random(seed);
    const std::array<std::size_t, 9> sizes{
        0, 1, 127, 128, 1020, framing::whole_bytes, framing::whole_bytes + 1, frame_reader::capacity, 200'000};
    std::vector<std::string> frames;
    std::string bytes;
    for (int count = 0; count < 24; ++count) {
      frames.push_back(random_frame(random, sizes[random() % sizes.size()]));
      const bool padded = random() % 3 == 0;
      bytes += prefix_of(frames.back().size() | (padded ? framing::padded : 0));
      bytes += std::string(padded ? framing::padding_bytes : 0, 'p') + frames.back();
    }
    frame_reader reader;
    frame_collector sink;
    sink.picky = seed % 2 == 0;
    for (std::string_view stream = bytes; !stream.empty();) {
      const std::size_t step = 1 + random() % (std::size_t{2} << random() % 17);
      if (reader.long_left() != 0 && random() % 2 == 0) {
        const std::size_t landed = std::min(step, reader.long_left());
        sink.frames.back() += stream.substr(0, landed);
        stream.remove_prefix(landed);
        reader.landed(landed);
        continue;
      }
      feed(reader, stream, step);
      if (const bytes_view frame = reader.peek(); frame.data() != nullptr && random() % 2 == 0) {
        sink.on_frame(0, frame);
        reader.consume(frame);
      }
      while (reader.deliver(0, sink)) continue;
    }
    REQUIRE((sink.frames == frames));
    REQUIRE(reader.empty());
    REQUIRE(sink.shortest_head >= sennit::min_frame_bytes);
    for (const std::size_t size : sink.long_sizes) REQUIRE(size > framing::whole_bytes);
  }
}

TEST_CASE("an absurd length stops the reader after the frames before it") {
  const std::size_t claimed = GENERATE(framing::longest_bytes + 1, std::size_t{1} << 30, std::size_t{UINT32_MAX});
  const std::string bytes = prefix_of(2) + "ok" + prefix_of(claimed) + std::string(500, 'x');
  std::string_view stream = bytes;
  frame_reader reader;
  frame_collector sink;
  feed(reader, stream, SIZE_MAX);
  reader.deliver(0, sink);
  CHECK(reader.malformed());
  CHECK_FALSE(reader.deliver(0, sink));
  CHECK(sink.frames == std::vector<std::string>{"ok"});
}

TEST_CASE("a bundle and a gathered frame survive writes that end anywhere") {
  for (std::size_t per_call = 1; per_call < 40; ++per_call) {
    std::string first = "gathered ";
    std::string second = "from two places";
    std::array<iovec, 4> slots{{{}, {first.data(), first.size()}, {nullptr, 0}, {second.data(), second.size()}}};
    frame_writer writer;
    std::memcpy(writer.append(5), "small", 5);
    writer.append_pieces(slots, first.size() + second.size());
    std::string written;
    while (!writer.empty()) {
      std::string owed;
      for (const iovec& entry : writer.entries()) owed.append(static_cast<const char*>(entry.iov_base), entry.iov_len);
      owed.resize(std::min(owed.size(), per_call));
      written += owed;
      writer.sent(owed.size());
    }
    REQUIRE(written == prefix_of(5) + "small" + prefix_of(24) + "gathered from two places");
    REQUIRE(writer.room() == frame_writer::capacity);
  }
}

TEST_CASE("a long piece never lies just past its own place in a page, and arrives whole wherever it starts") {
  constexpr std::size_t page = 4096;
  constexpr std::size_t length = 20'000;
  std::string memory(length + page, 'm');
  std::string header = "sixteen bytes...";
  for (std::size_t shift = 0; shift < page; ++shift) {
    std::array<iovec, 3> slots{{{}, {header.data(), header.size()}, {&memory[shift], length}}};
    frame_writer writer;
    writer.append_pieces(slots, header.size() + length);
    std::string written;
    for (const iovec& entry : writer.entries()) written.append(static_cast<const char*>(entry.iov_base), entry.iov_len);
    const std::size_t past = (written.size() - length - reinterpret_cast<std::uintptr_t>(&memory[shift])) % page;
    frame_reader reader;
    std::string_view stream = written;
    feed(reader, stream, SIZE_MAX);
    REQUIRE((past == 0 || past >= 32));
    REQUIRE((string_of(reader.peek()) == header + memory.substr(shift, length)));
  }
}
