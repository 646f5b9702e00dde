// sennit-bench: the command line. It exits with 0, with 1 if a sennit case failed, or with 2 for bad arguments.
#include <CLI/CLI.hpp>

#include <sennit/base/settings.hpp>
#include <sennit/launch.hpp>

#include <cmath>
#include <fstream>
#include <iostream>

#include "driver/report.hpp"
#include "driver/tune.hpp"

namespace bench {
namespace {

struct arguments {
  std::vector<std::string> cases, stacks{"shm"}, changes;
  std::string sizes, format = "table", save, cpus, timeout = "120";
  bool peers = false, routes = false;
  rules how;
};

std::string catalogue_text() {
  std::string text = "Workloads, by group (N is the size):\n";
  std::vector<std::string> groups;
  for (const workload& first : workloads()) {
    if (std::ranges::count(groups, first.group) != 0) continue;
    text += "  " + groups.emplace_back(first.group) + '\n';
    for (const workload& one : workloads()) {
      const std::size_t padding = one.name.size() < 14 ? 14 - one.name.size() : 1;
      if (one.group == first.group) text += "    " + one.name + std::string(padding, ' ') + one.help + '\n';
    }
  }
  return text + "\nOptions for --set:\n  " + joined(option_names(), "\n  ") + R"(

Examples:
  sennit-bench                                    the messages group on shm
  sennit-bench --stack shm,tcp latency:8,64k      two stacks, two sizes
  sennit-bench --peers fresh:1..64M               a sweep, beside MPI
  sennit-bench --stack ofi --routes               the provider and device that each rank takes
  sennit-bench tune                               write the options that suit this machine to a file
  mpirun -n 2 --host a,b sennit-bench --stack tcp between two hosts)";
}

void declare(CLI::App& app, arguments& given) {
  app.add_option("cases", given.cases, "WORKLOAD, GROUP or all, each with :SIZES if wanted. Begin with `tune` to tune");
  app.add_option("-s,--stack", given.stacks, "Any of " + joined(stack_names()) + " (default shm)")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--sizes", given.sizes, "For cases that name none: 8,1k or a sweep such as 1..64M");
  app.add_option("--set", given.changes, "Change an option: NAME=VALUE")->allow_extra_args(false);
  app.add_flag("--peers", given.peers, "Also run Open MPI and MPICH, over the link of the first stack");
  app.add_flag("--routes", given.routes, "Measure nothing, and show the route and device of each rank, and why");
  app.add_option("-f,--format", given.format, "table (default), csv or json");
  app.add_option("--save", given.save,
                 "Also write JSON to this file. With tune, the options file (default sennit.conf)");
  app.add_option("--passes", given.how.passes, "Turns that each contestant takes (default 3)")
      ->check(CLI::Range(1, 100));
  app.add_option("--extra-passes", given.how.extra_passes, "More, while a case lacks like rounds (default 10)")
      ->check(CLI::Range(0, 100));
  app.add_option("--rounds", given.how.rounds, "Timed rounds in a turn (default 7)")->check(CLI::Range(1, 100));
  app.add_option("--cpus", given.cpus, "The CPUs of the ranks, in order, such as 0,8 (default: the first allowed)");
  app.add_option("--timeout", given.timeout, "How long one case may take (default 120 s)");
  app.add_flag("-q,--quiet", given.how.quiet, "Show no progress");
  app.footer(catalogue_text());
}

auto writer_for(const std::string& format) {
  if (format == "table") return write_table;
  if (format == "csv") return write_csv;
  if (format == "json") return write_json;
  throw std::invalid_argument("--format is \"" + format + "\", but must be table, csv or json");
}

// A group is run as far as the stacks and the job allow, but a case that was asked for by name must run.
void drop_impossible(std::vector<test_case>& cases, const arguments& given, const std::vector<contestant>& field,
                     int job_size) {
  std::erase_if(cases, [&](const test_case& one) {
    const bool entered = std::ranges::any_of(field, [&](const contestant& player) { return player.enters(*one.what); });
    const bool fits = job_size == 1 || one.ranks() == job_size;
    const bool named = std::ranges::any_of(
        given.cases, [&](const std::string& word) { return folded(word.substr(0, word.find(':'))) == one.what->name; });
    if (named && !entered) throw std::invalid_argument(one.name() + " does not run on " + joined(given.stacks));
    if (named && !fits) throw std::invalid_argument(one.name() + " takes " + std::to_string(one.ranks()) + " ranks");
    return !entered || !fits;
  });
  if (cases.empty()) throw std::invalid_argument("none of these cases runs on these stacks and this number of ranks");
}

bool any_failed(const standings& result) {
  return std::ranges::any_of(result.rows, [&](const row& line) {
    for (std::size_t who = 0; who < line.figures.size(); ++who) {
      const bool own = result.contestants[who].is != contestant::role::peer;
      if (own && line.figures[who] && line.figures[who]->failed) return true;
    }
    return false;
  });
}

// On the launcher's ranks, or else on two local ones.
int show_routes(sennit::job& job, const std::vector<std::string>& stacks, const sennit::options& options) {
  for (const std::string& stack : stacks) {
    if (route_tellers().contains(stack)) continue;
    throw std::invalid_argument("there is no stack \"" + stack + "\"; this build has " + joined(stack_names()));
  }
  const auto show = [&](sennit::job& ranks) {
    for (const std::string& stack : stacks) {
      for (const std::string& words : ranks.all_gather(route_tellers()[stack](ranks, options))) {
        if (ranks.rank() == 0) std::cout << words << std::flush;
      }
    }
    return 0;
  };
  return job.size() > 1 ? show(job) : sennit::launch(2, show);
}

int carry_out(arguments& given) {
  const bool tuning = !given.cases.empty() && folded(given.cases.front()) == "tune";
  if (tuning) given.cases.erase(given.cases.begin());
  if (given.cases.empty() && tuning) given.cases = {"fresh:16k,128k,1M", "stream:64k,4M", "strided:64"};
  if (given.cases.empty()) given.cases = {"messages"};
  std::vector<test_case> cases = parse_cases(given.cases, given.sizes);
  for (std::string& stack : given.stacks) stack = folded(stack);
  sennit::options options = options_from_outside();
  std::vector<option_value> changes;
  for (const std::string& change : given.changes) export_option(changes.emplace_back(change_option(options, change)));
  const auto write = writer_for(folded(given.format));
  const auto timeout = std::chrono::duration<double>(sennit::detail::parse_duration("--timeout", given.timeout));
  given.how.timeout_s = static_cast<unsigned>(std::clamp(std::ceil(timeout.count()), 1.0, 1e6));
  given.how.cpus = parse_cpus(given.cpus);

  unsetenv("SENNIT_LOCAL_RANKS");  // each case says how many ranks it takes
  sennit::job job = sennit::job::join();
  if (given.routes) return show_routes(job, given.stacks, options);
  given.how.launched = job.size() > 1;
  given.how.quiet = given.how.quiet || job.rank() != 0;
  if (given.how.launched && (tuning || given.peers)) {
    throw std::invalid_argument("tune and --peers start their own ranks, so run them without a launcher");
  }
  if (tuning) {
    tune(std::cout, given.stacks.front(), options, changes, cases, given.how,
         given.save.empty() ? "sennit.conf" : given.save);
    return 0;
  }

  std::vector<contestant> field = own_contestants(given.stacks, options, given.how.launched ? &job : nullptr);
  drop_impossible(cases, given, field, job.size());
  if (given.peers) std::ranges::move(peer_contestants(given.stacks.front()), std::back_inserter(field));
  const bool saves = !given.save.empty() && job.rank() == 0;
  // Tried now so that a bad path costs no wait, and in append mode so that an interrupted run spares the old file.
  if (saves && !std::ofstream(given.save, std::ios::app)) throw std::invalid_argument("cannot write " + given.save);

  const standings result = hold_contest(std::move(field), cases, given.how);
  if (job.rank() != 0) return 0;
  write(std::cout, result);
  if (saves) {
    std::ofstream file(given.save);
    write_json(file, result);
    if (!file.flush()) throw std::runtime_error("cannot write " + given.save);
  }
  if (!std::cout.flush()) throw std::runtime_error("cannot write the results");
  return any_failed(result) ? 1 : 0;
}

int complain(const std::exception& failure, int status) {
  std::cerr << "sennit-bench: " << failure.what() << '\n';
  return status;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  CLI::App app("Measures sennit, and checks every payload.", "sennit-bench");
  bench::arguments given;
  try {
    bench::declare(app, given);
    app.parse(argc, argv);
    return bench::carry_out(given);
  } catch (const CLI::ParseError& failure) {
    return app.exit(failure) == 0 ? 0 : 2;
  } catch (const std::invalid_argument& failure) {
    return bench::complain(failure, 2);
  } catch (const sennit::error& failure) {
    return bench::complain(failure, failure.code() == sennit::errc::invalid_argument ? 2 : 1);
  } catch (const std::exception& failure) {
    return bench::complain(failure, 1);
  }
}
