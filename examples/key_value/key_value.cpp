// A key-value service whose clients come and go, and find it again after it has restarted.
//
//   export SENNIT_SERVICE_SECRET=$(head -c 16 /dev/urandom | base64)
//   key_value serve localhost:4000 &
//   printf 'put colour deep blue\nget colour\n' | key_value ask localhost:4000
//
// For clients on other hosts, set SENNIT_ACCEPT_REMOTE_PEERS=on at both ends. To encrypt, put tls in place of tcp.
#include <sennit/membership.hpp>
#include <sennit/rpc.hpp>
#include <sennit/sennit.hpp>
#include <sennit/transport/tcp.hpp>

#include <chrono>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>

namespace {

constexpr sennit::procedure<void(std::string key, std::string value)> put{"put"};
constexpr sennit::procedure<std::string(std::string key)> get{"get"};
constexpr sennit::procedure<bool(std::string key)> erase{"erase"};

void serve(sennit::membership& peers, sennit::rpc& calls, const sennit::service_address& place) {
  // A long value leaves from where it lies. Its reply shares it, so a put meanwhile does no harm.
  std::map<std::string, std::shared_ptr<const std::string>> table;
  calls.define(put, [&](std::string key, std::string value) {
    table.insert_or_assign(std::move(key), std::make_shared<const std::string>(std::move(value)));
  });
  calls.define(get, [&](const std::string& key) {
    const auto found = table.find(key);
    if (found == table.end()) throw std::out_of_range("there is no key " + key);
    return found->second;
  });
  calls.define(erase, [&](const std::string& key) { return table.erase(key) != 0; });
  std::cout << "listening at " + peers.listen(place) << '\n' << std::flush;
  calls.serve_until([] { return false; });
}

std::string carry_out(sennit::rpc& calls, int server, const std::string& line) {
  const sennit::call_destination where{.to = server, .timeout = std::chrono::seconds(5)};
  std::string verb;
  std::string key;
  std::string value;
  std::istringstream words(line);
  std::getline(words >> verb >> key >> std::ws, value);
  if (verb == "get") return calls.call(get, where, key);
  if (verb == "erase") return calls.call(erase, where, key) ? "erased" : "absent";
  if (verb != "put") return "the commands are: put KEY VALUE, get KEY, erase KEY";
  calls.call(put, where, key, value);
  return "stored";
}

void ask(sennit::membership& peers, sennit::rpc& calls, const sennit::service_address& place) {
  int server = peers.connect(place);
  for (std::string line; std::cout.flush() && std::getline(std::cin, line);) {
    for (bool again = true; again;) {
      try {
        again = false;
        std::cout << carry_out(calls, server, line) << '\n';
      } catch (const sennit::error& failure) {
        std::cout << failure.what() << '\n';
        // The call may or may not have run. Each of these three is safe to repeat.
        again = failure.code() == sennit::errc::peer_lost;
        if (again) server = peers.connect(place);
      }
    }
  }
}

}  // namespace

int main(int count, char** words) try {
  const std::string role = count == 3 || count == 4 ? words[1] : "";
  if (role != "serve" && role != "ask") throw std::invalid_argument("usage: key_value serve|ask PLACE [SECRET_FILE]");
  sennit::communicator<sennit::shm, sennit::tcp> comm{sennit::job::alone()};
  sennit::membership peers{comm};
  sennit::rpc calls{comm};
  (role == "serve" ? serve : ask)(peers, calls, {.at = words[2], .secret_file = count == 4 ? words[3] : ""});
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
