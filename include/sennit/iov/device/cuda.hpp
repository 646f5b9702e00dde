// The memory policy of NVIDIA GPUs, on the CUDA runtime. Any C++ compiler will do; link with -lcudart.
#pragma once

#include <sennit/base/error.hpp>
#include <sennit/iov/device.hpp>
#include <sennit/iov/device/cuda_driver.hpp>

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <cstdint>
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
  ~cuda() {
    const selection here(device_);
    worked(::cudaStreamDestroy(stream_));
  }

  [[nodiscard]] static int device_of(bytes_view range) noexcept {
    const int first = device_at(range.data());
    return first >= 0 && first == device_at(&range.back()) ? first : -1;
  }

  [[nodiscard]] std::byte* allocate_host(std::size_t bytes) const noexcept {
    const selection here(device_);
    void* memory = nullptr;
    return worked(::cudaHostAlloc(&memory, bytes, cudaHostAllocPortable)) ? static_cast<std::byte*>(memory) : nullptr;
  }
  void free_host(std::byte* memory) const noexcept {
    const selection here(device_);
    worked(::cudaFreeHost(memory));
  }

  [[nodiscard]] bool to_host(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    const selection here(device_);
    return worked(::cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToHost, stream_));
  }
  [[nodiscard]] bool to_device(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
    const selection here(device_);
    return worked(::cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, stream_));
  }
  [[nodiscard]] bool wait() noexcept {
    const selection here(device_);
    return worked(::cudaStreamSynchronize(stream_));
  }

 private:
  // Makes a device current for a scope, and leaves the thread's own context as it was, even if it had none.
  class selection {
   public:
    explicit selection(int device) noexcept {
      has_context_ =
          driver().get_context != nullptr && driver().set_context != nullptr && driver().get_context(&context_) == 0;
      changed_ = worked(::cudaGetDevice(&device_)) && device_ != device && worked(::cudaSetDevice(device));
    }
    selection(const selection&) = delete;
    selection& operator=(const selection&) = delete;
    ~selection() {
      if (!changed_) return;
      if (has_context_) {
        driver().set_context(context_);
      } else {
        worked(::cudaSetDevice(device_));
      }
    }

   private:
    void* context_ = nullptr;
    int device_ = 0;
    bool has_context_ = false;  // context_ is known
    bool changed_ = false;
  };

  static const detail::cuda_driver& driver() noexcept { return detail::cuda_driver::calls(); }
  static bool worked(cudaError_t result) noexcept { return detail::cuda_worked(result); }

  static int device_at(const void* address) noexcept {
    if (driver().describe_pointer != nullptr) {
      unsigned type = 0;
      int device = -1;
      std::array questions{detail::cuda_driver::memory_type, detail::cuda_driver::device_ordinal};
      std::array<void*, 2> answers{&type, &device};
      const int result =
          driver().describe_pointer(2, questions.data(), answers.data(), reinterpret_cast<std::uintptr_t>(address));
      return result == 0 && type == detail::cuda_driver::on_device ? device : -1;
    }
    cudaPointerAttributes facts{};
    if (!worked(::cudaPointerGetAttributes(&facts, address))) return -1;
    return facts.type == cudaMemoryTypeDevice || facts.type == cudaMemoryTypeManaged ? facts.device : -1;
  }

  int device_;
  cudaStream_t stream_ = nullptr;
};

}  // namespace sennit
