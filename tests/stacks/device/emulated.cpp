// Device memory on every path that takes it. A rank that touches the emulated device's memory dies, and fails its test.
#include <sennit/file.hpp>
#include <sennit/sennit.hpp>
#include <sennit/transport/tcp.hpp>

#include "fixtures.hpp"
#include "support/shm_stack.hpp"

#include <algorithm>
#include <vector>

namespace sennit::test::devices {

any_communicator open(job& ranks, carrier kind, options settings) {
  if (kind == carrier::shm) return communicator<shm>(ranks, settings);
  if (kind == carrier::tcp) return communicator<tcp>(ranks, settings);
  strict_efa::shared_state().device_distance = emulated_device::capacity;
  settings.ofi.device_memory = kind == carrier::efa_registered;
  return communicator<efa_direct>(ranks, settings);
}

namespace {

TEST_CASE("the emulated device's memory faults when the host touches it") {
  run_ranks(1, {.killed = {0}}, [](job& /*alone*/) {
    const rlimit no_core{};
    ::setrlimit(RLIMIT_CORE, &no_core);
    *static_cast<volatile unsigned char*>(filled(1).data()) = 0;
  });
}

TEST_CASE("a message of any size goes from, to and between device buffers, expected or not") {
  for (const options& settings : {options{}, options{.unexpected_bytes = 64 << 20, .eager_bytes = 8 << 20}}) {
    on_every_carrier(
        [](any_communicator& comm) {
          for (const std::size_t bytes :
               {std::size_t{0}, std::size_t{1}, std::size_t{20'000}, chunk + 1, many_chunks}) {
            std::vector<unsigned char> host = pattern(bytes, static_cast<std::size_t>(comm.rank()));
            const memory first = filled(bytes, static_cast<std::size_t>(comm.rank()));
            if (comm.rank() == 0) {
              barrier(comm);
              comm.send(view(first), {.to = 1});
              comm.send(view(first), {.to = 1});
              comm.send(host, {.to = 1});
              continue;
            }
            const memory second = filled(bytes, 1);
            request expected = comm.irecv(view(first));
            barrier(comm);
            EXPECT(expected.wait().bytes == bytes && holds(first));
            comm.recv(host);
            comm.probe({});
            comm.recv(view(second));
            EXPECT(host == pattern(bytes) && holds(second));
          }
        },
        settings);
  }
}

TEST_CASE("device buffers work with every send mode, with persistent requests, and to the same rank") {
  on_every_carrier([](any_communicator& comm) {
    for (const std::size_t bytes : {std::size_t{5000}, 4 * chunk + 9}) {
      for (const int to : {comm.rank(), 1 - comm.rank()}) {
        const memory out = filled(bytes);
        const memory in = filled(bytes, 9);
        auto receive = comm.recv_init(view(in), {.from = to});
        for (std::size_t salt = 0;
             const send_mode mode : {send_mode::standard, send_mode::synchronous, send_mode::buffered}) {
          auto send = comm.send_init(view(out), {.to = to, .mode = mode});
          for (int round = 0; round < 2; ++round) {
            fill(out, ++salt);
            if (round == 0) receive.start();
            send.start();
            if (round == 1) receive.start();
            receive.wait();
            send.wait();
            EXPECT(holds(in, salt));
          }
        }
      }
    }
  });
}

TEST_CASE("a truncated receive leaves the rest of the device's memory alone, and a layout may face a device") {
  on_every_carrier([](any_communicator& comm) {
    const memory whole = filled(many_chunks, static_cast<std::size_t>(comm.rank()));
    if (comm.rank() == 0) {
      comm.send(view(whole), {.to = 1}, std::nothrow);
      comm.send(view(whole.first(3000)), {.to = 1});
      return;
    }
    const std::size_t kept = 5 * chunk + 7;
    EXPECT_EQ(comm.recv(view(whole.first(kept)), {}, std::nothrow).error, errc::truncated);
    const std::vector<unsigned char> before = pattern(many_chunks, 1);
    EXPECT(holds(whole.first(kept)));
    EXPECT(std::memcmp(&emulated_device::inside(whole)[kept], &before[kept], many_chunks - kept) == 0);
    std::vector<unsigned char> spread(6000);
    comm.recv(strided(spread.data(), {.count = 3000, .block = 1, .stride = 2}));
    EXPECT_EQ(spread[2 * 2999UL], pattern(3000).back());
  });
}

TEST_CASE("staging makes one copy a chunk, keeps several in flight, and reuses its buffers") {
  prepare_libfabric();
  for (const carrier kind : {carrier::shm, carrier::tcp, carrier::efa_staged}) {
    run_ranks(2, [&](job& ranks) {
      any_communicator comm = open(ranks, kind);
      const memory data = filled(many_chunks, static_cast<std::size_t>(comm.rank()));
      for (int round = 0; round < 2; ++round)
        comm.rank() == 0 ? comm.send(view(data), {.to = 1}) : comm.recv(view(data));
      EXPECT(holds(data) && device().most_in_flight >= 2);
      EXPECT_EQ(device().host_bytes, 3 * chunk);
      // A segment that is overtaken by three chunks costs copies of its own, and that provider reorders at random.
      if (kind != carrier::efa_staged || comm.rank() == 0) EXPECT_EQ(device().copies, 2 * 13UL);
    });
  }
}

TEST_CASE("more transfers at once than there are lanes arrive whole, in bounded host memory") {
  on_every_carrier(
      [](any_communicator& comm) {
        std::vector<memory> buffers;
        std::vector<request> all;
        for (std::size_t salt = 0; salt < 40; ++salt) {
          const memory data = buffers.emplace_back(filled(chunk + 999, comm.rank() == 0 ? salt : 99));
          all.push_back(comm.rank() == 0 ? comm.isend(view(data), {.to = 1}) : comm.irecv(view(data)));
        }
        wait_all(all);
        for (std::size_t salt = 0; salt < buffers.size(); ++salt) EXPECT(holds(buffers[salt], salt));
        EXPECT(device().host_bytes <= 16 * 3UL * chunk);
      },
      {.unexpected_bytes = 0, .segment_bytes = 8000, .window_segments = 8});
}

TEST_CASE("with FI_HMEM a long message is registered and never staged, unless registration fails (strict EFA double)") {
  prepare_libfabric();
  run_ranks(2, [](job& ranks) {
    any_communicator comm = open(ranks, carrier::efa_registered);
    for (const bool refused : {false, true}) {
      const memory data = filled(many_chunks, static_cast<std::size_t>(comm.rank()));
      barrier(comm);
      strict_efa::shared_state().refuse_registration = refused && comm.rank() == 1;
      comm.rank() == 0 ? comm.send(view(data), {.to = 1}) : comm.recv(view(data));
      EXPECT(holds(data) && (device().copies != 0) == refused);
      EXPECT(strict_efa::shared_state().device_registrations != 0);
    }
  });
}

TEST_CASE("a failed copy is an error, and never a success with wrong bytes") {
  prepare_libfabric();
  for (const carrier kind : {carrier::shm, carrier::tcp}) {
    for (const std::size_t bytes : {std::size_t{100}, many_chunks}) {
      for (const int failing : {0, 1}) {
        run_ranks(2, [&](job& ranks) {
          any_communicator comm = open(ranks, kind);
          const memory data = filled(bytes);
          if (comm.rank() == failing) device().good_copies = bytes / chunk / 2;
          const errc outcome = comm.rank() == 0 ? comm.send(view(data), {.to = 1}, std::nothrow).error
                                                : comm.recv(view(data), {.from = 0}, std::nothrow).error;
          EXPECT_EQ(outcome, comm.rank() == failing ? errc::io_error : failing == 0 ? errc::peer_lost : errc::ok);
        });
      }
    }
  }
  run_ranks(1, [](job& alone) {
    any_communicator comm = open(alone, carrier::shm);
    const memory data = filled(100);
    std::vector<unsigned char> host(100);
    device().good_copies = 0;
    EXPECT_ERROR(errc::io_error, "device failed", comm.send(view(data), {.to = 0, .mode = send_mode::buffered}));
    request posted = comm.irecv(host);
    EXPECT_ERROR(errc::io_error, "device failed", comm.send(view(data), {.to = 0}));
    EXPECT_ERROR(errc::io_error, "device failed", posted.wait());
    EXPECT_ERROR(errc::io_error, "device failed", comm.send(view(data), {.to = 0}));
    EXPECT(comm.recv(host, {}, std::nothrow).error != errc::ok);
    EXPECT_ERROR(errc::invalid_argument, "Pass host memory as it is", view(host));
  });
}

TEST_CASE("a device send that is given up half-way still arrives whole") {
  const shared_counter steps;
  run_ranks(2, [&](job& ranks) {
    any_communicator comm =
        open(ranks, carrier::shm,
             {.unexpected_bytes = 64 << 20, .eager_bytes = 8 << 20, .cancel_timeout = std::chrono::milliseconds(10)});
    const memory data = filled(many_chunks, static_cast<std::size_t>(comm.rank()));
    if (comm.rank() == 0) {
      static_cast<void>(comm.isend(view(data), {.to = 1}));
      EXPECT_EQ(device().in_flight, 0U);
      std::ranges::fill(emulated_device::inside(data), 0);
      steps.add();
    } else {
      steps.wait_for(1);
      comm.recv(view(data));
      EXPECT(holds(data));
    }
  });
}

// Each gives the same bytes as it does with host memory. Neighbouring ranks differ in which of their data is on the
// device.
void check_collectives(any_communicator& comm, std::size_t each) {
  const auto ranks = static_cast<std::size_t>(comm.size());
  const auto salt = static_cast<std::size_t>(comm.rank());
  const std::vector<std::size_t> counts(ranks, each);
  const std::vector<int> ring{(comm.rank() + 1) % comm.size(), (comm.rank() + comm.size() - 1) % comm.size()};
  const auto check = [&](std::size_t in_bytes, std::size_t out_bytes, auto collective) {
    std::vector<unsigned char> in = pattern(in_bytes, salt);
    std::vector<unsigned char> out = pattern(out_bytes, 9);
    const memory in_there = filled(in_bytes, salt);
    const memory out_there = filled(out_bytes, 9);
    collective(memory(in), memory(out));
    if (comm.rank() == 1) {
      std::vector<unsigned char> again = pattern(out_bytes, 9);
      collective(view(in_there), memory(again));
      EXPECT(again == out);
    } else {
      collective(view(in_there), view(out_there));
      EXPECT(std::ranges::equal(emulated_device::inside(out_there), out));
    }
    EXPECT(std::ranges::equal(emulated_device::inside(in_there), in));
  };
  const std::size_t all = ranks * each;
  check(each, all, [&](auto in, auto out) { gather(comm, in, out, 2); });
  check(all, each, [&](auto in, auto out) { scatter(comm, parts(in, counts), out, 0); });
  check(all, each, [&](auto in, auto out) { scatter(comm, in, out, 0); });
  check(each, all, [&](auto in, auto out) { iallgather(comm, in, out).wait(); });
  check(all, all, [&](auto in, auto out) { alltoall(comm, in, out); });
  check(all, 0, [&](auto in, auto /*out*/) { alltoall(comm, in, in); });
  check(2 * each, 2 * each, [&](auto in, auto out) { neighbor_alltoall(comm, in, ring, out, ring); });
  check(all, each, [&](auto in, auto out) { reduce_scatter(comm, in, out, std::plus<>{}); });
  check(each, 0, [&](auto in, auto /*out*/) { iallreduce(comm, in, std::plus<>{}).wait(); });
  check(each, each, [&](auto in, auto out) { reduce(comm, in, out, std::plus<>{}, 2); });
  check(each, each, [&](auto in, auto out) { scan(comm, in, out, std::plus<>{}); });
  check(each, each, [&](auto in, auto out) { exscan(comm, in, out, std::plus<>{}); });

  received_parts<unsigned char> heard;
  sparse_alltoall(comm, view(filled(each, salt)), std::span(ring).first(1), heard);
  EXPECT(heard.data == pattern(each, static_cast<std::size_t>(ring[1])));
}

TEST_CASE("every collective takes device memory, and a reduction reports a failed copy") {
  for (const int size : {3, 9}) {
    run_ranks(size, [&](job& ranks) {
      any_communicator comm = open(ranks, carrier::shm);
      check_collectives(comm, 5);
      if (size == 3) check_collectives(comm, chunk + 5);
      EXPECT_EQ(device().in_flight, 0U);
      if (comm.rank() == 1) device().good_copies = 0;
      EXPECT_EQ(allreduce(comm, view(filled(8)), std::plus<>{}, std::nothrow).error, errc::io_error);
      barrier(comm);
    });
  }
}

TEST_CASE("a broadcast and a file take device memory, and report a failed copy") {
  run_ranks(3, [](job& ranks) {
    any_communicator comm = open(ranks, carrier::shm);
    const memory data = filled(many_chunks, static_cast<std::size_t>(comm.rank()));
    broadcast(comm, view(data), 0);
    EXPECT(holds(data) && device().copies == 1);

    const detail::descriptor backing(::memfd_create("device", MFD_CLOEXEC));
    file<> store{detail::text({"/proc/self/fd/", backing.get()}), open_mode::update};
    const memory back = filled(many_chunks, 7);
    EXPECT(store.write_at(view(data), 3) == many_chunks && store.read_at(view(back), 3) == many_chunks && holds(back));

    device().good_copies = 0;
    EXPECT_ERROR(errc::io_error, "device failed", store.write_at(view(data), 0));
    EXPECT_ERROR(errc::io_error, "device failed", store.read_at(view(back), 0));
    if (comm.rank() != 0) device().good_copies = detail::unlimited;
    EXPECT_EQ(broadcast(comm, view(data), 0, std::nothrow).error, errc::io_error);
  });
}

}  // namespace
}  // namespace sennit::test::devices
