// The abstract socket on which sennit-ask finds out whom a rank waits for. Only the rank's own user is answered.
// It is looked at with the engine's slow work, so no message pays for it.
#pragma once

#include <sennit/base/clock.hpp>
#include <sennit/base/compilation.hpp>
#include <sennit/base/list.hpp>
#include <sennit/os/descriptor.hpp>

#include <chrono>
#include <cstdint>

namespace sennit::detail {

class query_server {
 public:
  // A wait that has no operation to tell its source, as a blocking probe. The engine's lock guards both ends of its
  // life.
  class wait_note : public link {
   public:
    wait_note(query_server& server, int job_rank) noexcept : link{}, source_(job_rank) {
      server.notes_.push_back(*this);
    }
    wait_note(const wait_note&) = delete;
    wait_note& operator=(const wait_note&) = delete;
    ~wait_note() { bypass(); }

    [[nodiscard]] int source() const noexcept { return source_; }

   private:
    int source_;
  };

  // A rank that gets no socket just cannot be asked.
  [[gnu::cold]] void open(std::uint64_t id);
  void close() noexcept { socket_.reset(); }

  // Looking costs a system call, so it is done seldom.
  [[nodiscard]] bool take_turn(instant now) noexcept {
    if (now < next_look_ || !socket_) return false;
    next_look_ = now + std::chrono::milliseconds(10);
    called_ = false;
    return true;
  }

  // Takes a caller in this turn, and tells whether there was one. `asker` stays empty for another user's.
  [[nodiscard, gnu::cold]] bool accept(descriptor& asker) noexcept;

  // After a call, a sleeper leaves the socket alone until the next turn. So a flood of them cannot keep it spinning.
  [[nodiscard]] int wait_fd() const noexcept { return called_ ? -1 : socket_.get(); }
  [[nodiscard]] instant wake_at() const noexcept { return called_ && socket_ ? next_look_ : never; }

  [[nodiscard]] const list<wait_note>& notes() const noexcept { return notes_; }

 private:
  descriptor socket_;
  bool called_ = false;
  instant next_look_{};
  list<wait_note> notes_;
};

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
#include <sennit/base/text.hpp>
#include <sennit/os/local_socket.hpp>

#include <poll.h>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// The name lets an asker pass over the ranks of other users and other processes without calling them.
[[gnu::noinline]] SENNIT_DECL void query_server::open(std::uint64_t id) {
  socket_ = local_name(text({"sennit-ask-", ::geteuid(), "-", ::getpid(), "-"}), id).listen();
}

[[gnu::noinline]] SENNIT_DECL bool query_server::accept(descriptor& asker) noexcept {
  pollfd waiting{socket_.get(), POLLIN, 0};
  if (::poll(&waiting, 1, 0) <= 0) return false;
  called_ = true;
  asker = descriptor(::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!asker) {
    next_look_ += std::chrono::seconds(1);  // it is short of descriptors, and the caller stays in the backlog
    return false;
  }
  if (peer_credentials(asker.get()).uid != ::geteuid()) asker.reset();
  return true;
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
