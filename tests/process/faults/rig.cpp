#include "rig.hpp"
#include "support/shm_stack.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <fstream>
#include <sstream>

namespace sennit::test {
namespace {

constexpr int most_descriptors = 1024;
constexpr std::uint64_t stamp_step = 0x9e3779b97f4a7c15;

}  // namespace

any_communicator open_default(job& ranks, const options& settings) { return communicator<shm>(ranks, settings); }

observed_communicator open_observed(job& ranks, options settings) {
  settings.shm.cross_process_write = true;
  const communicator<route<shm, first_of<patient, eager, rendezvous<rdma_get, rdma_put, stream>>>, both_observers> comm(
      ranks, settings);
  return {comm, comm.observer()};
}

// Plain pointers, since these loops see gigabytes in unoptimised builds.
void stamp(std::span<std::uint64_t> data, std::uint64_t salt) {
  for (std::uint64_t *at = data.data(), *end = at + data.size(); at != end; ++at) *at = salt += stamp_step;
}

bool is_stamped(std::span<const std::uint64_t> data, std::uint64_t salt) {
  for (const std::uint64_t *at = data.data(), *end = at + data.size(); at != end; ++at) {
    if (*at != (salt += stamp_step)) return false;
  }
  return true;
}

errc swap_checked(any_communicator& comm, int other, std::size_t bytes, std::uint64_t salt, bool allocated) {
  const std::size_t count = bytes / sizeof(std::uint64_t);
  auto mapped = comm.allocate<std::uint64_t>(allocated ? 2 * count : 0);
  words own(allocated ? 0 : 2 * count);
  const std::span<std::uint64_t> both = allocated ? std::span<std::uint64_t>(mapped) : own;
  stamp(both.first(count), 2 * salt + (comm.rank() < other ? 1 : 0));
  const status got = comm.sendrecv(both.first(count), {.to = other}, both.last(count), {.from = other}, std::nothrow);
  if (got.error != errc::ok) return got.error;
  EXPECT_EQ(got.bytes, bytes);
  EXPECT(is_stamped(both.last(count), 2 * salt + (other < comm.rank() ? 1 : 0)));
  return errc::ok;
}

void keep_moving_until(any_communicator& comm, const std::function<bool()>& done) {
  while (!done()) {
    if (!comm.progress()) ::usleep(100);
  }
}

std::string file_text(const char* path) {
  std::ostringstream all;
  all << std::ifstream(path).rdbuf();
  return all.str();
}

std::size_t resident_bytes() {
  std::size_t size = 0;
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> size >> pages;
  return pages * detail::page_size();
}

std::chrono::nanoseconds processor_time() {
  timespec used{};
  ::clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

listener_address own_listener(std::string_view prefix) {
  for (int fd = 0; fd < most_descriptors; ++fd) {
    listener_address found{{}, sizeof(sockaddr_un)};
    if (::getsockname(fd, reinterpret_cast<sockaddr*>(&found.name), &found.length) != 0) continue;
    if (found.name.sun_family == AF_UNIX && std::string_view(found.name.sun_path + 1).starts_with(prefix)) {
      return found;
    }
  }
  throw expectation_failed("this process has no listener");
}

bool works_here(const std::function<bool()>& attempt) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(attempt() ? 0 : 1);
  int outcome = -1;
  ::waitpid(child, &outcome, 0);
  return outcome == 0;
}

}  // namespace sennit::test
