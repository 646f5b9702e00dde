// A launcher's replies, one to a line, heard by the real PMI client over a socket pair.
#include <sennit/bootstrap/pmi.hpp>
#include <sennit/os/descriptor.hpp>

#include "targets.hpp"

#include <sys/socket.h>

#include <array>
#include <string>

namespace {

void converse(std::string_view replies) {
  std::array<int, 2> ends{};
  // Packets keep the replies apart, although all are sent before the first request.
  sennit::fuzz::require(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0, "the target has its sockets");
  const sennit::detail::descriptor launcher(ends[0]);
  const sennit::detail::descriptor rank(ends[1]);
  for (int count = 0; count < 32 && !replies.empty(); ++count) {
    const std::size_t length = std::min({replies.find('\n'), replies.size() - 1, std::size_t{3000}}) + 1;
    ::send(launcher.get(), replies.data(), length, MSG_DONTWAIT);
    replies.remove_prefix(length);
  }
  ::shutdown(launcher.get(), SHUT_WR);
  try {
    sennit::detail::pmi_exchange client(0, 2, rank.get(), sennit::detail::never);
    sennit::fuzz::require(client.all_gather("mine").size() == 2, "a gather gives an entry for each rank");
  } catch (const sennit::error&) {
    // The client may refuse whatever it likes.
  }
}

}  // namespace

void sennit::fuzz::pmi(std::string_view bytes) {
  converse(bytes);

  std::string decoded;
  for (std::string_view rest = bytes; !rest.empty();) {
    const std::string line = "cmd=get_result value=" + detail::encode_pmi_piece(rest, 1 + bytes.size() % 50) + "\n";
    const detail::pmi_piece kind = detail::decode_pmi_piece(detail::pmi_field(line, "value"), decoded);
    require(kind == (rest.empty() ? detail::pmi_piece::last : detail::pmi_piece::more), "a piece says if it is last");
  }
  require(decoded == bytes, "any bytes survive the launcher's text");
}
