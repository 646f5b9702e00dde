// The double's windows, transfers and fences.
#include <sennit/os/mapping.hpp>

#include "objects.hpp"

#include <dirent.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <span>
#include <string>
#include <thread>

// NOLINTBEGIN(performance-no-int-to-ptr): addresses of two processes are kept as numbers.
namespace scif_double {
namespace {

constexpr off_t offset_limit = off_t{1} << 62;
constexpr int peer_mark = 1 << 30;

// The process that has registered private memory, whose munmap() must therefore look.
std::atomic<pid_t> pinning_process{0};

bool whole_pages(std::uintptr_t number) { return number % sennit::detail::page_size() == 0; }
off_t end_of(const window& each) { return each.offset + static_cast<off_t>(each.bytes); }
std::span<window> windows_of(connection_end& end) { return std::span(end.windows).first(end.window_count); }

// Whether the pages could be pinned for that use.
bool reachable(void* address, std::size_t bytes, bool writable) {
  constexpr int populate_read = 22;  // and 23 to write; both since Linux 5.14
  static const bool can_populate = ::madvise(nullptr, 0, populate_read) == 0;
  const std::size_t skipped = reinterpret_cast<std::uintptr_t>(address) % sennit::detail::page_size();
  void* const page = static_cast<char*>(address) - skipped;
  return (can_populate ? ::madvise(page, skipped + bytes, populate_read + (writable ? 1 : 0))
                       : ::msync(page, skipped + bytes, MS_ASYNC)) == 0;
}

// Looks for an open file behind a shared mapping.
void find_file(window& made) {
  std::FILE* const maps = std::fopen("/proc/self/maps", "re");
  if (maps == nullptr) return;
  std::uintptr_t start = 0;
  std::uintptr_t stop = 0;
  std::uintptr_t offset = 0;
  std::uintptr_t inode = 0;
  // NOLINTNEXTLINE(cert-err34-c): the kernel wrote it
  while (std::fscanf(maps, "%" SCNxPTR "-%" SCNxPTR " %*s %" SCNxPTR " %*s %" SCNuPTR "%*[^\n]", &start, &stop, &offset,
                     &inode) == 4 &&
         stop <= made.address) {
  }
  static_cast<void>(std::fclose(maps));
  made.file_offset = static_cast<off_t>(offset + made.address - start);
  DIR* const folder = ::opendir("/proc/self/fd");
  if (folder == nullptr) return;
  while (const dirent* const entry = ::readdir(folder)) {
    const auto number = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
    struct stat facts{};
    if (made.file < 0 && ::fstat(number, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_ino == inode) {
      made.file = ::fcntl(number, F_DUPFD_CLOEXEC, 0);
    }
  }
  ::closedir(folder);
}

void copy_part(const endpoint& end, const transfer& job, std::size_t start, std::size_t stop) {
  const bool outward = job.from.side == end.side;
  const iovec near{reinterpret_cast<void*>((outward ? job.from : job.to).address + start), stop - start};
  const iovec far{reinterpret_cast<void*>((outward ? job.to : job.from).address + start), stop - start};
  // Not through the C library, where a sanitizer would judge pages that a real driver reaches unseen.
  const long moved =
      ::syscall(outward ? SYS_process_vm_writev : SYS_process_vm_readv, end.far().process, &near, 1L, &far, 1L, 0L);
  if (moved != static_cast<long>(stop - start)) end.shared->broken = true;
}

void carry_out(const endpoint& end, const transfer& job) {
  const std::size_t tail = job.ordered ? std::min(job.bytes, (job.to.address + job.bytes - 1) % 64 + 1) : 0;
  const std::size_t body = job.bytes - tail;
  copy_part(end, job, body / 2, body);
  copy_part(end, job, 0, body / 2);
  if (tail != 0) copy_part(end, job, body, job.bytes);
}

template <class Test>
void finish_if(endpoint& end, Test covered) {
  thread_local std::minstd_rand dice(1);  // NOLINT(cert-msc*): the same in every run
  const std::span waiting = std::span(end.shared->waiting).first(end.shared->waiting_count);
  std::shuffle(waiting.begin(), waiting.end(), dice);
  std::size_t kept = 0;
  for (const transfer job : waiting) {
    if (covered(job)) {
      carry_out(end, job);
    } else {
      waiting[kept++] = job;
    }
  }
  end.shared->waiting_count = kept;
  if (kept != 0) return;
  for (const window& each : end.retired) unmap(each.address, each.bytes);
  end.retired.clear();
}

void finish_all(endpoint& end) {
  finish_if(end, [](const transfer& /*job*/) { return true; });
}

bool finish_marked(endpoint& end, int mark) {
  const std::size_t initiator = (mark & peer_mark) != 0 ? 1 - end.side : end.side;
  finish_if(end, [&](const transfer& job) { return job.initiator == initiator && job.serial <= (mark & ~peer_mark); });
  return !end.shared->broken;
}

void drop(endpoint& end, window& gone) {
  if (gone.file >= 0) ::close(gone.file);
  if (gone.aliased) end.retired.push_back(gone);
  gone = end.own().windows[--end.own().window_count];
  --shared_state().windows;
}

// The memory behind a range of offsets, as one run for each window. Empty with errno set.
std::vector<iovec> resolve(connection_end& owner, off_t offset, std::size_t bytes, int protection) {
  std::vector<iovec> runs;
  while (bytes != 0) {
    const std::span all = windows_of(owner);
    const auto in = std::find_if(all.begin(), all.end(),
                                 [&](const window& each) { return each.offset <= offset && offset < end_of(each); });
    if (in == all.end() || (in->protection & protection) != protection) {
      refuse(in == all.end() ? ENXIO : EACCES);
      return {};
    }
    const std::size_t length = std::min(bytes, static_cast<std::size_t>(end_of(*in) - offset));
    runs.push_back({reinterpret_cast<void*>(in->address + static_cast<std::size_t>(offset - in->offset)), length});
    offset += static_cast<off_t>(length);
    bytes -= length;
  }
  return runs;
}

// The near side is `address`, or if that is null `near_offset`.
int start(scif_epd_t descriptor, bool writes, void* address, off_t near_offset, std::size_t bytes, off_t far_offset,
          int flags) {
  const auto end = find_live(descriptor);
  if (!end) return -1;
  if (bytes == 0 || (flags & ~15) != 0) return refuse(EINVAL);
  if (address != nullptr && !reachable(address, bytes, !writes)) return refuse(EFAULT);
  const hold lock(*end);
  if (end->far().closed) return refuse(ECONNRESET);
  std::vector<iovec> near{{address, bytes}};
  if (address == nullptr) near = resolve(end->own(), near_offset, bytes, writes ? SCIF_PROT_READ : SCIF_PROT_WRITE);
  if (near.empty()) return -1;
  std::vector<iovec> far = resolve(end->far(), far_offset, bytes, writes ? SCIF_PROT_WRITE : SCIF_PROT_READ);
  if (far.empty()) return -1;

  const int serial = ++end->own().started;
  for (auto here = near.begin(), there = far.begin(); here != near.end();) {
    const std::size_t length = std::min(here->iov_len, there->iov_len);
    const place own{end->side, reinterpret_cast<std::uintptr_t>(here->iov_base)};
    const place other{1 - end->side, reinterpret_cast<std::uintptr_t>(there->iov_base)};
    if (end->shared->waiting_count == end->shared->waiting.size()) finish_all(*end);
    end->shared->waiting[end->shared->waiting_count++] = {
        writes ? own : other, writes ? other : own, length, end->side, serial, (flags & SCIF_RMA_ORDERED) != 0};
    for (auto* run : {&here, &there}) {
      **run = {static_cast<char*>((*run)->iov_base) + length, (*run)->iov_len - length};
      if ((*run)->iov_len == 0) ++*run;
    }
  }
  (writes ? shared_state().written_bytes : shared_state().read_bytes) += bytes;
  if ((flags & SCIF_RMA_USECPU) != 0) ++shared_state().cpu_transfers;
  if ((flags & SCIF_RMA_SYNC) == 0) {
    ++shared_state().unfinished_transfers;
    return 0;
  }
  finish_if(*end, [&](const transfer& job) { return job.initiator == end->side && job.serial == serial; });
  return end->shared->broken ? refuse(ECONNRESET) : 0;
}

void store_signal(const endpoint& end, connection_end& owner, off_t offset, std::uint64_t value) {
  const std::vector<iovec> word = resolve(owner, offset, sizeof value, SCIF_PROT_WRITE);
  const iovec source{&value, sizeof value};
  if (&owner == &end.own() && word.size() == 1 && offset % 8 == 0) {
    std::atomic_ref(*static_cast<std::uint64_t*>(word[0].iov_base)).store(value);
  } else {
    ::syscall(SYS_process_vm_writev, owner.process, &source, 1L, word.data(), word.size(), 0L);
  }
}

// Moves the pages of private windows out of a range that is about to be unmapped.
void keep_pages(std::uintptr_t start, std::size_t bytes) {
  const std::lock_guard table(endpoints().mutex);
  for (const auto& [descriptor, end] : endpoints().open) {
    if (end->shared == nullptr) continue;
    const hold lock(*end);
    for (window& each : windows_of(end->own())) {
      if (each.aliased || each.address < start || each.address + each.bytes > start + bytes) continue;
      finish_all(*end);
      void* const copy = ::mmap(nullptr, each.bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (copy == MAP_FAILED) continue;
      const iovec to{copy, each.bytes};
      const iovec from{reinterpret_cast<void*>(each.address), each.bytes};
      ::syscall(SYS_process_vm_readv, ::getpid(), &to, 1L, &from, 1L, 0L);
      each.address = reinterpret_cast<std::uintptr_t>(copy);
      each.aliased = true;
    }
  }
}

}  // namespace

void unmap(std::uintptr_t address, std::size_t bytes) noexcept { ::syscall(SYS_munmap, address, bytes); }

void close_windows(endpoint& end) {
  const hold lock(end);
  while (end.own().window_count != 0) drop(end, end.own().windows[0]);
  finish_all(end);
  end.own().closed = true;
}

}  // namespace scif_double

using namespace scif_double;

extern "C" int munmap(void* addr, size_t len) noexcept {
  if (pinning_process == ::getpid()) keep_pages(reinterpret_cast<std::uintptr_t>(addr), len);
  return static_cast<int>(::syscall(SYS_munmap, addr, len));
}

off_t scif_register(scif_epd_t epd, void* addr, size_t len, off_t offset, int prot_flags, int map_flags) {
  const auto end = find_live(epd);
  if (!end) return SCIF_REGISTER_FAILED;
  const bool fixed = map_flags == SCIF_MAP_FIXED;
  if (len == 0 || !whole_pages(len) || !whole_pages(reinterpret_cast<std::uintptr_t>(addr)) || prot_flags < 1 ||
      prot_flags > 3 || (map_flags != 0 && !fixed) ||
      (fixed && (offset < 0 || offset >= offset_limit || !whole_pages(static_cast<std::uintptr_t>(offset))))) {
    return refuse(EINVAL);
  }
  if (!reachable(addr, len, (prot_flags & SCIF_PROT_WRITE) != 0)) return refuse(EFAULT);
  const hold lock(*end);
  connection_end& own = end->own();
  if (shared_state().refuse_registration || own.window_count == own.windows.size()) return refuse(ENOMEM);
  // Like the driver, it hands out offsets above those that a caller may choose, and uses them again.
  if (!fixed) offset = offset_limit;
  for (const window& each : windows_of(own)) {
    if (!fixed) offset = std::max(offset, end_of(each));
    if (offset < end_of(each) && each.offset < offset + static_cast<off_t>(len)) return refuse(EADDRINUSE);
  }
  window made{offset, len, reinterpret_cast<std::uintptr_t>(addr), prot_flags, false, -1, 0};
  if (void* const alias = ::mremap(addr, 0, len, MREMAP_MAYMOVE); alias != MAP_FAILED) {  // only if it is shared
    find_file(made);
    made.address = reinterpret_cast<std::uintptr_t>(alias);
    made.aliased = true;
  } else {
    pinning_process = ::getpid();
  }
  own.windows[own.window_count++] = made;
  ++shared_state().windows;
  return offset;
}

int scif_unregister(scif_epd_t epd, off_t offset, size_t len) {
  const auto end = find_connected(epd);
  if (!end) return -1;
  const hold lock(*end);
  const off_t stop = offset + static_cast<off_t>(len);
  std::size_t covered = 0;
  for (const window& each : windows_of(end->own())) {
    if (each.offset >= stop || end_of(each) <= offset) continue;
    if (each.offset < offset || end_of(each) > stop) return refuse(EINVAL);
    covered += each.bytes;
  }
  if (len == 0 || covered != len) return refuse(len == 0 ? EINVAL : ENXIO);
  for (std::size_t index = end->own().window_count; index-- != 0;) {
    window& each = end->own().windows[index];
    if (each.offset >= offset && each.offset < stop) drop(*end, each);
  }
  finish_if(*end, [](const auto& /*job*/) { return false; });
  return 0;
}

void* scif_mmap(void* addr, size_t len, int prot_flags, int map_flags, scif_epd_t epd, off_t offset) {
  const auto failure = [](int number) {
    refuse(number);
    return SCIF_MMAP_FAILED;
  };
  const auto end = find_live(epd);
  if (!end) return SCIF_MMAP_FAILED;
  if (len == 0 || !whole_pages(len) || !whole_pages(static_cast<std::uintptr_t>(offset))) return failure(EINVAL);
  const hold lock(*end);
  if (resolve(end->far(), offset, len, prot_flags).empty()) return SCIF_MMAP_FAILED;
  for (const window& each : windows_of(end->far())) {
    if (offset < each.offset || offset + static_cast<off_t>(len) > end_of(each)) continue;
    if (each.file < 0 || shared_state().refuse_mapping) break;
    const std::string path = "/proc/" + std::to_string(end->far().process) + "/fd/" + std::to_string(each.file);
    const sennit::detail::descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
    if (!file) return failure(errno == EMFILE ? EMFILE : ECONNRESET);
    return ::mmap(addr, len, prot_flags, MAP_SHARED | (map_flags & MAP_FIXED), file.get(),
                  each.file_offset + offset - each.offset);
  }
  return failure(ENOMEM);
}

int scif_munmap(void* addr, size_t len) { return static_cast<int>(::syscall(SYS_munmap, addr, len)); }

int scif_readfrom(scif_epd_t epd, off_t loffset, size_t len, off_t roffset, int rma_flags) {
  return start(epd, false, nullptr, loffset, len, roffset, rma_flags);
}
int scif_writeto(scif_epd_t epd, off_t loffset, size_t len, off_t roffset, int rma_flags) {
  return start(epd, true, nullptr, loffset, len, roffset, rma_flags);
}
int scif_vreadfrom(scif_epd_t epd, void* addr, size_t len, off_t roffset, int rma_flags) {
  return addr == nullptr ? refuse(EFAULT) : start(epd, false, addr, 0, len, roffset, rma_flags);
}
int scif_vwriteto(scif_epd_t epd, void* addr, size_t len, off_t roffset, int rma_flags) {
  return addr == nullptr ? refuse(EFAULT) : start(epd, true, addr, 0, len, roffset, rma_flags);
}

int scif_fence_mark(scif_epd_t epd, int flags, int* mark) {
  const auto end = find_live(epd);
  if (!end) return -1;
  if (flags != SCIF_FENCE_INIT_SELF && flags != SCIF_FENCE_INIT_PEER) return refuse(EINVAL);
  const hold lock(*end);
  *mark = flags == SCIF_FENCE_INIT_SELF ? end->own().started : end->far().started | peer_mark;
  return 0;
}

int scif_fence_wait(scif_epd_t epd, int mark) {
  const auto end = find_live(epd);
  if (!end) return -1;
  const hold lock(*end);
  return finish_marked(*end, mark) ? 0 : refuse(ECONNRESET);
}

int scif_fence_signal(scif_epd_t epd, off_t loff, uint64_t lval, off_t roff, uint64_t rval, int flags) {
  const bool local = (flags & SCIF_SIGNAL_LOCAL) != 0;
  const bool remote = (flags & SCIF_SIGNAL_REMOTE) != 0;
  int mark = 0;
  if (scif_fence_mark(epd, flags & ~(SCIF_SIGNAL_LOCAL | SCIF_SIGNAL_REMOTE), &mark) != 0) return -1;
  if ((!local && !remote) || (local && loff % 4 != 0) || (remote && roff % 4 != 0)) return refuse(EINVAL);
  const auto end = find(epd);
  const hold lock(*end);
  if (local && resolve(end->own(), loff, sizeof lval, SCIF_PROT_WRITE).empty()) return -1;
  if (remote && resolve(end->far(), roff, sizeof rval, SCIF_PROT_WRITE).empty()) return -1;
  std::thread([=] {
    ::usleep(static_cast<unsigned>(mark) % 3 * 100);  // so that signals overtake each other
    const hold later(*end);
    if (!finish_marked(*end, mark)) return;
    if (local) store_signal(*end, end->own(), loff, lval);
    if (remote) store_signal(*end, end->far(), roff, rval);
  }).detach();
  return 0;
}
// NOLINTEND(performance-no-int-to-ptr)
