// A TCP socket that may lie under a cipher. The core knows ciphers only by these interfaces, which transport/tls fills.
#pragma once

#include <sennit/base/bytes.hpp>
#include <sennit/base/siphash.hpp>
#include <sennit/os/descriptor.hpp>

#include <sys/socket.h>
#include <sys/uio.h>

#include <memory>
#include <span>
#include <string>
#include <utility>

namespace sennit::detail {

// Encrypts one connection, and borrows its socket. Nothing blocks.
class cipher {
 public:
  cipher() = default;
  cipher(const cipher&) = delete;
  cipher& operator=(const cipher&) = delete;
  virtual ~cipher() = default;

  // These two answer as sendmsg and recvmsg do, and move the handshake on first. EPROTO refers to failure(). send()
  // counts only bytes that the kernel has, and the next call must start with the others.
  virtual ssize_t send(std::span<const iovec> entries) = 0;
  virtual ssize_t receive(std::span<const iovec> entries) = 0;
  // Marks the end of the stream. The peer takes any other end for a reset.
  virtual void end_output() = 0;

  // Until this call it reads no further than the record that receive() needs.
  virtual void read_ahead() = 0;
  // Whether receive() has something to give, of which the socket would show nothing.
  [[nodiscard]] virtual bool holds_input() const noexcept = 0;
  // Whether the kernel has taken any byte.
  [[nodiscard]] virtual bool has_spoken() const noexcept = 0;
  [[nodiscard]] virtual std::string failure() const = 0;
};

enum class call_side : bool { caller, callee };

// Makes the ciphers of one rank.
class keyring {
 public:
  keyring() = default;
  keyring(const keyring&) = delete;
  keyring& operator=(const keyring&) = delete;
  virtual ~keyring() = default;

  // `secret` is that of the callee's job. The keyring must outlive the result.
  [[nodiscard]] virtual std::unique_ptr<cipher> open(int socket, call_side side, const siphash_key& secret) const = 0;
};

[[nodiscard]] inline iovec entry_for(bytes_view bytes) noexcept {
  return {const_cast<std::byte*>(bytes.data()), bytes.size()};
}

[[nodiscard]] inline msghdr message_of(std::span<const iovec> entries) noexcept {
  msghdr message{};
  message.msg_iov = const_cast<iovec*>(entries.data());
  message.msg_iovlen = entries.size();
  return message;
}

class cipher_socket {
 public:
  cipher_socket() = default;
  // With null `keys` it is plain.
  cipher_socket(descriptor socket, const keyring* keys, call_side side, const siphash_key& secret)
      : socket_(std::move(socket)), cipher_(keys != nullptr && socket_ ? keys->open(get(), side, secret) : nullptr) {}

  [[nodiscard]] int get() const noexcept { return socket_.get(); }
  explicit operator bool() const noexcept { return static_cast<bool>(socket_); }
  // Null if it is plain.
  [[nodiscard]] const cipher* encrypted() const noexcept { return cipher_.get(); }

  // These two return what the system call does.
  ssize_t send(std::span<const iovec> entries) const {
    const msghdr message = message_of(entries);
    return cipher_ ? cipher_->send(entries) : ::sendmsg(get(), &message, MSG_NOSIGNAL);
  }
  [[nodiscard]] ssize_t receive(void* into, std::size_t room) const {
    const iovec entry{into, room};
    return cipher_ ? cipher_->receive({&entry, 1}) : ::recv(get(), into, room, 0);
  }

  void reset() noexcept { *this = {}; }
  [[nodiscard]] std::pair<int, std::unique_ptr<cipher>> release() noexcept {
    return {socket_.release(), std::move(cipher_)};
  }

 private:
  descriptor socket_;
  std::unique_ptr<cipher> cipher_;
};

}  // namespace sennit::detail
