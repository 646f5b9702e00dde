// The data path of the strict provider. Bytes move between processes with process_vm_readv and process_vm_writev.
#include "objects.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <span>
#include <string>

namespace strict_efa {
namespace {

constexpr int scribble = 0xe7;

std::size_t context_bytes(const endpoint& self) {
  const std::uint64_t mode = self.parent->kind->mode;
  return (mode & FI_CONTEXT2) != 0 ? sizeof(fi_context2) : (mode & FI_CONTEXT) != 0 ? sizeof(fi_context) : 0;
}

bool copy(const address& peer, bool to_peer, void* near, std::uint64_t far, std::size_t bytes) {
  const iovec local{near, bytes};
  const iovec remote{reinterpret_cast<void*>(far), bytes};  // NOLINT(performance-no-int-to-ptr): another process's
  const auto call = to_peer ? ::process_vm_writev : ::process_vm_readv;
  const ssize_t moved = call(static_cast<pid_t>(peer.process), &local, 1, &remote, 1, 0);
  require(moved >= 0 || errno != EPERM, "this host must allow process_vm_readv between the ranks");
  return moved == static_cast<ssize_t>(bytes);
}

template <class Value>
Value peek(const address& peer, std::size_t offset) {
  Value value{};
  return copy(peer, false, &value, peer.window + offset, sizeof value) ? value : Value{};
}

bool is_open(const address& peer) { return peek<std::uint64_t>(peer, offsetof(device_window, life)) == peer.life; }

registration* check_descriptor(endpoint& self, const iovec& piece, void* descriptor, std::uint64_t right) {
  if ((self.parent->memory_mode & FI_MR_LOCAL) == 0 && (!self.parent->has_hmem || descriptor == nullptr))
    return nullptr;
  auto* memory = static_cast<registration*>(descriptor);
  require(self.parent->registrations.contains(memory), "every local buffer needs the descriptor of an open region");
  const std::uint64_t offset =
      reinterpret_cast<std::uintptr_t>(piece.iov_base) + memory->distance - memory->entry.start;
  require(offset <= memory->entry.bytes && piece.iov_len <= memory->entry.bytes - offset,
          "a buffer lies inside the region of its descriptor");
  require((memory->entry.rights & right) != 0, "a region is registered for what is done with it");
  require(memory->enabled, "a region is bound and enabled before it is used");
  return memory;
}

// Refuses until the completion queue has been read, as a provider that needs progress does.
bool refuses(endpoint& self) {
  require(self.enabled, "an endpoint is enabled before it is used");
  if (!self.must_read_queue) self.must_read_queue = std::exchange(self.may_refuse, true) && self.roll(16) == 0;
  const bool refused = self.must_read_queue || self.sends.size() + self.transfers.size() >= queue_depth;
  if (refused) ++shared_state().refusals;
  return refused;
}

void accept(endpoint& self, const work& posted) {
  const std::size_t open = self.sends.size() + self.transfers.size() + self.receives.size();
  require(open + self.queue->entries.size() < self.queue->size, "the completion queue has room for all that is posted");
  if (context_bytes(self) != 0) {
    require(posted.context != nullptr, "every operation has a context");
    require(self.contexts.insert(posted.context).second, "a context serves one operation at a time");
    std::memset(posted.context, scribble, context_bytes(self));
  }
  if (posted.action != FI_SEND && posted.action != FI_RECV) return;
  for (registration* memory : posted.memory) {
    if (memory != nullptr) ++memory->users;
  }
}

void let_go(const work& ended) {
  if (ended.action != FI_SEND && ended.action != FI_RECV) return;
  for (registration* memory : ended.memory) {
    if (memory != nullptr) --memory->users;
  }
}

void complete(endpoint& self, const work& ended, std::size_t bytes, int error) {
  const std::span context(static_cast<const unsigned char*>(ended.context), context_bytes(self));
  require(std::all_of(context.begin(), context.end(), [](int byte) { return byte == scribble; }),
          "a context belongs to the provider until its completion");
  self.contexts.erase(ended.context);
  let_go(ended);
  fi_cq_err_entry entry{};
  entry.op_context = ended.context;
  entry.flags = ended.action;
  entry.len = bytes;
  entry.err = error;
  self.queue->entries.push_back(entry);
}

address_vector::entry& peer_at(endpoint& self, fi_addr_t peer) {
  require(peer < self.peers->entries.size(), "a destination is in the address vector");
  return self.peers->entries[peer];
}

// False if there is no room. What is sent to a dead peer just vanishes.
bool announce(address_vector::entry& peer, const announcement& what) {
  if (peer.socket < 0) peer.socket = open_socket(peer.name, false);
  const std::size_t size = offsetof(announcement, injected) + (what.count == 0 ? what.bytes : 0);
  if (::send(peer.socket, &what, size, MSG_NOSIGNAL) < 0 && errno == EAGAIN) return false;
  ++shared_state().sends;
  return true;
}

ssize_t send_pieces(fid_ep* handle, const iovec* pieces, void** descriptors, std::size_t count, fi_addr_t to,
                    void* context) {
  auto& self = as<endpoint>(handle);
  require(count >= 1 && count <= self.parent->kind->entries, "a send has at most iov_limit entries");
  work posted{.action = FI_SEND, .context = context};
  announcement what{.from = self.name, .slot = 0, .count = count, .pieces = {}, .bytes = 0, .injected = {}};
  for (std::size_t index = 0; index < count; ++index) {
    posted.memory[index] = check_descriptor(self, pieces[index], descriptors ? descriptors[index] : nullptr, FI_SEND);
    what.pieces[index] = pieces[index];
    what.bytes += pieces[index].iov_len;
  }
  require(what.bytes <= self.parent->kind->send_bytes, "a send is no larger than the device's packet");
  if (refuses(self)) return -FI_EAGAIN;
  what.slot = posted.slot = self.free_slots.back();
  if (!announce(peer_at(self, to), what)) return -FI_EAGAIN;
  self.free_slots.pop_back();
  accept(self, posted);
  self.sends.push_back(posted);
  shared_state().gathered_bytes += what.bytes - pieces[0].iov_len;
  return 0;
}

ssize_t send_one(fid_ep* handle, const void* buffer, std::size_t bytes, void* descriptor, fi_addr_t to, void* context) {
  const iovec piece{const_cast<void*>(buffer), bytes};
  return send_pieces(handle, &piece, &descriptor, 1, to, context);
}

ssize_t inject(fid_ep* handle, const void* buffer, std::size_t bytes, fi_addr_t to) {
  auto& self = as<endpoint>(handle);
  require(bytes <= self.parent->kind->inject_bytes, "an inject is no larger than inject_size");
  // The device completes an inject too, and frees its place in the send queue only when that entry is read.
  require(self.parent->kind->fabric != "efa-direct" || self.queue->size >= direct_send_depth + self.receives.size(),
          "injects need a completion queue with room for the whole send queue");
  announcement what{.from = self.name, .slot = 0, .count = 0, .pieces = {}, .bytes = bytes, .injected = {}};
  std::memcpy(what.injected.data(), buffer, bytes);
  return !refuses(self) && announce(peer_at(self, to), what) ? 0 : -FI_EAGAIN;
}

ssize_t receive(fid_ep* handle, void* buffer, std::size_t bytes, void* descriptor, fi_addr_t /*from*/, void* context) {
  auto& self = as<endpoint>(handle);
  require(self.enabled, "an endpoint is enabled before it is used");
  work posted{.action = FI_RECV, .context = context, .near = {buffer, bytes}};
  posted.memory[0] = check_descriptor(self, posted.near, descriptor, FI_RECV);
  if (self.receives.size() >= queue_depth) return -FI_EAGAIN;
  accept(self, posted);
  self.receives.push_back(posted);
  return 0;
}

ssize_t transfer(std::uint64_t action, fid_ep* handle, const fi_msg_rma* wanted, std::uint64_t flags) {
  auto& self = as<endpoint>(handle);
  require(self.parent->has_rma, "RMA is used only where it was granted");
  require(wanted->iov_count == 1 && wanted->rma_iov_count == 1, "a transfer has one entry at each end");
  require((flags & (FI_FENCE | FI_INJECT)) == 0, "a transfer is neither fenced nor injected");
  work posted{.action = action, .context = wanted->context, .near = *wanted->msg_iov, .far = *wanted->rma_iov};
  require(posted.near.iov_len == posted.far.len && posted.far.len <= rma_bytes, "a transfer is of at most 1 GiB");
  posted.memory[0] = check_descriptor(self, posted.near, wanted->desc ? *wanted->desc : nullptr, action);
  if (posted.memory[0] != nullptr)
    posted.near.iov_base = static_cast<std::byte*>(posted.near.iov_base) + posted.memory[0]->distance;
  posted.peer = peer_at(self, wanted->addr).name;
  if (refuses(self)) return -FI_EAGAIN;
  accept(self, posted);
  if (action == FI_WRITE && (flags & FI_DELIVERY_COMPLETE) == 0) {
    const auto* bytes = static_cast<std::byte*>(posted.near.iov_base);
    posted.held.assign(bytes, bytes + posted.near.iov_len);
    posted.completed = true;
    complete(self, posted, 0, 0);
  }
  self.transfers.push_back(std::move(posted));
  return 0;
}

ssize_t read_one(fid_ep* handle, void* buffer, std::size_t bytes, void* descriptor, fi_addr_t from, std::uint64_t place,
                 std::uint64_t key, void* context) {
  const iovec near{buffer, bytes};
  const fi_rma_iov far{place, bytes, key};
  const fi_msg_rma wanted{&near, &descriptor, 1, from, &far, 1, context, 0};
  return transfer(FI_READ, handle, &wanted, 0);
}

// Raised before the key is read. The owner withdraws the key before it reads the flag, so one of them sees the other.
class writing_flag {
 public:
  writing_flag(const address& peer, std::size_t place, bool raised)
      : peer_(peer), far_(raised ? peer.window + offsetof(device_window, writing) + place : 0) {
    set(1);
  }
  writing_flag(const writing_flag&) = delete;
  writing_flag& operator=(const writing_flag&) = delete;
  ~writing_flag() { set(0); }

