// Tells from the environment which launcher started this process, and joins its job.
// Any sign of a launcher commits to it. Falling back would run N copies of a one-rank job, and look like success.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/settings.hpp>
#include <sennit/bootstrap/inherited.hpp>
#include <sennit/bootstrap/job.hpp>
#include <sennit/bootstrap/pmi.hpp>
#include <sennit/bootstrap/pmix.hpp>
#include <sennit/bootstrap/star_leaf.hpp>
#include <sennit/bootstrap/star_root.hpp>

SENNIT_COLD_BEGIN
namespace sennit {
namespace detail {

// torchrun's own store is on MASTER_PORT, and people give the next few ports to their next few jobs.
inline constexpr int torchrun_port_offset = 137;

[[nodiscard, gnu::cold, gnu::noinline]] inline std::string_view required_setting(const char* name) {
  if (!is_set(name)) {
    fail(errc::invalid_argument, {"join: the environment describes part of a job, but ", name,
                                  " is not set. Set it, or set SENNIT_IGNORE_LAUNCHER=1 to run without that job."});
  }
  return setting(name);
}

[[nodiscard, gnu::cold, gnu::noinline]] inline int required_integer(const char* name, int least, int most) {
  return static_cast<int>(parse_integer(name, required_setting(name), least, most));
}

[[nodiscard, gnu::cold]] inline duration join_timeout() {
  constexpr const char* name = "SENNIT_JOIN_TIMEOUT";
  return is_set(name) ? parse_duration(name, setting(name)) : std::chrono::minutes(2);
}

[[nodiscard, gnu::cold]] inline root_address torchrun_root(int size) {
  const int master = required_integer("MASTER_PORT", 1, 65535);
  const int port = master + (master + torchrun_port_offset > 65535 ? -torchrun_port_offset : torchrun_port_offset);
  const bool one_host = is_set("LOCAL_WORLD_SIZE") && required_integer("LOCAL_WORLD_SIZE", 1, max_job_size) == size;
  return {plain_host(one_host ? "localhost" : required_setting("MASTER_ADDR")), port};
}

// The one rank of a star, which needs no address.
class lone_exchange final : public process_exchange {
  void gather(std::uint64_t /*round*/, std::string_view mine, std::string* all) override { append(all[0], {mine}); }
};

[[nodiscard, gnu::cold, gnu::noinline]] inline process_exchange* join_star(bool torchrun, duration timeout) {
  const int size = required_integer(torchrun ? "WORLD_SIZE" : "SENNIT_SIZE", 1, max_job_size);
  const int rank = required_integer(torchrun ? "RANK" : "SENNIT_RANK", 0, size - 1);
  if (size == 1) return new lone_exchange;
  const root_address root = torchrun && !is_set("SENNIT_ROOT")
                                ? torchrun_root(size)
                                : parse_root_address("SENNIT_ROOT", required_setting("SENNIT_ROOT"));
  // torchrun has no secret to give. Its run's name at least keeps other jobs out. Its restart count cannot serve, since
  // only a node whose own worker failed counts the restart.
  const job_secret secret(torchrun ? text({setting("SENNIT_SECRET"), "/", setting("TORCHELASTIC_RUN_ID")})
                                   : text({required_setting("SENNIT_SECRET")}));
  const star_setup setup{rank, size, root, secret, timeout};
  if (rank == 0) return new star_root(setup);
  return new star_leaf(setup);
}

[[nodiscard, gnu::cold]] inline process_exchange* join_pmi(instant deadline) {
  const int size = required_integer("PMI_SIZE", 1, max_job_size);
  const int rank = required_integer("PMI_RANK", 0, size - 1);
  return new pmi_exchange(rank, size, required_integer("PMI_FD", 0, INT32_MAX), deadline);
}

[[nodiscard, gnu::cold]] inline process_exchange* join_pmix(instant deadline) {
  constexpr const char* name = "SENNIT_PMIX_LIBRARY";
  return new pmix_exchange(text({is_set(name) ? setting(name) : pmix::library}).c_str(), deadline);
}

// Throws if a launcher started several processes and gave them no way to meet.
[[gnu::cold]] inline void refuse_unusable_launcher() {
  // Not SLURM_NTASKS, which a batch script also has, though it is one process.
  for (const char* name : {"SLURM_STEP_NUM_TASKS", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PALS_LOCAL_SIZE",
                           "PMI_SIZE", "PMI_PORT"}) {
    if (is_one_of(setting(name), "|1")) continue;
    constexpr const char* advice =
        "Use srun --mpi=pmix or --mpi=pmi2, or set SENNIT_RANK, SENNIT_SIZE, SENNIT_ROOT and SENNIT_SECRET. To run "
        "each process as a job of its own, set SENNIT_IGNORE_LAUNCHER=1.";
    fail(errc::unsupported,
         {"join: a launcher set ", name, "=", setting(name), ", but offers neither PMI_FD nor PMIx. ", advice});
  }
}

// The caller owns the result, which is null if no launcher started this process: a rank's child has none.
// Launchers nest, as torchrun or mpiexec does under srun, so the one that is usually innermost comes first.
[[nodiscard, gnu::cold, gnu::noinline]] inline process_exchange* join_launcher() {
  reserve_standard_descriptors();
  constexpr const char* ignore = "SENNIT_IGNORE_LAUNCHER";
  if (is_set(ignore) && parse_switch(ignore, setting(ignore))) return nullptr;
  const duration timeout = join_timeout();
  const instant deadline = after(clock::now(), timeout);
  const auto own = [](launcher_kind kind) { return !rank_mark::inherited(kind); };
  const bool by_hand = (is_set("SENNIT_RANK") || is_set("SENNIT_SIZE")) && own(launcher_kind::by_hand);
  const bool torchrun = under_torchrun() && own(launcher_kind::torchrun);
  const bool pmi = is_set("PMI_FD") && own(launcher_kind::pmi);
  const bool pmix = (is_set("PMIX_NAMESPACE") || is_set("PMIX_RANK")) && own(launcher_kind::pmix);
  const bool rooted = is_set("SENNIT_ROOT") && own(launcher_kind::by_hand);
  const bool ranked = is_set("PMI_RANK") && !is_set("PMI_SIZE") && own(launcher_kind::pmi);
  if (by_hand || torchrun || pmi || pmix) rank_mark::leave();
  if (by_hand || torchrun) return join_star(!by_hand, timeout);
  if (pmi && !(pmix && is_set("OMPI_COMM_WORLD_SIZE"))) return join_pmi(deadline);
  if (pmix) return join_pmix(deadline);
  if (rooted) return join_star(false, timeout);  // which names what is missing
  if (own(launcher_kind::other)) refuse_unusable_launcher();
  if (ranked) return join_pmi(deadline);  // likewise
  return nullptr;
}

// The job's own handle on a launcher's exchange, which its communicators may keep for longer.
class shared_exchange final : public exchange {
 public:
  shared_exchange(std::shared_ptr<job_lifetime> lifetime, exchange& launcher) noexcept
      : lifetime_(std::move(lifetime)), launcher_(launcher) {}
  ~shared_exchange() override { lifetime_->end_by_exit(); }

  std::vector<std::string> all_gather(std::string_view mine) override { return launcher_.all_gather(mine); }

 private:
  std::shared_ptr<job_lifetime> lifetime_;
  exchange& launcher_;
};

// It takes ownership of `launcher`.
[[nodiscard, gnu::cold]] inline job job_of(process_exchange* launcher) {
  if (!launcher->waits_to_leave()) return {launcher->rank(), launcher->size(), launcher};
  std::unique_ptr<exchange> owned(launcher);
  auto lifetime = std::make_shared<job_lifetime>(std::move(owned));
  job joined(launcher->rank(), launcher->size(), new shared_exchange(lifetime, *launcher));
  lifetime_of(joined) = std::move(lifetime);
  return joined;
}

// After every static object's destructor.
[[gnu::destructor, gnu::cold]] inline void end_outlived_job() noexcept { job_lifetime::at_exit(); }

}  // namespace detail

#if SENNIT_DEFINITIONS
[[gnu::cold]] job job::join() {
  detail::process_exchange* launcher = detail::join_launcher();
  return launcher != nullptr ? detail::job_of(launcher) : alone();
}
#endif

}  // namespace sennit
SENNIT_COLD_END
