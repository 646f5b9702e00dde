// expect: write_all does not take device memory
// expect: read_all does not take device memory
// expect: a reduction needs a contiguous range or one object
#include <sennit/file.hpp>
#include <sennit/iov/device.hpp>
#include <sennit/sennit.hpp>

void use(sennit::any_communicator& comm, sennit::file<>& file, sennit::device_view<std::byte> data) {
  sennit::write_all(comm, file, data, {0, 1});
  sennit::read_all(comm, file, data, {0, 1});
  sennit::allreduce(comm, data, std::plus<>{});
}
