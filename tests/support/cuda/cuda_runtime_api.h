// The few calls of the CUDA runtime that sennit and its tests use, on the emulated device. It lets the CUDA policy be
// checked and run where there is no toolkit, and shows nothing about a GPU.
//
// There are two devices, and the memory is on the second. As in CUDA 12, choosing a device creates its context, and so
// does most any other call, on device 0 if the thread has chosen none.
#pragma once

#include "../emulated_device.hpp"

#include <atomic>
#include <string_view>

// NOLINTBEGIN: the names and forms are CUDA's.
#define CUDART_VERSION 12050
constexpr unsigned long long cudaEnableDefault = 0;
enum cudaError_t { cudaSuccess, cudaErrorInvalidValue };
enum cudaMemcpyKind { cudaMemcpyHostToDevice = 1, cudaMemcpyDeviceToHost };
enum cudaMemoryType { cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged };
using cudaStream_t = sennit::test::emulated_device*;
constexpr unsigned cudaStreamNonBlocking = 1;
constexpr unsigned cudaHostAllocPortable = 1;

struct cudaPointerAttributes {
  cudaMemoryType type;
  int device;
};

// A context is its flag here, which tells whether it has been created.
inline std::atomic<bool> cuda_double_contexts[2];
inline thread_local std::atomic<bool>* cuda_double_current = nullptr;

inline cudaError_t cuda_double_result(bool ok) {
  if (cuda_double_current == nullptr) cuda_double_current = &cuda_double_contexts[0];
  *cuda_double_current = true;
  return ok ? cudaSuccess : cudaErrorInvalidValue;
}

inline const char* cudaGetErrorString(cudaError_t error) { return error == cudaSuccess ? "no error" : "invalid value"; }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaGetDeviceCount(int* count) { return *count = 2, cudaSuccess; }
inline cudaError_t cudaGetDevice(int* device) {
  return *device = cuda_double_current == &cuda_double_contexts[1], cudaSuccess;
}
inline cudaError_t cudaSetDevice(int device) {
  if (device != 0 && device != 1) return cudaErrorInvalidValue;
  cuda_double_current = &cuda_double_contexts[device];
  return cuda_double_result(true);
}
inline cudaError_t cudaDeviceSynchronize() { return cuda_double_result(true); }

inline cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  *memory = sennit::test::emulated_device::allocate(bytes).data();
  return cuda_double_result(true);
}
inline cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned) {
  return cuda_double_result((*memory = std::malloc(bytes)) != nullptr);
}
inline cudaError_t cudaFreeHost(void* memory) { return std::free(memory), cuda_double_result(true); }

inline cudaPointerAttributes cuda_double_describe(const void* address) {
  const bool found = sennit::test::emulated_device::device_of({static_cast<const std::byte*>(address), 1}) == 0;
  return {found ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered, found ? 1 : -1};
}
inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* facts, const void* address) {
  *facts = cuda_double_describe(address);
  return cuda_double_result(true);
}

inline cudaError_t cudaGetDriverEntryPointByVersion(std::string_view name, void** found, unsigned, unsigned long long) {
  const auto offer = [&](std::string_view own, auto* call) {
    if (name == own) *found = reinterpret_cast<void*>(call);
  };
  offer("cuCtxGetCurrent", +[](void** context) { return *context = cuda_double_current, 0; });
  offer(
      "cuCtxSetCurrent",
      +[](void* context) { return cuda_double_current = static_cast<std::atomic<bool>*>(context), 0; });
  offer(
      "cuDevicePrimaryCtxGetState",
      +[](int device, unsigned*, int* active) { return *active = cuda_double_contexts[device], 0; });
  offer(
      "cuPointerGetAttributes", +[](unsigned count, int* questions, void** answers, unsigned long long address) {
        const cudaPointerAttributes facts = cuda_double_describe(reinterpret_cast<void*>(address));
        for (unsigned index = 0; index < count; ++index) {
          if (questions[index] != 2 && questions[index] != 9) return 1;
          *static_cast<int*>(answers[index]) = questions[index] == 2 ? int{facts.type} : facts.device;
        }
        return 0;
      });
  return cudaSuccess;
}

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  *stream = new sennit::test::emulated_device(0);
  return cuda_double_result(true);
}
inline cudaError_t cudaStreamDestroy(cudaStream_t stream) { return delete stream, cuda_double_result(true); }
inline cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return cuda_double_result(stream->wait()); }

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                                   cudaStream_t stream) {
  auto* const target = static_cast<std::byte*>(to);
  const auto* const source = static_cast<const std::byte*>(from);
  return cuda_double_result(kind == cudaMemcpyHostToDevice ? stream->to_device(target, source, bytes)
                                                           : stream->to_host(target, source, bytes));
}
inline cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  sennit::test::emulated_device stream(0);
  const cudaError_t started = cudaMemcpyAsync(to, from, bytes, kind, &stream);
  return stream.wait() ? started : cudaErrorInvalidValue;
}
// NOLINTEND
