#include <sennit/sennit.hpp>
#include <sennit/transport/striped.hpp>
#include <sennit/transport/tcp.hpp>

#include "stacks/suite/stack.hpp"

namespace sennit::test {
namespace {

const enlist_stack plain{stack_of<communicator<tcp>>("tcp")};
const enlist_stack cramped{stack_of<communicator<tcp>>(
    "tcp with a small send buffer", {.tcp = {.bundle_bytes = 0, .send_buffer_bytes = 70'000}}, true)};
const enlist_stack rails{stack_of<communicator<striped<rail<tcp, 2>, tcp>>>("two tcp rails")};

}  // namespace
}  // namespace sennit::test
