// Starts the ranks of a job on this host, and ends them all when one fails. They meet as sennit's ranks do without a
// launcher: through rank 0, on loopback.
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

namespace {

constexpr int most_ranks = 4096;

constexpr const char* usage = R"(usage: mpiexec [--with-ft] [-n RANKS] PROGRAM [ARGUMENT...] [: [-n RANKS] PROGRAM ...]
Starts an MPI job on this host. Rank 0 gets the standard input, and the status is that of the first rank to fail.
  -n, -np RANKS   how many ranks run the program: 1 by default, and up to 4096 in all
  --with-ft       ULFM: a rank that dies of a signal does not end the job
)";

struct program {
  int ranks = 1;
  std::vector<char*> command;  // ends with a null
};

struct job_plan {
  std::vector<program> programs;
  int ranks = 0;
  bool tolerates_deaths = false;
  bool wants_help = false;
};

void check(bool holds, const char* what) {
  if (!holds) throw std::system_error(errno, std::generic_category(), what);
}

int parse_ranks(std::string_view typed) {
  int ranks = 0;
  const auto [end, error] = std::from_chars(typed.data(), typed.data() + typed.size(), ranks);
  if (error == std::errc() && end == typed.data() + typed.size() && ranks >= 1 && ranks <= most_ranks) return ranks;
  throw std::invalid_argument("-n needs a number from 1 to 4096, not '" + std::string(typed) + "'");
}

job_plan parse(std::span<char*> words) {
  job_plan plan{.programs = {{}}};
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string_view word = words[at];
    program& current = plan.programs.back();
    if (word == ":") {
      plan.programs.emplace_back();
    } else if (!current.command.empty() || !word.starts_with('-')) {
      current.command.push_back(words[at]);
    } else if (word == "-n" || word == "-np") {
      current.ranks = parse_ranks(++at < words.size() ? words[at] : "");
    } else if (word == "--with-ft") {
      plan.tolerates_deaths = true;
    } else if (word == "-h" || word == "--help") {
      return {.programs = {}, .wants_help = true};
    } else {
      throw std::invalid_argument("there is no option " + std::string(word));
    }
  }
  for (program& each : plan.programs) {
    if (each.command.empty()) throw std::invalid_argument("no program is given");
    if ((plan.ranks += each.ranks) > most_ranks) throw std::invalid_argument("there are more than 4096 ranks");
    each.command.push_back(nullptr);
  }
  return plan;
}

// The socket stays bound but never listens. So the kernel gives the port to nobody else, and yet rank 0 can have it.
std::string reserve_port() {
  const int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int yes = 1;
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t length = sizeof(address);
  check(holder >= 0 && setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) == 0 &&
            bind(holder, reinterpret_cast<sockaddr*>(&address), length) == 0 &&
            getsockname(holder, reinterpret_cast<sockaddr*>(&address), &length) == 0,
        "cannot reserve a port on loopback");
  return "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
}

std::string make_secret() {
  std::array<unsigned long long, 2> bits{};
  check(getrandom(bits.data(), sizeof(bits), 0) == sizeof(bits), "cannot make a secret");
  return std::to_string(bits[0]) + "-" + std::to_string(bits[1]);
}

class local_job {
 public:
  explicit local_job(const job_plan& plan) : tolerates_deaths_(plan.tolerates_deaths) {
    sigemptyset(&awaited_);
    for (const int each : {SIGCHLD, SIGALRM, SIGINT, SIGTERM, SIGHUP}) sigaddset(&awaited_, each);
    std::signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited_, &original_mask_);
    unsetenv("SENNIT_IGNORE_LAUNCHER");
    setenv("SENNIT_SIZE", std::to_string(plan.ranks).c_str(), 1);
    setenv("SENNIT_ROOT", reserve_port().c_str(), 1);
    setenv("SENNIT_SECRET", make_secret().c_str(), 1);
    if (plan.tolerates_deaths) setenv("SENNIT_MPI_ULFM", "1", 1);
    for (std::size_t number = 0; number < plan.programs.size(); ++number) {
      setenv("SENNIT_MPI_APPNUM", std::to_string(number).c_str(), 1);
      for (int copy = 0; copy < plan.programs[number].ranks; ++copy) start(plan.programs[number]);
    }
  }

  // Gives the job's status.
  int wait() {
    while (!ranks_.empty()) {
      const int signal = sigwaitinfo(&awaited_, nullptr);
      if (signal == SIGCHLD) {
        reap();
      } else if (signal == SIGALRM) {
        signal_all(SIGKILL);
      } else if (signal > 0) {
        stop(128 + signal);
      }
    }
    return status_ != 0 || has_survivor_ ? status_ : last_death_;
  }

 private:
  void start(const program& what) {
    const int rank = static_cast<int>(ranks_.size());
    const pid_t parent = getpid();
    const pid_t child = fork();
    check(child >= 0, "cannot start a rank");
    if (child != 0) return static_cast<void>(ranks_[child] = rank);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
    setenv("SENNIT_RANK", std::to_string(rank).c_str(), 1);
    if (rank != 0) dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    execvp(what.command[0], what.command.data());
    std::fprintf(stderr, "mpiexec: cannot run '%s': %s\n", what.command[0], std::strerror(errno));
    _exit(127);
  }

  void reap() {
    int how = 0;
    for (pid_t child = 0; (child = waitpid(-1, &how, WNOHANG)) > 0;) {
      const auto ended = ranks_.extract(child);
      if (ended.empty() || status_ != 0) continue;
      if (WIFSIGNALED(how)) {
        std::fprintf(stderr, "mpiexec: rank %d died: %s\n", ended.mapped(), strsignal(WTERMSIG(how)));
        last_death_ = 128 + WTERMSIG(how);
        if (!tolerates_deaths_) stop(last_death_);
      } else if (WEXITSTATUS(how) != 0) {
        stop(WEXITSTATUS(how));
      } else {
        has_survivor_ = true;
      }
    }
  }

  // A rank that ignores SIGTERM has a second.
  void stop(int status) {
    if (status_ == 0) status_ = status;
    signal_all(SIGTERM);
    alarm(1);
  }

  void signal_all(int signal) const {
    for (const auto& [child, rank] : ranks_) kill(child, signal);
  }

  bool tolerates_deaths_;
  sigset_t awaited_{};
  sigset_t original_mask_{};
  std::map<pid_t, int> ranks_;  // those that are running
  int status_ = 0;
  int last_death_ = 0;
  bool has_survivor_ = false;
};

}  // namespace

int main(int argc, char** argv) {
  try {
    const job_plan plan = parse(std::span(argv + 1, argv + argc));
    if (plan.wants_help) return std::fputs(usage, stdout), 0;
    return local_job(plan).wait();
  } catch (const std::invalid_argument& mistake) {
    std::fprintf(stderr, "mpiexec: %s\n%s", mistake.what(), usage);
    return 2;
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "mpiexec: %s\n", failure.what());
    return 1;
  }
}
