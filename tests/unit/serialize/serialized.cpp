// Serialized values in messages and calls, and the limits of their reader.
#include <sennit/rpc.hpp>
#include <sennit/sennit.hpp>

#include "support/ranks.hpp"
#include "support/serializable.hpp"
#include "support/shm_stack.hpp"

namespace sennit::test {
namespace {

using table = std::map<std::string, std::vector<int>>;

template <class Read>
Read read_as(const std::string& bytes, const decode_limits& limits = {}) {
  Read value{};
  detail::serializer<Read>::load(std::as_bytes(std::span(bytes)), value, limits.max_bytes, limits.max_depth);
  return value;
}

template <class Value>
std::string written(const Value& value) {
  return detail::serializer<Value>::save(value);
}

TEST_CASE("serialized messages and calls carry any length, and a bad one fails alone") {
  static constexpr procedure<table(table, int)> extend{"extend"};
  run_ranks(2, [](job& ranks) {
    communicator<shm> comm{ranks};
    rpc calls{comm, {.max_bytes = 1 << 22}};
    calls.define(extend, [](table given, int count) {
      given["more"].resize(static_cast<std::size_t>(count));
      return given;
    });
    const table small{{"a", {1, 2}}, {"", {}}};
    const table large{{"b", std::vector<int>(500'000, 7)}};
    table got{{"stale", {}}};
    if (comm.rank() == 0) {
      barrier(comm);
      comm.send(serialized(large), {.to = 1, .tag = 1});
      request later = comm.isend(serialized(table(small)), {.to = 1, .tag = 2});
      comm.send(serialized(large), {.to = 1, .tag = 3});
      comm.send(serialized(std::string("text")), {.to = 1, .tag = 4});
      later.wait();
      EXPECT_EQ(calls.call(extend, {.to = 1}, small, 1), table{{"a", {1, 2}}, {"", {}}, {"more", {0}}});
      EXPECT(calls.call(extend, {.to = 1}, large, 0).at("b") == large.at("b"));
      EXPECT_ERROR(errc::limit_exceeded, "max_bytes", calls.call(extend, {.to = 1}, small, 1 << 20));
    } else {
      request cancelled = comm.irecv(serialized(got));
      cancelled.cancel();
      EXPECT_EQ(cancelled.wait(std::nothrow).error, errc::cancelled);
      request first = comm.irecv(serialized(got));
      barrier(comm);
      EXPECT(first.wait().tag == 1 && got == large);
      EXPECT_ERROR(errc::limit_exceeded, "past max_bytes", comm.recv(serialized(got, {.max_bytes = 1000}), {.tag = 3}));
      EXPECT(comm.recv(serialized(got)).source == 0 && got == small);
      EXPECT_EQ(comm.recv(serialized(got), {.from = 0}, std::nothrow).error, errc::corrupted);
    }
    barrier(comm);
    if (comm.rank() == 1) EXPECT_ERROR(errc::peer_lost, "rank 0", comm.recv(serialized(got), {.from = 0}));
  });
}

TEST_CASE("a length from the wire allocates only what follows it, and only within the limit") {
  EXPECT_ERROR(errc::corrupted, "greater than what follows", read_as<table>(written(std::uint64_t{1} << 20)));
  EXPECT_ERROR(errc::corrupted, "left over", read_as<table>(written(table{}) + "x"));
  const std::string nulls = written(std::vector<std::shared_ptr<tree>>(100));
  CHECK(read_as<std::vector<std::shared_ptr<tree>>>(nulls, {.max_bytes = 1600}).size() == 100);
  EXPECT_ERROR(errc::limit_exceeded, "max_bytes",
               read_as<std::vector<std::shared_ptr<tree>>>(nulls, {.max_bytes = 1599}));
  CHECK(read_as<std::vector<std::monostate>>(written(std::vector<std::monostate>(50))).size() == 50);
}

TEST_CASE("nesting is bounded, also along pointers to earlier objects") {
  std::vector<std::shared_ptr<tree>> chain{std::make_shared<tree>()};
  while (chain.size() < 100) {
    chain.push_back(std::make_shared<tree>());
    chain.back()->shared = chain[chain.size() - 2];
  }
  EXPECT_ERROR(errc::limit_exceeded, "max_depth", read_as<tree>(written(*chain.back())));
  EXPECT_ERROR(errc::limit_exceeded, "max_depth", read_as<decltype(chain)>(written(chain)));
  const auto read = read_as<decltype(chain)>(written(chain), {.max_depth = 300});
  CHECK(read[99]->shared == read[98]);
}

TEST_CASE("a shared pointer may lead back only weakly, and only to an object of its type") {
  const auto root = std::make_shared<tree>();
  root->shared = std::make_shared<tree>();
  root->shared->parent = root;
  const auto read = read_as<std::shared_ptr<tree>>(written(root));
  CHECK(read->shared->parent.lock() == read);

  root->shared->shared = root;
  const std::string cycle = written(root);
  root->shared->shared = nullptr;
  EXPECT_ERROR(errc::corrupted, "cycle", read_as<std::shared_ptr<tree>>(cycle));

  tree confused;
  confused.shared = std::make_shared<tree>();
  std::string bytes = written(confused);
  bytes.replace(bytes.size() - 4, 4, written(std::uint32_t{1}));  // `text` names the object of `shared`
  EXPECT_ERROR(errc::corrupted, "of its type", read_as<tree>(bytes));
}

}  // namespace
}  // namespace sennit::test
