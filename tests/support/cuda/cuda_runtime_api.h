// The few calls of the CUDA runtime that sennit and its tests use, on the emulated device. It lets the CUDA policy be
// checked and run where there is no toolkit, and shows nothing about a GPU.
#pragma once

#include "../emulated_device.hpp"

// NOLINTBEGIN: the names and forms are CUDA's.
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

inline cudaError_t cuda_double_result(bool ok) { return ok ? cudaSuccess : cudaErrorInvalidValue; }

inline const char* cudaGetErrorString(cudaError_t error) { return error == cudaSuccess ? "no error" : "invalid value"; }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaGetDeviceCount(int* count) { return *count = 1, cudaSuccess; }
inline cudaError_t cudaGetDevice(int* device) { return *device = 0, cudaSuccess; }
inline cudaError_t cudaSetDevice(int device) { return cuda_double_result(device == 0); }
inline cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }

inline cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  *memory = sennit::test::emulated_device::allocate(bytes).data();
  return cudaSuccess;
}
inline cudaError_t cudaHostAlloc(void** memory, std::size_t bytes, unsigned) {
  return cuda_double_result((*memory = std::malloc(bytes)) != nullptr);
}
inline cudaError_t cudaFreeHost(void* memory) { return std::free(memory), cudaSuccess; }

inline cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* facts, const void* address) {
  facts->device = sennit::test::emulated_device::device_of({static_cast<const std::byte*>(address), 1});
  facts->type = facts->device == 0 ? cudaMemoryTypeDevice : cudaMemoryTypeUnregistered;
  return cudaSuccess;
}

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  *stream = new sennit::test::emulated_device(0);
  return cudaSuccess;
}
inline cudaError_t cudaStreamDestroy(cudaStream_t stream) { return delete stream, cudaSuccess; }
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
