// One-sided access to and from the emulated device's memory.
#include "fixtures.hpp"

#include <array>
#include <cstring>

namespace sennit::test::devices {
namespace {

constexpr std::array<std::size_t, 4> sizes{1, 3000, 20'000, many_chunks};

std::int64_t word_at(memory buffer, std::size_t offset) {
  std::int64_t word = 0;
  std::memcpy(&word, &emulated_device::inside(buffer)[offset], sizeof word);
  return word;
}

memory aligned_zeros(std::size_t bytes) {
  const memory space = emulated_device::allocate(bytes + 8);
  return space.subspan(-reinterpret_cast<std::uintptr_t>(space.data()) % 8, bytes);
}

// Each rank is the target of the next, and then of itself.
void put_and_get(any_communicator& comm, window& win, const std::function<bool(std::size_t, std::size_t)>& arrived) {
  std::size_t salt = 0;
  for (const int target : {1 - comm.rank(), comm.rank()}) {
    for (const std::size_t bytes : sizes) {
      const memory near = filled(bytes, ++salt);
      const memory back = filled(bytes);
      std::vector<unsigned char> host(bytes);
      win.put(view(near), {.to = target, .byte_offset = 3});
      win.flush();
      win.get(host, {.from = target, .byte_offset = 3});
      EXPECT(host == pattern(bytes, salt));
      host = pattern(bytes, ++salt);
      win.iput(host, {.to = target, .byte_offset = 3}).wait();
      win.iget(view(back), {.from = target, .byte_offset = 3}).wait();
      barrier(comm);
      EXPECT(holds(back, salt) && arrived(bytes, salt));
      barrier(comm);
    }
  }
}

TEST_CASE("puts and gets go between any mix of host and device memory, also on the same rank") {
  on_every_carrier([](any_communicator& comm) {
    const memory far = filled(3 + many_chunks);
    window on_device{comm, view(far)};
    put_and_get(comm, on_device,
                [&](std::size_t bytes, std::size_t salt) { return holds(far.subspan(3, bytes), salt); });
    auto shared = comm.allocate<unsigned char>(3 + many_chunks);
    window on_host{comm, shared};
    put_and_get(comm, on_host, [&](std::size_t bytes, std::size_t salt) {
      return std::ranges::equal(std::span(shared).subspan(3, bytes), pattern(bytes, salt));
    });
  });
}

TEST_CASE("a strided access leaves the device's memory between its blocks alone") {
  on_every_carrier([](any_communicator& comm) {
    const memory far = aligned_zeros(1000);
    window win{comm, view(far)};
    const remote_layout blocks = remote_layout::strided<unsigned char>({.count = 100, .block = 4, .stride = 10});
    win.put(view(filled(400, 7)), {.to = 1 - comm.rank()}, blocks);
    barrier(comm);
    const std::vector<unsigned char> sent = pattern(400, 7);
    for (std::size_t at = 0; at < far.size(); ++at) {
      EXPECT_EQ(emulated_device::inside(far)[at], at % 10 < 4 ? sent[at / 10 * 4 + at % 10] : 0);
    }
    const memory back = filled(400);
    win.get(view(back), {.from = comm.rank()}, blocks);
    EXPECT(holds(back, 7));
  });
}

TEST_CASE("signals and atomics work on a device") {
  on_every_carrier([](any_communicator& comm) {
    const memory far = aligned_zeros(16 + many_chunks);
    window win{comm, view(far)};
    for (int round = 0; round < 50; ++round) win.fetch_add(2, {.to = 0, .byte_offset = 8});
    win.put_signal(view(filled(many_chunks, 5)), {.to = 1 - comm.rank(), .byte_offset = 16}, {.byte_offset = 0});
    EXPECT_EQ(win.wait_signal({.byte_offset = 0}), 1);
    EXPECT(holds(far.subspan(16), 5));
    barrier(comm);
    if (comm.rank() == 1) {
      EXPECT_EQ(win.compare_swap(199, -1, {.to = 0, .byte_offset = 8}), 200);
      EXPECT_EQ(win.compare_swap(200, 7, {.to = 0, .byte_offset = 8}), 200);
    }
    barrier(comm);
    EXPECT_EQ(word_at(far, 8), comm.rank() == 0 ? 7 : 0);
  });
}

TEST_CASE("with FI_HMEM the adapter moves a put and a get, and nothing is staged (strict EFA double)") {
  prepare_libfabric();
  run_ranks(2, [](job& ranks) {
    any_communicator comm = open(ranks, carrier::efa_registered);
    const memory far = filled(many_chunks);
    const memory back = filled(many_chunks);
    window win{comm, view(far)};
    win.put(view(filled(many_chunks, 9)), {.to = 1 - comm.rank()});
    win.get(view(back), {.from = 1 - comm.rank()});
    barrier(comm);
    EXPECT(holds(far, 9) && holds(back, 9) && device().copies == 0);
  });
}

TEST_CASE("a failed copy at either end fails the access, adds no signal and spares the link") {
  prepare_libfabric();
  for (const int failing : {0, 1}) {
    run_ranks(2, [&](job& ranks) {
      any_communicator comm = open(ranks, carrier::shm);
      const memory far = aligned_zeros(8 + many_chunks);
      window win{comm, view(far)};
      if (comm.rank() == failing) device().good_copies = 0;
      barrier(comm);
      for (const std::size_t bytes : std::span(sizes).first(comm.rank() == 0 ? sizes.size() : 0)) {
        const memory near = filled(bytes);
        for (const int target : {1, failing}) {
          EXPECT_ERROR(errc::io_error, "device failed", win.get(view(near), {.from = target}));
          EXPECT_ERROR(errc::io_error, "device failed",
                       win.put_signal(view(near), {.to = target, .byte_offset = 8}, {.byte_offset = 0}));
        }
      }
      barrier(comm);
      EXPECT_EQ(word_at(far, 0), 0);
    });
  }
}

TEST_CASE("a revoked region on a device refuses every access") {
  on_every_carrier([](any_communicator& comm) {
    const memory far = filled(5000);
    for (const int holder : {1 - comm.rank(), comm.rank()}) {
      exposed_region region{comm, view(far), {.to = holder}};
      region_key key;
      comm.sendrecv(region.key(), {.to = holder}, key, {.from = holder});
      remote_region remote{comm, key};
      const memory back = filled(far.size(), 1);
      remote.get(view(back), {});
      barrier(comm);
      region.revoke();
      barrier(comm);
      EXPECT_ERROR(errc::access_denied, "revoked", remote.put(view(filled(far.size(), 2)), {}));
      barrier(comm);
      EXPECT(holds(back) && holds(far));
    }
  });
}

}  // namespace
}  // namespace sennit::test::devices
