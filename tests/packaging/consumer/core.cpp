#include <sennit/sennit.hpp>

#include <cstdio>

int main() {
  return sennit::launch(2, [](sennit::job& job) {
    sennit::communicator<sennit::shm> comm{job};
    int answer = comm.rank() == 0 ? 42 : 0;
    if (comm.rank() == 0) comm.send(answer, {.to = 1});
    if (comm.rank() == 1) comm.recv(answer, {.from = 0});
    if (comm.rank() == 1 && answer == 42) std::puts("core works");
  });
}
