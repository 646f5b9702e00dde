// Built twice: against the double of the CUDA runtime, and against the toolkit where there is one.
#include <sennit/iov/device/cuda.hpp>
#include <sennit/sennit.hpp>

#include "support/ranks.hpp"
#include "support/shm_stack.hpp"

#include <numeric>
#include <vector>

namespace sennit::test {
namespace {

// CUDA does not survive a fork, so only children ask.
bool has_cuda_device() {
  const shared_array<int> count(1);
  run_ranks(1, {.check_leaks = false}, [&](job& /*alone*/) {
    if (::cudaGetDeviceCount(&count[0]) != cudaSuccess) count[0] = 0;
  });
  return count[0] != 0;
}

TEST_CASE("the CUDA policy carries messages between device buffers, and refuses host memory") {
  if (!has_cuda_device()) SKIP("there is no CUDA device");
  run_ranks(2, {.check_leaks = false}, [](job& ranks) {
    communicator<shm> comm{ranks};
    for (const std::size_t count : {std::size_t{3}, std::size_t{1'000'003}}) {
      std::vector<int> expected(count);
      std::iota(expected.begin(), expected.end(), 5);
      const std::size_t bytes = count * sizeof(int);
      void* memory = nullptr;
      EXPECT(::cudaMalloc(&memory, bytes) == cudaSuccess);
      const auto data = on_device<cuda>(std::span(static_cast<int*>(memory), count));
      EXPECT_ERROR(errc::invalid_argument, "one CUDA device", on_device<cuda>(expected));
      if (comm.rank() == 0) {
        EXPECT(::cudaMemcpy(memory, expected.data(), bytes, cudaMemcpyHostToDevice) == cudaSuccess);
        EXPECT(::cudaDeviceSynchronize() == cudaSuccess);
        comm.send(data, {.to = 1});
        continue;
      }
      comm.recv(data);
      std::vector<int> got(count);
      EXPECT(::cudaMemcpy(got.data(), memory, bytes, cudaMemcpyDeviceToHost) == cudaSuccess && got == expected);
    }
  });
}

}  // namespace
}  // namespace sennit::test
