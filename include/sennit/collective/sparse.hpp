// An exchange in which a rank knows only what it sends (NBX, by Hoefler, Siebert and Lumsdaine). It announces each
// part's length, and enters a barrier once those have been heard. After the barrier every rank knows what will come, so
// the parts land in their final places.
#pragma once

#include <sennit/collective/barrier.hpp>
#include <sennit/collective/neighbors.hpp>

#include <algorithm>
#include <span>
#include <vector>

namespace sennit {

// Part i is the next counts[i] elements of `data`, and came from ranks[i]. The ranks are in ascending order.
template <class T>
struct received_parts {
  std::vector<int> ranks;
  std::vector<std::size_t> counts;
  std::vector<T> data;
};

namespace detail::collective {

// A received_parts with its type erased.
struct inbox {
  std::vector<int>* ranks;
  std::vector<std::size_t>* counts;
  void* data;
  mutable_bytes (*resize)(void* data, std::size_t count);
  mutable_bytes (*contents)(void* data);
  std::size_t element_bytes;
};

task sparse_alltoall(call& current, const division& out, std::span<const int> to, inbox in);

#if SENNIT_DEFINITIONS

inline void hear_announcement(void* user_data, call& current, int from, std::uint64_t bytes) {
  const inbox& in = *static_cast<inbox*>(user_data);
  if (bytes % in.element_bytes != 0 || bytes > max_message_bytes) {
    return current.spoil(errc::mismatch, {"rank ", from, " has ", bytes, " bytes for this rank, whose elements have ",
                                          in.element_bytes});
  }
  const auto place = std::upper_bound(in.ranks->begin(), in.ranks->end(), from) - in.ranks->begin();
  in.counts->insert(in.counts->begin() + place, bytes / in.element_bytes);
  in.ranks->insert(in.ranks->begin() + place, from);
}

[[nodiscard]] inline division make_room(call& current, const inbox& in) noexcept {
  std::size_t total = 0;
  for (const std::size_t count : *in.counts) total = std::min(total + count, max_message_bytes);
  try {
    if (total > max_message_bytes / in.element_bytes - 1) throw std::bad_alloc();
    if (!current.spoiled()) return {in.resize(in.data, total), in.element_bytes, encoding::other, true, *in.counts};
  } catch (...) {
    current.spoil_with(std::current_exception());
  }
  return {};
}

// The inbox's vectors are resized, which would leave such an argument dangling.
[[nodiscard]] inline bool borrows_from(const inbox& in, const division& out, std::span<const int> to) noexcept {
  for (const bytes_view held :
       {bytes_view(in.contents(in.data)), bytes_view(bytes_of(*in.ranks)), bytes_view(bytes_of(*in.counts))}) {
    for (const bytes_view given :
         {bytes_view(out.data.bytes), std::as_bytes(out.counts), std::as_bytes(out.offsets), std::as_bytes(to)}) {
      if (overlap(held, given)) return true;
    }
  }
  return false;
}

SENNIT_DECL task sparse_alltoall(call& current, const division& out, std::span<const int> to, inbox in) {
  if (borrows_from(in, out, to)) {
    current.spoil(errc::invalid_argument,
                  {"what it sends overlaps the received_parts that it fills. Receive into another."});
  } else {
    in.ranks->clear();
    in.counts->clear();
  }
  check_ranks(current, to);
  const shares leaving(current, out, to.size());
  current.listen({&hear_announcement, &in});
  for (std::size_t at = 0; at < to.size(); ++at) current.announce(leaving.of(static_cast<int>(at)).size(), to[at]);
  co_await current.round();
  co_await disseminate(current);
  current.stop_listening();
  co_await current.round();
  const division room = make_room(current, in);
  co_await neighbor_alltoall(current, out, to, room, *in.ranks);
}

#endif

template <use Reading, class Out, class T>
[[nodiscard]] auto plan_sparse_alltoall(Out& out, std::span<const int> to, received_parts<T>& in) {
  if constexpr (check_parts<Out, Reading>() && check_receivable<std::vector<T>&>()) {
    const auto resize = [](void* data, std::size_t count) {
      std::vector<T>& elements = *static_cast<std::vector<T>*>(data);
      elements.resize(count);
      return bytes_of(elements);
    };
    const auto contents = [](void* data) { return bytes_of(*static_cast<std::vector<T>*>(data)); };
    const inbox erased{&in.ranks, &in.counts, &in.data, resize, contents, sizeof(T)};
    return plan{kind::sparse_alltoall, 0, [out = division_of(out), to = rank_list<Reading>(to), erased](call& current) {
                  return sparse_alltoall(current, out, to.of(current), erased);
                }};
  } else {
    return no_plan();
  }
}

}  // namespace detail::collective

// Part i of `out` goes to rank to[i], and `in` becomes all that was sent to this rank.
template <class Out, class T, detail::collective::nothrow_tag... Nothrow>
status sparse_alltoall(any_communicator& comm, Out&& out, std::span<const int> to, received_parts<T>& in,
                       Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::run<Nothrow...>(comm, inner::plan_sparse_alltoall<inner::use::read_now, Out>(out, to, in));
}

template <class Out, class T, detail::collective::nothrow_tag... Nothrow>
request isparse_alltoall(any_communicator& comm, Out&& out, std::span<const int> to, received_parts<T>& in,
                         Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::start<Nothrow...>(comm, inner::plan_sparse_alltoall<inner::use::read_later, Out>(out, to, in));
}

template <class Out, class T, detail::collective::nothrow_tag... Nothrow>
persistent_request sparse_alltoall_init(any_communicator& comm, Out&& out, std::span<const int> to,
                                        received_parts<T>& in, Nothrow... /*no_exceptions*/) {
  namespace inner = detail::collective;
  return inner::init<Nothrow...>(comm, inner::plan_sparse_alltoall<inner::use::read_later, Out>(out, to, in));
}

}  // namespace sennit
