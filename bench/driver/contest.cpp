#include "driver/contest.hpp"

#include <unistd.h>

#include <sennit/os/mapping.hpp>

#include <cstdio>
#include <stdexcept>

#include "driver/likeness.hpp"

namespace bench {
namespace {

// All that is known of one case.
struct tally {
  test_case subject;
  std::vector<rounds> samples;  // of each contestant
  std::vector<bool> failed;
  bool open = true;

  [[nodiscard]] std::vector<rounds> of(std::string_view metric) const {
    std::vector<rounds> some = samples;
    for (rounds& theirs : some) std::erase_if(theirs, [&](const sample& one) { return one.metric.view() != metric; });
    return some;
  }
};

class contest {
 public:
  contest(const std::vector<contestant>& contestants, const std::vector<test_case>& cases, const rules& how)
      : contestants_(contestants), rules_(how) {
    for (const test_case& subject : cases) {
      tallies_.push_back({subject, std::vector<rounds>(contestants.size()), std::vector<bool>(contestants.size())});
    }
  }

  // Cases that lack like rounds after the passes asked for go on for a while.
  std::vector<row> run() {
    for (pass_ = 1; std::ranges::any_of(tallies_, &tally::open); ++pass_) {
      for (std::size_t who = 0; who < contestants_.size(); ++who) take_turn(who);
      for (tally& one : tallies_) {
        if (!one.open) continue;
        const std::vector<rounds> timed = one.of("time");
        const bool comparable = rules_.launched || thinnest(like_rounds(timed), timed) >= enough_rounds();
        one.open = !one.subject.what->once &&
                   (pass_ < rules_.passes || (!comparable && pass_ < rules_.passes + rules_.extra_passes));
      }
    }
    if (on_terminal_ && !rules_.quiet) std::fputs("\r\033[K", stderr);
    std::vector<row> rows;
    for (const tally& one : tallies_) add_rows(one, rows);
    return rows;
  }

 private:
  [[nodiscard]] std::size_t enough_rounds() const { return static_cast<std::size_t>(std::min(rules_.rounds, 5)); }

  void take_turn(std::size_t who) {
    const contestant& player = contestants_[who];
    std::vector<tally*> waiting;
    for (tally& one : tallies_) {
      if (one.open && !one.failed[who] && player.enters(*one.subject.what)) waiting.push_back(&one);
    }
    if (!waiting.empty() && !on_terminal_) announce(player, std::to_string(waiting.size()) + " to run");
    for (std::span<tally*> rest = waiting; !rest.empty();) {
      const workload& first = *rest.front()->subject.what;
      const auto goes_with_first = [&](const tally* other) {
        const workload& what = *other->subject.what;
        return player.is == contestant::role::peer && !first.once && !what.once && what.threads == first.threads &&
               other->subject.ranks() == rest.front()->subject.ranks();
      };
      std::size_t count = 1;
      while (count < std::min(rest.size(), batch_limit) && goes_with_first(rest[count])) ++count;
      if (on_terminal_) announce(player, rest.front()->subject.name());
      rest = rest.subspan(run_batch(who, rest.first(count)));
    }
  }

  void announce(const contestant& player, const std::string& doing) const {
    if (rules_.quiet) return;
    const std::string pass = pass_ > rules_.passes ? " (extra)" : " of " + std::to_string(rules_.passes);
    std::fprintf(stderr, "%spass %d%s, %s: %s%s", on_terminal_ ? "\r\033[K" : "", pass_, pass.c_str(),
                 player.name.c_str(), doing.c_str(), on_terminal_ ? " " : "\n");
  }

  // Returns how many of the batch are settled: those that finished, and the one that failed.
  std::size_t run_batch(std::size_t who, std::span<tally*> batch) {
    const sennit::detail::descriptor memory = sennit::detail::make_sealed_memory("sennit-bench", sizeof(board));
    const sennit::detail::mapping mapped(memory.get(), sizeof(board));
    if (!mapped) throw std::runtime_error("cannot map memory to share with the ranks");
    board& shared = *reinterpret_cast<board*>(mapped.data());
    shared.shared = !rules_.launched;
    shared.timeout_s = rules_.timeout_s;
    shared.rounds = rules_.rounds;
    shared.host_shmem_kib = proc_figure("/proc/meminfo", "Shmem:");
    for (const int cpu : rules_.cpus) shared.cpus.at(shared.cpu_count++) = cpu;
    for (const tally* one : batch) {
      const workload& what = *one->subject.what;
      shared.assignments[shared.assignment_count++] = {label(what.name), one->subject.size, what.where, what.threads};
    }

    const std::string path = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(memory.get());
    const double start = now_ns();
    contestants_[who].run(shared, path, batch.front()->subject.ranks());
    if (batch.front()->subject.what->whole_job && !rules_.launched) {
      shared.samples.at(shared.sample_count++) = {0, label("start to end"), label("ms"), (now_ns() - start) / 1e6};
    }

    for (const sample& one : std::span(shared.samples).first(shared.sample_count)) {
      batch[one.assignment]->samples[who].push_back(one);
    }
    if (shared.finished == batch.size()) return batch.size();
    tally& broken = *batch[shared.finished];
    broken.failed[who] = true;
    broken.samples[who].clear();
    std::fprintf(stderr, "%s failed on %s\n", contestants_[who].name.c_str(), broken.subject.name().c_str());
    return shared.finished + 1;
  }

  void add_rows(const tally& one, std::vector<row>& rows) const {
    rounds kinds;
    for (const rounds& theirs : one.samples) {
      for (const sample& some : theirs) {
        const auto same = [&](const sample& kind) { return kind.metric.view() == some.metric.view(); };
        if (std::ranges::none_of(kinds, same)) kinds.push_back(some);
      }
    }
    if (kinds.empty()) kinds.emplace_back();  // every contestant failed, which the table must still show

    for (const sample& kind : kinds) {
      row& line = rows.emplace_back(
          row{one.subject, std::string(kind.metric.view()), std::string(kind.unit.view()), kind.bytes});
      const std::vector<rounds> all = one.of(line.metric), like = like_rounds(all);
      line.unlike = kind.line_ns[0] > 0 && thinnest(like, all) < enough_rounds();
      rounds used;
      for (std::size_t who = 0; who < all.size(); ++who) {
        const rounds& theirs = line.unlike ? all[who] : like[who];
        line.figures.emplace_back();
        if (one.failed[who]) line.figures.back() = figure{.failed = true};
        if (!theirs.empty()) line.figures.back() = figure{median(theirs, &sample::value), theirs.size()};
        used.insert(used.end(), theirs.begin(), theirs.end());
      }
      if (!used.empty() && !line.unlike) line.line_ns = median(used, stamp_of);
    }
  }

  static constexpr std::size_t batch_limit = 128;  // times the most rounds that a user may ask for, it fits the board

  const std::vector<contestant>& contestants_;
  const rules& rules_;
  std::vector<tally> tallies_;
  int pass_ = 0;
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
};

}  // namespace

standings hold_contest(std::vector<contestant> contestants, const std::vector<test_case>& cases, const rules& how) {
  std::erase_if(contestants, [&](const contestant& player) {
    return std::ranges::none_of(cases, [&](const test_case& one) { return player.enters(*one.what); });
  });
  std::vector<row> rows = contest(contestants, cases, how).run();
  return {std::move(contestants), std::move(rows)};
}

}  // namespace bench
