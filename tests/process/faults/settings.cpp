// Options that are set from outside the program: by variables and by the options file.
#include <sennit/rpc.hpp>

#include "rig.hpp"
#include "support/files.hpp"

#include <sys/stat.h>

#include <fstream>

namespace sennit::test {
namespace {

using variables = std::vector<std::pair<const char*, std::string>>;

// Only inside a rank, whose environment is its own.
class exported {
 public:
  explicit exported(variables all) : all_(std::move(all)) {
    for (const auto& [name, value] : all_) ::setenv(name, value.c_str(), 1);
  }
  exported(const exported&) = delete;
  exported& operator=(const exported&) = delete;
  ~exported() {
    for (const auto& each : all_) ::unsetenv(each.first);
  }

 private:
  variables all_;
};

options settings_under(job& ranks, const variables& all, const options& given = {}) {
  const exported scope(all);
  return detail::communicator_access::engine(open_default(ranks, given)).settings;
}

options settings_from(job& ranks, const std::string& lines, variables all = {}, const options& given = {}) {
  const temporary_file file;
  std::ofstream(file.path()) << lines;
  all.emplace_back("SENNIT_OPTIONS_FILE", file.path());
  return settings_under(ranks, all, given);
}

std::string report_of(job& ranks, const variables& all, const options& given = {}) {
  const temporary_file output;
  const detail::descriptor before(::dup(STDERR_FILENO));
  ::dup2(detail::descriptor(::open(output.path().c_str(), O_WRONLY)).get(), STDERR_FILENO);
  static_cast<void>(settings_under(ranks, all, given));
  ::dup2(before.get(), STDERR_FILENO);
  return file_text(output.path().c_str());
}

TEST_CASE("a variable sets the option of its name, as people type it, and reaches the transport") {
  run_ranks(2, [](job& ranks) {
    const options got = settings_under(ranks,
                                       {{"SENNIT_EAGER_BYTES", " 64 KiB "},
                                        {"sennit_spin_time", "2MS"},
                                        {"SENNIT_PEER_TIMEOUT", "1.5 min"},
                                        {"SENNIT_CANCEL_TIMEOUT", "1us"},
                                        {"SENNIT_COUNTER_ORIGIN", "4294967295"},
                                        {"SENNIT_SHM_CROSS_PROCESS_READ", "No"},
                                        {"SENNIT_OFI_DOMAIN", " ^mlx5_1 "},
                                        {"SENNIT_SEGMENT_BYTES", " "}},
                                       {.eager_bytes = 1, .segment_bytes = 5000});
    EXPECT(got.eager_bytes == 64 * kib && got.segment_bytes == 5000 && got.counter_origin == UINT32_MAX);
    EXPECT(got.spin_time.count() == 2000 && got.peer_timeout.count() == 90'000 && got.cancel_timeout.count() == 1);
    EXPECT(!got.shm.cross_process_read && got.ofi.domain == "^mlx5_1");
    const exported scope(variables{{"SENNIT_SHM_RING_BYTES", "32k"}});
    EXPECT(mentions(open_default(ranks).dump(), "ring of 32768 bytes"));
  });
}

TEST_CASE("the environment beats the file, and the file beats the program") {
  run_ranks(1, [](job& ranks) {
    const options got = settings_from(ranks, "eager_bytes = 2\nsegment_bytes = 2\n", {{"SENNIT_EAGER_BYTES", "3"}},
                                      {.eager_bytes = 1, .segment_bytes = 1, .window_segments = 1});
    EXPECT(got.eager_bytes == 3 && got.segment_bytes == 2 && got.window_segments == 1);
  });
}

TEST_CASE("the options file is read as editors save it and as people write it") {
  run_ranks(1, [](job& ranks) {
    for (const char* lines :
         {"shm.ring_bytes=64k", "shm.ring_bytes\u00a0=\u00a064\u00a0KiB", "\xef\xbb\xbfshm.ring_bytes = 64k\r\n\r\n",
          "# a\rshm.ring_bytes=64k\r", "\t SHM.Ring-Bytes\t=\t64 KiB  # why = so\n",
          "export SENNIT_SHM_RING_BYTES='64k'\n", "; a\n[ shm ]\nring_bytes = \"64k\" # b\nother_policy.limit = 1\n",
          "shm.ring_bytes = 8k\nshm.ring_bytes = 64k\nfile.bounce_bytes = 1\n"}) {
      EXPECT_EQ(settings_from(ranks, lines).shm.ring_bytes, 64 * kib);
    }
    EXPECT_EQ(settings_from(ranks, "ofi.provider = verbs;ofi_rxm # fast").ofi.provider, "verbs;ofi_rxm");
    EXPECT_EQ(settings_from(ranks, "tls.certificate = \"a #1.pem\"").tls.certificate, "a #1.pem");
    EXPECT_EQ(settings_from(ranks, "routes =", {}, {.routes = "tcp"}).routes, "");
  });
}

TEST_CASE("a fault in the options file is told with its line") {
  run_ranks(1, [](job& ranks) {
    for (const auto& [lines, complaint] : std::vector<std::pair<std::string, const char*>>{
             {"\r\n\r\neager_bytes 4k\r\n", "line 3: \"eager_bytes 4k\" is not NAME = VALUE"},
             {"\nwindows = 4", "line 2: there is no option windows. The nearest is "},
             {"ring_bytes = 4k", "The nearest is shm.ring_bytes"},
             {"[shm]\nring = 4k", "The nearest is shm.ring_bytes"},
             {"eager_bytes = 1,024", "line 1: eager_bytes is \"1,024\", but must be a size"},
             {"window_segments = 0", "line 1), but must be from 1 to 64M"},
             {"routes = \"shm\" tcp", "the quotes do not enclose"},
             {"SENNIT_SECRET = x", "only the environment can set SENNIT_SECRET"},
             {std::string("\xff\xfe#\0", 4), "Save it as UTF-8"}}) {
      EXPECT_ERROR(errc::invalid_argument, complaint, settings_from(ranks, lines));
    }
    const temporary_file pipe;
    EXPECT(::unlink(pipe.path().c_str()) == 0 && ::mkfifo(pipe.path().c_str(), 0600) == 0);
    EXPECT_ERROR(errc::invalid_argument, "is a pipe", settings_under(ranks, {{"SENNIT_OPTIONS_FILE", pipe.path()}}));
    for (const std::string& path : {pipe.path() + ".missing", std::string("/")}) {
      EXPECT_ERROR(errc::invalid_argument, "cannot read " + path,
                   settings_under(ranks, {{"SENNIT_OPTIONS_FILE", path}}));
    }
  });
}

TEST_CASE("an unknown name or a bad value on one rank fails every rank, with the nearest valid one") {
  run_ranks(2, [](job& ranks) {
    for (const auto& [name, value, complaint] : std::vector<std::array<const char*, 3>>{
             {"SENNIT_EAGRE_BYTES", "1", "no option SENNIT_EAGRE_BYTES. The nearest is SENNIT_EAGER_BYTES"},
             {"SENNIT_EAGER_LIMIT", "1", "The nearest is SENNIT_EAGER_BYTES"},
             {"SENNIT_RING_BUDGET", "1", "The nearest is SENNIT_SHM_RING_BUDGET"},
             {"SENNIT_REPROT", "1", "The nearest is SENNIT_REPORT"},
             {"SENNIT_INTERFACES", "lo", "The nearest is SENNIT_INTERFACE"},
             {"SENNIT_REPORT", "flase", "The nearest valid value is false"},
             {"SENNIT_SPIN_TIME", "fast", "SENNIT_SPIN_TIME is \"fast\""},
             {"SENNIT_PEER_TIMEOUT", "forever", "The nearest valid value is 31536000 s"},
             {"SENNIT_COUNTER_ORIGIN", "-1", "The nearest valid value is 0"},
             {"SENNIT_SHM_RING_BYTES", "1k", "(set by SENNIT_SHM_RING_BYTES), but must be from 4k to 1G"},
             {"SENNIT_TCP_BUNDLE_BYTES", "1M", "The nearest valid value is 64k"},
             {"SENNIT_ROUTES", "smh", "no route \"smh\". The nearest is shm"},
             {"SENNIT_ROUTES", "tcp", "leaves none of this stack's: shm"}}) {
      EXPECT_ERROR(errc::invalid_argument, complaint, settings_under(ranks, {{name, ranks.rank() == 1 ? value : ""}}));
    }
  });
}

TEST_CASE("each rank reports its routes and options, in a form that the options file takes") {
  run_ranks(4, [](job& ranks) {
    EXPECT_EQ(report_of(ranks, {}), "");
    const std::string said = report_of(
        ranks, {{"SENNIT_REPORT", "On"}, {"SENNIT_SECRET", "sesame"}, {"SENNIT_OTHER_POLICY_LIMIT", "sesame"}},
        {.eager_bytes = 1536, .spin_time = std::chrono::seconds(2), .tcp = {.interfaces = "eth0 | eth1"}});
    EXPECT(said.starts_with(detail::text({"sennit: rank ", ranks.rank(), " of 4 on "})) && !mentions(said, "sesame"));
    EXPECT(mentions(said, std::array{"ranks 1-3\n", "ranks 0, 2-3\n", "ranks 0-1, 3\n", "ranks 0-2\n"}.at(
                              static_cast<std::size_t>(ranks.rank()))));
    EXPECT(mentions(said, "report = on  # SENNIT_REPORT\n") && mentions(said, "SENNIT_OTHER_POLICY_LIMIT"));
    const options again = settings_from(ranks, said.substr(said.find("  unexpected_bytes")), {{"SENNIT_REPORT", "0"}});
    EXPECT(again.eager_bytes == 1536 && again.spin_time.count() == 2'000'000 && again.tcp.interfaces == "eth0 | eth1");
  });
}

TEST_CASE("a user's protocol and observer have options of their own, from the program or from outside") {
  run_ranks(2, [](job& ranks) {
    const auto patient_sends = [&](const variables& all, const options& given) {
      const exported scope(all);
      auto [comm, seen] = open_observed(ranks, given);
      for (const std::size_t bytes : {kib, 2 * kib, 4 * kib})
        EXPECT_EQ(swap_checked(comm, 1 - comm.rank(), bytes, 1), errc::ok);
      return std::pair(3 - seen.totals.total(operation_kind::send, "eager").count, seen.chosen);
    };
    const options given{.policies = {patient::options{.from = 4 * kib}, both_observers::options{.share = 0.5}}};
    EXPECT_EQ(patient_sends({}, {}).first, 0);
    const auto [count, chosen] = patient_sends(
        {{"SENNIT_PATIENT_FROM", "2k"}, {"SENNIT_BOTH_SHARE", ".1"}, {"SENNIT_BOTH_STYLE", " FULL"}}, given);
    EXPECT(count == 2 && chosen.share == 0.1 && chosen.style == both_observers::wording::full);
    const auto [own_count, own_choice] = patient_sends({}, given);
    EXPECT(own_count == 1 && own_choice.share == 0.5);

    EXPECT_ERROR(errc::invalid_argument, "is SENNIT_PATIENT_FROM", patient_sends({{"SENNIT_PATIENT_FORM", "1"}}, {}));
    EXPECT_ERROR(errc::invalid_argument, "value is brief", patient_sends({{"SENNIT_BOTH_STYLE", "breif"}}, {}));
    EXPECT_ERROR(errc::invalid_argument, "options::both.share is 1.25, but must be from 0 to 1",
                 patient_sends({}, {.policies = {both_observers::options{.share = 1.25}}}));
    EXPECT_ERROR(errc::mismatch,
                 ranks.rank() == 0
                     ? "rank 1 has options::patient.from = 2k, and this rank has options::patient.from = 4k"
                     : "rank 0 has options::patient.from = 4k",
                 patient_sends({{"SENNIT_PATIENT_FROM", ranks.rank() == 1 ? "2048" : ""}}, given));
  });
}

TEST_CASE("remote calls and launch take their options from outside too") {
  constexpr procedure<words(std::size_t)> zeros{"zeros"};
  run_ranks(1, {.check_leaks = false}, [&](job& ranks) {
    const exported scope({{"SENNIT_RPC_MAX_BYTES", "1k"}, {"SENNIT_LAUNCH_TIMEOUT", "20ms"}});
    const any_communicator comm = open_default(ranks);
    {
      const exported typo(variables{{"SENNIT_RPC_MAX_DEPHT", "3"}});
      EXPECT_ERROR(errc::invalid_argument, "The nearest is SENNIT_RPC_MAX_DEPTH", rpc(comm));
    }
    rpc calls{comm};
    calls.define(zeros, [](std::size_t count) { return words(count); });
    EXPECT_EQ(calls.call(zeros, {.to = 0}, std::size_t{128}).size(), 128);
    EXPECT_ERROR(errc::limit_exceeded, "max_bytes", calls.call(zeros, {.to = 0}, std::size_t{129}));
    EXPECT_EQ(launch(1, [](job&) { ::pause(); }), 124);
  });
}

}  // namespace
}  // namespace sennit::test
