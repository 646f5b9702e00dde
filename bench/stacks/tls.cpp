// TLS, with default policies, beside a bare OpenSSL stream.
#include <sennit/transport/tls.hpp>

#include <fcntl.h>

#include "stacks/link.hpp"
#include "stacks/loopback.hpp"

namespace bench {
namespace {

// SSL_write and SSL_read on one loopback socket, polled without sleeping. It has tls's cipher and congestion control,
// and reads ahead.
class bare_openssl {
 public:
  struct request {};

  explicit bare_openssl(trial& run) : run_(run), socket_(connect_over_loopback(run)) {
    sennit::detail::tcp_connection::set_congestion_control(socket_.get(), "reno");
    SSL_set_fd(session_.get(), socket_.get());
    SSL_set_ciphersuites(session_.get(), "TLS_AES_128_GCM_SHA256");
    SSL_set_num_tickets(session_.get(), 0);
    SSL_set_read_ahead(session_.get(), 1);
    SSL_set_psk_server_callback(session_.get(), key);
    SSL_set_psk_client_callback(session_.get(),
                                [](SSL* session, const char*, char* name, unsigned, unsigned char* out, unsigned room) {
                                  std::memcpy(name, "bench", sizeof "bench");
                                  return key(session, name, out, room);
                                });
    run.check((run.rank() == 0 ? SSL_accept : SSL_connect)(session_.get()) == 1, "the TLS handshake failed");
    ::fcntl(socket_.get(), F_SETFL, O_NONBLOCK);
  }

  void send(bytes data, int, int) { move(data, SSL_write_ex); }
  void recv(bytes data, int, int) { move(data, SSL_read_ex); }
  request isend(bytes data, int to, int tag) { return send(data, to, tag), request{}; }
  request irecv(bytes data, int from, int tag) { return recv(data, from, tag), request{}; }
  static void wait_all(std::vector<request>&) {}

 private:
  static unsigned key(SSL*, const char*, unsigned char* out, unsigned) {
    constexpr unsigned size = 32;
    std::memset(out, 1, size);
    return size;
  }

  void move(bytes data, auto call) {
    std::byte marker{};  // a stream cannot carry an empty message
    if (data.empty()) data = bytes_of(marker);
    for (std::size_t moved = 0; !data.empty(); data = data.subspan(std::exchange(moved, 0))) {
      if (call(session_.get(), data.data(), data.size(), &moved) == 1) continue;
      const int why = SSL_get_error(session_.get(), 0);
      run_.check(why == SSL_ERROR_WANT_READ || why == SSL_ERROR_WANT_WRITE, "the connection broke");
    }
  }

  trial& run_;
  sennit::detail::descriptor socket_;
  sennit::detail::openssl_owner<SSL_CTX, SSL_CTX_free> context_{SSL_CTX_new(TLS_method())};
  sennit::detail::openssl_owner<SSL, SSL_free> session_{SSL_new(context_.get())};
};

const entry beside_tls{.column = "openssl", .stack = "tls", .baseline = true, .local_only = true};
const std::array tls_entries{
    enlist(stack_entries<sennit::communicator<sennit::tls>>("tls")),
    enlist(ping_pong_entries<bare_openssl>(beside_tls)),
    enlist(entry_for<bare_openssl, stream>("stream", beside_tls)),
};

}  // namespace
}  // namespace bench
