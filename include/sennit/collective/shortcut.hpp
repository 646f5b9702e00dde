// Runs a short blocking collective for as long as each of its messages passes at once, at half the cost of a call. It
// stands in for the call in an algorithm's rounds, and ignores all that follows the first message that does not pass. A
// call then runs the algorithm from its start, and leaves out the messages that are done.
//
// The collective takes its number only at its end, and nothing polls meanwhile, so the watchdog need not know of it.
#pragma once

#include <sennit/collective/buffer.hpp>
#include <sennit/collective/direct.hpp>
#include <sennit/collective/team.hpp>
#include <sennit/messaging/collective_log.hpp>

namespace sennit::detail::collective {

class shortcut {
 public:
  // Whether a collective may begin with one.
  [[nodiscard, gnu::always_inline]] static bool is_open(const core& engine, const collective_log& log) noexcept {
    return engine.lock() == nullptr && log.watchdog != nullptr && log.stray_from < 0 && engine.unexpected.empty() &&
           engine.life.open() && log.ranks->size > 1;
  }

  [[gnu::always_inline]] shortcut(core& engine, const collective_log& log, kind which) noexcept
      : engine_(engine),
        ranks_(*log.ranks),
        tag_(tag_for(log.begun, lane::head)),
        stamp_(stamp::of_call(which, 0, 0)) {}

  [[nodiscard, gnu::always_inline]] team everyone() const noexcept { return {ranks_.size, ranks_.rank}; }
  // Tells whether data of that size can pass.
  [[nodiscard, gnu::always_inline]] bool sign(std::size_t bytes) noexcept {
    stamp_ = stamp::of_call(stamp_.which(), 0, bytes);
    return fits_head(engine_, bytes);
  }

  // Tells whether the collective has ended.
  template <class Rounds>
  [[nodiscard, gnu::always_inline]] bool play(Rounds rounds) {
    while (going_ && rounds.post(*this)) {
    }
    return going_;
  }

  [[gnu::always_inline]] void send(const buffer& data, int to) {
    if (going_) count(write_head(engine_, ranks_, to, tag_, stamp_, data.bytes));
  }
  [[gnu::always_inline]] void receive(const buffer& data, int from) {
    read({stamp_.word(), data.size(), data.bytes.data(), nullptr}, from);
  }
  [[gnu::always_inline]] void combine(const reduction& op, int from, side theirs, bytes_view mine, mutable_bytes out) {
    read(combining_place(stamp_, op, theirs, mine, out), from);
  }

  // How many have passed.
  [[nodiscard]] int messages() const noexcept { return messages_; }

 private:
  [[gnu::always_inline]] void read(const prefixed_place& place, int from) {
    if (going_) count(read_head(engine_, ranks_, from, tag_, place, call_kind::blocking));
  }
  [[gnu::always_inline]] void count(bool passed) noexcept {
    passed ? static_cast<void>(++messages_) : static_cast<void>(going_ = false);
  }

  core& engine_;
  const group& ranks_;
  int tag_;
  stamp stamp_;
  int messages_ = 0;
  bool going_ = true;
};

// The two have one size and are apart.
[[gnu::always_inline]] inline void copy_own(shortcut& /*current*/, const buffer& from, const buffer& to) noexcept {
  copy_small(to.bytes.data(), from.bytes.data(), to.size());
}

}  // namespace sennit::detail::collective
