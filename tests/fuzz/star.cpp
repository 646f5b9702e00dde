// Both ends of a job that meets at SENNIT_ROOT. The real end runs in a thread, and the target plays the other: it flips
// the input's bits in each message of the handshake, and then sends the rest of the input as frames.
#include <sennit/bootstrap/star_leaf.hpp>
#include <sennit/bootstrap/star_root.hpp>

#include "loopback.hpp"

#include <future>
#include <string>
#include <vector>

namespace sennit::fuzz {
namespace {

struct star_fate {
  std::vector<std::string> heard{};  // the other rank's contributions
  errc end = errc::ok;
};

const detail::job_secret& star_secret() {
  static const detail::job_secret secret("open sesame");
  return secret;
}

// Gathers until something fails.
template <class End>
std::future<star_fate> start_star_end(int rank, const loopback_port& port) {
  const detail::star_setup setup{rank, 2, {"127.0.0.1", port.where().port}, star_secret(), std::chrono::seconds(20)};
  return std::async(std::launch::async, [setup] {
    star_fate fate;
    try {
      for (End end(setup);;) fate.heard.push_back(end.all_gather("mine")[setup.rank == 0 ? 1 : 0]);
    } catch (const error& failure) {
      fate.end = failure.code();
    }
    return fate;
  });
}

// Sends the message in two parts, with up to three of its bytes changed. Tells whether the first `checked` are whole.
template <class Message>
bool send_changed(int socket, const Message& message, input& in, std::size_t checked = sizeof(Message)) {
  const std::string_view right = detail::bytes_of_message(message);
  std::string sent(right);
  const std::uint64_t how = in.number();
  for (std::uint64_t changes = how % 4; changes != 0; --changes) {
    char& byte = sent[in.number() % checked];
    byte = static_cast<char>(byte ^ static_cast<char>(in.number()));
  }
  const std::size_t cut = how / 4 % sent.size();
  for (const std::string& part : {sent.substr(0, cut), sent.substr(cut)})
    detail::send_all(socket, part, in_good_time());
  return sent == right;
}

template <class Message>
Message receive_message(int socket) {
  Message heard{};
  require(detail::receive_all(socket, &heard, sizeof heard, in_good_time()), "the handshake goes on");
  return heard;
}

// Sends the rest of the input, and reads until the real end hangs up. Returns the whole frames that it holds.
std::vector<std::string> send_frames(int socket, input& in) {
  std::string_view stream = in.take(4096);
  detail::send_all(socket, stream, in_good_time());
  ::shutdown(socket, SHUT_WR);
  for (std::array<char, 4096> unused{};
       detail::receive_some(socket, unused.data(), unused.size(), in_good_time()) != 0;) {
  }
  std::vector<std::string> frames;
  while (stream.size() >= 4) {
    const std::size_t length = input(stream).number(4);
    if (length > stream.size() - 4) break;
    frames.emplace_back(stream.substr(4, length));
    stream.remove_prefix(4 + length);
  }
  return frames;
}

void call_real_root(input& in) {
  static const loopback_port port(false);
  std::future<star_fate> root = start_star_end<detail::star_root>(0, port);
  input no_changes({});
  const detail::instant deadline = in_good_time();
  for (int calls = 0;; ++calls) {
    detail::descriptor line = abrupt_socket();
    for (; port.where().apply(::connect, line.get()) != 0; line = abrupt_socket()) {
      require(detail::clock::now() < deadline, "the root listens");
      ::usleep(50);
    }
    const std::uint64_t nonce = receive_message<detail::challenge>(line.get()).nonce;
    input& choices = calls < 24 ? in : no_changes;
    const std::uint64_t place = choices.number();
    if (place == 0xff) continue;
    const auto rank = static_cast<int>(place % 4 ^ 1);
    const auto size = static_cast<int>(place / 4 % 4 ^ 2);
    const detail::claim made = star_secret().make_claim(nonce, rank, size, 5);
    const bool whole = send_changed(line.get(), made, choices);
    const auto heard = receive_message<detail::verdict>(line.get());
    require(whole || (heard.outcome == detail::ruling::wrong_secret && heard.proof == 0), "a stranger gets no proof");
    const bool admitted = star_secret().read_verdict(nonce, made, heard) == detail::ruling::admitted;
    require(admitted == (whole && rank == 1 && size == 2), "exactly the right claim is admitted");
    if (!admitted) continue;
    const std::vector<std::string> frames = send_frames(line.get(), in);
    const star_fate fate = root.get();
    return require(fate.heard == frames && fate.end == errc::peer_lost, "the root gathers each whole frame");
  }
}

void answer_real_leaf(input& in) {
  static const loopback_port port(true);
  std::future<star_fate> leaf = start_star_end<detail::star_leaf>(1, port);
  const detail::descriptor line = port.accept();
  const detail::challenge asked{detail::challenge::version_1, 5};
  if (!send_changed(line.get(), asked, in, sizeof asked.magic)) {
    return require(leaf.get().end == errc::mismatch, "another service is told apart");
  }
  const auto made = receive_message<detail::claim>(line.get());
  const detail::ruling outcome = star_secret().judge(asked.nonce, made, 2);
  if (!send_changed(line.get(), star_secret().make_verdict(asked.nonce, made, outcome), in)) {
    return require(leaf.get().end == errc::access_denied, "a root must prove the secret");
  }
  // The outcome of the join, and then for each round its outcome and a frame of each rank.
  const std::vector<std::string> frames = send_frames(line.get(), in);
  std::vector<std::string> expected;
  for (std::size_t at = 1; at + 2 < frames.size() && frames[0].empty() && frames[at].empty(); at += 3) {
    expected.push_back(frames[at + 1]);
  }
  const star_fate fate = leaf.get();
  require(fate.heard == expected && fate.end == errc::peer_lost, "a leaf gathers each whole round");
}

}  // namespace

void star(std::string_view bytes) {
  input in(bytes);
  in.number() % 2 == 0 ? call_real_root(in) : answer_real_leaf(in);
}

}  // namespace sennit::fuzz
