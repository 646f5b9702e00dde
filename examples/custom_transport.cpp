// A transport written outside the library: Unix datagrams between ranks of one host. It has only what is required, so
// it notices a dead peer only when it sends to it, and trusts the processes of its host. The engine does the rest.
#include <sennit/sennit.hpp>

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <map>
#include <numeric>
#include <vector>

using namespace sennit;

class datagrams {
 public:
  static constexpr std::string_view name = "datagrams";
  static constexpr bool ordered = true;

  explicit datagrams(const transport_setup& setup)
      : socket_(::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)), id_(setup.self.id) {
    const sockaddr_un own = address_of(id_);
    if (::bind(socket_, reinterpret_cast<const sockaddr*>(&own), sizeof own) == 0) return;
    ::close(socket_);
    throw error(errc::io_error, "datagrams: cannot bind a socket");
  }
  datagrams(const datagrams&) = delete;
  datagrams& operator=(const datagrams&) = delete;
  ~datagrams() { ::close(socket_); }

  static std::string describe() { return {}; }  // the id is address enough
  void connect(int peer, const peer_card& card) { peers_[ids_[peer] = card.who.id] = peer; }
  void abort(int peer) { peers_.erase(ids_[peer]); }
  const limits& limits_to(int /*peer*/) { return limits_; }

  // Once `fill` has run the frame is the transport's, so one that the kernel refuses waits here.
  post try_send(int peer, std::size_t size, auto fill) {
    if (!unsent_.empty()) return post::again;
    unsent_.resize(sizeof id_ + size);
    std::memcpy(unsent_.data(), &id_, sizeof id_);
    fill(unsent_.data() + sizeof id_);
    unsent_to_ = peer;
    static_cast<void>(send_unsent());
    return post::done;
  }

  bool poll(auto& sink) {
    const int failure = flushed() ? 0 : send_unsent();
    const ssize_t size = ::recv(socket_, inbox_.data(), inbox_.size(), 0);
    std::uint64_t sender = 0;
    std::memcpy(&sender, inbox_.data(), sizeof sender);
    if (size > static_cast<ssize_t>(sizeof sender) && peers_.contains(sender)) {
      sink.on_frame(peers_[sender], bytes_view(inbox_).first(static_cast<std::size_t>(size)).subspan(sizeof sender));
    } else if (size < 0 && failure != 0 && failure != EAGAIN) {  // only after its last frame
      unsent_.clear();
      sink.on_peer_error(unsent_to_, std::strerror(failure));
    }
    return size >= 0;
  }

  [[nodiscard]] bool flushed() const { return unsent_.empty(); }
  [[nodiscard]] int wait_fd() const { return socket_; }
  // Nothing tells of room at a peer, so naps are short while a frame waits.
  [[nodiscard]] std::chrono::nanoseconds arm() const { return std::chrono::milliseconds(flushed() ? 1000 : 1); }

 private:
  static sockaddr_un address_of(std::uint64_t id) {
    sockaddr_un address{AF_UNIX, {}};
    std::memcpy(address.sun_path + 1, &id, sizeof id);
    return address;
  }

  int send_unsent() {
    const sockaddr_un to = address_of(ids_[unsent_to_]);
    if (::sendto(socket_, unsent_.data(), unsent_.size(), 0, reinterpret_cast<const sockaddr*>(&to), sizeof to) < 0)
      return errno;
    unsent_.clear();
    return 0;
  }

  int socket_;
  std::uint64_t id_;
  limits limits_{.frame_bytes = 16'384};
  std::map<int, std::uint64_t> ids_;
  std::map<std::uint64_t, int> peers_;
  std::vector<std::byte> inbox_ = std::vector<std::byte>(sizeof id_ + limits_.frame_bytes);
  std::vector<std::byte> unsent_;
  int unsent_to_ = 0;
};

static_assert(transport<datagrams>);

int main() {
  return launch(3, [](job& ranks) {
    communicator<datagrams> comm{ranks};
    const int left = (comm.rank() + comm.size() - 1) % comm.size();
    std::vector<int> out(100'000);
    std::vector<int> in(out.size());
    std::iota(out.begin(), out.end(), comm.rank());
    comm.sendrecv(out, {.to = (comm.rank() + 1) % comm.size()}, in, {.from = left});
    if (comm.rank() == 0) std::printf("%s", comm.dump().c_str());
    return in.front() == left && in.back() == left + 99'999 ? 0 : 1;
  });
}
