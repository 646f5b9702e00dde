// The stacks on which process/threads/asio.cpp runs here: libfabric's tcp provider, or verbs in its guest.
#include <sennit/sennit.hpp>

#include "process/threads/fixtures.hpp"
#include "support/libfabric.hpp"

namespace sennit::test {
namespace {

template <class... Policies>
any_communicator open_on_libfabric(job& ranks, const options& settings) {
  options chosen = settings;
  chosen.ofi.provider = on_verbs() ? "verbs;ofi_rxm" : native_tcp();
  return communicator<ofi<>, Policies...>(ranks, chosen);
}

}  // namespace

std::vector<named_stack> plain_stacks() {
  prepare_libfabric();
  return {{"ofi", &open_on_libfabric<>}};
}
std::vector<named_stack> progressing_stacks() { return {{"ofi", &open_on_libfabric<progress_thread>}}; }

}  // namespace sennit::test
