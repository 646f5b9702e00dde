// Scattered file I/O on tmpfs, where the cost of the calls is not hidden by a disk.
#include <sys/uio.h>

#include <sennit/file.hpp>
#include <sennit/sennit.hpp>

#include <algorithm>
#include <array>
#include <vector>

#include "file/pattern.hpp"
#include "harness/registry.hpp"

namespace bench {
namespace {

std::vector<sennit::extent> extents_of(const file_pattern& pattern) {
  std::vector<sennit::extent> list(pattern.count);
  for (std::size_t i = 0; i < list.size(); ++i) list[i] = {pattern.memory(i), pattern.piece, pattern.offset(i)};
  return list;
}

void through_extents(trial& run) {
  file_pattern pattern(run);
  const std::vector<sennit::extent> list = extents_of(pattern);
  sennit::file<> file(pattern.path, sennit::open_mode::update);
  pattern.measure([&] { file.write(list); }, [&] { file.read(list); });
}

void through_layouts(trial& run) {
  file_pattern pattern(run);
  const std::size_t together = std::min(pattern.count, file_pattern::run_pieces);
  const std::size_t runs = pattern.count / together;
  const auto data = sennit::strided(pattern.memory(0), {pattern.count, pattern.piece, 2 * pattern.piece});
  const sennit::file_layout places =
      sennit::file_strided<std::byte>(0, {runs, together * pattern.piece, pattern.offset(together)});
  sennit::file<> file(pattern.path, sennit::open_mode::update);
  pattern.measure([&] { file.write(data, places); }, [&] { file.read(data, places); });
}

void all_together(trial& run) {
  sennit::communicator<sennit::shm> comm{run.job(), run.options()};
  run.attach(comm);
  file_pattern pattern(run);
  const auto data = sennit::strided(pattern.memory(0), {pattern.count, pattern.piece, 2 * pattern.piece});
  const sennit::file_layout places = sennit::file_strided<std::byte>(
      pattern.offset(0), {pattern.count, pattern.piece, pattern.offset(1) - pattern.offset(0)});
  sennit::file<> file = sennit::open_all(comm, pattern.path, sennit::open_mode::update);
  pattern.measure([&] { sennit::write_all(comm, file, data, places); },
                  [&] { sennit::read_all(comm, file, data, places); });
}

void one_call_a_run(trial& run) {
  file_pattern pattern(run);
  std::vector<iovec> list(pattern.count);
  for (std::size_t i = 0; i < list.size(); ++i) list[i] = {pattern.memory(i), pattern.piece};
  const auto each_run = [&](auto call) {
    for (std::size_t first = 0; first < list.size(); first += file_pattern::run_pieces) {
      const std::size_t count = std::min(file_pattern::run_pieces, list.size() - first);
      const ssize_t moved =
          call(pattern.descriptor, &list[first], static_cast<int>(count), static_cast<off_t>(pattern.offset(first)));
      run.check(moved == static_cast<ssize_t>(count * pattern.piece), "a transfer was short");
    }
  };
  pattern.measure([&] { each_run(::pwritev); }, [&] { each_run(::preadv); });
}

template <bool Shuffled>
void growing_list(trial& run) {
  file_pattern pattern(run, 64, run.size());
  std::vector<sennit::extent> list = extents_of(pattern);
  std::uint64_t random = 1;
  for (std::size_t i = 1; Shuffled && i < list.size(); ++i) {
    random = random * 6364136223846793005U + 1442695040888963407U;
    std::swap(list[i], list[(random >> 33) % (i + 1)]);
  }
  const double before = proc_figure("/proc/self/status", "RssAnon:");
  sennit::file<> file(pattern.path, sennit::open_mode::update);
  pattern.measure([&] { file.write(list); }, [] {}, static_cast<double>(list.size()));
  run.record("extra memory", proc_figure("/proc/self/status", "RssAnon:") - before, "KiB");
}

workload by_piece(const char* name, const char* help, int ranks = 1) {
  return {.name = name,
          .group = "files",
          .help = help,
          .sizes = {64, 1024, 65536},
          .least = 8,
          .most = file_pattern::usual_bytes,
          .ranks = ranks};
}

workload by_count(const char* name, const char* help) {
  return {.name = name,
          .group = "files",
          .help = help,
          .sizes = {100'000, 1'000'000},
          .least = 1,
          .most = 10'000'000,
          .ranks = 1};
}

const std::array file_cases{
    enlist(by_piece("file-write", "16 MiB in pieces of N bytes, in runs of 256, to tmpfs")),
    enlist(by_piece("file-read", "16 MiB in pieces of N bytes, in runs of 256, from tmpfs")),
    enlist(by_piece("file-write-all", "two ranks write 16 MiB each, taking turns every N bytes", 2)),
    enlist(by_piece("file-read-all", "two ranks read 16 MiB each, taking turns every N bytes", 2)),
    enlist(by_count("file-list", "time a piece when N pieces of 64 bytes are written")),
    enlist(by_count("file-shuffled", "the same, with the list in random order")),
    enlist(std::vector<entry>{
        {.workload = "file-write", .column = "file", .local_only = true, .run = through_extents},
        {.workload = "file-read", .column = "file", .local_only = true, .run = through_extents},
        {.workload = "file-write", .column = "layouts", .local_only = true, .run = through_layouts},
        {.workload = "file-read", .column = "layouts", .local_only = true, .run = through_layouts},
        {.workload = "file-write", .column = "iovec", .baseline = true, .local_only = true, .run = one_call_a_run},
        {.workload = "file-read", .column = "iovec", .baseline = true, .local_only = true, .run = one_call_a_run},
        {.workload = "file-write-all", .column = "file", .local_only = true, .run = all_together},
        {.workload = "file-read-all", .column = "file", .local_only = true, .run = all_together},
        {.workload = "file-list", .column = "file", .local_only = true, .run = growing_list<false>},
        {.workload = "file-shuffled", .column = "file", .local_only = true, .run = growing_list<true>},
    }),
};

}  // namespace
}  // namespace bench
