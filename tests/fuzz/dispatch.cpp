// The engine, fed any frames by rank 1 while the user posts, cancels and tests. It may lose rank 1, but it must stay
// inside the user's buffers, end every request, and go on hearing rank 2.
#include "puppet.hpp"

#include <deque>
#include <vector>

namespace {

using namespace sennit;
using fuzz::puppet_strings;

void exercise(any_communicator& comm, fuzz::input& in, puppet_strings& strings, bool ordered,
              std::deque<std::vector<std::byte>>& buffers, std::vector<sennit::request>& requests) {
  std::uint32_t number = 0;
  for (int count = 0; count < 64 && !in.empty(); ++count) {
    const std::uint64_t action = in.number();
    const int tag = static_cast<int>(action >> 3 & 1);
    const auto buffer = [&]() -> auto& { return buffers.emplace_back(telling_number(in) % 2048); };
    switch (action % 8) {
      case 0: requests.push_back(comm.irecv(buffer(), {1, (action & 16) != 0 ? any_tag : tag})); break;
      case 1: requests.push_back(comm.isend(buffer(), {1, tag, send_mode((action >> 4) % 3)})); break;
      case 2:
        if (!requests.empty()) requests[action / 8 % requests.size()].cancel();
        break;
      case 3:
        strings.answer = static_cast<post>(action >> 3 & 3);
        strings.finishes = true;
        break;
      default: hear_frame(in, strings, ordered, number);
    }
    comm.progress();
  }
}

}  // namespace

void sennit::fuzz::dispatch(std::string_view bytes) {
  input in(bytes);
  const bool ordered = in.number() % 2 == 0;
  puppet_strings strings;
  std::deque<std::vector<std::byte>> buffers;
  {
    const options settings{.unexpected_bytes = 4000, .unmatched_offers = 8, .window_segments = 2};
    any_communicator comm = ordered ? any_communicator(communicator<puppet<true>>(mirrored_job(strings), settings))
                                    : any_communicator(communicator<puppet<false>>(mirrored_job(strings), settings));
    std::vector<request> requests;
    const auto lose_rank_one = [&] {
      strings.loses = true;
      comm.progress();
      strings.loses = false;
    };
    try {
      exercise(comm, in, strings, ordered, buffers, requests);
    } catch (...) {
      lose_rank_one();
      throw;
    }
    lose_rank_one();
    for (request& each : requests) require(each.test(), "every request ends once its peer is lost");

    strings.from = 2;
    strings.head_bytes = 0;
    strings.frame = frame_of(ordered, 0, detail::frame_header::make(detail::first_protocol_kind, 4, 7), 4);
    int value = 1;
    request honest = comm.irecv(value, {.from = 2});
    require(honest.test() && honest.wait().tag == 7 && value == 0, "another rank is still heard");
  }
  require(strings.regions == 0, "no region stays exposed");
}