 private:
  void set(std::uint8_t value) const {
    if (far_ != 0) copy(peer_, true, &value, far_, 1);
    shared_state().written_bytes += 0;  // a full barrier
  }

  address peer_;
  std::uint64_t far_;
};

// Gives the error number. The target's process takes no part.
int carry_out(endpoint& self, work& job) {
  const bool writes = job.action == FI_WRITE;
  if (!job.completed && job.memory[0] != nullptr && !self.parent->registrations.contains(job.memory[0]))
    return FI_EINVAL;
  if (!is_open(job.peer)) return FI_ECONNABORTED;
  const auto known = peek<decltype(device_window::known)>(job.peer, offsetof(device_window, known));
  const auto place_of_self =
      static_cast<std::size_t>(std::find(known.begin(), known.end(), self.name.life) - known.begin());
  if (place_of_self == known.size()) return FI_EHOSTUNREACH;
  const writing_flag flag(job.peer, place_of_self, writes);
  const std::size_t place = offsetof(device_window, keys) + job.far.key % most_keys * sizeof(device_window::key);
  const auto key = peek<device_window::key>(job.peer, place);
  const std::uint64_t offset = job.far.addr - key.origin;
  if (key.value != job.far.key || (key.rights & (writes ? FI_REMOTE_WRITE : FI_REMOTE_READ)) == 0 ||
      offset > key.bytes || job.far.len > key.bytes - offset) {
    return FI_EACCES;
  }
  if (!copy(job.peer, writes, job.completed ? job.held.data() : job.near.iov_base, key.start + offset, job.far.len)) {
    return FI_EIO;
  }
  (writes ? shared_state().written_bytes : shared_state().read_bytes) += job.far.len;
  return writes || peek<device_window::key>(job.peer, place).value == job.far.key ? 0 : FI_EACCES;
}

void deliver(endpoint& self, const announcement& what) {
  const work slot = self.receives.front();
  const std::size_t bytes = std::min(what.bytes, slot.near.iov_len);
  auto* const target = static_cast<std::byte*>(slot.near.iov_base);
  if (what.count == 0) {
    std::memcpy(target, what.injected.data(), bytes);
  } else {
    std::size_t filled = 0;
    for (const iovec& piece : std::span(what.pieces).first(what.count)) {
      const std::size_t part = std::min(piece.iov_len, bytes - filled);
      if (!copy(what.from, false, target + filled, reinterpret_cast<std::uintptr_t>(piece.iov_base), part)) {
        return raise_event(self, FI_ECONNABORTED);
      }
      filled += part;
    }
    if (!is_open(what.from)) return raise_event(self, FI_ECONNABORTED);
    std::uint8_t yes = 1;
    copy(what.from, true, &yes, what.from.window + offsetof(device_window, taken) + what.slot, 1);
  }
  self.receives.pop_front();
  complete(self, slot, bytes, bytes < what.bytes ? FI_ETRUNC : 0);
}

}  // namespace

int open_socket(const address& name, bool listens) {
  sockaddr_un place{.sun_family = AF_UNIX, .sun_path = {}};
  const std::string path = "sennit-strict-efa-" + std::to_string(name.life);
  path.copy(&place.sun_path[1], path.size());
  const int socket = ::socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  const int result = (listens ? ::bind : ::connect)(socket, reinterpret_cast<sockaddr*>(&place), sizeof place);
  require(socket >= 0 && (result == 0 || !listens), "the kernel gives a socket");
  return socket;
}

void progress(endpoint& self) {
  if (const int error = shared_state().next_event.exchange(0); error != 0) raise_event(self, error);
  if (std::exchange(self.must_read_queue, false)) self.may_refuse = false;
  for (announcement next; self.announced.size() < 32 && ::recv(self.socket, &next, sizeof next, 0) > 0;) {
    self.announced.push_back(next);
  }
  for (std::size_t turns = 1 + self.roll(8); turns != 0 && !self.announced.empty() && !self.receives.empty(); --turns) {
    const auto chosen = self.announced.begin() + static_cast<std::ptrdiff_t>(self.roll(self.announced.size()));
    if (chosen != self.announced.begin()) ++shared_state().overtakings;
    deliver(self, *chosen);
    self.announced.erase(chosen);
  }
  std::erase_if(self.sends, [&](const work& sent) {
    std::atomic<std::uint8_t>& taken = self.parent->window->taken[sent.slot];
    if (taken.load() == 0) return false;
    taken.store(0);
    self.free_slots.push_back(sent.slot);
    complete(self, sent, 0, 0);
    return true;
  });
  if (self.transfers.empty()) return;
  std::swap(self.transfers[self.roll(self.transfers.size())], self.transfers.back());
  work& job = self.transfers.back();
  if (job.completed && self.roll(64) != 0) return;
  const int error = carry_out(self, job);
  if (!job.completed) complete(self, job, 0, error);
  self.transfers.pop_back();
}

void abandon_work(endpoint& self) {
  for (const work& posted : self.sends) let_go(posted);
  for (const work& posted : self.receives) let_go(posted);
}

fi_ops_msg* message_calls() {
  static fi_ops_msg calls = [] {
    fi_ops_msg table{};
    table.size = sizeof table;
    table.recv = receive;
    table.send = send_one;
    table.sendv = send_pieces;
    table.inject = inject;
    return table;
  }();
  return &calls;
}

fi_ops_rma* rma_calls() {
  static fi_ops_rma calls = [] {
    fi_ops_rma table{};
    table.size = sizeof table;
    table.read = read_one;
    table.readmsg = [](fid_ep* from, const fi_msg_rma* what, std::uint64_t how) {
      return transfer(FI_READ, from, what, how);
    };
    table.writemsg = [](fid_ep* from, const fi_msg_rma* what, std::uint64_t how) {
      return transfer(FI_WRITE, from, what, how);
    };
    return table;
  }();
  return &calls;
}

}  // namespace strict_efa
