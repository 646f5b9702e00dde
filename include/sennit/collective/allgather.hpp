// Bruck's all-gather, straight in the caller's data: log2(size) rounds, in which a rank receives each byte once.
#pragma once

#include <sennit/collective/parts.hpp>

#include <algorithm>
#include <span>

namespace sennit {
namespace detail::collective {

// The parts of `count` ranks from the one `distance` places on. Those that touch become one piece.
[[nodiscard]] inline std::span<const iovec> list_parts(const call& current, const shares& places, int distance,
                                                       int count, const scratch& room) noexcept {
  if (current.spoiled()) return {};
  auto* const list = reinterpret_cast<iovec*>(room.all().data());
  std::size_t used = 0;
  const std::byte* end = nullptr;
  for (int step = 0; step < count; ++step) {
    const mutable_bytes part = places.of(current.neighbour(distance + step));
    if (part.empty()) continue;
    if (part.data() != end) list[used++] = {part.data(), 0};
    list[used - 1].iov_len += part.size();
    end = part.data() + part.size();
  }
  return {list, used};
}

[[gnu::noinline]] inline void allgather(any_communicator& comm, bytes_view mine, const division& all) {
  call current(comm, kind::allgather);
  const shares places(current, all);
  copy_own(current, mine, places.of(current.rank()));
  if (current.size() > 1) {
    current.exchange(places.of(current.rank()), current.neighbour(-1), places.of(current.neighbour(1)),
                     current.neighbour(1));
  }
  // Equal parts break only where the ring wraps.
  const std::size_t list_bytes = static_cast<std::size_t>(all.varying ? current.size() / 2 : 2) * sizeof(iovec);
  const scratch out_list(current, list_bytes);
  const scratch in_list(current, list_bytes);
  for (int have = 2, count = 0; have < current.size(); have += count) {
    count = std::min(have, current.size() - have);
    const pieces_layout in(list_parts(current, places, have, count, in_list));
    const pieces_layout out(list_parts(current, places, 0, count, out_list));
    request receiving = current.irecv(in, current.neighbour(have));
    request sending = current.isend(out, current.neighbour(-have));
    current.check(receiving.wait(std::nothrow), in.size_bytes(), current.neighbour(have));
    current.settle(sending, current.neighbour(-have));
  }
  current.finish();
}

}  // namespace detail::collective

// Each rank's `mine` goes to its part of every rank's `all`. It may be that part already.
template <class Mine, class All, detail::collective::nothrow_tag... Nothrow>
status allgather(any_communicator& comm, Mine&& mine, All&& all, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::outcome_of<Nothrow...>([&] {
    if constexpr (inner::check_part<Mine, false>() && inner::check_parts<All, true>()) {
      inner::allgather(comm, detail::bytes_of(mine), inner::division_of(all));
    }
  });
}

}  // namespace sennit
