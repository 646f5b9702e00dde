// expect: this transport has no RDMA
#include <sennit/sennit.hpp>

using namespace sennit;

struct plain : shm {
  using shm::shm;
  void expose() = delete;
};

int use(communicator<route<plain, rendezvous<rdma_get>>>& comm) { return comm.rank(); }
