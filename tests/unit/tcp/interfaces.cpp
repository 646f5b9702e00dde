#include <sennit/os/dialer.hpp>
#include <sennit/os/interfaces.hpp>

#include "support/catch.hpp"

#include <string>

namespace {

using Catch::Matchers::ContainsSubstring;
using sennit::detail::interface_address;

// The addresses that a choice leaves of a made-up host. Nothing is opened.
std::string chosen(std::string_view choice, std::size_t rail = 0) {
  std::vector<interface_address> all{{{"lo"}}, {{"eth0"}}, {{"eth1"}}, {{"docker0"}}, {{"eth0"}}};
  std::size_t next = 0;
  for (const char* address : {"127.0.0.1", "10.1.0.5", "10.2.0.5", "172.17.0.1", "fd00::5"}) {
    all[next++].address.parse(address);
  }
  std::string words;
  choice = sennit::detail::choice_of_rail(choice, rail);
  for (const interface_address& one : sennit::detail::choose_interfaces(all, choice, "SENNIT_INTERFACE")) {
    words += (words.empty() ? "" : " ") + one.address.to_string();
  }
  return words;
}

}  // namespace

TEST_CASE("interfaces are chosen by name, pattern, address or subnet, as people type them") {
  CHECK(chosen("") == "127.0.0.1 10.1.0.5 10.2.0.5 172.17.0.1 fd00::5");
  CHECK(chosen("  ") == chosen(""));
  CHECK(chosen("eth1") == "10.2.0.5");
  CHECK(chosen(" \"ETH1\" ") == "10.2.0.5");
  CHECK(chosen("eth1 , eth0,") == "10.2.0.5 10.1.0.5 fd00::5");
  CHECK(chosen("eth1,eth*") == "10.2.0.5 10.1.0.5 fd00::5");
  CHECK(chosen("ib0,eth1") == "10.2.0.5");
  CHECK(chosen("10.1.0.5") == "10.1.0.5");
  CHECK(chosen("10.0.0.0/14") == "10.1.0.5 10.2.0.5");
  CHECK(chosen("10.0.0.0/15") == "10.1.0.5");
  CHECK(chosen("10.2.0.5/32") == "10.2.0.5");
  CHECK(chosen("[FD00::5]") == "fd00::5");
  CHECK(chosen("::/0") == "fd00::5");
  CHECK(chosen("^docker*,lo") == "10.1.0.5 10.2.0.5 fd00::5");
  CHECK(chosen("eth*, !10.1.0.0/16") == "10.2.0.5 fd00::5");
}

TEST_CASE("each rail takes its own choice of interfaces") {
  CHECK(chosen("eth1 | 10.1.0.5", 0) == "10.2.0.5");
  CHECK(chosen("eth1 | 10.1.0.5", 1) == "10.1.0.5");
  CHECK(chosen("eth1 | 10.1.0.5", 2) == "10.2.0.5");
  CHECK(chosen("eth1", 1) == "10.2.0.5");
}

TEST_CASE("a choice that leaves no interface names the setting and what there is") {
  CHECK_THROWS_WITH(chosen("eth"),
                    ContainsSubstring("SENNIT_INTERFACE is \"eth\"") && ContainsSubstring("eth1 (10.2.0.5)"));
  CHECK_THROWS_WITH(chosen("^*"), ContainsSubstring("leaves no interface"));
  for (const char* subnet : {"10.0.0.0/33", "10.0.0.0/", "10.0.0/8", "eth0/8", "::/129", "10.0.0.0/4294967304"}) {
    CHECK_THROWS_WITH(chosen(subnet), ContainsSubstring("is not a subnet"));
  }
}

TEST_CASE("a peer's address is a port and a bounded number of whole addresses") {
  using sennit::detail::contact;
  CHECK(contact::well_formed(std::string(2 + 16, 'x')));
  CHECK(contact::well_formed(std::string(2 + 32 * 16, 'x')));
  for (const std::size_t size : {0U, 1U, 16U, 19U, 2U + 33 * 16}) {
    CHECK_FALSE(contact::well_formed(std::string(size, 'x')));
  }
}
