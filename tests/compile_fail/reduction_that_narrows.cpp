// expect: this operator narrows the data's elements
// expect: the input and the output of a reduction must have elements of one type
// expect: a temporary would dangle
#include <sennit/sennit.hpp>

#include <functional>
#include <vector>

void misuse(sennit::any_communicator& comm, std::vector<float>& data, std::vector<double>& wider) {
  sennit::allreduce(comm, data, std::plus<int>{});
  sennit::scan(comm, data, wider, std::plus<>{});
  sennit::iallgather(comm, 1.5F, data).wait();
}
