// Bad packets, bad keys, and peers that die or stall while the provider holds something of this rank's.
#include "forger.hpp"
#include "rig.hpp"

#include <deque>

namespace sennit::test {
namespace {

TEST_CASE("packets from strangers or for an earlier life are dropped") {
  in_a_process([] {
    ofi_node target(on_provider("tcp"));
    forger source(target, 1);
    source.send("x");
    source.send(std::string(40, '\0'));
    source.send(detail::record_writer().number(std::uint64_t{12345}).string("stranger").bytes());
    source.send(source.with_ticket(target.self.id + 1).string("stale").bytes());
    source.send(source.with_ticket().string("good").bytes());
    run_until({&target}, [&] { return !target.heard.empty(); });
    EXPECT_EQ(target.heard[1], std::vector<std::string>{"good"});
    EXPECT(target.lost.empty());
  });
}

TEST_CASE("a malformed packet costs only its sender") {
  using namespace std::string_literals;
  const std::string mark = "\xff\xff\xff\xff";
  in_a_process([&] {
    ofi_node target({.ofi = {.provider = "efa", .packet_bytes = 256}});
    ofi_node bystander(target.settings);
    introduce({&target, &bystander});
    int number = 1;
    // No length, half a length, a length past the end, a short notice, and a receipt for what was never sent.
    for (const std::string& body :
         {""s, "\1\0"s, "\5\0\0\0abc"s, mark + "\1", mark + "\1\0\0\0"s + std::string(16, '\7')}) {
      forger source(target, ++number);
      source.send(source.with_ticket().bytes() + body);
      run_until({&target}, [&] { return target.lost.contains(number); });
      EXPECT(contains(target.lost[number], "packet"));
      EXPECT(!target.heard.contains(number));
      deliver({&target, &bystander}, bystander, 1, target, 0, "unharmed");
    }
  });
}

TEST_CASE("dead peers do not use up the operations of the living") {
  in_a_process([] {
    ofi_node hub({.ofi = {.provider = "efa", .operations = 4}});
    std::deque<ofi_node> peers;
    for (int number = 1; number <= 12; ++number) {
      ofi_node& peer = peers.emplace_back(hub.settings);
      hub.meet(number, peer);
      peer.meet(0, hub);
      deliver({&hub, &peer}, hub, 0, peer, number, std::string(2000, 'a'));
      while (hub.offer(number, std::string(2000, 'b')) == post::done) continue;
      peer.wire.reset();
      run_until({&hub}, [&] { return hub.lost.contains(number); });
    }
  });
}

TEST_CASE("a new peer takes the number of one that died or was cut off, and hears nothing that was meant for it") {
  for (const char* provider : {"efa", native_tcp()}) {
    in_a_process([&] {
      ofi_node hub(on_provider(provider));
      std::deque<ofi_node> peers;
      for (int turn = 0; turn < 6; ++turn) {
        ofi_node& peer = peers.emplace_back(hub.settings);
        hub.meet(1, peer);
        peer.meet(0, hub);
        hub.wire->watch(1);
        deliver({&hub, &peer}, hub, 0, peer, 1, "yours");
        deliver({&hub, &peer}, peer, 1, hub, 0, "mine");
        if (turn >= 2) peers[peers.size() - 2].wire.reset();
        deliver({&hub, &peer}, peer, 1, hub, 0, "still mine");
        EXPECT(peer.heard[0].size() == 1 && peer.lost.empty() && hub.lost.empty());
        EXPECT(hub.offer(1, "never read") == post::done);
        if (turn % 2 == 0) {
          peer.wire.reset();
          run_until({&hub}, [&] { return hub.lost.erase(1) != 0; });
        }
        hub.wire->abort(1);
      }
    });
  }
}

TEST_CASE("a peer that makes no calls leaves room for the others") {
  for (const char* provider : {"efa", native_tcp(), "tcp;ofi_rxm", "shm", "udp;ofi_rxd"}) {
    in_a_process([&] {
      ofi_node hub(on_provider(provider));
      ofi_node stalled(hub.settings);
      ofi_node other(hub.settings);
      introduce({&hub, &stalled, &other});
      deliver({&hub, &stalled}, hub, 0, stalled, 1, "hello");
      const std::size_t size = hub.wire->limits_to(1).frame_bytes;
      while (hub.offer(1, std::string(size, 's')) == post::done) continue;
      for (int round = 0; round < 100; ++round) deliver({&hub, &other}, hub, 0, other, 2, std::string(size, 'o'));
    });
  }
}

TEST_CASE("injected frames to a peer that makes no calls are bounded") {
  in_a_process([] {
    ofi_node sender(on_provider("tcp"));
    ofi_node stalled(sender.settings);
    introduce({&sender, &stalled});
    deliver({&sender, &stalled}, sender, 0, stalled, 1, "hello");
    std::size_t accepted = 1;
    while (sender.offer(1, std::string(40, 'i')) == post::done) EXPECT(++accepted < 2'000'000);
    run_until({&sender, &stalled}, [&] { return stalled.heard[0].size() == accepted; });
  });
}

TEST_CASE("rxm, which would take in any number of packets, is sent only a window of them") {
  in_a_process([] {
    ofi_node sender(on_provider("tcp;ofi_rxm"));
    ofi_node receiver(sender.settings);
    introduce({&sender, &receiver});
    deliver({&sender, &receiver}, sender, 0, receiver, 1, "hello");
    std::size_t accepted = 1;
    run_until({&sender, &receiver}, [&] {
      while (accepted < 5000 && sender.offer(1, "flood") == post::done) ++accepted;
      EXPECT(accepted - receiver.heard[0].size() <= 512);
      return receiver.heard[0].size() == 5000;
    });
  });
}

TEST_CASE("a transfer out of bounds, without the right or with a stale key fails and harms nothing") {
  for (const char* provider : {"efa", "cxi", native_tcp(), "shm", "udp;ofi_rxd", "sockets"}) {
    in_a_process([&] {
      ofi_node user(on_provider(provider));
      ofi_node owner(user.settings);
      introduce({&user, &owner});
      std::vector<std::byte> near(100, std::byte{1});
      std::vector<std::byte> far(300, std::byte{2});
      region readable{};
      region writable{};
      EXPECT(owner.wire->expose(0, mutable_bytes(far).first(100), access_rights::read, readable));
      EXPECT(owner.wire->expose(0, mutable_bytes(far).subspan(100, 100), access_rights::write, writable));
      EXPECT(!moved(user, owner, true, near, readable.key, 0));
      EXPECT(!moved(user, owner, false, near, writable.key, 0));
      EXPECT(!moved(user, owner, true, near, writable.key, 1));
      EXPECT(!moved(user, owner, false, near, readable.key, UINT64_MAX - 10));
      const remote_key stale = writable.key;
      owner.wire->conceal(0, writable, true);
      EXPECT(!moved(user, owner, true, near, stale, 0));
      EXPECT(near == std::vector(100, std::byte{1}) && far == std::vector(300, std::byte{2}));
      EXPECT(moved(user, owner, false, near, readable.key, 0) && near == std::vector(100, std::byte{2}));
      owner.wire->conceal(0, readable, false);
      deliver({&user, &owner}, user, 0, owner, 1, "still connected");
    });
  }
}

TEST_CASE("a region that is concealed and unmapped between the stamp and the get fails the get, and keeps the link") {
  for (const char* provider : {"efa", "cxi", native_tcp(), "udp;ofi_rxd", "sockets"}) {
    INFO(provider);
    in_a_process([&] {
      ofi_node reader(on_provider(provider));
      ofi_node owner(reader.settings);
      introduce({&reader, &owner});
      deliver({&reader, &owner}, reader, 0, owner, 1, "connected");
      std::vector<std::byte> near(4096);
      for (int turn = 0; turn < 3; ++turn) {
        detail::mapping far = detail::mapping::zeros(near.size());
        region own{};
        region open{};
        EXPECT(reader.wire->expose(1, near, access_rights::local, own) &&
               owner.wire->expose(0, {far.data(), far.size()}, access_rights::read, open));
        run_until({&reader, &owner}, [&] { return reader.wire->get(1, near, own, open.key, 0, {}) == post::pending; });
        int polls = 0;
        run_until({&owner}, [&] { return ++polls == 100; });
        owner.wire->conceal(0, open, true);
        far = {};
        run_until({&reader, &owner}, [&] { return !reader.outcomes.empty(); });
        EXPECT(!std::exchange(reader.outcomes, {}).begin()->second);
        reader.wire->conceal(1, own, false);
        deliver({&reader, &owner}, reader, 0, owner, 1, "still connected");
        EXPECT(reader.lost.empty() && owner.lost.empty());
      }
    });
  }
}

TEST_CASE("a get that is under way when its region is concealed fails") {
  in_a_process([] {
    ofi_node reader(on_provider(native_tcp()));
    ofi_node owner(reader.settings);
    introduce({&reader, &owner});
    std::vector<std::byte> near(64 << 20);
    std::vector<std::byte> far(near.size(), std::byte{1});
    region own{};
    region open{};
    EXPECT(reader.wire->expose(1, near, access_rights::local, own) &&
           owner.wire->expose(0, far, access_rights::read, open));
    run_until({&reader, &owner}, [&] { return reader.wire->get(1, near, own, open.key, 0, {}) == post::pending; });
    run_until({&reader, &owner}, [&] { return near.front() == std::byte{1}; });
    EXPECT(near.back() == std::byte{0});
    owner.wire->conceal(0, open, true);
    run_until({&reader, &owner}, [&] { return !reader.outcomes.empty(); });
    EXPECT(!reader.outcomes.begin()->second);
  });
}

// Node 0 cuts off node 1 in the middle of a get from it. Node 1 has stopped making calls.
void take_memory_back(const char* provider, bool reader_connects, const std::function<void(const ofi_nodes&)>& after) {
  in_a_process([&] {
    options settings = on_provider(provider);
    settings.cancel_timeout = std::chrono::milliseconds(20);
    ofi_node reader(settings);
    ofi_node owner(settings);
    ofi_node other(settings);
    introduce({&reader, &owner, &other});
    if (!reader_connects) deliver({&reader, &owner}, owner, 1, reader, 0, "hello");
    deliver({&reader, &other}, reader, 0, other, 2, "hello");
    std::vector<std::byte> near(std::min<std::size_t>(64 << 20, reader.wire->limits_to(1).rma_bytes));
    std::vector<std::byte> far(near.size(), std::byte{1});
    region own{};
    region open{};
    EXPECT(reader.wire->expose(1, near, access_rights::local, own) &&
           owner.wire->expose(0, far, access_rights::read, open));
    run_until({&reader, &owner}, [&] { return reader.wire->get(1, near, own, open.key, 0, {}) == post::pending; });
    if (near.size() > detail::mib) run_until({&reader, &owner}, [&] { return near.front() == std::byte{1}; });
    reader.wire->abort(1);
    std::fill(near.begin(), near.end(), std::byte{9});
    owner.wire->watch(0);
    other.wire->watch(0);
    run_until({&reader, &owner, &other}, [&] { return owner.lost.contains(0); });
    after({&reader, &owner, &other});
    EXPECT(reader.outcomes.empty() && near == std::vector(near.size(), std::byte{9}));
    owner.wire->conceal(0, open, false);
  });
}

TEST_CASE("on tcp, memory comes back from a live peer that has stalled at the cost of its connection alone") {
  for (const bool reader_connects : {true, false}) {
    take_memory_back(native_tcp(), reader_connects, [](const ofi_nodes& nodes) {
      deliver(nodes, *nodes[0], 0, *nodes[2], 2, "unharmed");
      EXPECT(nodes[0]->lost.empty() && nodes[2]->lost.empty());
    });
  }
}

TEST_CASE("elsewhere, memory comes back from a live peer that has stalled at the cost of the endpoint") {
  take_memory_back("udp;ofi_rxd", false, [](const ofi_nodes& nodes) {
    run_until(nodes, [&] { return nodes[0]->lost.contains(2) && nodes[2]->lost.contains(0); });
    EXPECT(contains(nodes[0]->lost[2], "endpoint was closed"));
  });
}

TEST_CASE("a peer that is cut off before any frame has passed hears of it once it speaks") {
  for (const char* provider : {native_tcp(), "shm"}) {
    in_a_process([&] {
      ofi_node cutter(on_provider(provider));
      ofi_node other(cutter.settings);
      introduce({&cutter, &other});
      cutter.wire->abort(1);
      run_until({&cutter, &other}, [&] { return other.offer(0, "anyone?") == post::failed; });
      run_until({&cutter, &other}, [&] { return other.lost.contains(0); });
      EXPECT(contains(other.lost[0], "cut this rank off") && cutter.heard.empty() && cutter.lost.empty());
    });
  }
}

TEST_CASE("the file of a killed peer on the shm provider is removed") {
  const options settings = on_provider("shm");
  run_ranks(2, {.killed = {1}}, [&](job& ranks) {
    ofi_node node(settings);
    const auto addresses = ranks.all_gather(node.wire->describe());
    const auto processes = ranks.all_gather(std::to_string(::getpid()));
    const std::string file = "/dev/shm/" + processes[1] + ":" + std::to_string(::getuid()) + ":0";
    identity other{.where = node.self.where};
    other.where.process = static_cast<std::uint32_t>(std::stoul(processes[1]));
    if (ranks.rank() == 0) node.wire->connect(1, {other, addresses[1]});
    EXPECT(::access(file.c_str(), F_OK) == 0);
    (void)ranks.all_gather("");
    if (ranks.rank() == 1) die();
    node.wire->watch(1);
    run_until({&node}, [&] { return node.lost.contains(1); });
    EXPECT(::access(file.c_str(), F_OK) != 0);
  });
}

TEST_CASE("when the device registers no more, frames still pass") {
  in_a_process([] {
    ofi_node sender({}, efa_direct_traits::profile);
    ofi_node receiver({}, efa_direct_traits::profile);
    introduce({&sender, &receiver});
    strict_efa::shared_state().refuse_registration = true;
    region refused{};
    EXPECT(!sender.wire->expose(1, sender.heap.allocate(100), access_rights::read, refused));
    deliver({&sender, &receiver}, sender, 0, receiver, 1, "hello");
    std::size_t accepted = 1;
    while (sender.offer(1, std::string(5000, 'r')) == post::done) ++accepted;
    run_until({&sender, &receiver}, [&] { return receiver.heard[0].size() == accepted; });
    EXPECT_ERROR(errc::limit_exceeded, "ulimit -l", ofi_node({}, efa_direct_traits::profile));
  });
}

}  // namespace
}  // namespace sennit::test
