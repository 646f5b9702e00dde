// Sends the message at once, in several frames if need be, as far as the receiver's budget goes.
#pragma once

#include <sennit/protocol/concept.hpp>

#include <string_view>

namespace sennit {

struct eager {
  static constexpr std::string_view name = "eager";
  static constexpr bool carries_payload = true;

  struct opening {};

  static bool accepts(const message_facts& message) noexcept {
    return !message.synchronous && (message.bytes <= message.link.eager_bytes || message.last_resort);
  }
  static opening open(auto& /*port*/, transfer& /*send*/) noexcept { return {}; }
  static void advance(auto& port, transfer& end) { port.finish(end); }
};

}  // namespace sennit
