// The double is only worth running on if it is as strict as SCIF.
#include <sennit/os/mapping.hpp>

#include "scif_double.hpp"
#include "support/ranks.hpp"

#include <scif.h>

#include <array>
#include <cstring>
#include <functional>

namespace sennit::test {
namespace {

const std::size_t page = detail::page_size();
constexpr int read_write = SCIF_PROT_READ | SCIF_PROT_WRITE;

bool fails_with(long result, int number) { return result == -1 && errno == number; }

char* fresh_pages(std::size_t count, char content) {
  void* const pages = ::mmap(nullptr, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return static_cast<char*>(std::memset(pages, content, count * page));
}

// Rank 0 listens on node 0, and rank 1 calls from node 1. `meet` is a barrier.
void on_connection(const std::function<void(int rank, scif_epd_t line, const std::function<void()>& meet)>& body) {
  run_ranks(2, [&](job& ranks) {
    const auto meet = [&] { static_cast<void>(ranks.all_gather("")); };
    scif_double::shared_state().node = static_cast<std::uint16_t>(ranks.rank());
    scif_epd_t line = ::scif_open();
    scif_portID port{0, 2000};
    if (ranks.rank() == 0) {
      const scif_epd_t listener = line;
      EXPECT(::scif_bind(listener, 2000) == 2000 && ::scif_listen(listener, 1) == 0);
      EXPECT(fails_with(::scif_bind(::scif_open(), 2000), EINVAL) && fails_with(::scif_bind(::scif_open(), 7), EACCES));
      EXPECT(fails_with(::scif_accept(listener, &port, &line, 0), EAGAIN));
      meet();
      EXPECT(::scif_accept(listener, &port, &line, SCIF_ACCEPT_SYNC) == 0 && port.node == 1);
    } else {
      scif_portID nobody{0, 2001};
      EXPECT(fails_with(::scif_connect(::scif_open(), &nobody), ECONNREFUSED));
      EXPECT(fails_with(::scif_send(line, &port, 1, 0), ENOTCONN));
      meet();
      EXPECT(::scif_connect(line, &port) >= SCIF_PORT_RSVD);
    }
    body(ranks.rank(), line, meet);
    meet();
  });
}

TEST_CASE("the SCIF double's stream answers 0 when full or empty, and is reset after its last byte") {
  on_connection([](int rank, scif_epd_t line, const auto& meet) {
    std::array<char, 5000> bytes{};
    if (rank == 0) {
      EXPECT_EQ(::scif_recv(line, bytes.data(), 1, 0), 0);
      EXPECT_EQ(::scif_send(line, bytes.data(), 5000, 0), 4096);
      EXPECT_EQ(::scif_send(line, bytes.data(), 1, 0), 0);
      ::scif_close(line);
      return meet();
    }
    meet();
    EXPECT_EQ(::scif_recv(line, bytes.data(), 5000, SCIF_RECV_BLOCK), 4096);
    EXPECT(fails_with(::scif_recv(line, bytes.data(), 1, 0), ECONNRESET));
    EXPECT(fails_with(::scif_vreadfrom(line, bytes.data(), 1, 0, 0), ECONNRESET));
  });
}

TEST_CASE("the SCIF double refuses misaligned, overlapping, partial and forbidden uses of windows") {
  on_connection([](int rank, scif_epd_t line, const auto& meet) {
    char* const pages = fresh_pages(3, 'a');
    const auto one = static_cast<off_t>(page);
    if (rank == 0) {
      EXPECT(fails_with(::scif_register(line, pages + 1, page, 0, read_write, 0), EINVAL));
      EXPECT(fails_with(::scif_register(line, pages, page - 1, 0, read_write, 0), EINVAL));
      EXPECT(fails_with(::scif_register(line, pages, page, 1, read_write, SCIF_MAP_FIXED), EINVAL));
      EXPECT_EQ(::scif_register(line, pages, 2 * page, 0, SCIF_PROT_READ, SCIF_MAP_FIXED), 0);
      EXPECT(fails_with(::scif_register(line, pages, page, one, read_write, SCIF_MAP_FIXED), EADDRINUSE));
      EXPECT(fails_with(::scif_unregister(line, 0, page), EINVAL));
      return meet();
    }
    meet();
    EXPECT(fails_with(::scif_vwriteto(line, pages, 1, 0, SCIF_RMA_SYNC), EACCES));
    EXPECT(fails_with(::scif_vreadfrom(line, pages, page + 1, one, SCIF_RMA_SYNC), ENXIO));
    EXPECT(::scif_mmap(nullptr, page, SCIF_PROT_READ, 0, line, 1) == MAP_FAILED && errno == EINVAL);
    int mark = 0;
    EXPECT(fails_with(::scif_fence_mark(line, SCIF_FENCE_INIT_SELF | SCIF_FENCE_INIT_PEER, &mark), EINVAL));
  });
}

TEST_CASE("the SCIF double's transfers land only when fenced, and in any order") {
  on_connection([](int rank, scif_epd_t line, const auto& meet) {
    char* const pages = fresh_pages(2, static_cast<char>(rank));
    if (rank == 0) EXPECT_EQ(::scif_register(line, pages, page, 0, read_write, SCIF_MAP_FIXED), 0);
    std::memset(pages + page, 2, page);
    meet();
    for (off_t at = 0; rank == 1 && at < 64; ++at) {
      EXPECT(::scif_vwriteto(line, pages, 1, at, 0) == 0 && ::scif_vwriteto(line, pages + page, 1, at, 0) == 0);
    }
    meet();
    if (rank == 1) return;
    EXPECT_EQ(std::count(pages, pages + 64, 0), 64);
    int mark = 0;
    EXPECT(::scif_fence_mark(line, SCIF_FENCE_INIT_PEER, &mark) == 0 && ::scif_fence_wait(line, mark) == 0);
    EXPECT(std::count(pages, pages + 64, 0) == 0 && std::count(pages, pages + 64, 1) != 0);
  });
}

TEST_CASE("a window of the SCIF double keeps its old pages") {
  on_connection([](int rank, scif_epd_t line, const auto& meet) {
    char* const pages = fresh_pages(1, rank == 0 ? 'o' : '-');
    if (rank == 0) {
      EXPECT_EQ(::scif_register(line, pages, page, 0, read_write, SCIF_MAP_FIXED), 0);
      ::munmap(pages, page);
      fresh_pages(1, 'n');  // most likely at the same address
    }
    meet();
    if (rank == 1) EXPECT(::scif_vreadfrom(line, pages, 1, 0, SCIF_RMA_SYNC) == 0 && pages[0] == 'o');
  });
}

}  // namespace
}  // namespace sennit::test
