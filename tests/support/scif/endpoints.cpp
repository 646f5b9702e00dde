// The double's ports, connections and byte streams.
#include <sennit/os/local_socket.hpp>
#include <sennit/os/mapping.hpp>

#include "objects.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <climits>
#include <string>

namespace scif_double {
namespace {

using phase = endpoint::phase;
using sennit::detail::descriptor;
using sennit::detail::local_message;

constexpr int stream_bytes = 4096;

// A connector sends this much into a tiny buffer, so that it is not writable until it has been accepted.
using ballast = std::array<char, 2048>;

// Keeps test programs that run side by side apart.
const pid_t network = ::getpid();

// Shared by the processes that are forked from this one.
auto* const queued_connects = static_cast<std::atomic<int>*>(
    ::mmap(nullptr, sizeof(std::atomic<int>), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));

struct socket_name {
  explicit socket_name(scif_portID port) {
    const std::string name =
        "scif-double-" + std::to_string(network) + "-" + std::to_string(port.node) + "-" + std::to_string(port.port);
    name.copy(address.sun_path + 1, name.size());
  }
  [[nodiscard]] const sockaddr* get() const noexcept { return reinterpret_cast<const sockaddr*>(&address); }

  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
};

short events_on(int socket, short wanted, int milliseconds) {
  pollfd entry{socket, wanted, 0};
  return ::poll(&entry, 1, milliseconds) > 0 ? entry.revents : short{0};
}

void set_send_buffer(int socket, int bytes) { ::setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes); }

std::shared_ptr<endpoint> enter(int socket) {
  auto made = std::make_shared<endpoint>();
  made->socket = socket;
  const std::lock_guard lock(endpoints().mutex);
  return endpoints().open[socket] = made;
}

connection* map_connection(int file) {
  void* const memory = ::mmap(nullptr, sizeof(connection), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  return memory == MAP_FAILED ? nullptr : static_cast<connection*>(memory);
}

void take_side(endpoint& end, connection* shared, std::size_t side) {
  const std::lock_guard lock(endpoints().mutex);
  end.shared = shared;
  end.side = side;
  end.own().name = {shared_state().node, end.port};
  end.own().process = ::getpid();
}

int start_connecting(endpoint& end, scif_portID target) {
  if (target.node > 1) return refuse(ENODEV);
  if (end.state == phase::open && scif_bind(end.socket, 0) < 0) return -1;
  const descriptor file = sennit::detail::make_sealed_memory("scif-double", sizeof(connection));
  connection* const shared = file ? map_connection(file.get()) : nullptr;
  if (shared == nullptr) return -1;
  pthread_mutexattr_t kind;
  ::pthread_mutexattr_init(&kind);
  ::pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
  ::pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
  ::pthread_mutex_init(&shared->mutex, &kind);
  take_side(end, shared, 0);
  shared->queued = shared_state().one_connect_queue;
  if (shared->queued) ++*queued_connects;

  ballast filler{};
  set_send_buffer(end.socket, 1);
  if (::connect(end.socket, socket_name(target).get(), sizeof(sockaddr_un)) != 0 ||
      !local_message(filler.data(), 1).send(end.socket, file.get()) ||
      ::send(end.socket, filler.data(), filler.size(), MSG_NOSIGNAL) < 0) {
    return refuse(ECONNREFUSED);
  }
  end.state = phase::connecting;
  return 0;
}

// 0 if it would have to wait.
int send_some(const endpoint& end, const char* bytes, int length) {
  length = std::min(length, stream_bytes - end.far().unread);
  if (length == 0) return (events_on(end.socket, POLLRDHUP, 0) & POLLRDHUP) != 0 ? refuse(ECONNRESET) : 0;
  const auto sent =
      static_cast<int>(::send(end.socket, bytes, static_cast<std::size_t>(length), MSG_NOSIGNAL | MSG_DONTWAIT));
  if (sent < 0) return errno == EAGAIN ? 0 : refuse(ECONNRESET);
  end.far().unread += sent;
  return sent;
}

int receive_some(const endpoint& end, char* bytes, int length) {
  const auto got = static_cast<int>(::recv(end.socket, bytes, static_cast<std::size_t>(length), MSG_DONTWAIT));
  if (got <= 0) return got < 0 && errno == EAGAIN ? 0 : refuse(ECONNRESET);
  end.own().unread -= got;
  return got;
}

template <class Step>
int stream(scif_epd_t descriptor, void* bytes, int length, int flags, Step step) {
  const auto end = find_connected(descriptor);
  if (!end) return -1;
  if (length < 0 || (flags & ~SCIF_SEND_BLOCK) != 0) return refuse(EINVAL);
  int moved = 0;
  while (moved < length) {
    const int more = step(*end, static_cast<char*>(bytes) + moved, length - moved);
    if (more < 0) return moved != 0 ? moved : -1;
    moved += more;
    if (flags == 0) break;
    if (more == 0) ::usleep(100);
  }
  return moved;
}

}  // namespace

state& shared_state() noexcept {
  static state one;
  return one;
}

endpoint_table& endpoints() {
  static auto* const table = new endpoint_table;  // munmap() may ask after static objects have gone
  return *table;
}

endpoint::~endpoint() {
  if (shared != nullptr) unmap(reinterpret_cast<std::uintptr_t>(shared), sizeof(connection));
}

std::shared_ptr<endpoint> find(scif_epd_t descriptor) {
  const std::lock_guard lock(endpoints().mutex);
  const auto found = endpoints().open.find(descriptor);
  if (found != endpoints().open.end()) return found->second;
  refuse(::fcntl(descriptor, F_GETFD) < 0 ? EBADF : ENOTTY);
  return nullptr;
}

std::shared_ptr<endpoint> find_connected(scif_epd_t descriptor) {
  auto end = find(descriptor);
  if (!end || end->state == phase::connected) return end;
  refuse(ENOTCONN);
  return nullptr;
}

std::shared_ptr<endpoint> find_live(scif_epd_t descriptor) {
  auto end = find_connected(descriptor);
  if (!end || (!end->far().closed && (events_on(end->socket, POLLRDHUP, 0) & POLLRDHUP) == 0)) return end;
  refuse(ECONNRESET);
  return nullptr;
}

}  // namespace scif_double

