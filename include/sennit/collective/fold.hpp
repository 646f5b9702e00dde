// Reduces messages as they arrive, straight from the transport's frames.
#pragma once

#include <sennit/base/compilation.hpp>
#include <sennit/collective/stamp.hpp>
#include <sennit/engine/route/direct_payload.hpp>
#include <sennit/iov/cursor.hpp>

#include <algorithm>
#include <array>
#include <cstring>
#include <exception>

namespace sennit::detail::collective {

// A user's operator with its type erased: one indirect call for a whole run of elements, at any alignment.
struct reduction {
  void (*combine)(void* op, const std::byte* left, const std::byte* right, std::byte* out, std::size_t bytes);
  void* op;
  std::size_t element_bytes;
  bool any_order;

  // The most bytes up to `limit` that are whole elements, but at least one element.
  [[nodiscard]] std::size_t whole_elements(std::size_t limit) const noexcept {
    return limit > element_bytes ? limit - limit % element_bytes : element_bytes;
  }
};

// Which operand another rank's data is.
enum class side : bool { left, right };

// What to do with another rank's data. `out` may be `mine`.
struct combination {
  const reduction* op;
  side theirs;
  const std::byte* mine;
  std::byte* out;

  [[gnu::always_inline]] void apply(std::size_t offset, bytes_view data) const {
    const std::byte* const own = mine + offset;
    op->combine(op->op, theirs == side::left ? data.data() : own, theirs == side::left ? own : data.data(),
                out + offset, data.size());
  }
};

// For a head that a direct path finds.
class combining_place : public prefixed_place {
 public:
  [[gnu::always_inline]] combining_place(stamp expected, const reduction& op, side theirs, bytes_view mine,
                                         mutable_bytes result) noexcept
      : prefixed_place{expected.word(), result.size(), result.data(), &combine},
        op_(op),
        mine_(mine.data()),
        theirs_(theirs) {}

 private:
  static void combine(const prefixed_place& base, const std::byte* data) {
    const auto& self = static_cast<const combining_place&>(base);
    combination{&self.op_, self.theirs_, self.mine_, self.out}.apply(0, {data, self.bytes});
  }

  const reduction& op_;
  const std::byte* mine_;
  side theirs_;
};

// For a body, whose bytes must come in order. Its cursor is of the kind whose memory is reached only through a hook,
// and the hook combines where a device's would copy. It runs inside a poll, so it only records what goes wrong.
class fold : device_place {
 public:
  static constexpr std::size_t max_element_bytes = 64;

  // It folds nothing unless `head` holds the stamp that it has now, so the operator never sees another call's data.
  fold(const combination& how, const std::byte* head) noexcept  // NOLINT(*-member-init): `carry_` is written first
      : device_place{}, how_(how), head_(head), expected_(stamp::read(head)) {}

  [[nodiscard]] cursor start(std::size_t bytes) noexcept {
    static constexpr device_calls hooks{device_interface::none, &on_bytes, nullptr};
    cursor made({how_.out, bytes}, hooks, 0);
    made.device().home = this;
    return made;
  }

  [[nodiscard]] std::size_t folded() const noexcept { return folded_; }
  [[nodiscard]] const std::exception_ptr& thrown() const noexcept { return thrown_; }

 private:
  static void on_bytes(device_place& place, mutable_bytes whole, std::size_t position, mutable_bytes data,
                       bool reading) noexcept;
  void take(bytes_view data);

  combination how_;
  const std::byte* head_;
  stamp expected_;
  std::size_t folded_ = 0;
  std::size_t carried_ = 0;  // of an element that the last frame cut in two
  std::exception_ptr thrown_;
  std::array<std::byte, max_element_bytes> carry_;
};

#if SENNIT_DEFINITIONS

SENNIT_DECL void fold::on_bytes(device_place& place, mutable_bytes /*whole*/, std::size_t position, mutable_bytes data,
                                bool /*reading*/) noexcept {
  fold& self = *static_cast<fold*>(place.home);
  if (position != self.folded_ + self.carried_ || self.thrown_ || stamp::read(self.head_) != self.expected_) return;
  try {
    self.take(data);
  } catch (...) {
    self.thrown_ = std::current_exception();
  }
}

SENNIT_DECL void fold::take(bytes_view data) {
  const std::size_t element = how_.op->element_bytes;
  while (!data.empty()) {
    std::size_t step = carried_ == 0 ? data.size() - data.size() % element : 0;
    if (step != 0) {
      how_.apply(folded_, data.first(step));
      folded_ += step;
    } else {
      step = std::min(data.size(), element - carried_);
      std::memcpy(carry_.data() + carried_, data.data(), step);
      carried_ = (carried_ + step) % element;
      if (carried_ != 0) return;
      how_.apply(folded_, {carry_.data(), element});
      folded_ += element;
    }
    data = data.subspan(step);
  }
}

#endif

}  // namespace sennit::detail::collective
