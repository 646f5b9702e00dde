// The credentials of the tls transport. With none, it is keyed by the job's secret.
#pragma once

#include <sennit/base/option_list.hpp>

#include <string>

namespace sennit {

// Paths of PEM files. Give all three or none.
struct tls_options {
  // This rank's certificate, then any intermediate ones. It serves both as a client's and as a server's.
  std::string certificate{};
  // Its private key, with no password.
  std::string private_key{};
  // The authorities that a peer's certificate may lead to. The system's are not used.
  std::string authorities{};

  [[gnu::cold]] void describe(option_list& list) {
    list.add("certificate", certificate);
    list.add("private_key", private_key);
    list.add("authorities", authorities);
  }
};

}  // namespace sennit
