// Checks that a matched transfer advances while its rank makes only calls that can complete at once, and computes
// between them. The busy rank never waits for the transfer or tests it, so only those calls can move it.
#pragma once

#include <sennit/testing/history/channel.hpp>
#include <sennit/testing/history/witness.hpp>
#include <sennit/testing/network.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <vector>

namespace sennit::detail::history {

// All ranks share one. The transfer is on one communicator and the short messages are on another, so that they cannot
// keep it from matching.
class pacing_trial {
 public:
  // The transfer has at most 18 segments. Each may need a grant, and a network may refuse half of all frames.
  static constexpr int max_calls = 200;

  pacing_trial(testing::network& net, int ranks, std::uint64_t seed)
      : net_(net),
        roll_(seed),
        ranks_(ranks),
        busy_(roll_.below(ranks)),
        partner_((busy_ + roll_.between(1, ranks - 1)) % ranks),
        third_((busy_ + roll_.between(1, ranks - 1)) % ranks),
        kind_(roll_.pick({call::send, call::isend, call::recv, call::irecv, call::sendrecv})),
        source_(roll_.pick({third_, any_source})),
        warm_up_(roll_.pick({0, 70})),
        busy_sends_(roll_.chance(0.5)),
        content_(roll_.pick<std::size_t>({200, 600, 1200})),
        out_(content_.size(), roll_),
        in_(content_.size(), roll_) {
    for (std::byte& each : content_) each = static_cast<std::byte>(roll_.next());
    out_.fill(content_);
  }

  // The calls that the busy rank made while the transfer was under way.
  [[nodiscard]] int calls() const noexcept { return calls_; }

  void take_part(int rank, channel& main, channel& side) {
    ++arrived_;
    main.serve_until([&] { return arrived_ == ranks_ || net_.over(); });
    rank == busy_ ? stay_busy(main, side) : assist(rank, main, side);
    ++departed_;
    main.serve_until([&] { return departed_ == ranks_ || net_.over(); });
  }

 private:
  enum class call : std::uint8_t { send, isend, recv, irecv, sendrecv };

  static constexpr int last_tag = 1;
  // Longer than any round trip of a harsh network.
  static constexpr std::chrono::milliseconds pause{200};

  [[nodiscard]] int supply() const noexcept { return kind_ >= call::recv ? warm_up_ + max_calls : 0; }

  // A synchronous send ends only on the receiver's word.
  request start_transfer(channel& main, bool sends, int other) {
    if (!sends) return in_.lend([&](auto data) { return main.irecv(data, {.from = other}); });
    return out_.lend([&](auto data) { return main.isend(data, {.to = other, .mode = send_mode::synchronous}); });
  }

  static void require_ok(const status& result) {
    witness::require(result.error == errc::ok, {"a call of the pacing trial ended as ", to_string(result.error)});
  }

  void make_call(channel& side, call kind) {
    const destination where{.to = third_};
    const selector which{.from = source_};
    request handle;
    switch (kind) {
      case call::send: return require_ok(side.send(mutable_bytes(short_out_), where));
      case call::recv: return require_ok(side.recv(mutable_bytes(short_in_), which));
      case call::isend: handle = side.isend(mutable_bytes(short_out_), where); break;
      case call::irecv: handle = side.irecv(mutable_bytes(short_in_), which); break;
      default: return require_ok(side.sendrecv(mutable_bytes(short_out_), where, mutable_bytes(short_in_), which));
    }
    require_ok(side.wait(handle));
  }

  void stay_busy(channel& main, channel& side) {
    // The short messages that the budget allows are all here before they are asked for.
    if (supply() != 0) side.serve_for(std::chrono::seconds(10));
    // Rapid calls open the fast gate as far as it goes.
    for (int count = 0; count < warm_up_; ++count) make_call(side, kind_);
    request transfer = start_transfer(main, busy_sends_, partner_);
    for (; !finished_; ++calls_) {
      if (calls_ == max_calls) {
        fail(errc::timed_out, {"a ", busy_sends_ ? "send" : "receive", " of ", content_.size(), " bytes with rank ",
                               partner_, " did not end during ", calls_, " calls of kind ", static_cast<int>(kind_),
                               " with rank ", third_, "\n", main.comm().dump()});
      }
      net_.compute(pause);
      make_call(side, kind_);
    }
    require_ok(main.wait(transfer));
    witness::require(in_.take(content_.size()) == content_, {"the transfer of the pacing trial has wrong bytes"});
    for (int taken = warm_up_ + calls_; taken < supply(); ++taken) make_call(side, call::recv);
    require_ok(side.send(mutable_bytes(), {.to = third_, .tag = last_tag}));
  }

  // The partner and the third rank may be one, and the other ranks do nothing.
  void assist(int rank, channel& main, channel& side) {
    enum key : std::uint8_t { transfer, incoming, outgoing };
    std::array<std::byte, 8> sink{};
    request_set pending;
    const auto listen = [&] { pending.add(side.irecv(mutable_bytes(sink), {.from = busy_}), incoming); };
    if (rank == partner_) pending.add(start_transfer(main, !busy_sends_, busy_), transfer);
    if (rank == third_) listen();
    for (int count = 0; rank == third_ && count < supply(); ++count) {
      pending.add(side.isend(mutable_bytes(short_out_), {.to = busy_}), outgoing);
    }
    while (std::optional<completed_request> next = pending.wait_next()) {
      const status result = side.wait(next->handle);
      require_ok(result);
      finished_ = finished_ || next->key == transfer;
      if (next->key == incoming && result.tag != last_tag) listen();
    }
  }

  testing::network& net_;
  testing::dice roll_;
  int ranks_;
  int busy_;
  int partner_;  // of the transfer
  int third_;    // of the short messages
  call kind_;
  int source_;
  int warm_up_;
  bool busy_sends_;
  std::vector<std::byte> content_;
  plot out_;
  plot in_;
  std::array<std::byte, 8> short_out_{};
  std::array<std::byte, 8> short_in_{};
  int arrived_ = 0;
  int departed_ = 0;
  int calls_ = 0;
  bool finished_ = false;  // at the partner
};

}  // namespace sennit::detail::history
