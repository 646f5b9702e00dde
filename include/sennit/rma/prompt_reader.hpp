// Short gets of a neighbour's private memory. The kernel copies those without the owner's help, but an owner that is
// polling answers a message in a fraction of that time. So it is asked first. One that is silent is not asked again
// before its late answer has come, and then ever more rarely.
#pragma once

#include <sennit/request.hpp>
#include <sennit/rma/part_sender.hpp>

#include <algorithm>
#include <array>
#include <new>

namespace sennit::detail {

class prompt_reader {
 public:
  [[nodiscard]] static bool suits(const remote_segment& segment, const access_order& order) noexcept {
    return order.verb == access_verb::get && segment.access_gate != nullptr && order.near.size() != 0 &&
           order.near.size() <= longest_get && order.near.contiguous() && order.far.run() == order.far.size() &&
           segment.allows_directly(order.verb);
  }

  // False if the get is still to be made. An answer that comes later finds no receive, and is dropped.
  [[nodiscard]] bool read(core& engine, part_sender& sender, const remote_segment& segment, const access_order& order) {
    // An owner without credit could only offer its answer, and this rank would then depend on its next call.
    if (owes_answer_ || engine.facts.simulated || engine.waits.looks_once() || !engine.unexpected.empty()) return false;
    if (skips_ != 0) return --skips_, false;
    const bool answered = segment.owner->marker() == 0 && ask(engine, sender, segment, order);
    skips_ = pause_ = answered ? 0 : std::min(2 * pause_ + 1, longest_pause);
    return answered;
  }

  void note_late_answer() noexcept { owes_answer_ = false; }

 private:
  static constexpr std::size_t longest_get = kib;
  static constexpr int longest_pause = 1023;
  static constexpr int most_spins = 4;

  bool ask(core& engine, part_sender& sender, const remote_segment& segment, const access_order& order) {
    alignas(access_header) std::array<std::byte, sizeof(access_header) + sizeof(wire_extent)> question{};
    const label answer_label = sender.write_header(question.data(), segment, order, access_verb::get, 1);
    new (question.data() + sizeof(access_header))
        wire_extent{order.far.offset(), static_cast<std::uint32_t>(order.near.size())};
    peer& owner = *segment.owner;
    if (!engine.write_eager(owner, part_sender::request_label(segment), question, owner.rank)) return false;
    owes_answer_ = true;
    operation& answer = make_internal(engine, owner, answer_label, order.near, false, {});
    answer.flags = 0;
    const request cancels_it = request_access::pending(answer);
    start_receive(engine, answer);
    // The owner may be asking this rank at the same time.
    for (int left = most_spins; left != 0 && answer.now != stage::done && engine.spin(&answer); --left) {
      run_callbacks(engine, callbacks::library);
    }
    owes_answer_ = answer.now == stage::posted;
    return answer.now == stage::done && answer.result.error == errc::ok && answer.result.bytes == order.near.size();
  }

  int pause_ = 0;  // the gets that follow a question in vain without one of their own
  int skips_ = 0;  // those still to come
  bool owes_answer_ = false;
};

}  // namespace sennit::detail
