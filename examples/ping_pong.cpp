// Two ranks bounce a counter, and rank 0 prints how long one way takes.
#include <sennit/sennit.hpp>

#include <chrono>
#include <cstdio>

int main() {
  return sennit::launch(2, [](sennit::job& job) {
    sennit::communicator<sennit::shm> comm{job};
    const int other = comm.rank() ^ 1;
    if (other >= comm.size()) return 0;

    constexpr long trips = 20'000;
    long counter = 0;
    const auto start = std::chrono::steady_clock::now();
    for (long trip = 0; trip < trips; ++trip) {
      if (comm.rank() < other) comm.send(++counter, {.to = other});
      comm.recv(counter, {.from = other});
      if (comm.rank() > other) comm.send(++counter, {.to = other});
    }
    const std::chrono::duration<double, std::nano> elapsed = std::chrono::steady_clock::now() - start;
    if (comm.rank() == 0) std::printf("%.0f ns one way\n", elapsed.count() / (2 * trips));
    return counter == 2 * trips ? 0 : 1;
  });
}
