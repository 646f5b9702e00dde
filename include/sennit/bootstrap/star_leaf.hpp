// A rank of a star other than rank 0. It may start before the root does, and says nothing until it is challenged.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/bootstrap/star.hpp>
#include <sennit/os/random.hpp>

#include <cstring>

SENNIT_COLD_BEGIN
namespace sennit::detail {

class star_leaf final : public star_exchange {
 public:
  [[gnu::cold]] explicit star_leaf(const star_setup& setup) {
    take_place(setup.rank, setup.size);
    const std::string where = text({"join: rank ", rank(), " at ", setup.root.host, " port ", setup.root.port});
    const instant deadline = after(clock::now(), setup.timeout);
    std::string problem;
    for (duration pause = std::chrono::milliseconds(2); !try_addresses(setup, where, deadline, problem);) {
      if (clock::now() >= deadline) fail_late({where, ": cannot reach rank 0: ", problem});
      await_ready(-1, 0, sooner(pause, deadline));
      if (pause < longest_pause) pause *= 2;
    }
    // The root's deadline began earlier than this one, and it will say who is missing.
    if (!await_ready(socket_.get(), POLLIN, after(after(clock::now(), setup.timeout), connect_time))) {
      fail_late({where, ": rank 0 has stopped answering"});
    }
    receive_outcome();
  }

  [[gnu::cold]] ~star_leaf() override { leave(); }

 private:
  static constexpr duration connect_time = std::chrono::seconds(3);  // for one address, before the next is tried
  static constexpr duration longest_pause = std::chrono::milliseconds(100);

  static instant sooner(duration delay, instant deadline) noexcept {
    const instant then = clock::now() + delay;
    return then < deadline ? then : deadline;
  }

  // The name is resolved each time, since a container's may appear only once the container has started.
  bool try_addresses(const star_setup& setup, const std::string& where, instant deadline, std::string& problem) {
    const resolved_host host(setup.root.host, setup.root.port, 0);
    for (const addrinfo* address = host.first(); address != nullptr; address = address->ai_next) {
      if (connect(*address, sooner(connect_time, deadline)) && ask_admission(setup, where, deadline)) return true;
    }
    // The last attempt may be cut short by the deadline, which says less than an earlier refusal.
    const int cause = errno;
    if (cause == ETIMEDOUT && !problem.empty()) return false;
    problem.clear();
    append(problem, {host.first() == nullptr ? phrase(host.problem()) : phrase(system_message(cause))});
    return false;
  }

  // A refusal shows in the first receive.
  bool connect(const addrinfo& address, instant deadline) {
    socket_ = open_socket(address);
    if (!socket_ || (::connect(socket_.get(), address.ai_addr, address.ai_addrlen) != 0 && errno != EINPROGRESS)) {
      return false;
    }
    // While nobody listens on a port of this host, the kernel may give it to this socket, and join that to itself.
    sockaddr_storage own{};
    socklen_t length = sizeof own;
    ::getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&own), &length);
    if (std::memcmp(&own, address.ai_addr, address.ai_addrlen) != 0) {
      return await_ready(socket_.get(), POLLOUT, deadline);
    }
    socket_.reset();
    errno = ECONNREFUSED;
    return false;
  }

  // False if it is worth trying again: a crowded root drops connections.
  bool ask_admission(const star_setup& setup, const std::string& where, instant deadline) {
    challenge asked{};
    if (!receive_all(socket_.get(), &asked, sizeof asked, deadline)) return false;
    if (asked.magic != challenge::version_1) {
      fail(errc::mismatch, {where, ": another service listens there. Choose a free port in SENNIT_ROOT."});
    }
    const claim made = setup.secret.make_claim(asked.nonce, rank(), size(), random_word());
    verdict heard{};
    if (!send_all(socket_.get(), bytes_of_message(made), deadline) ||
        !receive_all(socket_.get(), &heard, sizeof heard, deadline)) {
      return false;
    }
    const ruling outcome = setup.secret.read_verdict(asked.nonce, made, heard);
    if (outcome != ruling::admitted) fail(errc::access_denied, {where, ": rank 0 refused it: ", explain(outcome)});
    return true;
  }

  [[gnu::cold]] void gather(std::uint64_t /*round*/, std::string_view mine, std::string* all) override {
    std::string frame;
    append_frame(frame, mine);
    send_all(socket_.get(), frame, never);  // if this fails, the root may still have said why
    receive_outcome();
    for (int peer = 0; peer < size(); ++peer) receive(all[peer]);
  }

  [[gnu::cold, gnu::noinline]] void receive_outcome() const {
    std::string failure;
    receive(failure);
    if (!failure.empty()) fail(errc::peer_lost, {failure});
  }

  [[gnu::cold, gnu::noinline]] void receive(std::string& bytes) const {
    if (!receive_frame(socket_.get(), bytes)) fail_gone(0, "left the job");
  }

  // Closing would not be enough: a forked child may have a copy.
  void depart(std::uint64_t /*round*/, duration /*patience*/) override { ::shutdown(socket_.get(), SHUT_RDWR); }

  descriptor socket_;
};

}  // namespace sennit::detail
SENNIT_COLD_END
