// Built twice: against the double of the CUDA runtime, and against the toolkit where there is one.
#include <sennit/iov/device/cuda.hpp>
#include <sennit/sennit.hpp>

#include "support/ranks.hpp"
#include "support/shm_stack.hpp"

#include <future>
#include <numeric>
#include <vector>

namespace sennit::test {
namespace {

// CUDA does not survive a fork, so only children ask.
int cuda_devices() {
  const shared_array<int> count(1);
  run_ranks(1, {.check_leaks = false}, [&](job& /*alone*/) {
    if (::cudaGetDeviceCount(&count[0]) != cudaSuccess) count[0] = 0;
  });
  return count[0];
}

TEST_CASE("the CUDA policy carries messages between device buffers, and refuses host memory") {
  if (cuda_devices() == 0) SKIP("there is no CUDA device");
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

TEST_CASE("a thread that has chosen no device leaves no context on the first") {
  if (cuda_devices() < 2) SKIP("there are not two CUDA devices");
  run_ranks(2, {.check_leaks = false}, [](job& ranks) {
    constexpr std::size_t bytes = 1 << 20;
    void* memory = nullptr;
    std::async(std::launch::async, [&] {
      EXPECT(::cudaSetDevice(1) == cudaSuccess && ::cudaMalloc(&memory, bytes) == cudaSuccess);
    }).get();
    {
      communicator<shm> comm{ranks};
      const auto data = on_device<cuda>(std::span(static_cast<char*>(memory), bytes));
      if (comm.rank() == 0) comm.send(data, {.to = 1});
      if (comm.rank() == 1) comm.recv(data);
    }
    auto* const state_of = detail::cuda_driver_call<int(int, unsigned*, int*)>("cuDevicePrimaryCtxGetState");
    for (const int device : {0, 1}) {
      unsigned flags = 0;
      int active = -1;
      EXPECT_EQ(state_of(device, &flags, &active), 0);
      EXPECT_EQ(active, device);
    }
  });
}

}  // namespace
}  // namespace sennit::test
