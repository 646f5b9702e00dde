// Rank 1 of the byte-order test, built for a big-endian host. Its standard input leads to rank 0.
#include <cstdio>

#include "byte_order.hpp"

int main() {
  sennit::job ranks = sennit::test::job_over(STDIN_FILENO, 1);
  std::string outcome = sennit::test::meet_other_byte_order(ranks, false);
  outcome += ", " + sennit::test::meet_other_byte_order(ranks, true);
  if (outcome == "refused, exchanged") return 0;
  std::fprintf(stderr, "the big-endian rank: %s\n", outcome.c_str());
  return 1;
}
