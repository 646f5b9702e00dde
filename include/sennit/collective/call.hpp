// One rank's part in one collective, as its algorithm sees it. The algorithm posts the sends and then the receives of a
// round, and awaits the round. A blocking call waits there; any other suspends, and a later step of progress resumes
// it.
//
// Nothing here throws. A rank that meets an error is spoiled: it takes back what it has posted, receives nothing more,
// and runs through the rest of the algorithm sending only the fault. So it ends at once, and so do those that depend on
// it. The watchdog drops what is still sent to it.
#pragma once

#include <sennit/collective/direct.hpp>
#include <sennit/collective/message.hpp>
#include <sennit/collective/team.hpp>
#include <sennit/collective/verdict.hpp>
#include <sennit/messaging/collective_log.hpp>

#include <array>
#include <coroutine>
#include <cstdint>
#include <optional>
#include <utility>

namespace sennit::detail::collective {

// The caller holds the engine's lock throughout. The link is for the watchdog's list.
class call : public link {
 public:
  // `whole` stands for the call in a request, and is null if the call blocks.
  [[gnu::always_inline]] call(core& engine, collective_log& log, kind which, int root,
                              compound_operation* whole) noexcept  // NOLINT(*-member-init): `stack_`
      : link{this, this},
        engine_(engine),
        ranks_(*log.ranks),
        log_(log),
        everyone_{ranks_.size, ranks_.rank},
        whole_(whole),
        number_(log.begun++),
        stamp_(stamp::of_call(which, root, 0)),
        root_(root) {}
  call(const call&) = delete;
  call& operator=(const call&) = delete;

  [[nodiscard]] int rank() const noexcept { return everyone_.place; }
  [[nodiscard]] int size() const noexcept { return everyone_.size; }
  [[nodiscard]] const team& everyone() const noexcept { return everyone_; }
  [[nodiscard]] core& engine() const noexcept { return engine_; }
  [[nodiscard]] collective_log& log() const noexcept { return log_; }
  [[nodiscard]] std::uint64_t number() const noexcept { return number_; }

  // Leaves out the first `messages`, which a shortcut has passed.
  void leave_out(int messages) noexcept { left_out_ = messages; }

  // Gives the size on which all ranks must agree, before the first message.
  void sign(std::uint64_t size) noexcept { stamp_ = stamp::of_call(stamp_.which(), root_, size); }

  void send(const buffer& data, int to) noexcept;
  void receive(const buffer& data, int from) noexcept;
  // Receives as many bytes as `out` has, and stores there what they and `mine` come to. A send of this round may still
  // be reading `out`.
  void combine(const reduction& op, int from, side theirs, bytes_view mine, mutable_bytes out) noexcept;
  // The same two for any layout.
  void send(const cursor& data, int to) noexcept { data.contiguous() ? send(buffer(data), to) : post_send(data, to); }
  void receive(const cursor& data, int from) noexcept {
    data.contiguous() ? receive(buffer(data), from) : post_receive(data, from);
  }
  // Combines data that is here already.
  [[gnu::always_inline]] void apply(const combination& how, bytes_view theirs) noexcept {
    try {
      if (!spoiled()) how.apply(0, theirs);
    } catch (...) {
      spoil_with(std::current_exception());
    }
  }

  // A send that ends only once `to` has heard it.
  void announce(std::uint64_t bytes, int to) noexcept;
  // Announcements are heard from the first of these calls until the round of the second has ended.
  void listen(listener who) noexcept;
  void stop_listening() noexcept;

  // co_await current.round() ends when all that has been posted has.
  class awaited_round {
   public:
    explicit awaited_round(call& home) noexcept : home_(home) {}
    [[nodiscard]] bool await_ready() const noexcept { return home_.messages_.empty() || home_.try_to_end_round(); }
    void await_suspend(std::coroutine_handle<> algorithm) const noexcept { home_.next_ = algorithm; }
    void await_resume() const noexcept {}

   private:
    call& home_;
  };
  [[nodiscard]] awaited_round round() noexcept { return awaited_round(*this); }

  [[nodiscard]] bool spoiled() const noexcept { return outcome_.fault() != errc::ok; }
  [[nodiscard]] verdict& outcome() noexcept { return outcome_; }
  [[nodiscard]] const verdict& outcome() const noexcept { return outcome_; }
  // For what goes wrong on this rank itself.
  [[gnu::cold]] void spoil(errc code, phrases words) noexcept { spoil(code, rank(), words); }
  [[gnu::cold]] void spoil(errc code, int culprit, phrases words, std::exception_ptr thrown = {}) noexcept;
  [[gnu::cold]] void spoil_with(const std::exception_ptr& thrown) noexcept;
  [[gnu::cold]] void spoil_as_revoked() noexcept;

