// Two-phase I/O. The file is cut into stripes, which are dealt to a few aggregators. In each round every rank tells
// each aggregator which places of its stripe it has, the bytes travel as messages, and the aggregator moves long runs.
// An agreement ends each round, so one round is in the file before the next begins.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/file/mover.hpp>
#include <sennit/file/round.hpp>
#include <sennit/file/share.hpp>
#include <sennit/file/stripe.hpp>
#include <sennit/file/team.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace sennit::detail {

// An aggregator's side of the rounds.
class file_aggregator {
 public:
  explicit file_aggregator(std::size_t stripe_bytes)
      : size_(stripe_bytes),
        stripe_(stripe_bytes),
        rows_(std::make_unique_for_overwrite<stripe_row[]>(file_round::most_pieces(stripe_bytes))),
        payload_(std::make_unique_for_overwrite<std::byte[]>(stripe_bytes)) {}

  // `start` is the stripe's place in the file, and `all` bounds what the ranks have.
  void serve(file_team& team, file_mover& mover, std::uint64_t start, const share_outline& all) {
    const auto within = [&](std::uint64_t offset) { return std::clamp(offset, start, start + size_) - start; };
    start_ = start;
    low_ = within(all.low);
    high_ = within(all.high);
    used_ = false;
    for (int rank = 0; rank < team.comm().size(); ++rank) team.attempt([&] { serve_rank(team, mover, rank); });
    if (used_ && mover.direction() == file_direction::write) team.attempt([&] { stripe_.store(mover, start); });
  }

 private:
  // A rank that names any place waits for the payload to travel, so it does, even if empty because of a failure.
  void serve_rank(file_team& team, file_mover& mover, int rank) {
    const std::span space(rows_.get(), file_round::most_pieces(size_));
    const std::size_t named = team.comm().recv(space, {.from = rank, .tag = file_team::rows_tag}).bytes;
    if (named == 0) return;
    const std::span<const stripe_row> rows = space.first(named / sizeof(stripe_row));
    const bool first = !std::exchange(used_, true);
    if (mover.direction() == file_direction::write) {
      const status got = team.comm().recv(mutable_bytes(payload_.get(), size_), {rank, file_team::payload_tag});
      const std::size_t bytes = stripe_.payload_of(rows, low_, high_);
      if (bytes == 0 || bytes != got.bytes) fail(errc::mismatch, {"rank ", rank, " sent pieces that do not fit"});
      stripe_.scatter(rows, payload_.get());
    } else {
      if (first && !team.attempt([&] { high_ = stripe_.move(mover, start_, low_, high_); })) high_ = 0;
      const std::size_t bytes = stripe_.payload_of(rows, low_, high_);
      if (bytes != 0) stripe_.gather(rows, payload_.get());
      team.comm().send(bytes_view(payload_.get(), bytes), {.to = rank, .tag = file_team::payload_tag});
      if (bytes != 0) return;
      fail_file(errc::io_error, "read", mover.file().path,
                {"it ends at offset ", start_ + high_, ", though rank ", rank, " found it longer"},
                {.offset = start_ + high_});
    }
  }

  std::size_t size_;
  file_stripe stripe_;
  std::unique_ptr<stripe_row[]> rows_;
  std::unique_ptr<std::byte[]> payload_;

  std::uint64_t start_ = 0;
  std::size_t low_ = 0;  // this and the next bound the part of the stripe that may be named
  std::size_t high_ = 0;
  bool used_ = false;
};

class file_exchanger {
 public:
  file_exchanger(file_team& team, file_mover& mover, std::size_t aggregators, std::size_t stripe_bytes)
      : team_(team),
        mover_(mover),
        aggregators_(aggregators),
        stripe_bytes_(stripe_bytes),
        round_(aggregators, stripe_bytes),
        requests_(2 * aggregators) {
    for (std::size_t slot = 0; slot < aggregators; ++slot) {
      if (owner_of(slot) == team.comm().rank()) aggregator_.emplace(stripe_bytes);
    }
  }

  // Of this rank's own share.
  [[nodiscard]] std::size_t exchanged() const noexcept { return exchanged_; }

  // The round that begins with the stripe of `low`.
  void run_round(file_share& share, std::uint64_t low, const share_outline& all) {
    const std::uint64_t first = low / stripe_bytes_;
    if (!team_.attempt([&] { round_.plan(share, first * stripe_bytes_); })) round_.clear();
    for (std::size_t slot = 0; slot < aggregators_; ++slot) team_.attempt([&] { post(slot, owner_of(first + slot)); });
    for (std::size_t slot = 0; slot < aggregators_; ++slot) {
      if (owner_of(first + slot) != team_.comm().rank()) continue;
      aggregator_->serve(team_, mover_, (first + slot) * stripe_bytes_, all);
    }
    for (std::size_t slot = 0; slot < aggregators_; ++slot) {
      team_.attempt([&] { std::exchange(requests_[2 * slot], {}).wait(); });
      team_.attempt([&] { exchanged_ += std::exchange(requests_[2 * slot + 1], {}).wait().bytes; });
    }
  }

 private:
  // Spread over the ranks, and so over the hosts. A stripe always has the same owner, which suits a file system's
  // locks.
  [[nodiscard]] int owner_of(std::uint64_t stripe_index) const noexcept {
    return static_cast<int>(stripe_index % aggregators_ * static_cast<std::size_t>(team_.comm().size()) / aggregators_);
  }

  void post(std::size_t slot, int owner) {
    any_communicator& comm = team_.comm();
    requests_[2 * slot] = comm.isend(round_.rows(slot), {.to = owner, .tag = file_team::rows_tag});
    if (round_.rows(slot).empty()) return;
    const pieces_layout memory = pieces(round_.memory(slot));
    requests_[2 * slot + 1] = mover_.direction() == file_direction::write
                                  ? comm.isend(memory, {.to = owner, .tag = file_team::payload_tag})
                                  : comm.irecv(memory, {.from = owner, .tag = file_team::payload_tag});
  }

  file_team& team_;
  file_mover& mover_;
  std::size_t aggregators_;
  std::size_t stripe_bytes_;
  file_round round_;
  std::optional<file_aggregator> aggregator_;
  std::vector<request> requests_;  // after round_, whose lists they borrow
  std::size_t exchanged_ = 0;
};

}  // namespace sennit::detail
