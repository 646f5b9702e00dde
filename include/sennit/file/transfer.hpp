// Cuts a list of extents, or a pair of layouts, into runs for a mover. A run ends at a gap in the file.
#pragma once

#include <sennit/file/error.hpp>
#include <sennit/file/extent.hpp>
#include <sennit/file/layout.hpp>
#include <sennit/file/mover.hpp>
#include <sennit/file/order.hpp>
#include <sennit/iov/cursor.hpp>

#include <sys/uio.h>

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace sennit::detail {

template <class Extents>
  requires std::same_as<Extents, listed_extents> || std::same_as<Extents, ordered_extents>
void move_runs(file_mover& mover, Extents list) {
  const std::span<iovec> run = mover.file().scratch.run();
  for (extent entry = list.next(); entry.bytes != 0;) {
    const std::uint64_t start = entry.offset;
    std::uint64_t end = start;
    std::size_t count = 0;
    do {
      iovec piece{entry.memory, 0};
      __builtin_prefetch(entry.memory, 0, 2);  // on its way while the rest of the run is listed
      do {                                     // neighbours in memory too are one piece
        piece.iov_len += entry.bytes;
        end += entry.bytes;
        entry = list.next();
      } while (entry.memory == static_cast<std::byte*>(piece.iov_base) + piece.iov_len && entry.offset == end);
      run[count++] = piece;
    } while (entry.offset == end && count != run.size());
    cursor data(run.data(), count, end - start);
    mover.move(data, start, data.size());
  }
}

inline void move_runs(file_mover& mover, cursor data, file_runs runs) {
  for (file_run run = runs.next(); run.bytes != 0; run = runs.next()) mover.move(data, run.offset, run.bytes);
}

inline void check_sizes(const cursor& data, const file_layout& layout, file_direction way, const std::string& path) {
  if (data.size() == layout.size_bytes()) return;
  fail_file(errc::invalid_argument, verb_of(way), path,
            {"the data has ", data.size(), " bytes and the file layout ", layout.size_bytes(), ". Nothing was moved."},
            {.offset = layout.byte_offset()});
}

[[gnu::noinline]] inline std::size_t move_file_data(const file_access& file, file_direction way, extent_list list) {
  const bool ascending = check_extents(list, way, file.path);
  file_mover mover(file, way);
  ascending ? move_runs(mover, listed_extents(list))
            : move_runs(mover, ordered_extents(list, false, file.sort_entries));
  return mover.moved();
}

[[gnu::noinline]] inline std::size_t move_file_data(const file_access& file, file_direction way, const cursor& data,
                                                    const file_layout& layout) {
  check_sizes(data, layout, way, file.path);
  file_mover mover(file, way);
  move_runs(mover, data, file_runs(layout));
  return mover.moved();
}

}  // namespace sennit::detail
