// Which launcher the environment means, and one unchanged program under the real ones.
#include "fixtures.hpp"

using Catch::Matchers::ContainsSubstring;
using namespace sennit;

namespace {

using variables = std::vector<std::pair<const char*, const char*>>;

test::launch_outcome launch_with(const variables& environment) {
  return test::run_captured([&] {
    for (const auto& [name, value] : environment) test::set_variable(name, value);
    return launch(2, [](job& job) { std::printf("one of %d\n", job.size()); });
  });
}

test::launch_outcome run_shell(const std::string& command) {
  return test::run_captured([&] { return detail::exit_code_of(std::system(command.c_str())); });
}

// Runs three ranks of launched_rank.cpp.
test::launch_outcome run_under(const std::string& launcher, const char* scenario) {
  if (std::getenv("LAUNCHED_RANK") == nullptr) SKIP("LAUNCHED_RANK does not name the program; run this through Meson");
  const std::string program = launcher.substr(0, launcher.find(' '));
  if (run_shell("command -v " + program).status != 0) SKIP(program + " is not installed");
  return run_shell(detail::text({"OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 timeout -k 5 50 ", launcher,
                                 " \"$LAUNCHED_RANK\" ", scenario, " </dev/null"}));
}

void expect_children_alone(const std::string& output) {
  CHECK(test::occurrences_of("child in a job of 2", output) == 2);
  CHECK(test::occurrences_of("joined-child in a job of 1", output) == 1);
}

void check_launcher(const std::string& launcher) {
  for (const char* scenario : {"leave", "parent", "global", "joined-global", "joined-leaked"}) {
    const test::launch_outcome result = run_under(launcher, scenario);
    INFO(scenario << ": " << result.output);
    CHECK(result.status == 0);
    if (scenario == std::string_view("parent")) expect_children_alone(result.output);
    for (int rank = 0; rank < 3; ++rank) {
      CHECK(test::occurrences_of(detail::text({"rank ", rank, " of 3 done"}), result.output) == 1);
    }
  }
  const test::launch_outcome result = run_under(launcher, "fail");
  CHECK(result.status != 0);
  CHECK(result.status != 124);
  CHECK_THAT(result.output, ContainsSubstring("rank 1 failed: on purpose"));
}

}  // namespace

TEST_CASE("a program joins the job of MPICH's mpiexec") { check_launcher("mpiexec.mpich -n 3"); }

TEST_CASE("a program joins the job of Open MPI's mpirun") { check_launcher("mpirun.openmpi --oversubscribe -n 3"); }

TEST_CASE("a program joins the job of torchrun", "[.long]") {
  check_launcher("torchrun --standalone --local-addr 127.0.0.1 --nproc-per-node 3 --no-python");
}

TEST_CASE("a rank may start a launcher of its own, even one that sets the same variables") {
  const test::launch_outcome result =
      run_under("mpiexec.mpich -n 2 -genv INNER_LAUNCHER 'mpiexec.mpich -n 2'", "parent");
  INFO(result.output);
  CHECK(result.status == 0);
  CHECK(test::occurrences_of("inner in a job of 2", result.output) == 2);
}

TEST_CASE("a rank's child is a job of its own, whatever else describes the rank") {
  const std::vector<variables> cases{
      {{"SENNIT_RANK", "0"}, {"SENNIT_SIZE", "1"}, {"SLURM_STEP_NUM_TASKS", "4"}},
      {{"RANK", "0"}, {"WORLD_SIZE", "1"}, {"PMIX_RANK", "3"}, {"PMI_FD", "987"}},
  };
  for (const variables& environment : cases) {
    const test::launch_outcome result = test::run_captured([&] {
      for (const auto& [name, value] : environment) test::set_variable(name, value);
      const job joined = job::join();
      const pid_t child = ::fork();
      if (child == 0) ::_exit(launch(2, [](job& job) { std::printf("one of %d\n", job.size()); }));
      ::waitpid(child, nullptr, 0);
      return job::join().size();
    });
    CHECK(result.output == "one of 2\none of 2\n");
    CHECK(result.status == 1);
  }
}