  // Working memory, given back in the reverse order. If there is none the call is spoiled, and gets null.
  [[nodiscard, gnu::always_inline]] std::byte* take(std::size_t bytes) noexcept {
    if (bytes > stack_.size() - used_) return take_from_pool(bytes);
    return stack_.data() + std::exchange(used_, used_ + round_up(bytes, cache_line));
  }
  [[gnu::always_inline]] void give_back(std::byte* memory, std::size_t bytes) noexcept {
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(memory) - reinterpret_cast<std::uintptr_t>(&stack_);
    offset <= stack_.size() ? static_cast<void>(used_ = offset) : engine_.pool.give_back(memory, bytes);
  }

  // The coroutine to resume when the round has ended. It is null while one runs, and once all have returned.
  [[nodiscard]] std::coroutine_handle<>& next() noexcept { return next_; }
  // Resumes the algorithm for as long as its rounds end. Tells whether it has returned.
  [[nodiscard]] bool resume() noexcept;
  // Runs the algorithm of a spoiled call to its end, however its peers behave. A `silent` one tells them nothing.
  [[gnu::cold]] void abort(bool silent) noexcept;

  // Visits the operations that the round waits for.
  template <std::invocable<operation&> Visit>
  void each_pending(Visit visit) const {
    messages_.for_each([&](const message& each) {
      for (operation* const op : each.operations) {
        if (op != nullptr && op->pending()) visit(*op);
      }
    });
  }

  // For the watchdog, which sees a round at most twice before it asks the ranks that the round waits for.
  [[nodiscard]] bool needs_patrol() const noexcept {
    return patrols_ < 2 || spoiled() || absent_ || standing_ != nullptr;
  }
  void patrol() noexcept;
  [[gnu::cold]] void on_notice(int from, stamp theirs) noexcept;

 private:
  [[nodiscard]] bool may_pass_directly(const buffer& data) const noexcept {
    return fits_head(engine_, data.size()) && data.on_host() && !spoiled();
  }
  [[nodiscard]] int tag(lane which) const noexcept { return tag_for(number_, which); }

  [[nodiscard]] bool is_left_out() noexcept {
    if (left_out_ == 0) return false;
    --left_out_;
    return true;
  }
  [[nodiscard]] bool read_directly(const prefixed_place& place, int from) noexcept;
  std::byte* take_from_pool(std::size_t bytes) noexcept;
  void post_send(cursor data, int to) noexcept;
  void post_receive(const cursor& data, int from) noexcept;
  void post_combination(const combination& how, std::size_t bytes, int from) noexcept;
  [[nodiscard]] bool may_fold(const combination& how, std::size_t bytes, int from) const noexcept;
  [[nodiscard]] bool may_post() noexcept;
  message& add_message(int other, std::size_t room, bool has_body);
  void start_sending(message& owner, lane which, const cursor& data);
  void start_receiving(message& owner, lane which, const cursor& data);
  void start(message& owner, operation& op);
  void keep_listening() noexcept;

  static void on_complete(void* user_data, operation& op);
  void inspect(message& owner, operation& op) noexcept;
  [[nodiscard]] bool try_to_end_round() noexcept;
  void wait_for_round();
  void abandon_round() noexcept;
  void end_round() noexcept;

  [[gnu::cold]] void tell_fault(int to, lane which) noexcept;
  [[gnu::cold]] void tell_ended(int to) noexcept;
  [[gnu::cold]] void heed_held_fault(int from, lane which) noexcept;
  [[gnu::cold]] void stop_waiting() noexcept;
  [[gnu::cold]] void diagnose(int from, bytes_view head, const status& got) noexcept;
  [[gnu::cold]] void compare(int from, stamp theirs) noexcept;
  [[gnu::cold]] void on_failed(const message& owner, const operation& op) noexcept;

  core& engine_;
  const group& ranks_;
  collective_log& log_;
  team everyone_;
  compound_operation* whole_;
  std::uint64_t number_;
  stamp stamp_;
  int root_;
  int left_out_ = 0;
  std::uint8_t patrols_ = 0;
  bool silent_ = false;
  verdict outcome_;
  list<message> messages_;   // of this round
  std::size_t waiting_ = 0;  // their operations that have not been inspected
  std::coroutine_handle<> next_;
  message* standing_ = nullptr;  // the receive of announcements, while it belongs to no round
  listener listener_;
  std::optional<std::pair<int, stamp>> absent_;  // a rank that has failed, and receives no more
  std::size_t used_ = 0;
  alignas(std::max_align_t) std::array<std::byte, 2 * kib> stack_;
};

}  // namespace sennit::detail::collective
