// The fields of sennit::options that --set can change.
#include <sennit/base/settings.hpp>

#include <concepts>
#include <stdexcept>

#include "driver/cases.hpp"

namespace bench {
namespace {

void for_each_option(sennit::options& all, auto visit) {
  visit("unexpected_bytes", all.unexpected_bytes);
  visit("unmatched_offers", all.unmatched_offers);
  visit("buffered_bytes", all.buffered_bytes);
  visit("eager_bytes", all.eager_bytes);
  visit("segment_bytes", all.segment_bytes);
  visit("window_segments", all.window_segments);
  visit("spin_time", all.spin_time);
  visit("peer_timeout", all.peer_timeout);
  visit("connect_timeout", all.connect_timeout);
  visit("shm.ring_bytes", all.shm.ring_bytes);
  visit("shm.ring_budget", all.shm.ring_budget);
  visit("shm.cross_process_read", all.shm.cross_process_read);
  visit("shm.cross_process_write", all.shm.cross_process_write);
  visit("tcp.interfaces", all.tcp.interfaces);
  visit("tcp.congestion_control", all.tcp.congestion_control);
  visit("tcp.bundle_bytes", all.tcp.bundle_bytes);
  visit("tcp.send_buffer_bytes", all.tcp.send_buffer_bytes);
  visit("ofi.provider", all.ofi.provider);
  visit("ofi.domain", all.ofi.domain);
  visit("ofi.packet_bytes", all.ofi.packet_bytes);
  visit("ofi.bundle_bytes", all.ofi.bundle_bytes);
  visit("ofi.receive_slots", all.ofi.receive_slots);
  visit("ofi.operations", all.ofi.operations);
  visit("ofi.operations_per_peer", all.ofi.operations_per_peer);
  visit("ofi.rma", all.ofi.rma);
  visit("ofi.wait_descriptor", all.ofi.wait_descriptor);
}

template <class Field>
void parse_into(Field& field, const std::string& name, const std::string& typed) {
  if constexpr (std::same_as<Field, bool>) {
    field = sennit::detail::parse_switch(name, typed);
  } else if constexpr (std::same_as<Field, std::size_t>) {
    field = sennit::detail::parse_size(name, typed);
  } else if constexpr (std::same_as<Field, std::string>) {
    field = sennit::detail::trimmed(typed);
  } else {
    field = std::chrono::duration_cast<Field>(sennit::detail::parse_duration(name, typed));
  }
}

}  // namespace

std::vector<std::string> option_names() {
  std::vector<std::string> names;
  sennit::options any;
  for_each_option(any, [&](const char* name, auto&) { names.emplace_back(name); });
  return names;
}

void change_option(sennit::options& options, const std::string& assignment) {
  const std::size_t equals = assignment.find('=');
  const std::string wanted = folded(assignment.substr(0, equals));
  bool found = false;
  for_each_option(options, [&](const char* name, auto& field) {
    if (equals == std::string::npos || wanted != name) return;
    parse_into(field, wanted, assignment.substr(equals + 1));
    found = true;
  });
  if (!found) {
    throw std::invalid_argument("--set \"" + assignment +
                                "\" is not NAME=VALUE with one of these names: " + joined(option_names()));
  }
}

}  // namespace bench
