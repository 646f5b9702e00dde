// The timed workloads, written once so that every library does the same work. Each runs on two ranks over a link;
// stacks/link.hpp shows what one provides. catalogue.cpp describes them.
#pragma once

#include <sys/uio.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "harness/payload.hpp"
#include "harness/trial.hpp"

namespace bench {

inline constexpr int data_tag = 1, signal_tag = 0;

template <class Value>
bytes bytes_of(Value& value) noexcept {
  return std::as_writable_bytes(std::span(&value, 1));
}

// The same sequence on every rank, library and machine.
class dice {
 public:
  std::size_t below(std::size_t bound) noexcept {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<std::size_t>(state_ >> 33) % bound;
  }

 private:
  std::uint64_t state_ = 1;
};

template <class Send, class Receive>
void ping_pong(trial& run, std::size_t size, Send send, Receive receive) {
  const bool serves = run.rank() == 0;
  run.measure(2, size, [&] {
    if (serves) send();
    receive();
    if (!serves) send();
  });
}

template <class Link, class Data>
void bounce(trial& run, Link& link, std::size_t size, const Data& out, const Data& in) {
  const int other = 1 - run.rank();
  ping_pong(run, size, [&] { link.send(out, other, data_tag); }, [&] { link.recv(in, other, data_tag); });
}

template <class Link>
void latency(trial& run, Link& link) {
  const payload out(run.size(), run.rank()), in(run.size(), run.rank());
  bounce(run, link, run.size(), out.all(), in.all());
  run.check(in.came_from(1 - run.rank()), "wrong bytes arrived");
}

template <class Link>
void bounce_fresh(trial& run, Link& link, bytes out, bytes in) {
  constexpr std::size_t line = 64;
  const int other = 1 - run.rank();
  std::uint8_t sent = 0, received = 0;
  const auto write_and_send = [&] {
    const std::byte value{++sent};
    for (std::size_t at = 0; at < out.size(); at += line) out[at] = value;
    link.send(out, other, data_tag);
  };
  const auto receive_and_read = [&] {
    link.recv(in, other, data_tag);
    const std::byte value{++received};
    std::byte wrong{};
    for (std::size_t at = 0; at < in.size(); at += line) wrong |= in[at] ^ value;
    run.check(wrong == std::byte{}, "stale bytes arrived");
  };
  ping_pong(run, out.size(), write_and_send, receive_and_read);
}

template <class Link>
void fresh(trial& run, Link& link) {
  const payload out(run.size(), run.rank()), in(run.size(), run.rank());
  bounce_fresh(run, link, out.all(), in.all());
}

template <class Link>
void owned(trial& run, Link& link) {
  auto out = link.allocate(run.size()), in = link.allocate(run.size());
  bounce_fresh(run, link, {out.data(), run.size()}, {in.data(), run.size()});
}

// Rank 0 sends a window of messages without blocking, and rank 1 acknowledges it.
template <class Link>
class window_of_messages {
 public:
  window_of_messages(trial& run, Link& link)
      : link_(link),
        sends_(run.rank() == 0),
        size_(run.size()),
        requests_(width(size_)),
        slots_(size_ * requests_.size(), run.rank()) {}

  void operator()() {
    for (std::size_t nth = 0; nth < requests_.size(); ++nth) {
      const bytes slot = slots_.all().subspan(nth * size_, size_);
      requests_[nth] = sends_ ? link_.isend(slot, 1, data_tag) : link_.irecv(slot, 0, data_tag);
    }
    link_.wait_all(requests_);
    sends_ ? link_.recv(bytes{}, 1, signal_tag) : link_.send(bytes{}, 0, signal_tag);
  }

  [[nodiscard]] double messages() const noexcept { return static_cast<double>(requests_.size()); }
  [[nodiscard]] bool intact() const noexcept { return slots_.came_from(0); }

 private:
  static std::size_t width(std::size_t size) noexcept { return size <= 4096 ? 64 : size <= (16 << 20) ? 8 : 2; }

  Link& link_;
  bool sends_;
  std::size_t size_;
  std::vector<typename Link::request> requests_;
  payload slots_;
};

template <class Link>
void stream(trial& run, Link& link) {
  window_of_messages window(run, link);
  run.measure(window.messages(), run.size(), [&] { window(); });
  run.check(window.intact(), "wrong bytes arrived");
}

template <class Link>
void depth(trial& run, Link& link) {
  const std::size_t count = run.size();
  std::vector<std::int64_t> tags(count), received(count, -1);
  std::iota(tags.begin(), tags.end(), 0);
  dice random;
  for (std::size_t left = count; left > 1; --left) std::swap(tags[left - 1], tags[random.below(left)]);
  std::vector<typename Link::request> requests(count);

  run.measure(static_cast<double>(count), 0, [&] {
    if (run.rank() == 0) {
      link.recv(bytes{}, 1, signal_tag);
      for (std::int64_t& tag : tags) link.send(bytes_of(tag), 1, static_cast<int>(tag));
      return;
    }
    for (std::size_t tag = 0; tag < count; ++tag) {
      requests[tag] = link.irecv(bytes_of(received[tag]), 0, static_cast<int>(tag));
    }
    link.send(bytes{}, 0, signal_tag);
    link.wait_all(requests);
    for (std::size_t tag = 0; tag < count; ++tag) {
      run.check(std::exchange(received[tag], -1) == static_cast<std::int64_t>(tag), "a receive got another's message");
    }
  });
}

template <class Link>
void strided(trial& run, Link& link) {
  const std::size_t block = run.size(), stride = 4 * block, count = (256 << 10) / block;
  const payload out(count * stride, run.rank()), in(count * stride, run.rank());
  bounce(run, link, count * block, link.strided(out.all().data(), count, block, stride),
         link.strided(in.all().data(), count, block, stride));
  for (std::size_t at = 0; at < count * stride; at += stride) {
    run.check(in.came_from(1 - run.rank(), at, block), "wrong bytes arrived");
    run.check(in.came_from(run.rank(), at + block, stride - block), "a gap between blocks was written");
  }
}

template <class Link>
void pieces(trial& run, Link& link) {
  constexpr std::size_t gap = 64;
  std::vector<std::size_t> lengths(run.size());
  dice random;
  for (std::size_t nth = 0; nth < lengths.size(); ++nth) lengths[nth] = nth % 16 == 15 ? 16384 : 8 + random.below(249);
  const std::size_t total = std::accumulate(lengths.begin(), lengths.end(), std::size_t{0});
  const payload out(total + gap * lengths.size(), run.rank()), in(out.all().size(), run.rank());

  std::vector<iovec> out_list, in_list;
  for (std::size_t at = 0; const std::size_t length : lengths) {
    out_list.push_back({&out.all()[at], length});
    in_list.push_back({&in.all()[at], length});
    at += length + gap;
  }
  bounce(run, link, total, link.pieces(out_list), link.pieces(in_list));
  for (std::size_t at = 0; const std::size_t length : lengths) {
    run.check(in.came_from(1 - run.rank(), at, length), "wrong bytes arrived");
    run.check(in.came_from(run.rank(), at + length, gap), "a gap between pieces was written");
    at += length + gap;
  }
}

}  // namespace bench
