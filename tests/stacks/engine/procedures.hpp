// A small service for the tests of remote calls.
#pragma once

#include <sennit/rpc.hpp>

#include "simulate.hpp"

#include <string>
#include <vector>

namespace sennit::test {

inline constexpr procedure<int(int, int)> add{"add"};
inline constexpr procedure<std::string(std::string, int)> repeat{"repeat"};
inline constexpr procedure<void(std::string)> record{"record"};
inline constexpr procedure<int(int)> later{"later"};
inline constexpr procedure<void()> stop{"stop"};

// NOLINTBEGIN(misc-non-private-member-variables-in-classes)
struct test_service {
  explicit test_service(any_communicator& comm, const rpc_options& limits = {}) : calls(comm, limits) {
    calls.define(add, [this](int left, int right) {
      ++additions;
      if (right < 0) throw std::range_error("it is negative");
      return left + right;
    });
    calls.define(repeat, [](const std::string& text, int times) {
      std::string all;
      for (int done = 0; done < times; ++done) all += text;
      return all;
    });
    calls.define(record, [this](std::string text) { records.push_back(std::move(text)); });
    calls.define(later, [this](reply<int> answer, int /*ignored*/) { owed.push_back(std::move(answer)); });
    calls.define(stop, [this] { ++stops; });
  }

  void serve(int clients = 1) {
    calls.serve_until([&] { return stops == clients; });
  }

  rpc calls;
  std::vector<std::string> records;
  std::vector<reply<int>> owed;
  int additions = 0;
  int stops = 0;
};
// NOLINTEND(misc-non-private-member-variables-in-classes)

// Letters that depend on their offset.
[[nodiscard]] inline std::string letters(std::size_t count) {
  std::string made(count, ' ');
  for (std::size_t at = 0; at < count; ++at) made[at] = static_cast<char>('a' + (at + at / 251) % 26);
  return made;
}

// Neither an operation nor a message is left in the engine.
inline void expect_nothing_left(any_communicator& comm) {
  detail::core& engine = *detail::communicator_access::ranks(comm).home;
  EXPECT_EQ(engine.unexpected.size(), 0);
  std::size_t slot = 0;
  EXPECT(engine.operations.none_of(slot, [](const detail::operation& op) { return op.now != detail::stage::free; }));
}

}  // namespace sennit::test
