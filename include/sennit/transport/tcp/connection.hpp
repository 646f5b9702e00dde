// One established connection. An Asio socket owns it; the data goes through its native handle, because a rank spins
// on it and gathers more pieces than Asio passes in one call. Nothing here blocks, and the io_context is never run.
// Under tls, the data goes through a cipher.
#pragma once

#include <sennit/base/options/tcp.hpp>
#include <sennit/os/cipher.hpp>
#include <sennit/os/epoll_set.hpp>
#include <sennit/os/ip_address.hpp>
#include <sennit/os/keepalive.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

#include <array>
#include <climits>
#include <span>
#include <string>
#include <string_view>
#include <tuple>

namespace sennit::detail {

class tcp_connection {
 public:
  using asio_socket = boost::asio::basic_stream_socket<boost::asio::ip::tcp, boost::asio::io_context::executor_type>;

  tcp_connection(boost::asio::io_context& io, epoll_set& events, std::uint64_t label)
      : socket_(io), events_(events), label_(label) {}
  tcp_connection(const tcp_connection&) = delete;
  tcp_connection& operator=(const tcp_connection&) = delete;
  ~tcp_connection() { close(); }

  explicit operator bool() const noexcept { return fd_ >= 0; }
  [[nodiscard]] int fd() const noexcept { return fd_; }

  // Returns 0 or an errno.
  [[gnu::cold, gnu::noinline]] int adopt(cipher_socket socket, const tcp_options& settings, bool same_host) {
    int family = AF_INET;
    socklen_t size = sizeof family;
    ::getsockopt(socket.get(), SOL_SOCKET, SO_DOMAIN, &family, &size);
    protocol_ = family == AF_INET ? boost::asio::ip::tcp::v4() : boost::asio::ip::tcp::v6();
    boost::system::error_code error;
    socket_.assign(protocol_, socket.get(), error);
    if (error) return error.value();
    std::tie(fd_, cipher_) = socket.release();
    if (cipher_) cipher_->read_ahead();
    process_ = ::getpid();
    far_ = socket_.remote_endpoint(error);
    if (settings.send_buffer_bytes != 0) {
      const auto bytes = static_cast<int>(std::min<std::size_t>(settings.send_buffer_bytes, INT_MAX / 2));
      socket_.set_option(asio_socket::send_buffer_size(bytes), error);
    }
    // A system-wide low-water mark would refuse bytes that send_room() has promised.
    set_socket_option(fd_, IPPROTO_TCP, TCP_NOTSENT_LOWAT, INT_MAX);
    if (!settings.congestion_control.empty()) {
      set_congestion_control(fd_, settings.congestion_control);
    } else if (same_host) {
      set_congestion_control(fd_, "reno");
    }
    return 0;
  }

  static bool set_congestion_control(int socket, std::string_view name) noexcept {
    return ::setsockopt(socket, IPPROTO_TCP, TCP_CONGESTION, name.data(), static_cast<socklen_t>(name.size())) == 0;
  }

  // With no events it leaves the set, which would otherwise still report a hang-up. Returns false with errno set.
  bool want(std::uint32_t events) noexcept {
    if (fd_ < 0 || events == wanted_) return true;
    const bool ok = events == 0    ? events_.remove(fd_)
                    : wanted_ == 0 ? events_.add(fd_, events, label_)
                                   : events_.change(fd_, events, label_);
    if (ok) wanted_ = events;
    return ok;
  }

  // Each epoll set that holds a socket, Asio's too, adds to the time that every packet takes to arrive. So the socket
  // leaves Asio while a rank spins on it. Where that fails, it merely stays or stays out.
  [[gnu::noinline]] void lend(bool lent) noexcept {
    if (fd_ < 0 || lent != socket_.is_open()) return;
    boost::system::error_code ignored;
    if (lent) {
      socket_.release(ignored);
    } else {
      socket_.assign(protocol_, fd_, ignored);
    }
  }

  // These four return what the system call does.
  [[nodiscard]] ssize_t send(bytes_view bytes) const {
    if (cipher_) [[unlikely]]
      return cipher_->send(std::array{entry_for(bytes)});
    return ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }
  [[nodiscard]] ssize_t send(std::span<iovec> entries) const {
    const msghdr message = message_of(entries);
    return cipher_ ? cipher_->send(entries) : ::sendmsg(fd_, &message, MSG_NOSIGNAL);
  }
  [[nodiscard]] ssize_t receive(mutable_bytes bytes) const {
    if (cipher_) [[unlikely]]
      return cipher_->receive(std::array{entry_for(bytes)});
    return ::recv(fd_, bytes.data(), bytes.size(), 0);
  }
  [[nodiscard]] ssize_t receive(std::span<iovec> entries) const {
    msghdr message = message_of(entries);
    return cipher_ ? cipher_->receive(entries) : ::recvmsg(fd_, &message, 0);
  }

  // Null if it is plain.
  [[nodiscard]] const cipher* encrypted() const noexcept { return cipher_.get(); }

  // Ends the stream cleanly. False if a cipher's last record would not fit now.
  [[nodiscard]] bool end_output() const {
    if (cipher_ && send_room(fd_, send_overhead) == 0) return false;
    if (cipher_) cipher_->end_output();
    ::shutdown(fd_, SHUT_WR);
    return true;
  }

  // A forked child may hold a copy of the socket, so the stream is ended as well, unless this is that child.
  [[gnu::cold, gnu::noinline]] void close() noexcept {
    if (fd_ < 0) return;
    if (::getpid() == process_) {
      want(0);
      ::shutdown(fd_, SHUT_WR);
    }
    boost::system::error_code ignored;
    if (!socket_.is_open()) ::close(fd_);
    socket_.close(ignored);
    fd_ = -1;
    wanted_ = 0;
    cipher_.reset();
  }

  [[nodiscard, gnu::cold, gnu::noinline]] std::string far_end() const {
    return ip_endpoint{ip_address::of(far_.data()), far_.port()}.to_string();
  }

 private:
  int fd_ = -1;
  std::uint32_t wanted_ = 0;
  std::unique_ptr<cipher> cipher_;
  asio_socket socket_;
  boost::asio::ip::tcp protocol_ = boost::asio::ip::tcp::v4();
  boost::asio::ip::tcp::endpoint far_;
  epoll_set& events_;
  std::uint64_t label_;
  pid_t process_ = 0;
};

}  // namespace sennit::detail
