// Whom tls talks to, and what it says of the others.
#include "authority.hpp"
#include "stacks.hpp"
#include "stacks/suite/stack.hpp"

namespace sennit::test {
namespace {

// Why `caller` loses `callee`, which must hear nothing.
template <class Caller, class Callee>
std::string refusal_of(Caller& caller, Callee& callee, const identity& known_as) {
  caller.wire->connect(0, {known_as, callee.address});
  callee.wire->connect(0, {caller.self, caller.address});
  const auto offer_until_lost = [&] { return caller.offer(0, "for nobody") == post::failed && !caller.losses.empty(); };
  EXPECT(run_until(offer_until_lost, caller, callee));
  EXPECT(callee.frames.empty() && ERR_peek_error() == 0);
  return caller.losses[0];
}

std::string refusal_between(const tls_options& calling, const tls_options& called) {
  tls_station caller({}, {.tls = calling});
  tls_station callee({}, {.tls = called});
  return refusal_of(caller, callee, callee.self);
}

using Catch::Matchers::Matches;

TEST_CASE("a wrong key is named, and the callee hears nothing") {
  tls_station caller;
  tls_station callee;
  identity other_job = callee.self;
  other_job.secret[0] ^= 1;
  CHECK_THAT(refusal_of(caller, callee, other_job), Matches(".*TLS: it has another key.*SENNIT_SECRET.*"));
}

TEST_CASE("tls and plain tcp never talk, whichever calls") {
  tls_station encrypted;
  station clear;
  const std::string why =
      GENERATE(false, true) ? refusal_of(encrypted, clear, clear.self) : refusal_of(clear, encrypted, encrypted.self);
  CHECK(mentions(why, "no connection could be made"));
}

TEST_CASE("ranks with certificates of one authority talk") {
  authority ours("ours");
  tls_station one({}, {.tls = ours.issue()});
  tls_station other({}, {.tls = ours.issue()});
  introduce(one, other);
  shake_hands(one, other);
  CHECK(mentions(one.wire->report(0), "under TLS 1.3"));
}

TEST_CASE("both ends verify the other's certificate, and the caller is told what was wrong") {
  authority ours("ours");
  const bool expired = GENERATE(false, true);
  authority theirs("theirs", expired ? -60 : authority::hour);
  tls_options doubter = ours.issue();
  tls_options suspect = theirs.issue();
  suspect.authorities = ours.file();
  if (expired) doubter.authorities = theirs.file();
  CHECK_THAT(refusal_between(doubter, suspect),
             Matches(expired ? ".*its certificate is refused here: certificate has expired.*"
                             : ".*its certificate is refused here: unable to get local issuer.*"));
  CHECK_THAT(refusal_between(suspect, doubter),
             Matches(expired ? ".*it refuses this rank's certificate: certificate has expired.*"
                             : ".*it refuses this rank's certificate: it does not know the authority.*"));
}

TEST_CASE("neither a certificate nor the job's key stands in for the other") {
  authority ours("ours");
  CHECK_THAT(refusal_between({}, ours.issue()), Matches(".*it uses a certificate, and this rank has none.*"));
  CHECK_THAT(refusal_between(ours.issue(), {}), Matches(".*it has no certificate in options.tls.*"));
}

TEST_CASE("a certificate without the job's secret is not enough") {
  authority ours("ours");
  tls_station caller({}, {.tls = ours.issue()});
  tls_station callee({}, {.tls = ours.issue()});
  identity other_job = callee.self;
  other_job.secret[1] ^= 1;
  CHECK(mentions(refusal_of(caller, callee, other_job), "another rank or job listens there"));
}

TEST_CASE("credentials that cannot work are refused at once, by name") {
  authority ours("ours");
  const tls_options good = ours.issue();
  const auto refused = [](const tls_options& files, const char* words) {
    EXPECT_ERROR(errc::invalid_argument, words, tls_station({}, {.tls = files}));
    CHECK(ERR_peek_error() == 0);
  };
  refused(ours.issue(-60), "it has expired");
  refused({.certificate = good.certificate}, "needs all of certificate, private_key and authorities");
  refused({"/nonexistent", good.private_key, good.authorities}, "certificate: cannot use /nonexistent: No such file");
  refused({good.certificate, ours.issue().private_key, good.authorities}, "private_key: cannot use");
  refused({good.certificate, good.certificate, good.authorities}, "private_key: cannot use");
  refused({good.certificate, good.private_key, good.private_key}, "authorities: cannot use");
}

TEST_CASE("one rank's expired certificate fails the communicator on every rank") {
  authority ours("ours");
  const std::array files{ours.issue(), ours.issue(-60)};
  run_ranks(2, [&](job& ranks) {
    const options settings{.tls = files[static_cast<std::size_t>(ranks.rank())]};
    EXPECT_ERROR(ranks.rank() == 1 ? errc::invalid_argument : errc::unreachable, "it has expired",
                 communicator<tls>(ranks, settings));
  });
}

// The same ranks, as a job that is made while the environment has these variables.
job with_variables(job& ranks, std::initializer_list<std::pair<const char*, const char*>> variables) {
  for (const auto& [name, value] : variables) ::setenv(name, value, 1);
  return {ranks.rank(), ranks.size(), [&ranks](std::string_view mine) { return ranks.all_gather(mine); }};
}

TEST_CASE("SENNIT_SECRET enters the key under any launcher, even if it is then unset") {
  run_ranks(2, [&](job& forked) {
    job ranks = with_variables(forked, {{"SENNIT_SECRET", forked.rank() == 0 ? "one" : "another"}});
    ::unsetenv("SENNIT_SECRET");
    EXPECT_ERROR(errc::access_denied, "Give every rank the same SENNIT_SECRET", communicator<tls>(ranks));
  });
}

TEST_CASE("an address that is changed in the job's exchange fails the communicator on every rank") {
  run_ranks(2, [&](job& forked) {
    int round = 0;
    job ranks(forked.rank(), 2, [&](std::string_view mine) {
      std::vector<std::string> all = forked.all_gather(mine);
      if (++round == 2 && forked.rank() == 1) all[0].back() ^= 1;
      return all;
    });
    EXPECT_ERROR(errc::access_denied, "set-up was changed on the way", communicator<tls>(ranks));
  });
}

TEST_CASE("under torchrun, tls between hosts will not run without a secret") {
  const hosts cluster(2);
  run_ranks(2, [&](job& forked) {
    cluster.enter(forked.rank());
    job ranks = with_variables(forked, {{"TORCHELASTIC_RUN_ID", "none"}, {"SENNIT_SECRET", ""}});
    EXPECT_ERROR(errc::invalid_argument, "torchrun gives tls no secret", communicator<tls>(ranks));
  });
}

}  // namespace
}  // namespace sennit::test
