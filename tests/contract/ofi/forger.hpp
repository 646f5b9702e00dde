// Sends whatever bytes it is given to one node of the same test, which knows it as a peer.
#pragma once

#include "rig.hpp"

namespace sennit::test {

class forger {
 public:
  forger(ofi_node& target, int number)
      : voice_(target.settings),
        port_({.settings = target.settings, .self = voice_.self, .heap = voice_.chunks}, {}),
        target_(target) {
    target.meet(number, voice_);
    to_.address = port_.domain().resolve(detail::ofi_address::decode(target.wire->describe()).value().name, 0);
  }

  [[nodiscard]] detail::record_writer with_ticket(std::uint64_t target_id) const {
    return detail::record_writer().number(detail::ofi_ticket(voice_.self.id, target_id, target_.self.secret));
  }
  [[nodiscard]] detail::record_writer with_ticket() const { return with_ticket(target_.self.id); }

  void send(std::string packet) {
    detail::ofi_operation work{.space = reinterpret_cast<std::byte*>(packet.data()), .bytes = packet.size()};
    if (packet.size() > port_.inject_bytes()) return post(work);
    run_until({&target_}, [&] {
      port_.reap([](detail::ofi_operation&, int) {});
      return port_.inject(work, to_) == 0;
    });
  }

  // The body of the long frame whose head was packet number `count`.
  void send_body(std::uint64_t count, std::string body) {
    const std::uint64_t ticket = detail::ofi_ticket(voice_.self.id, target_.self.id, target_.self.secret);
    detail::ofi_operation work{.what = detail::ofi_operation::kind::body_out,
                               .piece_count = 1,
                               .pieces = {{{body.data(), body.size()}}},
                               .tag = detail::ofi_long_frame::tag(ticket, count)};
    post(work);
  }

 private:
  void post(detail::ofi_operation& work) {
    bool posted = false;
    bool ended = false;
    run_until({&target_}, [&] {
      port_.reap([&](detail::ofi_operation&, int) { ended = true; });
      posted = posted || port_.post(work, to_) == 0;
      return ended;
    });
  }

  ofi_node voice_;
  detail::ofi_port port_;
  detail::ofi_link to_;
  ofi_node& target_;
};

}  // namespace sennit::test
