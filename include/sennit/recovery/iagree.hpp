// The request form of agreement, on a value from each rank. A round carries three bytes in each ticket, and a rank that
// one round finds lost is lost in all later ones, so the last round settles whose values count.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/recovery/round.hpp>

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstring>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

namespace sennit {
namespace detail {

inline constexpr std::size_t longest_agreed_value = 60;

// Takes one survivor's rank and value.
using agreed_value_sink = std::function<void(std::size_t rank, const std::byte* value)>;

[[nodiscard, gnu::cold]] request start_agreement(communicator_state& state, bytes_view own, agreed_value_sink sink);

}  // namespace detail

// Collective among the survivors, with the promises of agree(). Each gets the same list in `all`: every member's value,
// or nothing for one that is lost. A rank that is left out itself gets errc::peer_lost. A communicator runs one
// agreement at a time. It cannot be cancelled, and a rank that destroys the pending request is lost to the others.
template <class Value>
  requires std::is_trivially_copyable_v<Value> && std::default_initializable<Value> &&
           (sizeof(Value) <= detail::longest_agreed_value)
request iagree(any_communicator& comm, const Value& own, std::vector<std::optional<Value>>& all) {
  const bytes_view bytes = std::as_bytes(std::span(&own, 1));
  std::vector<std::optional<Value>> blank(static_cast<std::size_t>(comm.size()));
  const detail::guard held(*detail::communicator_access::ranks(comm).home);
  request pending = detail::start_agreement(
      *detail::communicator_access::state(comm), bytes, [&all](std::size_t rank, const std::byte* value) {
        std::memcpy(static_cast<void*>(&all[rank].emplace()), value, sizeof(Value));
      });
  all = std::move(blank);
  return pending;
}

}  // namespace sennit

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN
namespace sennit::detail {

// Its operation owns it. It is one of the engine's extensions while that is pending.
class background_agreement final : public compound_operation, public extension {
 public:
  background_agreement(fault_record& faults, bytes_view own, agreed_value_sink sink)
      : extension(extension_kind::agreement),
        faults_(faults),
        engine_(*faults.users.home),
        value_bytes_(own.size()),
        row_bytes_((own.size() + part_bytes - 1) / part_bytes * part_bytes),
        values_(row_bytes_ * faults.users.members.size()),
        sink_(std::move(sink)) {
    std::ranges::copy(own, row_of(static_cast<std::size_t>(faults.users.rank)));
    begin_round();
  }
  ~background_agreement() override { unlink(); }

  // The others hear of it from the next service() on.
  void start(operation& whole) noexcept {
    whole_ = &whole;
    faults_.agreeing = true;
    engine_.extensions.add(*this);
    engine_.waits.note_service({});
    engine_.gate.close();
  }

  bool service() override {
    try {
      if (decided() ? !may_end() : !has_news()) return false;
      // The next notice mostly comes sooner than the next service would.
      for (take_steps(); !decided() && engine_.spin(nullptr) && has_news();) take_steps();
      if (!decided() || !may_end()) return true;
      deliver();
    } catch (...) {
      failure_ = std::current_exception();
    }
    end();
    return true;
  }

  [[nodiscard]] duration patience() const noexcept override {
    if (decided()) return std::chrono::milliseconds(1);
    return has_news() ? duration::zero() : forever;
  }

  operation* make_part(std::size_t /*bytes*/) override { return nullptr; }
  void retire(errc /*outcome*/) noexcept override {}
  void abort() noexcept override {
    outcome_ = errc::cancelled;
    end();
  }

  void explain(std::string& out) const override { append(out, {"an agreement: waits for the other survivors\n"}); }
  void raise(const char* /*call*/) const override {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  static constexpr const char* call = "iagree";
  static constexpr std::size_t part_bytes = 3;
  static constexpr std::uint32_t kind_bits = 0xff;

  // It is odd, unlike a context id, and tells this call from agree() and from one with another length.
  [[nodiscard]] std::uint32_t kind() const noexcept { return static_cast<std::uint32_t>(value_bytes_) << 2 | 3; }
  [[nodiscard]] std::byte* row_of(std::size_t rank) noexcept { return values_.data() + rank * row_bytes_; }
  [[nodiscard]] bool decided() const noexcept { return agreed_bytes_ == row_bytes_; }
  [[nodiscard]] bool has_news() const noexcept { return !begun_ || round_->has_news(); }

  void begin_round() {
    std::array<std::byte, sizeof(std::uint32_t)> ticket{static_cast<std::byte>(kind())};
    std::memcpy(&ticket[1], row_of(static_cast<std::size_t>(faults_.users.rank)) + agreed_bytes_, part_bytes);
    round_.emplace(faults_, vote_of(faults_, true, load_little<std::uint32_t>(ticket.data())));
  }

  void take_steps() {
    begun_ = true;
    while (!decided() && round_->advance()) {
      const ballot& decision = round_->conclude(call);
      for (std::size_t rank = 0; rank < decision.tickets.size(); ++rank) {
        const std::uint32_t ticket = decision.tickets[rank];
        if (ticket == ballot::lost) continue;
        std::array<std::byte, sizeof ticket> bytes{};
        store_little(bytes.data(), ticket);
        std::memcpy(row_of(rank) + agreed_bytes_, &bytes[1], part_bytes);
        mismatched_ = mismatched_ || (ticket & kind_bits) != kind();
      }
      agreed_bytes_ = mismatched_ ? row_bytes_ : agreed_bytes_ + part_bytes;
      decided() ? void(end_by_ = after(engine_.now(), engine_.settings.cancel_timeout)) : begin_round();
    }
  }

  [[nodiscard]] bool may_end() { return round_->has_sent() || engine_.now() >= end_by_; }

  void deliver() {
    faults_.agreeing = false;
    const ballot& decision = round_->decision();
    check_same_call(call, decision, kind(), kind_bits);
    check_not_left_out(call, decision, faults_.users.rank);
    for (std::size_t rank = 0; rank < decision.tickets.size(); ++rank) {
      if (decision.tickets[rank] != ballot::lost) sink_(rank, row_of(rank));
    }
  }

  // A detached operation deletes this object as it completes.
  void end() noexcept {
    unlink();
    if (faults_.agreeing) leave(faults_);
    try {
      raise(call);
    } catch (const error& failure) {
      outcome_ = failure.code();
    } catch (...) {
      outcome_ = errc::limit_exceeded;
    }
    whole_->result.error = outcome_;  // as it is, even on a revoked communicator
    complete(engine_, *whole_);
  }

  fault_record& faults_;
  core& engine_;
  std::size_t value_bytes_;
  std::size_t row_bytes_;
  std::vector<std::byte> values_;  // a row for each rank
  agreed_value_sink sink_;
  std::optional<agreement_round> round_;
  operation* whole_ = nullptr;
  std::size_t agreed_bytes_ = 0;  // of each row
  instant end_by_ = never;        // if its last notices have not left
  std::exception_ptr failure_;
  errc outcome_ = errc::ok;
  bool begun_ = false;
  bool mismatched_ = false;  // some rank made another call
};

SENNIT_DECL request start_agreement(communicator_state& state, bytes_view own, agreed_value_sink sink) {
  check_can_agree("iagree", state);
  auto made = std::make_unique<background_agreement>(state.faults(), own, std::move(sink));
  operation& whole = make_receive(state.users(), cursor(), {});
  whole.now = stage::draining;
  whole.flags = compound | collective_call;
  whole.why = nullptr;
  made->start(whole);
  whole.parent = made.release();
  return request_access::pending(whole);
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