using namespace scif_double;

scif_epd_t scif_open() {
  if (!shared_state().has_driver) return refuse(ENOENT);
  ::prctl(PR_SET_PTRACER, network);  // where Yama is on, lets the test's other processes copy to and from this one
  const int socket = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  return socket < 0 ? SCIF_OPEN_FAILED : enter(socket)->socket;
}

int scif_close(scif_epd_t epd) {
  const auto end = find(epd);
  if (!end) return -1;
  {
    const std::lock_guard lock(endpoints().mutex);
    endpoints().open.erase(epd);
  }
  if (end->shared != nullptr && end->own().process == ::getpid()) {
    close_windows(*end);
    ::shutdown(epd, SHUT_RDWR);
  }
  return ::close(epd);
}

int scif_bind(scif_epd_t epd, uint16_t pn) {
  const auto end = find(epd);
  if (!end) return -1;
  if (end->state != phase::open) return refuse(EINVAL);
  if (pn != 0 && pn < SCIF_ADMIN_PORT_END) return refuse(EACCES);
  for (int port = pn != 0 ? pn : SCIF_PORT_RSVD; port <= UINT16_MAX; ++port) {
    end->port = static_cast<std::uint16_t>(port);
    if (::bind(epd, socket_name({shared_state().node, end->port}).get(), sizeof(sockaddr_un)) == 0) {
      end->state = phase::bound;
      return port;
    }
    if (pn != 0) return refuse(EINVAL);
  }
  return refuse(ENOSPC);
}

int scif_listen(scif_epd_t epd, int backlog) {
  const auto end = find(epd);
  if (!end) return -1;
  if (end->state != phase::bound) return refuse(end->state == phase::open ? EINVAL : EISCONN);
  end->state = phase::listening;
  return ::listen(epd, backlog);
}

int scif_connect(scif_epd_t epd, scif_portID* dst) {
  const auto end = find(epd);
  if (!end) return -1;
  if (end->state == phase::listening) return refuse(EOPNOTSUPP);
  if (end->state == phase::connected) return refuse(EISCONN);
  const bool blocks = (::fcntl(epd, F_GETFL) & O_NONBLOCK) == 0;
  if (end->state != phase::connecting) {
    if (start_connecting(*end, *dst) != 0) return -1;
    if (!blocks) return refuse(EINPROGRESS);
  }
  if (events_on(epd, POLLOUT, blocks ? -1 : 0) == 0) return refuse(blocks ? EINTR : EINPROGRESS);
  while (!blocks && end->shared->queued && *queued_connects != 0) ::usleep(100);
  if (!end->shared->accepted) return refuse(ECONNREFUSED);
  set_send_buffer(epd, 1 << 20);
  end->state = phase::connected;
  ++shared_state().connections;
  return end->port;
}

int scif_accept(scif_epd_t epd, scif_portID* peer, scif_epd_t* newepd, int flags) {
  const auto listener = find(epd);
  if (!listener) return -1;
  if (listener->state != phase::listening || peer == nullptr || newepd == nullptr || (flags & ~SCIF_ACCEPT_SYNC) != 0) {
    return refuse(EINVAL);
  }
  for (;;) {
    if (events_on(epd, POLLIN, flags != 0 ? -1 : 0) == 0) return refuse(flags != 0 ? EINTR : EAGAIN);
    descriptor socket(::accept(epd, nullptr, nullptr));  // not close-on-exec, like the real one
    if (!socket) return -1;
    ballast filler;
    descriptor file;
    if (local_message(filler.data(), 1).receive(socket.get(), file) != 1) continue;
    connection* const shared = map_connection(file.get());
    if (shared == nullptr) return -1;
    const auto end = enter(socket.release());
    end->port = listener->port;
    end->state = phase::connected;
    take_side(*end, shared, 1);
    shared->accepted = true;
    if (shared->queued) --*queued_connects;
    ::recv(end->socket, filler.data(), filler.size(), MSG_WAITALL);
    ++shared_state().connections;
    *peer = end->far().name;
    *newepd = end->socket;
    return 0;
  }
}

int scif_send(scif_epd_t epd, void* msg, int len, int flags) { return stream(epd, msg, len, flags, send_some); }
int scif_recv(scif_epd_t epd, void* msg, int len, int flags) { return stream(epd, msg, len, flags, receive_some); }

int scif_get_nodeIDs(uint16_t* nodes, int len, uint16_t* self) {
  if (!shared_state().has_driver) return refuse(ENOENT);
  for (std::uint16_t node = 0; node < std::min(len, 2); ++node) nodes[node] = node;
  *self = shared_state().node;
  return 2;
}

int scif_poll(scif_pollepd* epds, unsigned int nepds, long timeout) {
  for (unsigned index = 0; index < nepds; ++index) {
    if (!find(epds[index].epd)) return -1;
  }
  return ::poll(reinterpret_cast<pollfd*>(epds), nepds, static_cast<int>(std::clamp<long>(timeout, -1, INT_MAX)));
}
