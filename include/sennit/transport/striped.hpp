// A transport made of others, its rails. Small frames take the first; long ones are spread over all, by weight.
//
//   communicator<striped<tcp, tcp>>                    with SENNIT_INTERFACE="eth0 | eth1"
//   communicator<striped<rail<tcp, 4>, rail<tcp, 1>>>  four fifths on the first
//
// When a rail breaks, the others carry what was on it, and it is taken back once it has reconnected. Gets and puts are
// not striped.
#pragma once

#include <sennit/transport/resilient.hpp>
#include <sennit/transport/striped/bundle.hpp>

#include <string_view>

namespace sennit {

template <class... Rails>
class striped : public resilient<detail::rail_bundle<Rails...>> {
 public:
  static constexpr std::string_view name = detail::rail_bundle<Rails...>::name;

  [[gnu::cold]] explicit striped(const transport_setup& setup) : resilient<detail::rail_bundle<Rails...>>(setup) {}
};

}  // namespace sennit
