#include <sennit/sennit.hpp>
#include <sennit/transport/tcp.hpp>

#include "fixtures.hpp"

#include <algorithm>

namespace sennit::test {
namespace {

template <class... Policies>
any_communicator open_stack(job& ranks, const options& settings) {
  options chosen = settings;
  if ((std::same_as<Policies, locked> || ...)) chosen.contexts = std::max<std::size_t>(chosen.contexts, 1);
  return communicator<Policies...>(ranks, chosen);
}

template <class... Policies>
std::vector<named_stack> on_both() {
  return {{"shm", &open_stack<shm, Policies...>}, {"tcp", &open_stack<tcp, Policies...>}};
}

}  // namespace

std::vector<named_stack> plain_stacks() { return on_both<>(); }
std::vector<named_stack> scalable_stacks() { return on_both<scalable<8>>(); }
std::vector<named_stack> locked_stacks() { return on_both<locked, scalable<2>>(); }
std::vector<named_stack> progressing_stacks() { return on_both<progress_thread>(); }

}  // namespace sennit::test
