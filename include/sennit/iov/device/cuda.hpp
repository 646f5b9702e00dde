// The memory policy of NVIDIA GPUs, on the CUDA runtime. Any C++ compiler will do; link with -lcudart.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/iov/device.hpp>

#include <cuda_runtime_api.h>

#include <cstddef>
#include <string_view>

namespace sennit {

// Its copies run on a stream of their own, which waits for no other.
class cuda {
 public:
  static constexpr std::string_view name = "CUDA";
  static constexpr device_interface interface = device_interface::cuda;

  explicit cuda(int device) : device_(device) {
    const selection here(device_);
    const cudaError_t result = ::cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking);
    if (worked(result)) return;
    detail::fail(errc::io_error,
                 {"cannot create a stream on CUDA device ", device, ": ", ::cudaGetErrorString(result)});
  }
  cuda(const cuda&) = delete;
  cuda& operator=(const cuda&) = delete;
  ~cuda() { worked(::cudaStreamDestroy(stream_)); }

  [[nodiscard]] static int device_of(bytes_view range) noexcept {
    const int first = device_at(range.data());
    return first >= 0 && first == device_at(&range.back()) ? first : -1;
  }

  [[nodiscard]] std::byte* allocate_host(std::size_t bytes) const noexcept {
    const selection here(device_);
    void* memory = nullptr;
    return worked(::cudaHostAlloc(&memory, bytes, cudaHostAllocPortable)) ? static_cast<std::byte*>(memory) : nullptr;
  }
  static void free_host(std::byte* memory) noexcept { worked(::cudaFreeHost(memory)); }

  [[nodiscard]] bool to_host(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    const selection here(device_);
    return worked(::cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_));
  }
  [[nodiscard]] bool to_device(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    const selection here(device_);
    return worked(::cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream_));
  }
  [[nodiscard]] bool wait() noexcept { return worked(::cudaStreamSynchronize(stream_)); }

 private:
  // Makes a device current for a scope, and leaves the program's own choice as it was.
  class selection {
   public:
    explicit selection(int device) noexcept
        : changed_(worked(::cudaGetDevice(&before_)) && before_ != device && worked(::cudaSetDevice(device))) {}
    selection(const selection&) = delete;
    selection& operator=(const selection&) = delete;
    ~selection() {
      if (changed_) worked(::cudaSetDevice(before_));
    }

   private:
    int before_ = 0;
    bool changed_;
  };

  // The runtime also keeps an error for the program's next cudaGetLastError(), where it would mislead.
  static bool worked(cudaError_t result) noexcept {
    if (result != cudaSuccess) static_cast<void>(::cudaGetLastError());
    return result == cudaSuccess;
  }

  static int device_at(const void* address) noexcept {
    cudaPointerAttributes facts{};
    if (!worked(::cudaPointerGetAttributes(&facts, address))) return -1;
    return facts.type == cudaMemoryTypeDevice || facts.type == cudaMemoryTypeManaged ? facts.device : -1;
  }

  int device_;
  cudaStream_t stream_ = nullptr;
};

}  // namespace sennit
