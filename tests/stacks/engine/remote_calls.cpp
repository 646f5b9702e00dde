// What remote calls carry, and how handlers run.
#include "procedures.hpp"

#include <array>
#include <memory>
#include <numeric>
#include <span>

namespace sennit::test {
namespace {

using namespace std::chrono_literals;

// With no budget for payload, every head is offered and has to be fetched.
const options offers_only{.unexpected_bytes = 0};

TEST_CASE("arguments and results arrive whole on both sides of the inline limit, to another rank and to this one") {
  for (const options& numbers : {options{}, offers_only}) {
    simulate({.numbers = numbers}, [](any_communicator& comm, testing::network&) {
      test_service own(comm);
      if (comm.rank() == 1) return own.serve();
      for (const int to : {1, 0}) {
        EXPECT_EQ(own.calls.call(add, {.to = to}, 40, 2), 42);
        EXPECT_EQ(own.calls.call(repeat, {.to = to}, "ab", 2), "abab");
        for (const std::size_t size : {0U, 1U, 4096U, 4097U, 8192U, 8193U, 70'000U}) {
          const std::string text = letters(size);
          EXPECT(own.calls.call(repeat, {.to = to}, text, 2) == text + text);
        }
      }
      own.calls.call(stop, {.to = 1});
      comm.progress();
      expect_nothing_left(comm);
    });
  }
}

struct page {
  std::array<std::uint32_t, 5000> words;
};

TEST_CASE("views, large objects and named memory need no container at either end") {
  static constexpr procedure<page(char, std::span<const double>, page, std::string_view)> mix{"mix"};
  static constexpr procedure<std::vector<int>(std::size_t, std::vector<int>)> write{"write"};
  simulate({.seeds = 1}, [](any_communicator& comm, testing::network&) {
    test_service own(comm);
    std::vector<int> memory(50'000);
    own.calls.define(mix, [](char mark, std::span<const double> numbers, page one, std::string_view text) {
      one.words[0] = static_cast<std::uint32_t>(mark + numbers.back() + static_cast<double>(text.size()));
      return one;
    });
    own.calls.define(
        write,
        [&](std::size_t offset, std::span<int> landed) {
          EXPECT(landed.data() == memory.data() + offset);
          return landed;
        },
        [&](std::size_t offset, std::size_t count) {
          if (offset > memory.size() || count > memory.size() - offset) throw std::out_of_range("past the end");
          return std::span(memory).subspan(offset, count);
        });
    if (comm.rank() == 1) return own.serve();

    const auto one = std::make_unique<page>();
    one->words.back() = 7;
    const page back = own.calls.call(mix, {.to = 1}, '\1', std::array{0.5, 20.0}, *one, "four");
    EXPECT_EQ(std::pair(back.words[0], back.words.back()), std::pair(25U, 7U));
    for (const std::size_t count : {3U, 40'000U}) {
      std::vector<int> out(count);
      std::iota(out.begin(), out.end(), 1);
      std::vector<int> in(count + 1, -1);
      EXPECT_EQ(own.calls.call(write, {.to = 1}, into(std::span(in)), 10, out).bytes, count * sizeof(int));
      EXPECT(std::equal(out.begin(), out.end(), in.begin()) && in.back() == -1);
      EXPECT_ERROR(errc::truncated, "does not fit",
                   own.calls.call(write, {.to = 1}, into(std::span(in).first(2)), 0, out));
      EXPECT_ERROR(errc::remote_error, "past the end", own.calls.call(write, {.to = 1}, 49'999, out));
    }
    own.calls.call(stop, {.to = 1});
  });
}

TEST_CASE("a call that its server refuses or fails says why, and leaves later calls unharmed") {
  for (const options& numbers : {options{}, offers_only}) {
    simulate({.numbers = numbers}, [](any_communicator& comm, testing::network& net) {
      test_service own(comm, {.max_bytes = 30'000});
      if (comm.rank() == 1) {
        own.serve();
        EXPECT_EQ(own.additions, 3);
        progress_for(comm, net, 1ms);
        return expect_nothing_left(comm);
      }
      rpc& calls = own.calls;
      const std::string big = letters(20'000);
      EXPECT_ERROR(errc::remote_error, "\"add\" to rank 1 failed: it is negative", calls.call(add, {.to = 1}, 1, -1));
      EXPECT_EQ(calls.call(add, {.to = 1}, 1, -1, std::nothrow).error, errc::remote_error);
      EXPECT_ERROR(errc::mismatch, "no procedure", calls.call(procedure<void(std::string)>("other"), {.to = 1}, big));
      EXPECT_ERROR(errc::mismatch, "another signature", calls.call(procedure<int(int, float)>("add"), {.to = 1}, 1, 1));
      calls.notify(procedure<void(std::string)>("other"), {.to = 1}, big);
      EXPECT_ERROR(errc::limit_exceeded, "max_bytes is 30000", calls.call(record, {.to = 1}, big + big));
      EXPECT_ERROR(errc::limit_exceeded, "this rank's rpc_options::max_bytes", calls.call(repeat, {.to = 1}, big, 2));
      EXPECT_ERROR(errc::invalid_argument, "no rank 2", calls.call(stop, {.to = 2}));
      EXPECT_EQ(calls.notify(stop, {}, std::nothrow).error, errc::invalid_argument);
      EXPECT_ERROR(errc::invalid_state, "has one already", rpc(comm));
      EXPECT_ERROR(errc::invalid_state, "no handler", calls.caller());
      EXPECT_EQ(calls.call(add, {.to = 1}, 1, 1, std::nothrow).value, 2);
      calls.call(stop, {.to = 1});
    });
  }
}

TEST_CASE("one caller's calls start in order, wait for the server's rpc, and stay within their communicator") {
  for (const options& numbers : {options{}, offers_only}) {
    simulate({.numbers = numbers}, [](any_communicator& comm, testing::network& net) {
      any_communicator reversed = comm.split(0, -comm.rank());
      const std::vector<std::string> texts{letters(50'000), "b", letters(9000), "d"};
      if (comm.rank() == 1) progress_for(comm, net, 1ms);
      test_service first(comm);
      test_service second(reversed);
      if (comm.rank() == 1) {
        second.serve();
        EXPECT(second.records == texts && first.records.empty());
        return;
      }
      std::vector<request> pending;
      pending.reserve(texts.size());
      for (const std::string& each : texts) pending.push_back(second.calls.icall(record, {.to = 0}, std::string(each)));
      second.calls.notify(stop, {.to = 0});
      wait_all(pending);
    });
  }
}

TEST_CASE("a handler may reply later, in any order, and one that drops its reply fails the call") {
  simulate({}, [](any_communicator& comm, testing::network&) {
    test_service own(comm);
    if (comm.rank() == 1) {
      own.calls.serve_until([&] { return own.owed.size() == 4; });
      EXPECT(own.owed[0].source() == 0 && own.owed[0].awaited() && !own.owed[3].awaited());
      own.owed[2].send(2);
      EXPECT_ERROR(errc::invalid_state, "sent already", own.owed[2].send(2));
      own.owed[1].fail("not today");
      own.owed.clear();
      return own.serve();
    }
    std::array<int, 3> results{};
    std::vector<request> pending;
    pending.reserve(results.size());
    for (int& result : results) pending.push_back(own.calls.icall(later, {.to = 1}, into(result), 0));
    own.calls.notify(later, {.to = 1}, 0);
    EXPECT_ERROR(errc::remote_error, "dropped", pending[0].wait());
    EXPECT_ERROR(errc::remote_error, "not today", pending[1].wait());
    pending[2].wait();
    EXPECT_EQ(results, std::array{0, 0, 2});
    own.calls.call(stop, {.to = 1});
  });
}

TEST_CASE("handlers run during any wait, may call back, and never nest") {
  static constexpr procedure<int(int)> relay{"relay"};
  simulate({.ranks = 3}, [](any_communicator& comm, testing::network&) {
    test_service own(comm);
    int depth = 0;
    own.calls.define(relay, [&](int value) {
      EXPECT_EQ(++depth, 1);
      const int sum = own.calls.call(add, {.to = own.calls.caller()}, value, 100);
      --depth;
      return sum;
    });
    for (int turn = 0; turn < 10 && comm.rank() != 0; ++turn)
      EXPECT_EQ(own.calls.call(relay, {.to = 0}, turn), turn + 100);
    barrier(comm);
  });
}

TEST_CASE("a signature's key follows what its bytes mean") {
  const auto key = []<class Signature>(const char* name = "f") { return procedure<Signature>(name).key(); };
  CHECK(key.operator()<int(std::string)>() == key.operator()<int(std::string_view)>());
  CHECK(key.operator()<int(const std::vector<long>&)>() == key.operator()<int(std::span<const long long>)>());
  CHECK(key.operator()<int(int)>() != key.operator()<int(int)>("g"));
  CHECK(key.operator()<int(int)>() != key.operator()<int(unsigned)>());
  CHECK(key.operator()<void(int, long)>() != key.operator()<void(long, int)>());
  CHECK(key.operator()<void(page)>() != key.operator()<void(std::array<std::uint32_t, 5000>)>());
  // Programs of other compilers and versions must agree.
  CHECK(key.operator()<page(std::optional<std::array<short, 3>>, std::string)>() == 0x3e060611092c9079);
}

}  // namespace
}  // namespace sennit::test
