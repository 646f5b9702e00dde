// The heads of a collective that pass inside their call, with no operation. The caller holds the engine's lock, and
// owes the fast gate one pass.
#pragma once

#include <sennit/collective/fold.hpp>
#include <sennit/engine/core.hpp>
#include <sennit/engine/matching/delivery.hpp>

namespace sennit::detail::collective {

// Longer data follows its stamp as a body, which may move without a copy, but costs a system call where frames do.
[[nodiscard, gnu::always_inline]] inline bool fits_head(const core& engine, std::size_t bytes) noexcept {
  return bytes <= 8 * kib || (bytes <= 16 * kib && engine.facts.bundles);
}

// Each tells whether it has passed. A head that is not the one expected stays where it is.

[[nodiscard, gnu::always_inline]] inline bool write_head(core& engine, const group& ranks, int to, int tag, stamp what,
                                                         bytes_view data) {
  if (!ranks.is_direct(to)) return false;
  const member& other = ranks.member_at(to);
  return engine.write_prefixed(*other.endpoint, with_tag(other.context, tag), {what.word(), data}, to);
}

// No message with this tag is held.
[[nodiscard, gnu::always_inline]] inline bool read_head(core& engine, const group& ranks, int from, int tag,
                                                        const prefixed_place& place, call_kind kind) {
  if (!ranks.is_direct(from)) return false;
  if (kind == call_kind::blocking && engine.work.unflushed()) engine.flush();
  return engine.read_eager(*ranks.member_at(from).endpoint, with_tag(ranks.context, tag), place, from, kind);
}

}  // namespace sennit::detail::collective
