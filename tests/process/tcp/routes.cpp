// options::routes and the options of policies, on stacks that are only configured and never opened.
#include <sennit/engine/lifecycle/configure.hpp>
#include <sennit/policy/selection.hpp>
#include <sennit/transport/striped.hpp>
#include <sennit/transport/tcp.hpp>

#include "support/ranks.hpp"

namespace sennit::test {
namespace {

// The enabled routes in their order, or the complaint.
std::string routes_chosen(const char* typed, const std::vector<std::string_view>& names,
                          std::size_t first_encrypted = 8) {
  options settings{.routes = typed};
  detail::option_table table(detail::option_table::reader::communicator);
  const detail::configuration made = detail::apply_configuration(settings, table, names, first_encrypted);
  std::string out = made.complaint;
  for (std::size_t place = 0; made.complaint.empty() && place < names.size(); ++place) {
    if (!made.disabled[made.order[place]]) detail::append(out, {out.empty() ? "" : " ", names[made.order[place]]});
  }
  return out;
}

TEST_CASE("a list of routes enables, disables and orders them, as people type it") {
  for (const auto& [typed, chosen] : std::vector<std::array<const char*, 2>>{{"", "shm ofi tcp"},
                                                                             {"All", "shm ofi tcp"},
                                                                             {" TCP , shm ", "tcp shm"},
                                                                             {"tcp,all", "tcp shm ofi"},
                                                                             {"ofi tcp;ofi,", "ofi tcp"},
                                                                             {"^ofi", "shm tcp"},
                                                                             {"^ shm,ofi", "tcp"},
                                                                             {"tcp,all,^ofi", "tcp shm"},
                                                                             {"self,efa,tcp", "tcp"}}) {
    CHECK(routes_chosen(typed, {"shm", "ofi", "tcp"}) == chosen);
  }
  CHECK(mentions(routes_chosen("^all", {"shm", "tcp"}), "leaves none of this stack's: shm,tcp"));
  CHECK(mentions(routes_chosen("datagram", {"shm", "datagrams"}), "The nearest is datagrams"));
}

TEST_CASE("a route that is made of others goes by its whole name, or by that of a part") {
  for (const char* typed : {"striped<tcp,tcp>", "striped<tcp, tcp>", "striped", "tcp", "^shm,resilient"}) {
    CHECK(routes_chosen(typed, {"shm", "striped<tcp, tcp>", "resilient<ofi>"}) == "striped<tcp, tcp>");
  }
  CHECK(routes_chosen("tcp", {"resilient<tcp>", "tcp"}) == "tcp");
}

TEST_CASE("no list of routes makes plain text the fallback of tls") {
  CHECK(routes_chosen("tls", {"shm", "ofi", "tls"}, 2) == "tls");
  CHECK(routes_chosen("ofi,shm,tls", {"shm", "ofi", "tls"}, 2) == "ofi shm tls");
  CHECK(
      mentions(routes_chosen("tls,ofi", {"shm", "ofi", "tls"}, 2), "ofi after tls would be a fallback to plain text"));
}

template <class Base>
struct with_depth : Base {
  using Base::Base;
  struct options {
    int depth = 1;
    void describe(option_list& list) { list.add("depth", depth); }
  };
};

TEST_CASE("options are found for a transport inside striped or resilient, a mover and an aggregation policy") {
  using wire = with_depth<tcp>;
  using stack = detail::stack_resolver<
      route<striped<rail<wire, 2>, wire>, upto<9, rendezvous<with_depth<stream>>>, with_depth<pack>>,
      resilient<with_depth<shm>>>::type;
  run_ranks(1, [](job& /*alone*/) {
    for (const char* name : {"SENNIT_TCP_DEPTH", "SENNIT_STREAM_DEPTH", "SENNIT_PACK_DEPTH", "SENNIT_SHM_DEPTH"}) {
      ::setenv(name, "-5", 1);
    }
    options settings{.report = true};
    const detail::configuration made = detail::configure<no_observer>(settings, stack::routes{});
    EXPECT_EQ(made.complaint, "");
    EXPECT(settings.policies.get<wire::options>().depth == -5 &&
           settings.policies.get<with_depth<shm>::options>().depth == -5);
    EXPECT_EQ(settings.policies.get<with_depth<stream>::options>().depth, -5);
    EXPECT_EQ(settings.policies.get<with_depth<pack>::options>().depth, -5);
    EXPECT_EQ(made.listing.find("tcp.depth"), made.listing.rfind("tcp.depth"));
  });
}

}  // namespace
}  // namespace sennit::test
