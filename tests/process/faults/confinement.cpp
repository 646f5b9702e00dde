// Ranks that the system confines: by a seccomp filter, by namespaces, by a full /dev/shm or by a limit on descriptors.
#include "rig.hpp"
#include "support/collectives.hpp"
#include "support/descriptors.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

namespace sennit::test {
namespace {

// From now on that system call fails in this process.
bool refuse_call(std::uint32_t call, std::uint32_t number) {
  std::array<sock_filter, 4> program{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                      {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, call},
                                      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | number},
                                      {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog filter{program.size(), program.data()};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

void need_seccomp() {
  if (!works_here([] { return refuse_call(SYS_fallocate, EPERM); })) SKIP("this kernel has no seccomp filters");
}

TEST_CASE("64 MiB arrive when cross-process copy is refused from the start, later, or to one rank") {
  need_seccomp();
  struct refusal {
    std::uint32_t number;
    bool later;
    bool both_ranks;
  };
  for (const refusal how : {refusal{EPERM, false, true}, {ENOSYS, true, true}, {EPERM, false, false}}) {
    run_ranks(2, [&](job& ranks) {
      auto [comm, seen] = open_observed(ranks);
      const int other = 1 - comm.rank();
      if (how.later) EXPECT_EQ(swap_checked(comm, other, mib, 1), errc::ok);
      const bool confined = how.both_ranks || comm.rank() == 1;
      if (confined)
        EXPECT(refuse_call(SYS_process_vm_readv, how.number) && refuse_call(SYS_process_vm_writev, how.number));
      EXPECT_EQ(swap_checked(comm, other, 64 * mib, 2), errc::ok);
      if (confined) EXPECT(mentions(comm.dump(), "cross-process reads refused"));
      if (how.both_ranks) {
        EXPECT(mentions(comm.dump(), "cross-process writes refused"));
        EXPECT(seen.totals.total(operation_kind::receive, "stream").bytes >= 64 * mib);
      }
      barrier(comm);
    });
  }
}

TEST_CASE("a rank that can reserve no shared memory names the shortage, and keeps the rings that it has") {
  need_seccomp();
  const shared_flag finished;
  run_ranks(3, [&](job& ranks) {
    any_communicator comm = open_default(ranks);
    int value = 0;
    if (comm.rank() == 2) {
      EXPECT_ERROR(errc::peer_lost, "rank 0", comm.recv(value, {.from = 0}));
      return finished.set();
    }
    if (comm.rank() == 0) {
      comm.send(value, {.to = 1});
      EXPECT(refuse_call(SYS_fallocate, ENOSPC));
      EXPECT_ERROR(errc::peer_lost, "cannot make a ring to it: No space left", comm.send(value, {.to = 2}));
      EXPECT_ERROR(errc::limit_exceeded, "allocate: cannot reserve", comm.allocate<char>(mib));
    } else {
      comm.recv(value, {.from = 0});
    }
    EXPECT_EQ(swap_checked(comm, 1 - comm.rank(), 4 * mib, 1), errc::ok);
    keep_moving_until(comm, [&] { return finished.is_set(); });
  });
}

bool mount_own_tiny_dev_shm() {
  return ::unshare(CLONE_NEWNS) == 0 && ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) == 0 &&
         ::mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=4k") == 0;
}

TEST_CASE("ranks that each have a /dev/shm of one page of their own still share memory") {
  if (!works_here(mount_own_tiny_dev_shm)) SKIP("needs the privilege to mount in a namespace");
  run_ranks(2, [](job& ranks) {
    EXPECT(mount_own_tiny_dev_shm());
    any_communicator comm = open_default(ranks);
    for (const bool allocated : {false, true}) {
      EXPECT_EQ(swap_checked(comm, 1 - comm.rank(), 8 * mib, 1, allocated), errc::ok);
    }
  });
}

// A job of two processes that are not the launcher's own.
class pair_exchange {
 public:
  [[nodiscard]] std::vector<std::string> gather(int rank, std::string_view mine) {
    note& own = notes_[2 * round_ + static_cast<std::size_t>(rank)];
    own.size = mine.copy(own.bytes.data(), own.bytes.size());
    written_.add();
    written_.wait_for(static_cast<int>(2 * ++round_));
    const note* const both = &notes_[2 * round_ - 2];
    return {{both[0].bytes.data(), both[0].size}, {both[1].bytes.data(), both[1].size}};
  }

 private:
  struct note {
    std::size_t size;
    std::array<char, 4096> bytes;
  };

  shared_array<note> notes_{16};
  shared_counter written_;
  std::size_t round_ = 0;
};

TEST_CASE("ranks with the same process id in different namespaces never read the wrong process") {
  if (!works_here([] { return ::unshare(CLONE_NEWPID) == 0; })) SKIP("needs the privilege to make a PID namespace");
  pair_exchange exchange;
  // LeakSanitizer cannot fork once the namespace's first process has gone.
  run_ranks(2, {.check_leaks = false}, [&](job& outer) {
    EXPECT(::unshare(CLONE_NEWPID) == 0);
    EXPECT(works_here([&] {
      ::prctl(PR_SET_PDEATHSIG, SIGKILL);
      try {
        job inner(outer.rank(), 2, [&](std::string_view mine) { return exchange.gather(outer.rank(), mine); });
        any_communicator comm = open_observed(inner).comm;
        // Both have their buffers at the same address, so a read of process 1 would succeed, with the wrong bytes.
        EXPECT_EQ(::getpid(), 1);
        EXPECT_EQ(swap_checked(comm, 1 - comm.rank(), 4 * mib, 1), errc::ok);
        EXPECT(mentions(comm.dump(), "cross-process reads refused"));
        barrier(comm);
        return true;
      } catch (const std::exception& failure) {
        detail::report({failure.what()});
        return false;
      }
    }));
  });
}

void limit_descriptors(rlim_t most) {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = most;
  EXPECT(::setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

void need_no_sanitizer() {
  if (__lsan_do_recoverable_leak_check != nullptr) SKIP("UBSan's check of a dynamic type needs two free descriptors");
}

void leave_room_for(int descriptors) {
  std::vector<detail::descriptor> lowest;
  for (int count = 0; count <= descriptors; ++count) lowest.emplace_back(::dup(STDERR_FILENO));
  limit_descriptors(static_cast<rlim_t>(lowest.back().get()));
}

TEST_CASE("sixteen ranks talk all-to-all under a limit of 64 descriptors: three, and three for each peer") {
  run_ranks(16, [](job& ranks) {
    limit_descriptors(64);
    const int before = open_descriptors();
    {
      any_communicator comm = open_default(ranks);
      EXPECT_EQ(open_descriptors(), before + 3);
      for (int step = 1; step < 16; ++step) EXPECT_EQ(swap_checked(comm, comm.rank() ^ step, 8, 1), errc::ok);
      keep_moving_until(comm, [&] { return open_descriptors() == before + 3 + 3 * 15; });
      static_cast<void>(ranks.all_gather(""));
    }
    EXPECT_EQ(open_descriptors(), before);
  });
}

TEST_CASE("a limit on the size of files is named, and raises no signal") {
  for (const rlim_t bytes : {rlim_t{64} << 10, rlim_t{3} << 20}) {
    run_ranks(2, [&](job& ranks) {
      const rlimit limit{bytes, bytes};
      EXPECT(::setrlimit(RLIMIT_FSIZE, &limit) == 0);
      any_communicator comm = open_default(ranks, {.shm = {.ring_bytes = 1 * mib}});
      EXPECT_ERROR(errc::limit_exceeded, "ulimit -f", comm.allocate<char>(1));
      std::vector<double> data(1 << 18, 1);
      if (bytes < mib) {
        EXPECT_ERROR(errc::peer_lost, "ulimit -f", comm.send(0, {.to = 1 - comm.rank()}));
        static_cast<void>(ranks.all_gather(""));
        return;
      }
      allreduce(comm, data, std::plus<>{});
      EXPECT_EQ(data.back(), 2.0);
    });
  }
}

TEST_CASE("a rank that runs out of descriptors at any point names the limit, and its peer does not hang") {
  need_no_sanitizer();
  for (int spare = 0; spare <= 7; ++spare) {
    INFO(spare << " to spare");
    const shared_value<errc> outcome;
    run_ranks(2, [&](job& ranks) {
      if (ranks.rank() == 0) leave_room_for(spare);
      try {
        any_communicator comm = open_default(ranks);
        int got = -1;
        comm.sendrecv(comm.rank(), {.to = 1 - comm.rank()}, got, {.from = 1 - comm.rank()});
        EXPECT_EQ(got, 1 - comm.rank());
      } catch (const error& failure) {
        if (ranks.rank() == 1) return;
        *outcome = failure.code();
        if (!mentions(failure.what(), "Too many open files")) throw;
      }
      limit_descriptors(1024);
    });
    if (spare < 4) CHECK(*outcome != errc::ok);
    if (spare == 7) CHECK(*outcome == errc::ok);
  }
}

TEST_CASE("a long allreduce works when a rank has no descriptor for its own shared buffer, or for the others'") {
  need_no_sanitizer();
  for (const bool has_heap : {false, true}) {
    run_ranks(3, [&](job& ranks) {
      const int before = open_descriptors();
      any_communicator comm = open_default(ranks);
      collectives::check_alltoall(comm, 1, 0);
      keep_moving_until(comm, [&] { return open_descriptors() == before + 3 + 3 * 2; });
      const auto first_chunk = comm.allocate<char>(has_heap ? 1 : 0);
      if (comm.rank() == 1) leave_room_for(0);
      barrier(comm);
      for (const std::size_t count : {3'000U, 66'001U}) collectives::check_allreduce(comm, count, 0);
      limit_descriptors(1024);
    });
  }
}

TEST_CASE("a rank at its descriptor limit loses nobody while nobody calls") {
  need_no_sanitizer();
  const shared_counter steps;
  run_ranks(3, [&](job& ranks) {
    any_communicator comm = open_default(ranks);
    int value = 0;
    if (comm.rank() == 1) return comm.send(value, {.to = 0}), steps.wait_for(1);
    if (comm.rank() == 0) {
      comm.recv(value, {.from = 1});
      leave_room_for(0);
      steps.add();
      EXPECT_ERROR(errc::peer_lost, "rank 1", comm.recv(value, {.from = 1}));
      limit_descriptors(1024);
      steps.add();
    }
    steps.wait_for(2);
    EXPECT_EQ(swap_checked(comm, 2 - comm.rank(), 8, 1), errc::ok);
  });
}

}  // namespace
}  // namespace sennit::test
