// A protocol written outside the library. A message that is one byte repeated travels as that byte alone, and any other
// is fetched in the usual way.
#include <sennit/sennit.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <vector>

using namespace sennit;

struct uniform {
  static constexpr std::string_view name = "uniform";
  static constexpr bool carries_payload = false;  // the opening is only an offer

  struct opening {
    std::uint8_t repeats;
    std::byte value;
  };
  struct fetch {
    little<std::uint64_t> bytes;
  };
  using packets = type_list<fetch>;

  struct state {
    std::uint64_t wanted;  // at the sender
    bool asked;            // at the receiver
  };

  // Whoever runs the program can set SENNIT_UNIFORM_FROM=64k.
  struct options {
    std::size_t from = 4096;
    void describe(option_list& list) { list.add("from", from, {.least = 1}); }
  };

  static bool accepts(const message_facts& message) {
    return message.contiguous && message.bytes >= message.settings->policies.get<options>().from;
  }

  static opening open(auto& /*port*/, transfer& send) {
    const bytes_view data = send.data.piece();
    return {static_cast<std::uint8_t>(std::ranges::count(data, data[0]) == std::ssize(data)), data[0]};
  }

  // The engine has checked that the packet is for this transfer. What it says is for the protocol to check.
  static bool on_packet(transfer& send, const fetch& packet) {
    send.state<state>().wanted = packet.bytes;
    return send.sending && packet.bytes <= send.bytes();
  }

  // Whatever the port refuses is retried by another call of this.
  static void advance(auto& port, transfer& end) {
    auto& mine = end.state<state>();
    if (end.sending) {
      port.send_segments(end, mine.wanted);
    } else if (const auto offered = end.opening<opening>(); offered.repeats != 0) {
      std::array<std::byte, 1024> block{};
      block.fill(offered.value);
      while (end.data.position() < end.bytes())
        end.data.write(block.data(), std::min(block.size(), end.bytes() - end.data.position()));
      port.finish_both(end);
    } else if (end.moved == end.bytes()) {
      port.finish_both(end);
    } else if (!mine.asked) {
      mine.asked = port.send(end, fetch{end.bytes()});
    }
  }
};

int main() {
  return launch(2, [](job& ranks) {
    communicator<route<shm, first_of<uniform, eager, rendezvous<stream>>>, counters> comm{ranks};
    const std::vector<char> blank(1 << 20, 'x');
    std::vector<char> marked = blank;
    marked[12'345] = '!';
    if (comm.rank() == 0) {
      comm.send(blank, {.to = 1});
      comm.send(marked, {.to = 1});
    }
    if (comm.rank() != 1) return 0;
    std::vector<char> first(blank.size());
    std::vector<char> second(blank.size());
    comm.recv(first);
    comm.recv(second);
    std::printf("%s", comm.observer().report().c_str());
    return first == blank && second == marked ? 0 : 1;
  });
}
