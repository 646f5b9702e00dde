// What threads cost: a context each beside a process each, a lock, and a transfer in the background.
#include <sennit/sennit.hpp>

#include <sched.h>

#include <atomic>
#include <future>
#include <thread>
#include <vector>

#include "harness/payload.hpp"
#include "harness/registry.hpp"

namespace {

using namespace sennit;

constexpr std::size_t window_width = 64;

// One end of acknowledged windows of non-blocking sends. The tag of a window's messages says whether it is the last.
template <class Communicator>
class stream_end {
 public:
  stream_end(Communicator comm, destination other, std::size_t size, int salt)
      : comm_(std::move(comm)),
        other_(other),
        size_(size),
        slots_(size * window_width, salt),
        requests_(window_width) {}

  void send_window(bool last = false) {
    const destination where{.to = other_.to, .tag = last ? 1 : 0, .context = other_.context};
    for (std::size_t nth = 0; nth < window_width; ++nth) requests_[nth] = comm_.isend(slot(nth), where);
    wait_all(requests_);
    comm_.recv(bench::bytes{}, {.from = other_.to});
  }

  // False after the last.
  bool receive_window() {
    for (std::size_t nth = 0; nth < window_width; ++nth) requests_[nth] = comm_.irecv(slot(nth), {.from = other_.to});
    wait_all(requests_);
    comm_.send(bench::bytes{}, other_);
    return requests_.back().wait().tag == 0;
  }

  [[nodiscard]] bool came_from(int salt) const { return slots_.came_from(salt); }

 private:
  [[nodiscard]] bench::bytes slot(std::size_t nth) const { return slots_.all().subspan(nth * size_, size_); }

  Communicator comm_;
  destination other_;
  std::size_t size_;
  bench::payload slots_;
  std::vector<request> requests_;
};

template <class Communicator>
void between_processes(bench::trial& run) {
  Communicator comm{run.job(), run.options()};
  run.attach(comm);
  stream_end end(comm.context(0), {.to = 1 - run.rank()}, run.size(), run.rank());
  run.measure(window_width, run.size(), [&] { run.rank() == 0 ? end.send_window() : void(end.receive_window()); });
  run.check(end.came_from(0), "wrong bytes arrived");
}

// Both ends are threads of rank 0, and the second has rank 1's CPU. Rank 1 is needed there only between the rounds, to
// stamp them, so it sleeps through each.
void between_threads(bench::trial& run) {
  const std::atomic_ref windows(*reinterpret_cast<std::uint64_t*>(run.scratch().data()));
  std::uint64_t count = windows.load();
  if (run.rank() == 1) {
    return run.measure(window_width, run.size(), [&] {
      for (++count; windows.load() < count;) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    });
  }
  options settings = run.options();
  settings.spin_time = std::chrono::microseconds(50);  // the receiver must leave its CPU to the stamp
  const communicator<shm, scalable<2>> comm{job::alone(), settings};
  auto receiver = std::async(std::launch::async, [&] {
    cpu_set_t own;
    CPU_ZERO(&own);
    CPU_SET(static_cast<std::size_t>(run.cpus()[1 % run.cpus().size()]), &own);
    sched_setaffinity(0, sizeof own, &own);
    stream_end end(comm.context(1), {.to = 0}, run.size(), 1);
    while (end.receive_window()) {
    }
    return end.came_from(0);
  });
  stream_end end(comm.context(0), {.to = 0, .context = 1}, run.size(), 0);
  run.measure(window_width, run.size(), [&] {
    end.send_window();
    windows.store(++count, std::memory_order_relaxed);
  });
  end.send_window(true);
  run.check(receiver.get(), "wrong bytes arrived");
}

// The sender only watches a word that the receiver sets.
void in_background(bench::trial& run) {
  communicator<shm, progress_thread> comm{run.job(), run.options()};
  const bench::payload data(run.size(), run.rank());
  const std::atomic_ref arrivals(*reinterpret_cast<std::uint64_t*>(run.scratch().data()));
  std::uint64_t expected = arrivals.load();
  run.measure(1, run.size(), [&] {
    if (run.rank() == 1) {
      comm.recv(data.all(), {.from = 0});
      ++arrivals;
      return;
    }
    request sending = comm.isend(data.all(), {.to = 1});
    for (++expected; arrivals.load() < expected;) std::this_thread::sleep_for(std::chrono::microseconds(50));
    sending.wait();
  });
  run.check(data.came_from(0), "wrong bytes arrived");
}

bench::entry local(const char* workload, const char* column, void (*run)(bench::trial&)) {
  return {.workload = workload, .column = column, .stack = "shm", .local_only = true, .run = run};
}

const std::array threads_cases{
    bench::enlist(bench::workload{.name = "rate",
                                  .group = "threads",
                                  .help = "windows of N-byte sends between two processes, or two threads",
                                  .sizes = {8, 1024},
                                  .most = 1 << 20}),
    bench::enlist(bench::workload{.name = "background",
                                  .group = "threads",
                                  .help = "a send of N bytes, during which the sender makes no call",
                                  .sizes = {16 << 20}}),
    bench::enlist(local("rate", "processes", between_processes<communicator<shm>>)),
    bench::enlist(local("rate", "contexts", between_threads)),
    bench::enlist(local("rate", "locked", between_processes<communicator<shm, locked>>)),
    bench::enlist(local("background", "thread", in_background)),
};

}  // namespace
