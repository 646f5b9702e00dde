// What the machine allows with no library: no matching, no errors, no sleep, and both sides know every size.
#include <linux/futex.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <bit>
#include <cerrno>
#include <cstring>

#include "stacks/loopback.hpp"
#include "workloads/entries.hpp"

namespace bench {
namespace {

// A ring of equal slots each way. A short message shares a cache line with its stamp. A long one is aligned, and goes
// in chunks, so that the copy in and the copy out overlap.
class bare_ring {
 public:
  struct request {};

  explicit bare_ring(trial& run)
      : chunk_(run.size() <= 4096 ? std::max(run.size(), std::size_t{8})
                                  : std::clamp(run.size() / 4, std::size_t{4096}, std::size_t{32768})),
        offset_(chunk_ <= 120 ? 8 : 64),
        slot_bytes_((offset_ + chunk_ + 63) / 64 * 64),
        slots_(std::min(std::bit_floor(ring_bytes / slot_bytes_), std::size_t{1024})),
        out_(&run.scratch()[run.rank() == 0 ? 0 : ring_bytes + header_bytes]),
        in_(&run.scratch()[run.rank() == 0 ? ring_bytes + header_bytes : 0]) {}

  void send(bytes data, int, int) {
    do {
      while (sent_ - known_taken_ == slots_) known_taken_ = word(out_).load(std::memory_order_acquire);
      const std::size_t length = std::min(chunk_, data.size());
      std::byte* const place = slot(out_, sent_);
      copy(place + offset_, data.data(), length);
      word(place).store(++sent_, std::memory_order_release);
      data = data.subspan(length);
    } while (!data.empty());
  }

  void recv(bytes data, int, int) {
    do {
      std::byte* const place = slot(in_, taken_++);
      while (word(place).load(std::memory_order_acquire) != taken_) {
      }
      const std::size_t length = std::min(chunk_, data.size());
      copy(data.data(), place + offset_, length);
      if ((taken_ & (slots_ / 8 - 1)) == 0) word(in_).store(taken_, std::memory_order_release);
      data = data.subspan(length);
    } while (!data.empty());
  }

  request isend(bytes data, int to, int tag) { return send(data, to, tag), request{}; }
  request irecv(bytes data, int from, int tag) { return recv(data, from, tag), request{}; }
  static void wait_all(std::vector<request>&) {}

 private:
  static constexpr std::size_t header_bytes = 4096, ring_bytes = (1 << 20) + 4096;

  static std::atomic_ref<std::uint64_t> word(std::byte* place) noexcept {
    return std::atomic_ref(*reinterpret_cast<std::uint64_t*>(place));
  }
  static void copy(std::byte* to, const std::byte* from, std::size_t length) noexcept {
    if (length != 0) std::memcpy(to, from, length);
  }
  std::byte* slot(std::byte* ring, std::uint64_t position) const noexcept {
    return ring + header_bytes + (position & (slots_ - 1)) * slot_bytes_;
  }

  std::size_t chunk_, offset_, slot_bytes_, slots_;
  std::byte *out_, *in_;  // each starts with the count of slots that its reader has taken
  std::uint64_t sent_ = 0, known_taken_ = 0, taken_ = 0;
};

// One loopback connection, polled without sleeping.
class bare_socket {
 public:
  explicit bare_socket(trial& run) : run_(run), socket_(connect_over_loopback(run)) {}

  void send(bytes data, int, int) {
    move(data,
         [&](bytes rest) { return ::send(socket_.get(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL); });
  }
  void recv(bytes data, int, int) {
    move(data, [&](bytes rest) { return ::recv(socket_.get(), rest.data(), rest.size(), MSG_DONTWAIT); });
  }

 private:
  void move(bytes data, auto call) {
    std::byte marker{};  // a stream cannot carry an empty message
    if (data.empty()) data = bytes_of(marker);
    while (!data.empty()) {
      const ssize_t moved = call(data);
      run_.check(moved > 0 || (moved < 0 && errno == EAGAIN), "the connection broke");
      if (moved > 0) data = data.subspan(static_cast<std::size_t>(moved));
    }
  }

  trial& run_;
  sennit::detail::descriptor socket_;
};

// A one-word mailbox for each rank, and a sleep in the kernel: the price of a context switch.
class bare_futex {
 public:
  explicit bare_futex(trial& run)
      : boxes_(reinterpret_cast<mailbox*>(run.scratch().data())), mine_(boxes_[run.rank()]) {}

  void send(bytes data, int to, int) {
    std::memcpy(&boxes_[to].word, data.data(), sizeof(mailbox::word));
    boxes_[to].full.store(1, std::memory_order_release);
    syscall(SYS_futex, &boxes_[to].full, FUTEX_WAKE, 1);
  }
  void recv(bytes data, int, int) {
    while (mine_.full.exchange(0, std::memory_order_acquire) == 0)
      syscall(SYS_futex, &mine_.full, FUTEX_WAIT, 0, nullptr);
    std::memcpy(data.data(), &mine_.word, sizeof(mailbox::word));
  }

 private:
  struct mailbox {
    std::atomic<std::uint32_t> full;
    std::uint64_t word;
  };

  mailbox* boxes_;
  mailbox& mine_;
};

const entry beside_shm{.column = "floor", .stack = "shm", .baseline = true, .local_only = true};
const entry beside_tcp{.column = "socket", .stack = "tcp", .baseline = true, .local_only = true};
const std::array floors{
    enlist(ping_pong_entries<bare_ring>(beside_shm)),
    enlist(entry_for<bare_ring, stream>("stream", beside_shm)),
    enlist(entry_for<bare_futex, token>("token", beside_shm)),
    enlist(ping_pong_entries<bare_socket>(beside_tcp)),
};

}  // namespace
}  // namespace bench
