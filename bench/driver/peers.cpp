// The MPI libraries as contestants. The build puts sennit-bench-NAME beside this program for each that it finds, with
// the path of its mpiexec in sennit-bench-NAME.launcher. All their traffic stays on the loopback interface.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sennit/os/descriptor.hpp>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "driver/contestant.hpp"

namespace bench {
namespace {

using words = std::vector<std::string>;

struct peer_setup {
  std::string link, column, library;
  words variables;
};

std::vector<peer_setup> peer_setups() {
  const auto over_ucx = [](const char* transports) {
    // Open MPI takes UCX only for a network card, unless it is told that anything will do.
    return words{"OMPI_MCA_pml=ucx", "OMPI_MCA_pml_ucx_tls=any", "OMPI_MCA_pml_ucx_devices=any", transports};
  };
  return {
      {"shm", "openmpi-ob1", "openmpi", {"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader"}},
      {"shm", "openmpi-ucx", "openmpi", over_ucx("UCX_TLS=self,sm")},
      {"shm", "mpich", "mpich", {"MPIR_CVAR_CH4_NETMOD=ucx", "UCX_TLS=self,sm"}},
      {"shm", "sennit-mpi", "sennit_mpi", {"SENNIT_ROUTES=shm"}},
      {"tcp", "sennit-mpi", "sennit_mpi", {"SENNIT_ROUTES=tcp", "SENNIT_INTERFACE=lo"}},
      {"tcp", "openmpi-ob1", "openmpi", {"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,tcp"}},
      {"tcp", "openmpi-ucx", "openmpi", over_ucx("UCX_TLS=self,tcp")},
      {"ofi",
       "openmpi-ofi",
       "openmpi",
       {"OMPI_MCA_pml=cm", "OMPI_MCA_mtl=ofi", "FI_PROVIDER=tcp;ofi_rxm",
        "OMPI_MCA_opal_common_ofi_provider_include=tcp;ofi_rxm"}},
      {"ofi", "mpich-ofi", "mpich", {"MPIR_CVAR_CH4_NETMOD=ofi", "MPIR_CVAR_NOLOCAL=1", "FI_PROVIDER=tcp"}},
  };
}

// Runs a program to its end and returns its standard output.
std::string output_of(words command, words variables) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error("cannot make a pipe");
  const sennit::detail::descriptor reader(ends[0]);
  sennit::detail::descriptor writer(ends[1]);
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot start " + command.front());
  if (child == 0) {
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(writer.get(), STDOUT_FILENO);
    for (std::string& variable : variables) putenv(variable.data());
    std::vector<char*> arguments(command.size() + 1);
    std::ranges::transform(command, arguments.begin(), [](std::string& word) { return word.data(); });
    execvp(arguments.front(), arguments.data());
    std::perror(arguments.front());
    _exit(127);
  }
  writer.reset();
  std::string output;
  std::array<char, 4096> some{};
  for (ssize_t length = 0; (length = read(reader.get(), some.data(), some.size())) > 0;) {
    output.append(some.data(), static_cast<std::size_t>(length));
  }
  waitpid(child, nullptr, 0);
  return output;
}

contestant from_setup(peer_setup setup, const std::string& program, const std::string& launcher) {
  const words offered = split(output_of({program, "--list"}, {}), '\n');
  setup.variables.insert(setup.variables.end(),
                         {"OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                          "OMPI_MCA_btl_tcp_if_include=lo", "UCX_NET_DEVICES=lo", "FI_TCP_IFACE=lo"});
  const auto run = [=](board& shared, const std::string& path, int ranks) {
    // The cases have deadlines of their own; this one is for a library that hangs as it starts or ends.
    const std::string seconds = std::to_string(shared.timeout_s * (shared.assignment_count + 1));
    words command{"timeout", "--foreground", "-k", "5", seconds, launcher, "-n", std::to_string(ranks)};
    if (setup.library == "openmpi") command.emplace_back("--oversubscribe");
    command.insert(command.end(), {program, path});
    std::fputs(output_of(command, setup.variables).c_str(), stderr);
  };
  const auto enters = [offered](const workload& what) { return std::ranges::count(offered, what.name) > 0; };
  return {setup.column, setup.library == "sennit_mpi" ? contestant::role::sennit : contestant::role::peer, enters, run};
}

}  // namespace

std::vector<contestant> peer_contestants(const std::string& stack) {
  const std::string link = stack.starts_with("tcp") ? "tcp" : stack.starts_with("ofi") ? "ofi" : "shm";
  const std::filesystem::path here = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::vector<contestant> peers;
  for (const peer_setup& setup : peer_setups()) {
    const std::string program = here / ("sennit-bench-" + setup.library);
    std::string launcher;
    std::getline(std::ifstream(program + ".launcher"), launcher);
    if (setup.link == link && !launcher.empty() && std::filesystem::exists(program)) {
      peers.push_back(from_setup(setup, program, launcher));
    }
  }
  if (peers.empty())
    throw std::invalid_argument("--peers: this build has no MPI; `bench/run --peers` makes one that has");
  return peers;
}

}  // namespace bench
