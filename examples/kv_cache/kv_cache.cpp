// Moves a language model's paged key-value cache from a prefill server to a decode server, a layer at a time.
//
//   kv_cache [shm|tcp]
//
// For each request the decode server picks free pages and opens its pool under a new key. The prefill server writes
// each layer with one call, and a signal tells that it has landed. One request is aborted half-way: its key is revoked,
// and its pages are wiped for the next request although the prefill server is still writing.
#include <sennit/sennit.hpp>
#include <sennit/transport/tcp.hpp>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <random>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace {

constexpr int prefill = 0;
constexpr int decode = 1;
constexpr int ticket_tag = 1;
constexpr int resume_tag = 2;
constexpr int stopped_tag = 3;

constexpr std::size_t layers = 8;
constexpr std::size_t pages_in_layer = 48;
constexpr std::size_t pool_pages = 1024;

using page = std::array<std::uint32_t, 4096>;
using page_table = std::array<std::array<int, pages_in_layer>, layers>;

// Page 0 of the decode server's pool holds no cache. Its first word counts the layers that have landed.
constexpr sennit::remote_signal layer_landed{.byte_offset = 0};

struct prompt {
  std::uint32_t number;
  std::size_t wanted_layers;  // its client hangs up after this many
};
constexpr std::array<prompt, 3> prompts{{{1, layers}, {2, layers / 2}, {3, layers}}};

struct ticket {
  sennit::region_key key;
  page_table pages;
};

// After long use a pool's free pages are in no order.
page_table scattered_pages(std::uint32_t seed) {
  std::vector<int> numbers(pool_pages - 1);
  std::iota(numbers.begin(), numbers.end(), 1);
  std::shuffle(numbers.begin(), numbers.end(), std::mt19937(seed));
  page_table table{};
  for (std::size_t layer = 0; layer < layers; ++layer) {
    std::copy_n(&numbers[layer * pages_in_layer], pages_in_layer, table[layer].begin());
  }
  return table;
}

// Stands in for attention.
page computed(const prompt& request, std::size_t layer, std::size_t position) {
  page values{};
  const auto index = static_cast<std::uint32_t>(layer * pages_in_layer + position);
  std::iota(values.begin(), values.end(), request.number << 24 | index << 12);
  return values;
}

void require(bool holds, const char* complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

void run_prefill(sennit::any_communicator& comm) {
  auto pool = comm.allocate<page>(pool_pages);
  for (const prompt& request : prompts) {
    ticket given{};
    comm.recv(given, {.from = decode, .tag = ticket_tag});
    sennit::remote_region far{comm, given.key};
    const page_table own = scattered_pages(100 + request.number);
    std::array<iovec, pages_in_layer> list{};
    sennit::request sending;
    try {
      for (std::size_t layer = 0; layer < layers; ++layer) {
        // The layer before travels while this one is computed.
        for (std::size_t position = 0; position < pages_in_layer; ++position) {
          pool[static_cast<std::size_t>(own[layer][position])] = computed(request, layer, position);
          comm.progress();
        }
        // Stands in for a slow layer, so that in every run the abort comes before the end.
        if (layer == request.wanted_layers + 1) comm.recv(sennit::mutable_bytes{}, {.from = decode, .tag = resume_tag});
        sending.wait();
        for (std::size_t position = 0; position < pages_in_layer; ++position) {
          list[position] = {&pool[static_cast<std::size_t>(own[layer][position])], sizeof(page)};
        }
        sending = far.iput_signal(sennit::pieces(list), {}, layer_landed,
                                  sennit::remote_layout::pages(given.pages[layer], sizeof(page)));
      }
      sending.wait();
      require(request.wanted_layers == layers, "a revoked key still worked");
    } catch (const sennit::error& failure) {
      if (failure.code() != sennit::errc::access_denied || request.wanted_layers == layers) throw;
      std::printf("prefill: request %u stopped: %s\n", request.number, failure.what());
      comm.send(sennit::bytes_view{}, {.to = decode, .tag = stopped_tag});
    }
  }
}

void run_decode(sennit::any_communicator& comm) {
  auto pool = comm.allocate<page>(pool_pages);
  const page_table pages = scattered_pages(0);  // every request takes over those of the one before
  for (const prompt& request : prompts) {
    pool[0] = {};
    sennit::exposed_region region{comm, pool, {.to = prefill, .rights = sennit::access_rights::write}};
    comm.send(ticket{region.key(), pages}, {.to = prefill, .tag = ticket_tag});
    region.wait_signal({.at_least = static_cast<std::int64_t>(request.wanted_layers)});
    region.revoke();

    for (std::size_t layer = 0; layer < request.wanted_layers; ++layer) {
      for (std::size_t position = 0; position < pages_in_layer; ++position) {
        require(pool[static_cast<std::size_t>(pages[layer][position])] == computed(request, layer, position),
                "a page is wrong");
      }
    }
    std::printf("decode: request %u has %zu of %zu layers, all right\n", request.number, request.wanted_layers, layers);
    if (request.wanted_layers == layers) continue;

    // The memory is this server's again, whatever the other is still sending.
    std::fill(pool.begin(), pool.end(), page{});
    comm.sendrecv(sennit::bytes_view{}, {.to = prefill, .tag = resume_tag}, sennit::mutable_bytes{},
                  {.from = prefill, .tag = stopped_tag});
    require(std::all_of(pool.begin(), pool.end(), [](const page& each) { return each == page{}; }),
            "a write arrived after the revoke");
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view transport = argc > 1 ? argv[1] : "shm";
  if (argc > 2 || (transport != "shm" && transport != "tcp")) {
    static_cast<void>(std::fputs("usage: kv_cache [shm|tcp]\n", stderr));
    return 2;
  }
  return sennit::launch(2, [&](sennit::job& job) {
    require(job.size() == 2, "kv_cache needs two ranks");
    auto comm = transport == "shm" ? sennit::any_communicator(sennit::communicator<sennit::shm>{job})
                                   : sennit::any_communicator(sennit::communicator<sennit::tcp>{job});
    comm.rank() == prefill ? run_prefill(comm) : run_decode(comm);
  });
}
