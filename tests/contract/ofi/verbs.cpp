// Keys and registrations on a real verbs device. tests/verbs/run provides one.
#include "rig.hpp"

#include <rdma/fi_ext.h>
#include <sys/mman.h>

#include <set>

namespace sennit::test {
namespace {

constexpr std::size_t region_bytes = 256 << 10;

struct verbs_pair {
  verbs_pair() { introduce({&user, &owner}); }

  // Fills the memory, has the user get it, and gives the key that was used. Soft-RoCE uses none twice in a row.
  std::uint64_t read(mutable_bytes far, int value) {
    std::fill(far.begin(), far.end(), static_cast<std::byte>(value));
    std::vector<std::byte> near(far.size());
    region open{};
    EXPECT(owner.wire->expose(0, far, access_rights::read, open));
    EXPECT(moved(user, owner, false, near, open.key, 0));
    EXPECT(near == std::vector(far.size(), static_cast<std::byte>(value)));
    owner.wire->conceal(0, open, false);
    return open.key.key;
  }

  ofi_node user{on_provider("verbs;ofi_rxm")};
  ofi_node owner{user.settings};
};

mutable_bytes map_at(void* place) {
  void* const memory = ::mmap(place, region_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(memory != MAP_FAILED && (place == nullptr || memory == place));
  return {static_cast<std::byte*>(memory), region_bytes};
}

// Gives how many registrations it took.
std::size_t read_while_remapping(verbs_pair& pair, int mappings, int reads) {
  std::set<std::uint64_t> keys;
  void* place = nullptr;
  for (int mapping = 0, value = 0; mapping < mappings; ++mapping) {
    const mutable_bytes far = map_at(place);
    for (int read = 0; read < reads; ++read) keys.insert(pair.read(far, ++value));
    ::munmap(place = far.data(), far.size());
  }
  return keys.size();
}

TEST_CASE("a buffer is registered once for each time that it is mapped, and never shows old bytes", "[.verbs]") {
  in_a_process([] {
    verbs_pair pair;
    EXPECT_EQ(read_while_remapping(pair, 3, 5), 3);
  });
}

TEST_CASE("a cache that does not hear of munmap is left out", "[.verbs]") {
  in_a_process([] {
    static fi_ops_mem_monitor calls{sizeof calls,
                                    [](fid_mem_monitor*) { return 0; },
                                    [](fid_mem_monitor*) {},
                                    [](fid_mem_monitor*, const void*, std::size_t) { return 0; },
                                    [](fid_mem_monitor*, const void*, std::size_t) {},
                                    [](fid_mem_monitor*, const void*, std::size_t) { return true; }};
    static fid_mem_monitor deaf{{FI_CLASS_MEM_MONITOR, nullptr, nullptr}, &calls, nullptr};
    detail::ofi_start(1, true);
    fid* cache = nullptr;
    EXPECT_EQ(fi_open(FI_VERSION(1, 13), "mr_cache", nullptr, 0, 0, &cache, nullptr), 0);
    EXPECT_EQ(fi_import_fid(cache, &deaf.fid, 0), 0);
    verbs_pair pair;
    EXPECT_EQ(read_while_remapping(pair, 3, 2), 6);
  });
}

TEST_CASE("memory of comm.allocate never shows old bytes, whichever communicator it is from", "[.verbs]") {
  in_a_process([] {
    verbs_pair pair;
    detail::chunk_table foreign_chunks;
    detail::shared_heap foreign(foreign_chunks);
    for (detail::shared_heap* heap : {&pair.owner.heap, &foreign}) {
      std::set<std::uint64_t> keys;
      for (int round = 1; round <= 4; ++round) {
        const mutable_bytes far = heap->allocate(region_bytes);
        keys.insert(pair.read(far, round));
        heap->free(far);
      }
      EXPECT_EQ(keys.size(), heap == &foreign ? 4 : 1);
    }
  });
}

TEST_CASE("the device refuses a put with a concealed key, though the same bytes are in the cache", "[.verbs]") {
  in_a_process([] {
    verbs_pair pair;
    const mutable_bytes far = map_at(nullptr);
    pair.read(far, 1);
    region open{};
    EXPECT(pair.owner.wire->expose(0, far, access_rights::write, open));
    remote_key unstamped = open.key;  // as for a put that had read the stamp just in time
    unstamped.extra = 0;
    std::vector near(64, std::byte{2});
    EXPECT(moved(pair.user, pair.owner, true, near, unstamped, 0));
    pair.owner.wire->conceal(0, open, true);
    EXPECT(!moved(pair.user, pair.owner, true, near, unstamped, 64));
    EXPECT(far[63] == std::byte{2} && far[64] == std::byte{1});
  });
}

TEST_CASE("messages that wait as their connection closes crash neither end", "[.verbs]") {
  in_a_process([] {
    for (const bool receiver_closes : {true, false}) {
      verbs_pair pair;
      deliver({&pair.user, &pair.owner}, pair.user, 0, pair.owner, 1, "hello");
      pair.owner.wire->watch(0);
      pair.user.wire->watch(1);
      for (int sent = 0; sent < 100; ++sent) {
        run_until({&pair.user}, [&] { return pair.user.offer(1, "unread") == post::done; });
        pair.user.step();
      }
      ofi_node& survivor = receiver_closes ? pair.user : pair.owner;
      (receiver_closes ? pair.owner : pair.user).wire.reset();
      run_until({&survivor}, [&] { return !survivor.lost.empty(); });
    }
  });
}

}  // namespace
}  // namespace sennit::test
