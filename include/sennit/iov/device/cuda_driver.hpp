// The three calls of CUDA's driver that the runtime has no harmless form of. They are reached through the runtime, so a
// program links with nothing more.
//
// On a thread that has chosen no device, a runtime call creates a context on GPU 0, and from CUDA 12 so does choosing
// GPU 0 again. That takes hundreds of MiB there for every rank.
#pragma once

#include <cuda_runtime_api.h>

namespace sennit::detail {

// The runtime also keeps an error for the program's next cudaGetLastError(), where it would mislead.
inline bool cuda_worked(cudaError_t result) noexcept {
  if (result != cudaSuccess) static_cast<void>(::cudaGetLastError());
  return result == cudaSuccess;
}

// Null where there is no driver, or the runtime is older than 11.3.
template <class Function>
[[nodiscard, gnu::cold]] Function* cuda_driver_call([[maybe_unused]] const char* name) noexcept {
  void* found = nullptr;
#if CUDART_VERSION >= 12050
  cuda_worked(::cudaGetDriverEntryPointByVersion(name, &found, 12000, cudaEnableDefault));
#elif CUDART_VERSION >= 11030
  cuda_worked(::cudaGetDriverEntryPoint(name, &found, cudaEnableDefault));
#endif
  return reinterpret_cast<Function*>(found);
}

// Each gives 0 for success.
struct cuda_driver {
  static constexpr int memory_type = 2;     // CU_POINTER_ATTRIBUTE_MEMORY_TYPE
  static constexpr int device_ordinal = 9;  // CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
  static constexpr unsigned on_device = 2;  // CU_MEMORYTYPE_DEVICE, which managed memory has too

  [[nodiscard]] static const cuda_driver& calls() noexcept {
    static const cuda_driver found;
    return found;
  }

  int (*get_context)(void**) = cuda_driver_call<int(void**)>("cuCtxGetCurrent");
  int (*set_context)(void*) = cuda_driver_call<int(void*)>("cuCtxSetCurrent");
  int (*describe_pointer)(unsigned, int*, void**, unsigned long long) =
      cuda_driver_call<int(unsigned, int*, void**, unsigned long long)>("cuPointerGetAttributes");
};

}  // namespace sennit::detail
