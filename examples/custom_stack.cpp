// A stack composed by hand, and its counters showing which protocol took each message.
#include <sennit/sennit.hpp>

#include <cstdio>
#include <vector>

using namespace sennit;

using protocols = first_of<upto<4096, eager>, rendezvous<rdma_get, rdma_put, stream>>;
using stack = communicator<route<shm, protocols, pack>, spin_then_sleep, counters>;

int main() {
  return launch(2, [](job& ranks) {
    stack comm{ranks, {.unexpected_bytes = 1 << 20}};
    std::vector<double> small(16, comm.rank());
    std::vector<double> large(1 << 17, comm.rank());
    const auto column = strided(large.data(), {.count = 1024, .block = 1, .stride = 128});

    if (comm.rank() == 0) {
      comm.send(small, {.to = 1});
      comm.send(large, {.to = 1});
      comm.send(column, {.to = 1});  // not contiguous, so it falls through to `stream`
    }
    if (comm.rank() != 1) return 0;
    comm.recv(small);
    comm.recv(large);
    comm.recv(column);
    std::printf("%s", comm.observer().report().c_str());
    return small.back() == 0 && large.back() == 0 && comm.observer().total(operation_kind::receive, "eager").count == 1
               ? 0
               : 1;
  });
}
