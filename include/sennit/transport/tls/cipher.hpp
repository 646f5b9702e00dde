// One TLS session on a non-blocking socket. OpenSSL writes its records into a buffer, from which several leave in one
// system call, and it reads as many as have come.
#pragma once

#include <sennit/os/cipher.hpp>
#include <sennit/transport/tls/openssl.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

namespace sennit::detail {

class tls_cipher final : public cipher {
 public:
  using method_owner = openssl_owner<BIO_METHOD, BIO_meth_free>;

  // How OpenSSL reaches a cipher's socket. Its own way would raise SIGPIPE.
  [[nodiscard]] static method_owner make_method() {
    method_owner method(allocated(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "sennit")));
    BIO_meth_set_read(method.get(), [](BIO* line, char* into, int room) { return of(line).read(line, into, room); });
    BIO_meth_set_write(method.get(), [](BIO* line, const char* from, int size) { return of(line).queue(from, size); });
    BIO_meth_set_ctrl(method.get(), [](BIO*, int what, long, void*) { return what == BIO_CTRL_FLUSH ? 1L : 0L; });
    return method;
  }

  tls_cipher(SSL_CTX* context, const BIO_METHOD* method, int socket, call_side side, const siphash_key& secret)
      : session_(allocated(SSL_new(context))), secret_(secret), socket_(socket) {
    BIO* const line = allocated(BIO_new(method));
    BIO_set_data(line, this);
    BIO_set_init(line, 1);
    SSL_set_bio(session(), line, line);
    SSL_set_default_read_buffer_len(session(), read_bytes);
    side == call_side::caller ? SSL_set_connect_state(session()) : SSL_set_accept_state(session());
    // OpenSSL takes a pre-shared key for a resumed session, which a callee that verifies refuses without a context.
    constexpr unsigned char any_context = 0;
    if (side == call_side::callee) SSL_set_session_id_context(session(), &any_context, 1);
  }

  [[nodiscard]] static const siphash_key& secret_of(const SSL* session) noexcept {
    return of(SSL_get_rbio(session)).secret_;
  }

  ssize_t send(std::span<const iovec> entries) override {
    if (!established_ && !shake_hands()) return stop(0);
    std::size_t taken = 0;
    for (plain_text rest{entries, sealed_}; flush(); burst_ += sealed_) {
      taken += std::exchange(sealed_, 0);
      if (rest.piece().empty()) break;
      if (!seal_batch(rest, std::clamp(burst_ / 2, record_bytes, batch_bytes))) return stop(0);
    }
    return taken != 0 || begin_ == end_ ? static_cast<ssize_t>(taken) : -1;
  }

  ssize_t receive(std::span<const iovec> entries) override {
    if (!established_ && !shake_hands()) return stop(0);
    starved_ = dry_ = false;
    burst_ = 0;
    std::size_t total = 0;
    for (plain_text rest{entries}; !rest.piece().empty();) {
      std::size_t count = 0;
      if (error_ != 0 || SSL_read_ex(session(), rest.piece().data(), rest.piece().size(), &count) != 1) {
        note_refusal();
        return stop(total);
      }
      total += count;
      rest.skip(count);
      if (dry_ && SSL_has_pending(session()) == 0) break;
    }
    return static_cast<ssize_t>(total);
  }

  void end_output() override {
    if (SSL_shutdown(session()) < 0) ERR_clear_error();
    flush();
  }

  void read_ahead() override { SSL_set_read_ahead(session(), 1); }

  [[nodiscard]] bool holds_input() const noexcept override {
    return error_ != 0 || (!starved_ && SSL_has_pending(session()) != 0);
  }
  [[nodiscard]] bool has_spoken() const noexcept override { return spoken_; }
  [[nodiscard]] std::string failure() const override { return explain_tls_failure(session(), failure_); }

 private:
  static constexpr std::size_t record_bytes = SSL3_RT_MAX_PLAIN_LENGTH;
  // The receiver opens one batch while the sender seals the next. So a burst's batches start at a record, and grow.
  static constexpr std::size_t batch_bytes = 128 * kib;
  static constexpr std::size_t queue_bytes = batch_bytes + 2 * record_bytes;
  static constexpr std::size_t read_bytes = 128 * kib;
  // TLS allows about 2^24 records under one AES-GCM key, and OpenSSL 3.0 does not count them.
  static constexpr unsigned records_per_key = 1 << 16;
  static constexpr int clean_end = -1;

  // What is left of a call's entries.
  struct plain_text {
    std::span<const iovec> entries;
    std::size_t offset = 0;

    [[nodiscard]] mutable_bytes piece() noexcept {
      for (; !entries.empty() && offset >= entries[0].iov_len; entries = entries.subspan(1))
        offset -= entries[0].iov_len;
      if (entries.empty()) return {};
      return {static_cast<std::byte*>(entries[0].iov_base) + offset, entries[0].iov_len - offset};
    }
    void skip(std::size_t bytes) noexcept { offset += bytes; }
  };

