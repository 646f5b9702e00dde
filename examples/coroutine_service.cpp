// A request-and-reply service on one Asio thread. It accepts clients as they come, pulls each one's data from the
// client's own memory and answers with its sum. One client is too slow and one is killed; the others never notice.
//
// launch() only starts the processes and passes the address round. Each has a communicator of its own.
#include <sennit/asio.hpp>
#include <sennit/membership.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <string>
#include <vector>

namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

using numbers = std::vector<std::int64_t>;
constexpr std::size_t most_bytes = 64 << 20;

class service {
 public:
  service(asio::io_context& io, sennit::any_communicator& comm, sennit::membership& clients)
      : comm_(comm), clients_(clients), async_(io, comm) {}

  // A client's first message says that it is there.
  asio::awaitable<void> accept(int count) {
    for (; count != 0; --count) {
      const sennit::selector greetings{.tag = hello_tag};
      const sennit::status hello = co_await async_.async_recv(asio::mutable_buffer(), greetings, asio::use_awaitable);
      asio::co_spawn(async_.get_executor(), serve(hello.source), [](const std::exception_ptr& thrown) {
        if (thrown) std::rethrow_exception(thrown);
      });
    }
  }

  static constexpr int hello_tag = 1;
  int served = 0, timed_out = 0, lost = 0;  // NOLINT(misc-non-private-member-variables-in-classes)

 private:
  asio::awaitable<void> serve(int client) {
    const auto in_time = sennit::within(2s, sennit::explained(asio::use_awaitable));
    const sennit::selector from{.from = client};
    const sennit::destination back{.to = client};
    try {
      sennit::region_key key;
      co_await async_.async_recv(key, from, in_time);
      sennit::remote_region theirs{comm_, key};
      numbers data(std::min(theirs.size_bytes(), most_bytes) / sizeof(std::int64_t));
      co_await async_.async_get(theirs, data, {}, in_time);
      const std::int64_t sum = std::accumulate(data.begin(), data.end(), std::int64_t{0});
      co_await async_.async_send(sum, back, in_time);
      ++served;
    } catch (const sennit::error& failure) {
      std::printf("%s\n", failure.what());
      ++(failure.code() == sennit::errc::timed_out ? timed_out : lost);
      clients_.remove(client);
    }
  }

  sennit::any_communicator& comm_;
  sennit::membership& clients_;
  sennit::async_communicator async_;
};

enum class manner : std::uint8_t { prompt, slow, doomed };

bool run_client(const std::string& address, manner how) {
  sennit::communicator<sennit::shm> comm{sennit::job::alone()};
  sennit::membership peers{comm};
  const int server = peers.add(address);
  comm.send(std::span<std::byte>(), {.to = server, .tag = service::hello_tag, .mode = sennit::send_mode::synchronous});
  if (how == manner::doomed) static_cast<void>(std::raise(SIGKILL));

  const numbers data(1 << 20, 3);
  const sennit::exposed_region offered{comm, data, {.to = server}};
  if (how == manner::prompt) comm.send(offered.key(), {.to = server});
  std::int64_t sum = 0;
  const sennit::status reply = comm.recv(sum, {.from = server}, std::nothrow);
  return how == manner::prompt ? sum == 3 << 20 : reply.error == sennit::errc::peer_lost;
}

// In a child, since launch() would count a killed rank as a failure.
bool run_doomed_client(const std::string& address) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(run_client(address, manner::doomed) ? 0 : 1);
  int end = 0;
  return ::waitpid(child, &end, 0) == child && WIFSIGNALED(end);
}

bool run_server(sennit::job& job) {
  sennit::communicator<sennit::shm> comm{sennit::job::alone()};
  sennit::membership clients{comm};
  static_cast<void>(job.all_gather(clients.address()));

  asio::io_context io;
  service sums{io, comm, clients};
  asio::co_spawn(io, sums.accept(job.size() - 1), [](const std::exception_ptr& thrown) {
    if (thrown) std::rethrow_exception(thrown);
  });
  io.run();
  std::printf("%d clients served, %d timed out, %d lost\n", sums.served, sums.timed_out, sums.lost);
  return sums.served == std::max(job.size() - 3, 0);
}

}  // namespace

int main() {
  return sennit::launch(5, [](sennit::job& job) {
    if (job.rank() == 0) return run_server(job) ? 0 : 1;
    const std::string address = job.all_gather("")[0];
    if (job.rank() == 1) return run_doomed_client(address) ? 0 : 1;
    return run_client(address, job.rank() == 2 ? manner::slow : manner::prompt) ? 0 : 1;
  });
}
