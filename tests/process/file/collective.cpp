#include <sennit/file.hpp>
#include <sennit/sennit.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/ranks.hpp"
#include "support/shm_stack.hpp"

#include <array>
#include <functional>
#include <vector>

namespace sennit::test {
namespace {

using scripted_file = file<scripted_backend>;

void on_ranks(int ranks, const std::function<void(any_communicator&)>& body, const rank_options& options = {}) {
  run_ranks(ranks, options, [&](job& joined) {
    communicator<shm> comm{joined};
    body(comm);
  });
}

std::size_t index_of(const any_communicator& comm) { return static_cast<std::size_t>(comm.rank()); }

// Every rank's list, the same on each. The file is dealt out in random pieces, some to nobody, and a rank may name a
// part of its own piece again.
struct random_deal {
  random_deal(dice& random, std::size_t ranks) : memory(random.bytes(40'000)), lists(ranks) {
    const std::size_t regular = random.one_in(3) ? 1 + random.upto(20) : 0;
    std::uint64_t offset = random.upto(3000);
    for (std::size_t used = 0, turn = 0, turns = random.length(9); turn < turns && used < 30'000; ++turn) {
      const std::size_t bytes = regular != 0 ? regular : random.length(random.one_in(20) ? 12 : 6);
      const std::size_t rank = regular != 0 ? turn % (ranks + 1) : random.upto(ranks);
      for (std::size_t skip = 0; rank < ranks; skip = random.upto(bytes)) {
        lists[rank].push_back({&memory[used], bytes - skip, offset + skip});
        used += bytes - skip + random.upto(1);
        if (used > 30'000 || !random.one_in(12)) break;
      }
      offset += bytes;
    }
    for (std::vector<extent>& list : lists) {
      if (random.one_in(3)) random.shuffle(list);
    }
  }

  std::vector<std::byte> memory;
  std::vector<std::vector<extent>> lists;
};

// 8 bytes from each rank in turn.
file_layout turns_of(const any_communicator& comm, std::size_t count) {
  return file_strided<std::uint64_t>(8 * index_of(comm), {.count = count, .block = 1, .stride = comm.size()});
}

std::vector<std::uint64_t> numbers_of(const any_communicator& comm, std::size_t count) {
  std::vector<std::uint64_t> numbers(count);
  for (std::size_t i = 0; i < count; ++i) numbers[i] = i * static_cast<std::size_t>(comm.size()) + index_of(comm);
  return numbers;
}

}  // namespace

TEST_CASE("collective transfers of random lists match a byte-by-byte reference under short transfers") {
  const temporary_file disk;
  on_ranks(GENERATE(1, 2, 5), [&](any_communicator& comm) {
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
      dice random(seed);
      const auto ranks = static_cast<std::size_t>(comm.size());
      const collective_file_options options{
          .aggregators = static_cast<int>(random.upto(6)),
          .stripe_bytes = 200 + random.length(13),
          .exchange = seed % 4 == 0 ? file_exchange::automatic : file_exchange::always};
      file_script script{.unreliable = true, .random = dice(seed + index_of(comm))};
      scripted_file shared(disk.path(), open_mode::update, {.sort_entries = 8 + random.length(9)}, script);
      std::vector<std::byte> model = random.bytes(random.length(14));
      if (comm.rank() == 0) disk.fill(model);

      const random_deal out(random, ranks);
      std::size_t total = 0;
      for (std::size_t rank = 0; rank < ranks; ++rank) {
        for (const extent& entry : out.lists[rank]) {
          if (entry.bytes == 0) continue;
          model.resize(std::max(model.size(), entry.offset + entry.bytes));
          std::memcpy(&model[entry.offset], entry.memory, entry.bytes);
          if (rank == index_of(comm)) total += entry.bytes;
        }
      }
      EXPECT_EQ(write_all(comm, shared, out.lists[index_of(comm)], options), total);
      EXPECT(same(disk.contents(), model));

      const random_deal in(random, ranks);
      std::vector<std::byte> expected = in.memory;
      total = 0;
      for (const extent& entry : in.lists[index_of(comm)]) {
        for (std::size_t i = 0; i < entry.bytes && entry.offset + i < model.size(); ++i, ++total) {
          expected.data()[static_cast<std::byte*>(entry.memory) + i - in.memory.data()] = model[entry.offset + i];
        }
      }
      EXPECT_EQ(read_all(comm, shared, in.lists[index_of(comm)], options), total);
      EXPECT(same(in.memory, expected));
    }
  });
}

TEST_CASE("interleaved pieces reach the file as a few long runs, from a few ranks") {
  const temporary_file disk;
  on_ranks(4, [&](any_communicator& comm) {
    constexpr std::size_t count = 32'768;
    file_script script;
    auto shared = open_all<scripted_backend>(comm, disk.path(), open_mode::create, {}, script);
    const collective_file_options options{.stripe_bytes = 256 * detail::kib};
    const std::vector<std::uint64_t> numbers = numbers_of(comm, count);
    EXPECT_EQ(write_all(comm, shared, numbers, turns_of(comm, count), options), 8 * count);
    EXPECT_EQ(std::exchange(script.calls, 0), comm.rank() % 2 == 0 ? 2 : 0);

    std::vector<std::uint64_t> spaced(2 * count);
    EXPECT_EQ(read_all(comm, shared, strided(spaced.data(), {count, 1, 2}), turns_of(comm, count), options), 8 * count);
    EXPECT_EQ(script.calls, comm.rank() % 2 == 0 ? 2 : 0);
    for (std::size_t i = 0; i < count; ++i) EXPECT(spaced[2 * i] == numbers[i] && spaced[2 * i + 1] == 0);

    std::vector<std::uint64_t> whole(4 * count);
    EXPECT_EQ(shared.read_at(whole, 0), 32 * count);
    for (std::size_t i = 0; i < whole.size(); ++i) EXPECT(whole[i] == i);
  });
}

TEST_CASE("ranks whose parts do not interleave write for themselves, and a user's wildcard sees nothing") {
  const temporary_file disk;
  on_ranks(3, [&](any_communicator& comm) {
    int unrelated = 0;
    request wildcard = comm.irecv(unrelated);
    file_script script;
    auto shared = open_all<scripted_backend>(comm, disk.path(), open_mode::create, {}, script);
    const std::vector<std::uint64_t> numbers = numbers_of(comm, 100);
    write_all(comm, shared, numbers, file_layout(800 * index_of(comm), 800));
    EXPECT(script.calls == 1 && script.last_entries[0].iov_len == 800);
    EXPECT_EQ(shared.size(), 2400);
    write_all(comm, shared, numbers, turns_of(comm, 100));
    EXPECT(!wildcard.test());
  });
}

TEST_CASE("an I/O error on one rank is the same error on all, and the next call works") {
  const temporary_file disk;
  const file_exchange exchange = GENERATE(file_exchange::always, file_exchange::never);
  on_ranks(3, [&](any_communicator& comm) {
    file_script script{.number = ENOSPC};
    auto shared = open_all<scripted_backend>(comm, disk.path(), open_mode::create, {}, script);
    const collective_file_options options{.aggregators = 2, .stripe_bytes = 480, .exchange = exchange};
    std::vector<std::uint64_t> numbers = numbers_of(comm, 100);
    const bool exchanged = exchange == file_exchange::always;
    if (comm.rank() == 1) script.fail_from = 1;
    try {
      write_all(comm, shared, numbers, turns_of(comm, 100), options);
      throw expectation_failed("the write succeeded");
    } catch (const file_error& failure) {
      EXPECT(std::string(failure.what()).starts_with("write_all failed on rank 1: cannot write '" + disk.path()));
      EXPECT_EQ(failure.number(), ENOSPC);
      EXPECT_EQ(failure.offset(), exchanged ? 3 * 480 : 32);
      EXPECT_EQ(failure.bytes_moved(), exchanged ? 3 * 480 : 1608);
    }
    write_all(comm, shared, numbers, turns_of(comm, 100), options);

    numbers.assign(100, 0);
    if (comm.rank() == 1) script = {.fail_from = 1, .number = EIO};
    EXPECT_ERROR(errc::io_error, "Input/output error", read_all(comm, shared, numbers, turns_of(comm, 100), options));
    EXPECT_EQ(read_all(comm, shared, numbers, turns_of(comm, 100), options), 800);
    EXPECT(numbers == numbers_of(comm, 100));
  });
}

TEST_CASE("a file's options come from outside as it opens, and ranks that differ in one say which") {
  const temporary_file disk;
  on_ranks(2, [&](any_communicator& comm) {
    std::vector<std::uint64_t> numbers(10);
    const auto write_under = [&](const char* name, const char* value, const collective_file_options& given) {
      if (comm.rank() == 1) ::setenv(name, value, 1);
      file<> shared = open_all(comm, disk.path(), open_mode::create);
      ::unsetenv(name);
      return write_all(comm, shared, numbers, turns_of(comm, 10), given);
    };
    EXPECT_ERROR(errc::mismatch, "file.stripe_bytes differs", write_under("SENNIT_FILE_STRIPE_BYTES", "1M", {}));
    EXPECT_ERROR(errc::mismatch, "file.exchange differs", write_under("SENNIT_FILE_EXCHANGE", "Never", {}));
    EXPECT_EQ(write_under("SENNIT_FILE_AGGREGATORS", "1", {.aggregators = comm.rank() + 1}), 80);
    EXPECT_ERROR(errc::invalid_argument, "is SENNIT_FILE_BOUNCE_BYTES", write_under("SENNIT_FILE_BOUNCE", "1M", {}));
  });
}

TEST_CASE("one rank's bad argument fails the call on all, before anything is written") {
  const temporary_file disk;
  on_ranks(3, [&](any_communicator& comm) {
    const bool odd = comm.rank() == 2;
    EXPECT_ERROR(errc::io_error, "open_all failed on rank 2: cannot open",
                 open_all(comm, disk.path() + (odd ? ".missing" : ""), open_mode::update));
    EXPECT_ERROR(errc::mismatch, "rank 2", open_all(comm, disk.path(), odd ? open_mode::read : open_mode::create));
    file<> shared = open_all(comm, disk.path(), open_mode::create);
    std::vector<std::uint64_t> numbers(10);
    const file_layout places = turns_of(comm, 10);
    EXPECT_ERROR(errc::invalid_argument, "on rank 2", write_all(comm, shared, numbers, turns_of(comm, odd ? 9 : 10)));
    EXPECT_ERROR(errc::invalid_argument, "stripe_bytes", write_all(comm, shared, numbers, places, {.stripe_bytes = 0}));
    EXPECT_ERROR(errc::mismatch, "rank 2", write_all(comm, shared, numbers, places, {.aggregators = odd ? 1 : 2}));
    EXPECT_ERROR(errc::mismatch, "rank 2",
                 odd ? read_all(comm, shared, numbers, places) : write_all(comm, shared, numbers, places));
    if (odd) shared.close();
    EXPECT_ERROR(errc::invalid_state, "it is closed", write_all(comm, shared, numbers, places));
    EXPECT(disk.contents().empty());
  });
}

TEST_CASE("a rank that dies in the middle of a collective write is an error on every survivor") {
  struct dying : posix {
    std::int64_t write(int handle, std::span<const iovec> entries, std::uint64_t offset) {
      if (doomed && ++calls == 3) die();
      return posix::write(handle, entries, offset);
    }
    bool doomed = false;
    int calls = 0;
  };
  const temporary_file disk;
  const int victim = GENERATE(0, 2);
  const shared_counter returned;
  const auto body = [&](any_communicator& comm) {
    auto shared = open_all(comm, disk.path(), open_mode::create, {}, dying{{}, comm.rank() == victim});
    EXPECT_ERROR(errc::peer_lost, "rank " + std::to_string(victim),
                 write_all(comm, shared, numbers_of(comm, 1000), turns_of(comm, 1000), {.stripe_bytes = 1000}));
    // No survivor closes its communicator until all have heard, so none is freed by another's leaving.
    for (returned.add(); returned.value() < 3;) comm.progress();
  };
  on_ranks(4, body, {.killed = {victim}});
}

// As on another host, nothing but the file's contents can tell which one it is.
struct distant_backend : private posix {
  using posix::close, posix::max_entries, posix::open, posix::read, posix::resize, posix::size, posix::sync,
      posix::write;
};

TEST_CASE("ranks that do not share one file get an error, and both files keep their contents") {
  const std::array<temporary_file, 2> files;
  std::vector<std::byte> old(10'000, std::byte{1});
  for (const temporary_file& each : files) each.fill(old);
  on_ranks(3, [&](any_communicator& comm) {
    const std::string& path = files[comm.rank() == 2 ? 1 : 0].path();
    for (const open_mode mode : {open_mode::create, open_mode::update, open_mode::read})
      EXPECT_ERROR(errc::mismatch, "rank 2 has another file", open_all(comm, path, mode));
    for (const open_mode mode : {open_mode::create, open_mode::update})
      EXPECT_ERROR(errc::mismatch, "rank 2 has another file", open_all<distant_backend>(comm, path, mode));
    EXPECT_ERROR(errc::io_error, "No such file",
                 open_all(comm, path + (comm.rank() == 1 ? "-not" : ""), open_mode::create));
    file<> own(path, open_mode::update);
    EXPECT_ERROR(errc::mismatch, "rank 2 has another file",
                 write_all(comm, own, numbers_of(comm, 9), turns_of(comm, 9)));
  });
  for (const temporary_file& each : files) CHECK(each.contents() == old);
  old.back() = std::byte{2};
  files[1].fill(old);
  on_ranks(2, [&](any_communicator& comm) {
    EXPECT_ERROR(errc::mismatch, "rank 1 has another file",
                 open_all<distant_backend>(comm, files[index_of(comm)].path(), open_mode::read));
  });
}

TEST_CASE("ranks that cannot compare inodes share a file, which is as it was after the test of that") {
  const temporary_file shared;
  const std::vector<std::byte> old(100, std::byte{1});
  shared.fill(old);
  on_ranks(3, [&](any_communicator& comm) {
    for (const open_mode mode : {open_mode::read, open_mode::update}) {
      EXPECT_EQ(open_all<distant_backend>(comm, shared.path(), mode).size(), old.size());
      EXPECT(comm.rank() != 0 || shared.contents() == old);
    }
    auto made = open_all<distant_backend>(comm, shared.path(), open_mode::create);
    EXPECT_EQ(made.size(), 0);
    write_all(comm, made, numbers_of(comm, 9), turns_of(comm, 9));
    EXPECT_EQ(made.size(), 3 * 9 * 8);
  });
}

}  // namespace sennit::test
