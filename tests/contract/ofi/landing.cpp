// Long frames on the tcp provider: bodies that are lost, of the wrong size, or for a peer that has been cut off.
#include "forger.hpp"
#include "rig.hpp"

#include <malloc.h>

namespace sennit::test {
namespace {

constexpr std::size_t head_bytes = detail::ofi_long_frame::head_bytes;

void send_head(forger& source, std::size_t frame_bytes) {
  source.send(source.with_ticket().number(static_cast<std::uint32_t>(frame_bytes)).bytes() +
              std::string(head_bytes, 'h'));
}

void loses_forger(std::string_view cause, const std::function<void(forger&)>& misdeed) {
  in_a_process([&] {
    options settings = on_provider(native_tcp());
    settings.cancel_timeout = std::chrono::milliseconds(20);
    ofi_node target(settings);
    ofi_node bystander(settings);
    introduce({&target, &bystander});
    forger source(target, 2);
    send_head(source, head_bytes + 500);
    source.send_body(1, std::string(500, 'b'));
    misdeed(source);
    run_until({&target}, [&] { return target.lost.contains(2); });
    EXPECT(contains(target.lost[2], cause));
    EXPECT(target.heard[2] == std::vector{std::string(head_bytes, 'h') + std::string(500, 'b')});
    deliver({&target, &bystander}, bystander, 1, target, 0, "unharmed");
  });
}

TEST_CASE("a long frame past the limit costs only its sender") {
  loses_forger("malformed", [](forger& source) { send_head(source, detail::ofi_long_frame::max_bytes + 1); });
}

TEST_CASE("a body of another size than its head said costs only its sender") {
  for (const std::size_t bytes : {499U, 501U}) {
    loses_forger("a receive from it failed", [&](forger& source) {
      send_head(source, head_bytes + 500);
      source.send_body(3, std::string(bytes, 'w'));
    });
  }
}

TEST_CASE("a later body does not take the place of one that was lost") {
  loses_forger("lost with a broken connection", [](forger& source) {
    send_head(source, head_bytes + 500);
    send_head(source, head_bytes + 500);
    source.send_body(5, std::string(500, 'w'));
  });
}

TEST_CASE("the long frames of a peer that has been cut off end, and leave no memory behind") {
  in_a_process([] {
    ofi_node cutter(on_provider(native_tcp()));
    ofi_node flooder(cutter.settings);
    introduce({&cutter, &flooder});
    deliver({&cutter, &flooder}, flooder, 1, cutter, 0, "hello");
    std::vector<std::byte> payload(detail::mib);
    std::uint64_t sent = 0;
    const auto build = [&](batch& frame) { frame.pass(payload); };
    while (flooder.wire->try_gather(0, transfer_token{sent}, build) == post::pending) ++sent;
    EXPECT(sent >= 8);
    const auto heap_bytes = [] { return ::mallinfo2().uordblks + ::mallinfo2().hblkhd; };
    const std::size_t before = heap_bytes();
    cutter.wire->abort(1);
    run_until({&cutter, &flooder}, [&] { return flooder.lost.contains(0); });
    EXPECT_EQ(flooder.outcomes.size(), sent);
    EXPECT(std::ranges::all_of(flooder.outcomes, [](const auto& outcome) { return outcome.second; }));
    for (int step = 0; step < 1000; ++step) cutter.step();
    EXPECT(heap_bytes() < before + 4 * detail::mib);
  });
}

}  // namespace
}  // namespace sennit::test
