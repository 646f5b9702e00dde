// The numbers of the tcp transport.
#pragma once

namespace sennit {

struct tcp_options {};

}  // namespace sennit
