// A receive that takes a message of any length up to a limit into a block of the pool, and decodes it from there. It
// is posted like any other, so matching and cancellation are as usual.
#pragma once

#include <sennit/request.hpp>
#include <sennit/rpc/pooled.hpp>

#include <exception>
#include <string>
#include <utility>

namespace sennit {

struct decode_limits {
  // For the message, and again for the memory that it decodes into.
  std::size_t max_bytes = 256 * detail::mib;
  std::size_t max_depth = 128;
};

namespace detail {

class sized_receive final : public compound_operation, public pooled {
 public:
  using decoder = void (*)(bytes_view bytes, void* target, const decode_limits& limits);

  // The arguments have passed check_receive().
  [[nodiscard]] static request start(const group& ranks, selector which, void* target, decoder decode,
                                     const decode_limits& limits) {
    core& engine = *ranks.home;
    operation& whole = make_receive(ranks, {}, which);
    request handle = request_access::pending(whole);
    auto& self = *new (engine) sized_receive(whole, which, target, decode, limits);
    if (auto* const message = static_cast<held_message*>(engine.unexpected.find(whole.key))) {
      operation& part = self.take(message->head.bytes);
      engine.unexpected.remove(*message);
      deliver_held(engine, *message, part);
    } else {
      start_receive(engine, whole);
    }
    if (engine.work.has_work()) engine.push();
    return handle;
  }

  operation* make_part(std::size_t bytes) override {
    operation& part = take(bytes);
    engine_.posted.remove(whole_);
    return &part;
  }

  void retire(errc outcome) noexcept override {
    engine_.posted.remove(whole_);
    complete_with(engine_, whole_, outcome, whole_.why);
  }

  void abort() noexcept override {
    silence(part_);
    recall(engine_, std::exchange(part_, nullptr), duration::zero());
    complete_with(engine_, whole_, errc::cancelled, nullptr);
  }

 private:
  sized_receive(operation& whole, selector which, void* target, decoder decode, const decode_limits& limits) noexcept
      : engine_(*whole.home), whole_(whole), which_(which), target_(target), decode_(decode), limits_(limits) {
    whole.flags |= compound;
    whole.parent = this;
  }

  // A message that is too long, or finds no memory, is received into nothing.
  operation& take(std::size_t bytes) {
    try {
      if (bytes <= limits_.max_bytes) block_ = pooled_bytes(engine_, bytes);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it ends as truncated
    }
    part_ = &make_receive(*whole_.owner, block_.start(), which_);
    part_->parent = this;
    engine_.completions.on_completion(*part_, {on_received, this});
    whole_.now = stage::draining;
    return *part_;
  }

  static void on_received(void* user_data, operation& part) {
    auto& self = *static_cast<sized_receive*>(user_data);
    operation& whole = self.whole_;
    whole.result = part.result;
    whole.other = part.other;
    whole.why = part.result.error != errc::ok ? part.why : nullptr;
    const std::size_t bytes = part.message_bytes;
    release_operation(self.engine_, *std::exchange(self.part_, nullptr));
    try {
      if (whole.result.error == errc::truncated) {
        fail(errc::limit_exceeded, {"its ", bytes, " bytes are past max_bytes, which is ", self.limits_.max_bytes,
                                    ", or past this rank's memory. The message was dropped."});
      }
      if (whole.result.error == errc::ok) self.decode_(self.block_.bytes(), self.target_, self.limits_);
    } catch (const error& failure) {
      note_failure(whole, failure.code(), (self.words_ = failure.what()).c_str());
    }
    self.block_ = {};
    complete(self.engine_, whole);
  }

  core& engine_;
  operation& whole_;
  selector which_;
  void* target_;
  decoder decode_;
  decode_limits limits_;
  operation* part_ = nullptr;
  pooled_bytes block_;
  std::string words_;
};

}  // namespace detail
}  // namespace sennit
