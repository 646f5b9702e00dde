// What libfabric transports say to each other: an address, and the frames of a packet. It needs no libfabric.
#include <sennit/transport/ofi/wire.hpp>

#include "targets.hpp"

void sennit::fuzz::ofi_wire(std::string_view bytes) {
  if (const auto address = detail::ofi_address::decode(bytes)) {
    const auto again = detail::ofi_address::decode(address->encode());
    require(again && again->encode() == address->encode() && again->encode().size() == bytes.size(),
            "an address reads back as itself");
  }

  const bytes_view packet = std::as_bytes(std::span(bytes));
  std::size_t used = 0;
  for (bytes_view rest = packet; const auto frame = detail::take_ofi_frame(rest);) {
    used += detail::ofi_length_bytes;
    require(frame->data() == packet.data() + used && frame->size() <= packet.size() - used, "frames tile their packet");
    used += frame->size();
  }
  if (const auto frame = detail::read_ofi_long_frame(packet)) {
    require(frame->head.size() < frame->bytes && frame->bytes <= detail::ofi_long_frame::max_bytes,
            "a long frame has a body, within the limit");
  }
}
