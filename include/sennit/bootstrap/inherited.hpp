// Tells a launcher's variables from those that a process has merely inherited from a rank.
//
// A rank that joins leaves a mark in its environment: who it is, and a digest of each launcher's variables. In any
// other process, variables that still have that digest describe the rank, and not this process. Those that have changed
// come from a new launcher, which a rank may well start.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/settings.hpp>
#include <sennit/os/host.hpp>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <initializer_list>
#include <string>
#include <string_view>

SENNIT_COLD_BEGIN
namespace sennit::detail {

// `other` is for the signs of launchers that cannot be joined.
enum class launcher_kind : char { by_hand = 'h', torchrun = 't', pmi = 'p', pmix = 'x', other = 'o' };

class rank_mark {
 public:
  // Whether that launcher's variables are an ancestor's.
  [[nodiscard, gnu::cold, gnu::noinline]] static bool inherited(launcher_kind kind) {
    const std::string_view mark = setting(variable);
    const auto has = [&](const std::string& entry) { return mark.find(entry) != std::string_view::npos; };
    if (mark.empty() || has(process_entry()) || !has(entry_of(kind))) return false;
    // One mpiexec inside another may well set the same values, but it brings a socket of its own.
    const std::string socket = kind == launcher_kind::pmi ? socket_entry() : "";
    return socket.empty() || has(socket);
  }

  [[gnu::cold, gnu::noinline]] static void leave() {
    std::string mark = process_entry() + socket_entry();
    using enum launcher_kind;
    for (const launcher_kind kind : {by_hand, torchrun, pmi, pmix, other}) mark += entry_of(kind);
    if (setting(variable) != mark) ::setenv(variable, mark.c_str(), 1);
  }

  // For a job that another runtime has joined, such as MPI.
  [[gnu::cold, gnu::noinline]] static void leave_for_runtime() {
    if (setting(variable).empty() && !(setting("PMIX_RANK").empty() && setting("PMI_RANK").empty())) leave();
  }

 private:
  static constexpr const char* variable = "_SENNIT_JOINED";

  [[nodiscard]] static std::string process_entry() {
    return text({"r", ::getpid(), "-", inode_of("/proc/self/ns/pid"), ","});
  }

  // Empty unless PMI_FD is a socket that this process has inherited.
  [[nodiscard]] static std::string socket_entry() {
    const std::string number(setting("PMI_FD"));
    const int socket = number.empty() ? -1 : static_cast<int>(std::strtol(number.c_str(), nullptr, 10));
    struct stat facts{};
    if (::fstat(socket, &facts) != 0 || !S_ISSOCK(facts.st_mode) || ::fcntl(socket, F_GETFD) != 0) return {};
    return text({"s", facts.st_ino, ","});
  }

  [[nodiscard]] static std::string entry_of(launcher_kind kind) {
    const char letter = static_cast<char>(kind);
    return text({std::string_view(&letter, 1), fnv_hash(values_of(kind)) >> 1, ","});
  }

  [[nodiscard]] static std::string values_of(launcher_kind kind) {
    switch (kind) {
      case launcher_kind::by_hand: return values_of({"SENNIT_RANK", "SENNIT_SIZE", "SENNIT_ROOT"});
      case launcher_kind::torchrun:
        return values_of({"RANK", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RUN_ID"});
      case launcher_kind::pmi: return values_of({"PMI_FD", "PMI_RANK", "PMI_SIZE", "PMI_PORT"});
      case launcher_kind::pmix: return values_of({"PMIX_NAMESPACE", "PMIX_RANK"});
      case launcher_kind::other: break;
    }
    return values_of({"SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE",
                      "MV2_COMM_WORLD_SIZE", "PALS_APID", "PALS_LOCAL_SIZE", "PMI_SIZE", "PMI_PORT"});
  }

  [[nodiscard]] static std::string values_of(std::initializer_list<const char*> names) {
    std::string all;
    for (const char* name : names) append(all, {setting(name), "\n"});
    return all;
  }
};

}  // namespace sennit::detail
SENNIT_COLD_END
