// Looks a host's name up. It blocks for as long as the system's resolver does.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/text.hpp>

#include <netdb.h>

#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// The addresses of a host, in the resolver's order.
class resolved_host {
 public:
  [[gnu::cold, gnu::noinline]] resolved_host(std::string_view host, int port, int flags) {
    addrinfo hints{};
    hints.ai_flags = flags | AI_NUMERICSERV;
    hints.ai_socktype = SOCK_STREAM;
    status_ = ::getaddrinfo(text({host}).c_str(), text({port}).c_str(), &hints, &first_);
  }
  resolved_host(const resolved_host&) = delete;
  resolved_host& operator=(const resolved_host&) = delete;
  ~resolved_host() {
    if (first_ != nullptr) ::freeaddrinfo(first_);
  }

  // Null if there is none.
  [[nodiscard]] const addrinfo* first() const noexcept { return first_; }
  [[nodiscard]] const char* problem() const noexcept { return ::gai_strerror(status_); }

 private:
  addrinfo* first_ = nullptr;
  int status_;
};

}  // namespace sennit::detail
SENNIT_COLD_END
