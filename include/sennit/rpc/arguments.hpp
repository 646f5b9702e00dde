// Lays a call's arguments out on the caller's stack, as wire.hpp says.
#pragma once

#include <sennit/rpc/procedure.hpp>
#include <sennit/rpc/values.hpp>
#include <sennit/rpc/wire.hpp>

#include <sys/uio.h>

#include <array>
#include <cstring>
#include <span>
#include <string_view>

namespace sennit::detail {

// A call with its types erased. All of it is borrowed.
struct outgoing_call {
  std::string_view name;
  mutable_bytes head;           // complete but for the id
  std::span<const iovec> body;  // empty if the head has all
  std::size_t body_bytes;
  bool body_lasts;  // it stays until the call has completed
  call_part kind;
};

template <class... Parameters>
struct call_layout {
  static constexpr std::size_t ranges = (std::size_t{0} + ... + (small_plain<Parameters> ? 0U : 1U));
  static constexpr std::size_t fixed_bytes = (std::size_t{0} + ... + fixed_bytes_of<Parameters>);
  static constexpr std::size_t most_bytes =
      call_head_bytes + fixed_bytes + (ranges == 0 ? 0 : inline_bytes + ranges * range_alignment);

  static_assert(most_bytes <= max_head_bytes, "sennit: a procedure has too many parameters. Put some in a struct.");
};

// Appends the ranges to the `used` bytes of the head, and returns its new length.
[[nodiscard]] inline std::size_t append_ranges(std::byte* head, std::size_t used,
                                               std::span<const iovec> ranges) noexcept {
  for (const iovec& each : ranges) {
    store_little(head + used, std::uint64_t{0});
    used = round_up(used, range_alignment);
    copy_small(head + used, static_cast<const std::byte*>(each.iov_base), each.iov_len);
    used += each.iov_len;
  }
  return used;
}

// Passes the call to `send`. The forms are what wire_form() has given.
template <class... Parameters, class Send, class... Forms>
[[gnu::always_inline]] inline auto lay_out(std::string_view name, std::uint64_t key, call_part kind, bool lasts,
                                           Send send, const Forms&... forms) {
  using layout = call_layout<Parameters...>;
  std::array<std::byte, layout::most_bytes> head;  // NOLINT(*-member-init): only what is written is sent
  std::array<iovec, layout::ranges> ranges;        // NOLINT(*-member-init): each is written
  store_little(head.data() + id_bytes, key);
  std::size_t used = call_head_bytes;
  std::size_t count = 0;
  std::size_t total = 0;
  [[maybe_unused]] const auto add = [&]<class Parameter>(bytes_view bytes) __attribute__((always_inline)) {
    if constexpr (small_plain<Parameter>) {
      std::memcpy(head.data() + used, bytes.data(), sizeof(Parameter));
    } else {
      store_little(head.data() + used, std::uint64_t{bytes.size()});
      ranges[count++] = {const_cast<std::byte*>(bytes.data()), bytes.size()};
      total += bytes.size();
    }
    used += fixed_bytes_of<Parameter>;
  };
  (add.template operator()<Parameters>(form_bytes<Parameters>(forms)), ...);
  if (total > inline_bytes) return send(outgoing_call{name, {head.data(), used}, ranges, total, lasts, kind});
  if constexpr (layout::ranges != 0) used = append_ranges(head.data(), used, ranges);
  return send(outgoing_call{name, {head.data(), used}, {}, 0, true, kind});
}

}  // namespace sennit::detail
