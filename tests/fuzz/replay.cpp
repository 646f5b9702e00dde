// The quick form of fuzzing: every kept input, and seeded changes to each.
#include <sennit/transport/sim/dice.hpp>

#include "support/catch.hpp"
#include "targets.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

namespace {

std::vector<std::string> kept_inputs(const std::string& target) {
  std::vector<std::string> inputs;
  for (const auto& entry : std::filesystem::directory_iterator(FUZZ_INPUTS "/" + target)) {
    std::ifstream file(entry.path(), std::ios::binary);
    inputs.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
  }
  std::sort(inputs.begin(), inputs.end());
  return inputs;
}

void mutate(std::string& bytes, const std::string& other, sennit::testing::dice& roll) {
  const std::size_t at = roll.below(bytes.size() + 1);
  const char byte = roll.chance(0.5) ? static_cast<char>(roll.next()) : roll.pick({'\0', '\1', '\xff', '9', ' '});
  switch (roll.below(4)) {
    case 0: bytes.replace(at, 1, 1, byte); break;
    case 1: bytes.insert(at, roll.between<std::size_t>(1, 8), byte); break;
    case 2: bytes.erase(at, roll.between<std::size_t>(1, 8)); break;
    default: bytes.insert(at, other.substr(roll.below(other.size()), roll.below<std::size_t>(200)));
  }
}

// Returns what broke, with the input in hexadecimal, or nothing.
std::string replay(const std::string& name, void (*target)(std::string_view), std::size_t changed) {
  const std::vector<std::string> inputs = kept_inputs(name);
  if (inputs.empty()) return "no inputs are kept";
  for (std::size_t run = 0; run < inputs.size() + changed; ++run) {
    sennit::testing::dice roll(run);
    std::string bytes = inputs[run % inputs.size()];
    for (int edits = run < inputs.size() ? 0 : roll.between(1, 4); edits != 0; --edits) {
      mutate(bytes, inputs[roll.below(inputs.size())], roll);
    }
    const std::vector<char> exact(bytes.begin(), bytes.end());  // with no terminator to hide an overrun
    try {
      target({exact.data(), exact.size()});
    } catch (const std::exception& failure) {
      std::string report = std::string(failure.what()) + ": ";
      constexpr std::string_view digits = "0123456789abcdef";
      for (const char byte : bytes) report += {digits[byte >> 4 & 15], digits[byte & 15]};
      return report;
    }
  }
  return {};
}

void survives(const std::string& name, void (*target)(std::string_view), std::size_t changed) {
  const std::string problem = replay(name, target, changed);
  INFO(problem);
  CHECK(problem.empty());
}

}  // namespace

TEST_CASE("no typed setting breaks its parser") { survives("settings", sennit::fuzz::settings, 3000); }
TEST_CASE("no address breaks its parser") { survives("addresses", sennit::fuzz::addresses, 3000); }
TEST_CASE("no libfabric address or packet breaks its parser") { survives("ofi_wire", sennit::fuzz::ofi_wire, 2000); }
TEST_CASE("no frame breaks the engine") { survives("dispatch", sennit::fuzz::dispatch, 2000); }
TEST_CASE("no call or reply breaks an rpc") { survives("calls", sennit::fuzz::calls, 1000); }
TEST_CASE("no serialized value breaks its reader") { survives("serialized", sennit::fuzz::serialized, 2000); }
TEST_CASE("no PMI reply breaks the client") { survives("pmi", sennit::fuzz::pmi, 1000); }
TEST_CASE("no ring record leads outside the ring") { survives("ring", sennit::fuzz::ring, 2000); }
TEST_CASE("no TCP stream breaks the framing") { survives("tcp_framing", sennit::fuzz::tcp_framing, 1000); }
TEST_CASE("no caller gets past the greeting") { survives("tcp_handshake", sennit::fuzz::tcp_handshake, 300); }
TEST_CASE("no answer but a welcome passes for one") { survives("tcp_answers", sennit::fuzz::tcp_answers, 300); }
TEST_CASE("no handshake or frame breaks either end of a star") { survives("star", sennit::fuzz::star, 200); }
