// The little of PMIx's binary interface that sennit uses, so that no program needs pmix.h or libpmix to build.
// tests/unit/bootstrap/pmix_abi.cpp holds every line of it against the real header.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace sennit::detail::pmix {

inline constexpr const char* library = "libpmix.so.2";

inline constexpr int success = 0;
inline constexpr int finished_at_once = -157;
inline constexpr std::uint32_t every_rank = UINT32_MAX - 1;
inline constexpr std::uint8_t global_scope = 3;
inline constexpr std::uint16_t bool_type = 1;
inline constexpr std::uint16_t uint32_type = 14;
inline constexpr std::uint16_t bytes_type = 27;
inline constexpr const char* job_size_key = "pmix.job.size";

struct process {
  std::array<char, 256> space;
  std::uint32_t rank;
};

struct byte_object {
  const char* bytes;
  std::size_t size;
};

struct value {
  std::uint16_t type;
  union {
    bool flag;
    std::uint32_t uint32;
    byte_object object;
    std::array<void*, 3> largest;
    std::uint64_t most_aligned;
  } data;
};

struct info {
  std::array<char, 512> key;
  std::uint32_t flags;
  pmix::value value;
};

inline constexpr info collect_data{{"pmix.collect"}, 0, {bool_type, {.flag = true}}};

using callback = void(int status, void* context);

using init_function = int(process* self, info*, std::size_t);
using finalize_function = int(const info*, std::size_t);
using put_function = int(std::uint8_t scope, const char* key, value*);
using commit_function = int();
using fence_function = int(const process*, std::size_t, const info*, std::size_t, callback*, void* context);
using get_function = int(const process*, const char* key, const info*, std::size_t, value** result);
using describe_function = const char*(int status);

}  // namespace sennit::detail::pmix
