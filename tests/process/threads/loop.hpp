// What the tests of async_communicator share: a loop on every stack, and a handler that remembers.
#pragma once

#include <sennit/asio.hpp>

#include "fixtures.hpp"

#include <boost/asio/io_context.hpp>

namespace sennit::test {

namespace asio = boost::asio;
using boost::system::error_code;

// Remembers how one operation ended.
struct outcome {
  int calls = 0;
  error_code code;
  status result;

  auto handler() {
    return [this](error_code given, status what) { ++calls, code = given, result = what; };
  }
  [[nodiscard]] bool is(errc expected) const { return calls == 1 && code == expected && result.error == expected; }
};

inline void rethrow(const std::exception_ptr& thrown) {
  if (thrown) std::rethrow_exception(thrown);
}

inline std::vector<named_stack> loop_stacks() {
  std::vector<named_stack> all = plain_stacks();
  all.push_back({"shm with a progress thread", progressing_stacks()[0].open});
  return all;
}

using loop_body = std::function<void(asio::io_context&, async_communicator&, any_communicator&)>;

inline void in_a_loop(int ranks, const options& settings, const loop_body& body, const rank_options& processes = {}) {
  const auto run = [&](any_communicator& comm) {
    asio::io_context io;
    async_communicator async{io, comm};
    body(io, async, comm);
  };
  on_stacks(loop_stacks(), ranks, settings, run, processes);
}

}  // namespace sennit::test
