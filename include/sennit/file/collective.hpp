// Collective file calls, for ranks whose short pieces interleave in one file. Every rank of the communicator makes the
// call, with its own handle on the same file. If it fails on one rank, it throws the same file_error on all.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/file/collective_transfer.hpp>
#include <sennit/file/file.hpp>
#include <sennit/file/opening.hpp>

#include <cstddef>
#include <span>
#include <string>
#include <utility>

namespace sennit {

// Opens one file on every rank. With open_mode::create, rank 0 alone creates or empties it. Ranks that
// do not share one file get errc::mismatch, and every file keeps its contents.
template <file_backend Backend = posix, aggregation Aggregation = default_file_aggregation, class Path>
  requires std::is_constructible_v<std::string, const Path&>
[[nodiscard]] file<Backend, Aggregation> open_all(any_communicator& comm, const Path& path, open_mode mode,
                                                  const file_options& options = {}, Backend backend = {}) {
  return detail::collective_open<file<Backend, Aggregation>>(comm, std::string(path), mode).run(options, backend);
}

// Like file::write, and returns this rank's bytes once those of all ranks are written. Where extents of different ranks
// overlap, each byte comes from one of them.
template <class Backend, class Aggregation>
std::size_t write_all(any_communicator& comm, file<Backend, Aggregation>& target, std::span<const extent> extents,
                      const collective_file_options& options = {}) {
  return detail::file_internals::transfer_all(comm, target, detail::file_direction::write, options,
                                              detail::extent_list(extents));
}

template <class Backend, class Aggregation>
std::size_t write_all(any_communicator& comm, file<Backend, Aggregation>& target, std::span<const const_extent> extents,
                      const collective_file_options& options = {}) {
  return detail::file_internals::transfer_all(comm, target, detail::file_direction::write, options,
                                              detail::extent_list(extents));
}

template <class Backend, class Aggregation, class Data>
std::size_t write_all(any_communicator& comm, file<Backend, Aggregation>& target, Data&& data,
                      const file_layout& places, const collective_file_options& options = {}) {
  static_assert(!detail::device_data<Data>, "sennit: write_all does not take device memory. Use file::write.");
  if constexpr (detail::check_sendable<Data>()) {
    return detail::file_internals::transfer_all(comm, target, detail::file_direction::write, options,
                                                detail::cursor_of(data), places);
  }
  return 0;
}

// Like file::read. It sees what any rank wrote before its own call.
template <class Backend, class Aggregation>
std::size_t read_all(any_communicator& comm, file<Backend, Aggregation>& source, std::span<const extent> extents,
                     const collective_file_options& options = {}) {
  return detail::file_internals::transfer_all(comm, source, detail::file_direction::read, options,
                                              detail::extent_list(extents));
}

template <class Backend, class Aggregation, class Data>
std::size_t read_all(any_communicator& comm, file<Backend, Aggregation>& source, Data&& data, const file_layout& places,
                     const collective_file_options& options = {}) {
  static_assert(!detail::device_data<Data>, "sennit: read_all does not take device memory. Use file::read.");
  if constexpr (detail::check_receivable<Data>()) {
    return detail::file_internals::transfer_all(comm, source, detail::file_direction::read, options,
                                                detail::cursor_of(data), places);
  }
  return 0;
}

}  // namespace sennit
