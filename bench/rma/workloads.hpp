// One-sided workloads, written once for every library. Rank 0 is the origin, and rank 1 only keeps its library moving.
//
// A Window is built from (trial&, bytes, kind of memory) and has own(), put, get, fetch_add, flush and put_pages.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "harness/payload.hpp"
#include "harness/registry.hpp"

namespace bench::one_sided {

// From the library's allocator, or the program's own.
enum class memory : bool { allocated, plain };

inline constexpr std::size_t page_count = 4096;

template <class Step>
void measure_at_origin(trial& run, std::size_t moved, Step step) {
  run.rank() == 0 ? run.measure(1, moved, step) : run.measure(1, moved, [] {});
}

template <class Window, memory Kind>
void put_block(trial& run, std::size_t size) {
  Window window(run, size, Kind);
  const payload data(size, 0);
  measure_at_origin(run, size, [&] {
    window.put(data.all());
    window.flush();
  });
  run.check(run.rank() == 0 || std::ranges::equal(window.own(), data.all()), "the put did not land");
}

template <class Window, memory Kind>
void put(trial& run) {
  put_block<Window, Kind>(run, run.size());
}

template <class Window>
void put_pages_as_block(trial& run) {
  put_block<Window, memory::allocated>(run, page_count * run.size());
}

template <class Window, memory Kind>
void get(trial& run) {
  Window window(run, run.size(), Kind);
  const payload data(run.size(), run.rank());
  std::ranges::copy(data.all(), window.own().begin());
  measure_at_origin(run, run.size(), [&] {
    window.get(data.all());
    window.flush();
  });
  run.check(data.came_from(1), "the get did not land");
}

template <class Window>
void fetch_add(trial& run) {
  Window window(run, sizeof(std::int64_t), memory::allocated);
  std::ranges::fill(window.own(), std::byte{0});
  std::int64_t steps = 0;
  std::int64_t wrong = 0;
  measure_at_origin(run, sizeof steps, [&] { wrong |= window.fetch_add(1) ^ steps++; });
  run.check(wrong == 0, "a fetch_add gave the wrong count");
}

// The pages are in a random order at each end.
template <class Window>
void put_pages(trial& run) {
  const std::size_t page = run.size();
  Window window(run, page_count * page, memory::allocated);
  const payload data(page_count * page, 0);
  std::vector<int> near(page_count);
  std::iota(near.begin(), near.end(), 0);
  std::vector<int> far = near;
  std::mt19937 dice(1);  // NOLINT(cert-msc*): every rank and library must draw the same order
  std::ranges::shuffle(near, dice);
  std::ranges::shuffle(far, dice);
  window.describe_pages(data.all(), near, far, page);
  measure_at_origin(run, page_count * page, [&] {
    window.put_pages();
    window.flush();
  });
  for (std::size_t index = 0; run.rank() == 1 && index < page_count; ++index) {
    const bytes sent = data.all().subspan(static_cast<std::size_t>(near[index]) * page, page);
    const bytes landed = window.own().subspan(static_cast<std::size_t>(far[index]) * page, page);
    run.check(std::ranges::equal(sent, landed), "a page did not land");
  }
}

template <class Window>
std::vector<entry> entries(const entry& common) {
  std::vector<entry> all;
  const auto add = [&](const char* name, void (*body)(trial&)) {
    all.push_back(common);
    all.back().workload = name;
    all.back().run = body;
  };
  add("put", put<Window, memory::allocated>);
  add("get", get<Window, memory::allocated>);
  add("fetch-add", fetch_add<Window>);
  add("put-pages", put_pages<Window>);
  add("put-block", put_pages_as_block<Window>);
  add("put-private", put<Window, memory::plain>);
  add("get-private", get<Window, memory::plain>);
  return all;
}

}  // namespace bench::one_sided
