// expect: a put does not take device memory
// expect: a get does not take device memory
// expect: write_all does not take device memory
// expect: read_all does not take device memory
// expect: a reduction needs a contiguous range or one object
#include <sennit/file.hpp>
#include <sennit/iov/device.hpp>
#include <sennit/sennit.hpp>

void use(sennit::any_communicator& comm, sennit::window& win, sennit::file<>& file,
         sennit::device_view<std::byte> data) {
  win.put(data, {.to = 0});
  win.get(data, {.from = 0});
  sennit::write_all(comm, file, data, {0, 1});
  sennit::read_all(comm, file, data, {0, 1});
  sennit::allreduce(comm, data, std::plus<>{});
}
