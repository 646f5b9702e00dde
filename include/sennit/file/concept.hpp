// What a file back end is: the few calls of a file system, with the conventions of POSIX.
#pragma once

#include <sennit/version.hpp>

#include <sys/uio.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace sennit {

// Every call gives -1 and sets errno when it fails. A transfer covers one range of the file and may be short; a read
// of 0 is the end of the file. The caller resumes, retries and reports, and closes each handle once.
template <class T>
concept file_backend = std::movable<T> && requires(T& backend, const std::string& path, int flags, int handle,
                                                   std::span<const iovec> entries, std::uint64_t offset) {
  // The most entries in one transfer.
  { backend.max_entries() } -> std::same_as<std::size_t>;
  // `flags` are those of open(2). Gives a handle.
  { backend.open(path, flags) } -> std::same_as<int>;
  { backend.close(handle) } -> std::same_as<int>;
  { backend.read(handle, entries, offset) } -> std::same_as<std::int64_t>;
  { backend.write(handle, entries, offset) } -> std::same_as<std::int64_t>;
  { backend.sync(handle) } -> std::same_as<int>;
  { backend.size(handle) } -> std::same_as<std::int64_t>;
  { backend.resize(handle, offset) } -> std::same_as<int>;
};

}  // namespace sennit