TEST_CASE("the child of a rank that another runtime has joined is a job of its own") {
  const test::launch_outcome result = test::run_captured([] {
    test::set_variable("PMIX_RANK", 0);
    test::set_variable("SENNIT_PMIX_LIBRARY", "/dev/null/libpmix.so");
    const job inside(0, 1, [](std::string_view mine) { return std::vector{std::string(mine)}; });
    const pid_t child = ::fork();
    if (child == 0) ::_exit(launch(2, [](job& job) { std::printf("one of %d\n", job.size()); }));
    return ::waitpid(child, nullptr, 0) == child ? 0 : 1;
  });
  CHECK(result.output == "one of 2\none of 2\n");
}

TEST_CASE("a launcher that is detected but unusable is an error, and no body runs") {
  const std::vector<std::pair<variables, const char*>> cases{
      {{{"PMI_FD", "987"}, {"PMI_RANK", "0"}, {"PMI_SIZE", "2"}}, "not an open socket"},
      {{{"PMI_FD", "1"}, {"PMI_RANK", "2"}, {"PMI_SIZE", "2"}}, "PMI_RANK is \"2\""},
      {{{"PMI_FD", "1"}}, "PMI_SIZE is not set"},
      {{{"PMI_RANK", "1"}}, "PMI_SIZE is not set"},
      {{{"PMI_RANK", "0"}, {"PMI_SIZE", "2"}}, "neither PMI_FD nor PMIx"},
      {{{"PMIX_RANK", "0"}, {"SENNIT_PMIX_LIBRARY", "/dev/null/libpmix.so"}}, "cannot be loaded"},
      {{{"PMIX_RANK", "0"}, {"SENNIT_PMIX_LIBRARY", "libm.so.6"}}, "PMIx_"},
      {{{"SLURM_STEP_NUM_TASKS", "4"}}, "srun --mpi=pmix"},
      {{{"PALS_LOCAL_SIZE", "4"}}, "PALS_LOCAL_SIZE=4"},
      {{{"OMPI_COMM_WORLD_SIZE", "2"}}, "OMPI_COMM_WORLD_SIZE=2"},
      {{{"RANK", "0"}, {"WORLD_SIZE", "2"}}, "MASTER_PORT is not set"},
      {{{"SENNIT_RANK", "0"}}, "SENNIT_SIZE is not set"},
      {{{"SENNIT_ROOT", "localhost:1"}}, "SENNIT_SIZE is not set"},
      {{{"SENNIT_RANK", "0"}, {"SENNIT_SIZE", "2"}}, "SENNIT_ROOT is not set"},
      {{{"SENNIT_RANK", "0"}, {"SENNIT_SIZE", "2"}, {"SENNIT_ROOT", "localhost:1"}}, "SENNIT_SECRET is not set"},
  };
  for (const auto& [environment, words] : cases) {
    const test::launch_outcome result = launch_with(environment);
    CHECK(result.status == 1);
    CHECK_THAT(result.output, ContainsSubstring(words) && !ContainsSubstring("one of"));
  }
}

TEST_CASE("what is not a launcher's job leaves a local launch alone") {
  const std::vector<variables> cases{
      {{"SLURM_NTASKS", "4"}, {"SLURM_PROCID", "0"}},
      {{"SLURM_STEP_NUM_TASKS", "1"}},
      {{"RANK", "captain"}},
      {{"SENNIT_RANK", " "}, {"SENNIT_SECRET", "x"}},
      {{"PMI_FD", "987"}, {"SENNIT_IGNORE_LAUNCHER", "Yes"}},
  };
  for (const variables& environment : cases)
    CHECK(test::occurrences_of("one of 2", launch_with(environment).output) == 2);
}

TEST_CASE("a job of one rank needs no root") {
  CHECK(launch_with({{"SENNIT_RANK", "0"}, {"SENNIT_SIZE", "1"}}).output == "one of 1\n");
  CHECK(job::join().size() == 1);
}