  static tls_cipher& of(BIO* line) noexcept { return *static_cast<tls_cipher*>(BIO_get_data(line)); }
  [[nodiscard]] SSL* session() const noexcept { return session_.get(); }

  int read(BIO* line, char* into, int room) noexcept {
    BIO_clear_retry_flags(line);
    const ssize_t count = ::recv(socket_, into, static_cast<std::size_t>(room), 0);
    dry_ = count < room;
    if (count > 0) return static_cast<int>(count);
    starved_ = true;
    if (count == 0 || errno != EAGAIN) error_ = count == 0 ? ECONNRESET : errno;
    BIO_set_retry_read(line);
    return -1;
  }

  int queue(const char* from, int size) noexcept {
    if (static_cast<std::size_t>(size) > queue_bytes - end_) return -1;
    std::memcpy(&queue_[end_], from, static_cast<std::size_t>(size));
    end_ += static_cast<std::size_t>(size);
    return size;
  }

  // Tells whether the kernel has every record, and leaves errno set if not.
  bool flush() noexcept {
    if (begin_ == end_) return true;
    const ssize_t count = ::send(socket_, &queue_[begin_], end_ - begin_, MSG_NOSIGNAL);
    if (count < 0) return false;
    spoken_ = true;
    begin_ += static_cast<std::size_t>(count);
    if (begin_ != end_) return errno = EAGAIN, false;
    begin_ = end_ = 0;
    return true;
  }

  // Short pieces share a record.
  bool seal_batch(plain_text& rest, std::size_t bytes) noexcept {
    std::array<std::byte, record_bytes> joined;  // NOLINT(*-member-init): filled as far as it is used
    for (bytes_view record; sealed_ < bytes && !(record = rest.piece()).empty(); sealed_ += record.size()) {
      if (record.size() >= record_bytes || rest.entries.size() == 1) {
        record = record.first(std::min(record.size(), record_bytes));
        rest.skip(record.size());
      } else {
        record = join(rest, joined);
      }
      if (++records_ % records_per_key == 0) SSL_key_update(session(), SSL_KEY_UPDATE_NOT_REQUESTED);
      if (SSL_write(session(), record.data(), static_cast<int>(record.size())) <= 0) return note_failure(), false;
    }
    return true;
  }

  static bytes_view join(plain_text& rest, mutable_bytes room) noexcept {
    std::size_t size = 0;
    for (bytes_view piece; size < room.size() && !(piece = rest.piece()).empty(); size += piece.size()) {
      piece = piece.first(std::min(piece.size(), room.size() - size));
      std::memcpy(&room[size], piece.data(), piece.size());
      rest.skip(piece.size());
    }
    return room.first(size);
  }

  [[gnu::cold]] bool shake_hands() noexcept {
    starved_ = false;
    established_ = error_ == 0 && SSL_do_handshake(session()) == 1;
    if (!established_) note_refusal();
    // After a reset, an alert that tells why may still be there to read.
    if (!flush() && error_ == 0 && errno != EAGAIN && errno != EPIPE && errno != ECONNRESET) error_ = errno;
    return established_ && error_ == 0;
  }

  // After a call that may read, and did not succeed.
  void note_refusal() noexcept {
    if (starved_ || error_ != 0) return;
    note_failure();
    if (failure_ == 0 && (SSL_get_shutdown(session()) & SSL_RECEIVED_SHUTDOWN) != 0) error_ = clean_end;
  }

  [[gnu::cold]] void note_failure() noexcept {
    const unsigned long code = take_openssl_error();
    if (failure_ == 0) failure_ = code;
    error_ = EPROTO;
  }

  // The result of a call that can go no further, having moved `total` bytes.
  [[nodiscard]] ssize_t stop(std::size_t total) const noexcept {
    if (total != 0 || (error_ == clean_end && established_)) return static_cast<ssize_t>(total);
    errno = error_ == 0 ? EAGAIN : error_ == clean_end ? ECONNRESET : error_;
    return -1;
  }

  std::unique_ptr<char[]> queue_ = std::make_unique_for_overwrite<char[]>(queue_bytes);
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::size_t sealed_ = 0;  // the caller's bytes that lie in the queue's records
  std::size_t burst_ = 0;   // those sealed since the last receive()
  openssl_owner<SSL, SSL_free> session_;
  siphash_key secret_;
  unsigned long failure_ = 0;  // OpenSSL's code
  int socket_;
  int error_ = 0;  // the errno, or clean_end, that ends the input
  unsigned records_ = 0;
  bool established_ = false;
  bool spoken_ = false;
  bool dry_ = false;      // the last read emptied the socket
  bool starved_ = false;  // and gave nothing
};

}  // namespace sennit::detail
