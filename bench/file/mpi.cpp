// The file cases through MPI-IO: a datatype for the memory, a view for the file, and one call.
#include <mpi.h>

#include <algorithm>
#include <vector>

#include "file/pattern.hpp"
#include "harness/registry.hpp"

namespace bench {
namespace {

MPI_Datatype byte_blocks(std::size_t count, std::size_t block, std::uint64_t stride) {
  MPI_Datatype type{};
  MPI_Type_create_hvector(static_cast<int>(count), static_cast<int>(block), static_cast<MPI_Aint>(stride), MPI_BYTE,
                          &type);
  MPI_Type_commit(&type);
  return type;
}

void through_a_view(trial& run) {
  file_pattern pattern(run);
  const bool collective = run.ranks() > 1;
  const std::size_t together = collective ? 1 : file_pattern::run_pieces;
  MPI_Datatype memory = byte_blocks(pattern.count, pattern.piece, 2 * pattern.piece);
  MPI_Datatype view = byte_blocks((pattern.count + together - 1) / together, together * pattern.piece,
                                  pattern.offset(together) - pattern.offset(0));
  MPI_File file{};
  const auto must = [&](int result) { run.check(result == MPI_SUCCESS, "an MPI-IO call failed"); };
  must(MPI_File_open(MPI_COMM_WORLD, pattern.path.c_str(), MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  must(MPI_File_set_view(file, static_cast<MPI_Offset>(pattern.offset(0)), MPI_BYTE, view, "native", MPI_INFO_NULL));
  const auto write = collective ? MPI_File_write_at_all : MPI_File_write_at;
  const auto read = collective ? MPI_File_read_at_all : MPI_File_read_at;
  pattern.measure([&] { must(write(file, 0, pattern.memory(0), 1, memory, MPI_STATUS_IGNORE)); },
                  [&] { must(read(file, 0, pattern.memory(0), 1, memory, MPI_STATUS_IGNORE)); });
  MPI_File_close(&file);
  MPI_Type_free(&view);
  MPI_Type_free(&memory);
}

const enlist file_cases(std::vector<entry>{
    {.workload = "file-write", .run = through_a_view},
    {.workload = "file-read", .run = through_a_view},
    {.workload = "file-write-all", .run = through_a_view},
    {.workload = "file-read-all", .run = through_a_view},
});

}  // namespace
}  // namespace bench
