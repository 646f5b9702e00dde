// The receiving half of a link. Short frames pass through a buffer, and the bulk of a long one lands where the sink
// says. Every byte that has arrived is delivered before the stream counts as over.
#pragma once

#include <sennit/iov/coalesce.hpp>
#include <sennit/iov/inbound.hpp>
#include <sennit/transport/tcp/frame_reader.hpp>
#include <sennit/transport/tcp/link.hpp>

namespace sennit::detail {

// The kernel handles a piece in about the time that it takes to copy this much.
using tcp_aggregation = coalesce<kib>;

class tcp_receiver {
 public:
  tcp_receiver(tcp_commons& commons, tcp_link& link) : commons_(commons), link_(link) {}

  // Whether the link is ending and nothing is left to read.
  [[nodiscard]] bool over() const noexcept { return over_; }
  void reopen() noexcept { over_ = false; }
  [[nodiscard]] bool holds_bytes() const noexcept { return !reader_.empty() || holds_records(); }
  // Whether a cipher has read ahead, so that no event would tell of what is there.
  [[nodiscard]] bool holds_records() const noexcept {
    const cipher* const layer = link_.in() != nullptr ? link_.in()->encrypted() : nullptr;
    return layer != nullptr && layer->holds_input();
  }
  [[nodiscard]] bool at_long_frame() const noexcept { return reader_.at_long_frame(); }

  [[nodiscard]] bytes_view peek() {
    const bytes_view frame = reader_.peek();
    if (frame.data() != nullptr || reader_.at_long_frame() || link_.in() == nullptr || over_) return frame;
    reader_.filled(bytes_read(link_.in()->receive(reader_.space())));
    return reader_.peek();
  }

  void consume(bytes_view frame) noexcept { reader_.consume(frame); }

  // One bounded turn. Tells whether anything moved.
  template <class Sink>
  bool receive(Sink& sink) {
    bool moved = !reader_.empty() && deliver(sink);
    // Frames that were left behind may be all that the caller waits for.
    if (moved && reader_.long_left() == 0) return true;
    if (link_.in() == nullptr) over_ = link_.ending();
    for (int turn = 0; turn < reads_per_turn && link_.in() != nullptr && !over_; ++turn) {
      const cursor* place = reader_.long_left() != 0 ? sink.landing(link_.peer()) : nullptr;
      const progress step = place != nullptr && place->remaining() != 0 ? land(*place, sink) : read();
      if (step == progress::none) break;
      moved = true;
      deliver(sink);
      if (step == progress::some || reader_.peek().data() != nullptr || sink.sated()) break;
    }
    return moved;
  }

 private:
  static constexpr int reads_per_turn = 4;

  enum class progress : std::uint8_t { none, some, all_asked };

  template <class Sink>
  bool deliver(Sink& sink) {
    const bool moved = reader_.deliver(link_.peer(), sink);
    if (reader_.malformed()) [[unlikely]] {
      link_.end("it sent a frame longer than tcp allows");
      over_ = true;
    }
    return moved;
  }

  progress read() {
    const mutable_bytes space = reader_.space();
    const std::size_t count = bytes_read(link_.in()->receive(space));
    reader_.filled(count);
    return count == 0 ? progress::none : count < space.size() ? progress::some : progress::all_asked;
  }

  template <class Sink>
  progress land(const cursor& place, Sink& sink) {
    std::size_t landed = 0;
    const progress step = read_into(place, landed);
    if (landed != 0) sink.on_landed(link_.peer(), landed);
    return step;
  }

  // The call that ends a frame also fetches the head of the next.
  [[gnu::noinline]] progress read_into(const cursor& place, std::size_t& landed) {
    scratch& space = commons_.scratch.top();
    batch plan(std::span(space.entries).first(space.entries.size() - 1), space.bounce, reader_.long_left());
    plan_inbound<tcp_aggregation>(place, plan);
    std::size_t entries = plan.entries().size();
    std::size_t asked = plan.bytes();
    if (asked == reader_.long_left()) {
      const mutable_bytes next = reader_.space_after_landing();
      space.entries[entries++] = {next.data(), next.size()};
      asked += next.size();
    }
    const std::size_t count = bytes_read(link_.in()->receive(std::span(space.entries).first(entries)));
    landed = std::min(count, plan.bytes());
    if (plan.bounced_bytes() != 0) {
      cursor copy = place;
      finish_inbound(copy, plan.entries(), landed);
    }
    reader_.landed(landed);
    reader_.filled(count - landed);
    return count == 0 ? progress::none : count < asked ? progress::some : progress::all_asked;
  }

  // The bytes that a read gave. Notes the end of a connection.
  std::size_t bytes_read(ssize_t result) {
    if (result > 0) {
      link_.note_bytes_read();
      return static_cast<std::size_t>(result);
    }
    if (result < 0 && errno == EAGAIN) [[likely]] {
      over_ = link_.ending();
    } else {
      over_ = !link_.on_input_end(result == 0 ? 0 : errno);
    }
    return 0;
  }

  frame_reader reader_;
  tcp_commons& commons_;
  tcp_link& link_;
  bool over_ = false;
};

}  // namespace sennit::detail
