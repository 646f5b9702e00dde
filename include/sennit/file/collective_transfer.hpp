// One collective write or read from start to end: check, choose whether to exchange, move, and agree on the outcome.
// Every choice is made from figures that the ranks have agreed on, so they all make the same one.
#pragma once

#include <sennit/any_communicator.hpp>
#include <sennit/file/exchange.hpp>
#include <sennit/file/options.hpp>
#include <sennit/file/posix.hpp>
#include <sennit/file/share.hpp>
#include <sennit/file/team.hpp>

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>

namespace sennit::detail {

// An exchange copies each byte twice more, to save calls. It must save many, and not mostly move gaps.
[[nodiscard]] inline bool exchange_pays(const file_tally& all) noexcept {
  constexpr std::uint64_t long_run = 16 * kib;
  constexpr std::uint64_t sparsest = 8;
  const share_outline& whole = all.outline;
  const std::uint64_t span = whole.high - whole.low;
  const bool interleaved = all.spans / 3 >= span / 2;
  return interleaved && whole.bytes / whole.runs < long_run && whole.bytes / whole.sweeps >= span / sparsest;
}

class collective_transfer {
 public:
  collective_transfer(const any_communicator& comm, file_direction way, const std::string& path,
                      const collective_file_options& options)
      : team_(comm, way == file_direction::write ? "write_all" : "read_all", path), way_(way), options_(options) {}

  // `open` gives the file_access, `size` the file's size, and `what` is a share's list or layouts.
  template <class Open, class Size, class... What>
  std::size_t run(const file_identity& file, Open open, Size size, const What&... what) {
    team_.attempt([&] {
      check_options();
      mover_.emplace(open(), way_);
      share_.emplace(mover_->file(), way_, what...);
    });
    const file_tally all = agree_on_outline(file);
    const bool automatic = options_.exchange == file_exchange::automatic;
    if (all.outline.bytes == 0) return 0;
    if (automatic ? !exchange_pays(all) : options_.exchange == file_exchange::never) return move_alone();
    // Only now, since other ranks may have been writing until the agreement.
    team_.attempt([&] { share_->start(way_ == file_direction::read ? size() : UINT64_MAX); });
    return exchange(all.outline);
  }

 private:
  void check_options() const {
    constexpr std::size_t most_stripe_bytes = 1024 * mib;
    if (options_.aggregators < 0) fail(errc::invalid_argument, {"aggregators is negative: ", options_.aggregators});
    if (options_.stripe_bytes == 0 || options_.stripe_bytes > most_stripe_bytes) {
      fail(errc::invalid_argument,
           {"stripe_bytes is ", options_.stripe_bytes, ", and must be from 1 to ", most_stripe_bytes});
    }
  }

  [[nodiscard]] std::size_t aggregators() {
    const auto ranks = static_cast<std::size_t>(team_.comm().size());
    if (options_.aggregators > 0) return std::min(static_cast<std::size_t>(options_.aggregators), ranks);
    std::size_t root = 1;
    while (root * root < ranks) ++root;
    return root;
  }

  file_tally agree_on_outline(const file_identity& file) {
    file_tally mine{.outline = share_ ? share_->outline() : share_outline{}, .file = file};
    mine.spans = mine.outline.bytes == 0 ? 0 : mine.outline.high - mine.outline.low;
    mine.settings = aggregators() << file_tally::aggregators_shift | options_.stripe_bytes << file_tally::stripe_shift |
                    static_cast<std::uint64_t>(options_.exchange) << 1 | static_cast<std::uint64_t>(way_);
    return team_.agree(mine);
  }

  std::size_t move_alone() {
    team_.attempt([&] { share_->move_alone(*mover_); });
    team_.agree({.moved = mover_->moved()});
    return mover_->moved();
  }

  std::size_t exchange(const share_outline& all) {
    std::optional<file_exchanger> rounds;
    team_.attempt([&] { rounds.emplace(team_, *mover_, aggregators(), options_.stripe_bytes); });
    for (;;) {
      // An aggregator also reads gaps, which do not count.
      file_tally mine{.moved = way_ == file_direction::read && rounds ? rounds->exchanged() : mover_->moved()};
      if (share_->front().bytes != 0) mine.outline.low = share_->front().offset;
      const std::uint64_t low = team_.agree(mine).outline.low;
      if (low == max_file_offset) return rounds->exchanged();
      rounds->run_round(*share_, low, all);
    }
  }

  file_team team_;
  file_direction way_;
  collective_file_options options_;
  std::optional<file_mover> mover_;
  std::optional<file_share> share_;
};

struct file_internals {
  template <class File, class Backend>
  static File open_intact(const std::string& path, open_mode mode, const file_options& options, Backend backend) {
    return {path, mode, options, std::move(backend), false};
  }

  template <class File>
  static void reopen(File& file, bool empties) {
    file.close();
    file.open(empties);
  }

  // Unknown unless its handle is a descriptor.
  template <class File>
  static file_identity identity(const any_communicator& comm, const File& file) noexcept {
    if (!std::derived_from<decltype(file.backend_), posix>) return {};
    return file_identity::of(file.handle_, communicator_access::engine(comm).local.who.where.kernel);
  }

  template <class File, class... What>
  static std::size_t transfer_all(const any_communicator& comm, File& file, file_direction way,
                                  const collective_file_options& options, const What&... what) {
    return collective_transfer(comm, way, file.path(), file.options_.over(options))
        .run(identity(comm, file), [&] { return file.access(way); }, [&] { return file.size(); }, what...);
  }
};

}  // namespace sennit::detail
