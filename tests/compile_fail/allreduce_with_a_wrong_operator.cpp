// expect: the operator must take two const elements of the data and return one
#include <sennit/sennit.hpp>

void misuse(sennit::any_communicator& comm) {
  int data = 0;
  sennit::allreduce(comm, data, [](int one) { return one; });
}
