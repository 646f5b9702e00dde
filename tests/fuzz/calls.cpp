// An rpc, fed any calls and replies by rank 1 while it calls that rank itself. It must stay inside its buffers and
// limits, end every call, and keep nothing once rank 1 is lost.
#include <sennit/rpc.hpp>

#include "puppet.hpp"

#include <array>
#include <deque>
#include <string>
#include <vector>

namespace {

using namespace sennit;

constexpr std::size_t most_call_bytes = 20'000;
constexpr procedure<std::uint64_t(std::uint64_t)> next_number{"next"};
constexpr procedure<std::vector<int>(std::span<const int>, char, std::string)> join_ranges{"join"};
constexpr procedure<void(int)> keep_reply{"keep"};

// An eager message of a call, or the offer of one.
void hear_call_part(fuzz::input& in, fuzz::puppet_strings& strings) {
  const std::uint64_t choice = in.number();
  const std::uint64_t id = in.number() % 8;
  const bool is_reply = (choice & 8) != 0;
  const detail::label what = detail::with_tag(is_reply ? detail::replies_context(0) : detail::calls_context(0),
                                              call_tag(id, static_cast<detail::call_part>(choice % 8)));
  if ((choice & 16) != 0) {
    const auto header = detail::frame_header::make(detail::first_protocol_kind + 1, in.number(2), what);
    strings.frame = fuzz::frame_of(true, 0, header, 8 + sizeof(offer));
    strings.frame[detail::frame_header::bytes] = std::byte{1};
    return;
  }
  const std::array keys{next_number.key(), join_ranges.key(), keep_reply.key(), keep_reply.key() + 1};
  const std::array<little<std::uint64_t>, 2> head{id, keys[choice >> 5 & 3]};
  std::string payload(reinterpret_cast<const char*>(head.data()), (choice & 128) != 0 ? 0 : is_reply ? 8 : 16);
  payload += in.take(in.number());
  strings.frame =
      fuzz::frame_of(true, 0, detail::frame_header::make(detail::first_protocol_kind, payload.size(), what), 0);
  for (const char each : payload) strings.frame.push_back(static_cast<std::byte>(each));
}

}  // namespace

void sennit::fuzz::calls(std::string_view bytes) {
  input in(bytes);
  puppet_strings strings;
  any_communicator comm =
      communicator<puppet<true>>(mirrored_job(strings), {.unexpected_bytes = 40'000, .window_segments = 2});
  rpc own(comm, {.max_bytes = most_call_bytes, .max_open_calls = 3});
  std::vector<reply<void>> owed;
  std::size_t longest = 0;
  own.define(next_number, [](std::uint64_t number) { return number + 1; });
  own.define(join_ranges, [&](std::span<const int> numbers, char /*mark*/, const std::string& text) {
    longest = std::max(longest, numbers.size_bytes() + text.size());
    return numbers;
  });
  own.define(keep_reply, [&](reply<void> answer, int /*ignored*/) { owed.push_back(std::move(answer)); });

  std::deque<std::vector<int>> results;
  std::vector<request> requests;
  std::uint32_t number = 0;
  for (int count = 0; count < 64 && !in.empty(); ++count) {
    const std::uint64_t action = in.number();
    if (action % 8 == 0) {
      const std::string text(action / 8 * 300, 'x');
      requests.push_back(
          own.icall(join_ranges, {.to = 1}, into(results.emplace_back()), std::array{1}, 'm', text + ""));
    } else if (action % 8 == 1) {
      if (!requests.empty()) requests[action / 8 % requests.size()].cancel();
      if (!owed.empty()) owed.pop_back();
    } else if (action % 8 == 2) {
      strings.answer = static_cast<post>(action >> 3 & 3);
      strings.finishes = true;
    } else if (action % 8 == 3) {
      hear_frame(in, strings, true, number);
    } else {
      strings.head_bytes = 0;
      hear_call_part(in, strings);
    }
    comm.progress();
  }
  strings.loses = true;
  comm.progress();
  owed.clear();
  for (request& each : requests) {
    for (int look = 0; !each.test(); ++look) require(look < 1'000'000, "every call ends once its peer is lost");
  }
  for (const std::vector<int>& each : results) longest = std::max(longest, each.size() * sizeof(int));
  require(longest <= most_call_bytes, "nothing is allocated past max_bytes");
  detail::core& engine = *detail::communicator_access::ranks(comm).home;
  for (const detail::label context :
       {detail::calls_context(0), detail::replies_context(0), detail::parked_context(0)}) {
    // A server that has been busy for a few milliseconds pauses, so one step may not be enough.
    for (int look = 0; !engine.unexpected.has_none_for({detail::with_tag(context, any_tag), any_source}); ++look) {
      require(look < 1'000'000, "no message stays held");
      comm.progress();
    }
  }
}
