#include "driver/tune.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <stdexcept>

namespace bench {
namespace {

struct knob {
  std::string name;
  std::vector<std::size_t> values;
  bool shm_only = false;
};

std::vector<knob> knobs() {
  constexpr std::size_t kib = 1024;
  return {
      {"eager_bytes", {4 * kib, 32 * kib, 256 * kib, 2048 * kib}},
      {"segment_bytes", {8 * kib, 16 * kib, 32 * kib, 64 * kib}},
      {"window_segments", {16, 64, 256}},
      {"shm.ring_bytes", {256 * kib, 512 * kib, 1024 * kib, 4096 * kib}, true},
  };
}

// A gain that is smaller than this comes and goes from run to run.
constexpr double worthwhile = 0.97;

// The geometric mean over the cases of one contestant's time over the first's. Infinite if it failed any, or if
// no rounds could be compared.
double relative_time(const standings& result, std::size_t who) {
  double log_sum = 0, count = 0;
  for (const row& line : result.rows) {
    if (line.figures[0]->failed) throw std::runtime_error("cannot tune, since " + line.subject.name() + " fails");
    if (line.figures[who]->failed) return INFINITY;
    if (line.unlike) continue;
    log_sum += std::log(line.figures[who]->value / line.figures[0]->value);
    ++count;
  }
  return count == 0 ? INFINITY : std::exp(log_sum / count);
}

class tuner {
 public:
  tuner(std::string stack, const sennit::options& start, const std::vector<test_case>& cases, const rules& how)
      : stack_(std::move(stack)), best_(start), cases_(cases), rules_(how) {}

  [[nodiscard]] const sennit::options& best() const { return best_; }

  // Returns the value that it kept, if any. The winner must win again in a contest of its own, because the best of
  // several noisy figures flatters.
  std::optional<std::size_t> turn(std::ostream& out, const knob& one) {
    const std::vector<double> times = race(one.name, one.values);
    out << one.name << ", time against the setting so far:" << std::fixed << std::setprecision(2);
    for (std::size_t nth = 0; nth < times.size(); ++nth) {
      out << "  " << short_size(one.values[nth]) << ' ';
      std::isfinite(times[nth]) ? out << times[nth] : out << "(no figure)";
    }
    const auto winner = std::ranges::min_element(times);
    const std::size_t value = one.values[static_cast<std::size_t>(winner - times.begin())];
    const bool kept = *winner < worthwhile && race(one.name, {value})[0] < worthwhile;
    out << (kept ? "  -> " + short_size(value) : "  -> no change") << std::endl;  // NOLINT(performance-avoid-endl)
    if (!kept) return std::nullopt;
    change_option(best_, one.name + '=' + std::to_string(value));
    return value;
  }

 private:
  std::vector<double> race(const std::string& name, const std::vector<std::size_t>& values) {
    std::vector<contestant> field{with(best_, "so far")};
    for (const std::size_t value : values) {
      const std::string assignment = name + '=' + short_size(value);
      sennit::options changed = best_;
      change_option(changed, assignment);
      field.push_back(with(changed, assignment));
    }
    const standings result = hold_contest(field, cases_, rules_);
    std::vector<double> times;
    for (std::size_t who = 1; who < field.size(); ++who) times.push_back(relative_time(result, who));
    return times;
  }

  [[nodiscard]] contestant with(const sennit::options& options, const std::string& name) const {
    contestant player = own_contestants({&stack_, 1}, options, nullptr).front();
    player.name = name;
    // Otherwise a file or a variable would give every contestant the same value.
    player.run = [options, run = player.run](board& shared, const std::string& path, int ranks) {
      for (const knob& one : knobs()) export_option(option_in(options, one.name));
      run(shared, path, ranks);
    };
    for (const test_case& one : cases_) {
      if (one.what->once || !player.enters(*one.what)) {
        throw std::invalid_argument("cannot tune on " + one.name() + ", which is not a timed case of " + stack_);
      }
    }
    return player;
  }

  std::string stack_;
  sennit::options best_;
  const std::vector<test_case>& cases_;
  const rules& rules_;
};

// It leaves no file behind.
void check_writable(const std::filesystem::path& path) {
  std::error_code ignored;
  const bool existed = std::filesystem::exists(std::filesystem::symlink_status(path, ignored));
  if (!std::ofstream(path, std::ios::app)) throw std::invalid_argument("cannot write " + path.string());
  if (!existed) std::filesystem::remove(path, ignored);
}

// Replaces the lines of an earlier run, and keeps the user's. Its own come last, so they win.
void write_options(const std::filesystem::path& path, const std::string& stack, const std::vector<option_value>& all) {
  const std::string first = "# sennit-bench tune begins", last = "# sennit-bench tune ends";
  std::string text;
  if (std::filesystem::is_regular_file(path)) std::getline(std::ifstream(path), text, '\0');
  if (const std::size_t from = text.find(first), to = text.find(last, from); to != std::string::npos) {
    text.erase(from, std::min(text.find('\n', to), text.size() - 1) + 1 - from);
  }
  if (!text.empty() && text.back() != '\n') text += '\n';
  const bool has_sections = text.find('[') != std::string::npos;
  text += first + ", for the stack " + stack + (has_sections ? "\n[]\n" : "\n");
  for (const option_value& one : all) {
    const char* const quote = one.value.find('#') != std::string::npos ? "\"" : "";
    text += one.name + " = " + quote + one.value + quote + '\n';
  }
  if (!(std::ofstream(path) << text << last << '\n').flush()) throw std::runtime_error("cannot write " + path.string());
}

}  // namespace

void tune(std::ostream& out, const std::string& stack, const sennit::options& start, std::vector<option_value> changes,
          const std::vector<test_case>& cases, const rules& how, const std::string& path) {
  check_writable(path);
  tuner search(stack, start, cases, how);
  std::string code, flags;
  for (const knob& one : knobs()) {
    const bool applies = !one.shm_only || stack.starts_with("shm") || stack == "mixed";
    const std::optional<std::size_t> value = applies ? search.turn(out, one) : std::nullopt;
    if (value) {
      code += "  options." + one.name + " = " + std::to_string(*value) + ";\n";
      flags += " --set " + one.name + '=' + short_size(*value);
    }
    // A default is left out, since the file would impose it on programs that chose otherwise.
    if (const option_value best = option_in(search.best(), one.name);
        value || best.value != option_in({}, one.name).value) {
      std::erase_if(changes, [&](const option_value& earlier) { return earlier.name == one.name; });
      changes.push_back(best);
    }
  }
  write_options(path, stack, changes);
  if (code.empty()) out << "\nNo change gained 3% twice running. Keep the options as they are.\n";
  out << "\nWrote " << changes.size() << (changes.size() == 1 ? " option" : " options")
      << ". For any program to use the file:\n\n";
  out << "  export SENNIT_OPTIONS_FILE=" << std::filesystem::absolute(path) << '\n';
  if (code.empty()) return;
  out << "\nOr pass these to the communicator:\n\n  sennit::options options;\n" << code;
  out << "\nTo try them:\n\n  sennit-bench --stack " << stack << flags << '\n';
}

}  // namespace bench
