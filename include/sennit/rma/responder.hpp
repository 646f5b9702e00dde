// The target's side of accesses that come as messages. A request is checked and applied whole, in one step, and no
// operation ever points into a region, so revoking one has nothing here to wait for.
#pragma once

#include <sennit/rma/grants.hpp>
#include <sennit/rma/initiator.hpp>

#include <cstring>
#include <optional>
#include <span>
#include <vector>

namespace sennit::detail {

class responder {
 public:
  responder(core& engine, label context, const grant_table& grants, initiator& origin) noexcept
      : engine_(engine), context_(context), grants_(grants), origin_(origin) {}

  // Takes every message of the context out of the matcher. An answer is there only if its access was given up.
  [[gnu::noinline]] void look() {
    while (auto* message =
               static_cast<held_message*>(engine_.unexpected.find({with_tag(context_, any_tag), any_source}))) {
      engine_.unexpected.remove(*message);
      const envelope& head = message->head;
      peer& from = engine_.peers.at(head.from);
      if (head.bytes > max_request_bytes) refuse_peer(from);
      if (tag_of(message->key.what) != request_tag) {
        origin_.note_late_answer(from);
      } else if (!from.lost()) {
        if (!head.plain || !head.carries || from.incoming.held == message) {
          if (fetch(from, *message)) continue;
        } else {
          serve(from, {message->payload(), head.bytes});
        }
      }
      discard_held(engine_, *message);
    }
    send_what_waits(engine_);
  }

 private:
  // Far more than an origin keeps unanswered, since it forgets the parts that it gives up.
  static constexpr std::size_t most_for_one_peer = 32 * unanswered_bytes;

  void refuse_peer(peer& from) { lose_to_bad_frame(engine_, from, "a one-sided request that breaks the rules"); }

  // Null, with the peer lost, if it has asked for too much.
  std::byte* reserve(peer& from, std::size_t bytes) {
    if (held_.size() < engine_.peers.numbers()) held_.resize(engine_.peers.numbers());
    std::size_t& held = held_[static_cast<std::size_t>(from.index)];
    void* const block = held < most_for_one_peer ? engine_.pool.take(bytes) : nullptr;
    if (block == nullptr) lose(engine_, from, "this rank ran out of memory for its one-sided accesses");
    if (block != nullptr) held += part_charge(bytes);
    return static_cast<std::byte*>(block);
  }

  void give_back(const peer& from, const cursor& block) noexcept {
    held_[static_cast<std::size_t>(from.index)] -= part_charge(block.size());
    engine_.pool.give_back(block.base(), block.size());
  }

  // For a request that is not all here yet.
  bool fetch(peer& from, held_message& message) {
    std::byte* const block = reserve(from, message.head.bytes);
    if (block == nullptr) return false;
    const cursor room(block, message.head.bytes);
    deliver_held(engine_, message, make_internal(engine_, from, message.key.what, room, false, {on_done, this}));
    return true;
  }

  static void on_done(void* user_data, operation& op) {
    responder& self = *static_cast<responder*>(user_data);
    peer& other = *op.other;
    const cursor block = op.data;
    const bool whole_request = !op.sending && op.result.error == errc::ok && !self.engine_.life.closing();
    release_operation(self.engine_, op);
    if (whole_request) self.serve(other, {block.base(), block.size()});
    self.give_back(other, block);
    if (whole_request) send_what_waits(self.engine_);
  }

  [[gnu::noinline]] void serve(peer& from, bytes_view request) {
    access_header head{};
    if (request.size() < sizeof head) return refuse_peer(from);
    std::memcpy(static_cast<void*>(&head), request.data(), sizeof head);
    const std::size_t preamble = sizeof head + head.extents * sizeof(wire_extent);
    if (head.verb > static_cast<unsigned>(access_verb::compare_swap) || request.size() < preamble) {
      return refuse_peer(from);
    }
    const auto verb = static_cast<access_verb>(std::uint16_t{head.verb});
    const std::span extents(reinterpret_cast<const wire_extent*>(request.data() + sizeof head), head.extents);
    const bytes_view data = request.subspan(preamble);
    std::size_t bytes = 0;
    for (const wire_extent& each : extents) bytes += each.bytes;
    const bool gets = verb == access_verb::get;
    if (bytes > max_part_bytes || data.size() != (gets ? 0 : bytes)) return refuse_peer(from);

    const grant* const target = grants_.find(head.grant, head.serial, from);
    const bool allowed = target != nullptr && allows(*target, verb, head.word_offset, extents);
    const std::size_t answer_bytes = !allowed ? 0 : gets ? bytes : sizeof(std::uint64_t);
    std::byte* block = reserve(from, answer_bytes);
    if (block == nullptr) return;
    cursor answer(block, answer_bytes);
    if (allowed && !apply(target->memory, head, extents, data, block)) [[unlikely]] {
      give_back(from, answer);
      if ((block = reserve(from, answer_bytes + 1)) == nullptr) return;
      answer.reset(std::memset(block, 0, answer_bytes + 1), answer_bytes + 1);
    }
    const label what = with_tag(context_label(head.reply_context), static_cast<int>(head.reply_tag & INT_MAX));
    if (send_internal(engine_, from, what, answer, {on_done, this}) == nullptr) give_back(from, answer);
  }

  // False if a copy on the device has failed.
  [[nodiscard]] static bool apply(const open_memory& memory, const access_header& head,
                                  std::span<const wire_extent> extents, bytes_view data, std::byte* answer) noexcept {
    const auto verb = static_cast<access_verb>(std::uint16_t{head.verb});
    const bool gets = verb == access_verb::get;
    std::size_t done = 0;
    for (const wire_extent& each : extents) {
      if (!(gets ? memory.read(each.offset, {answer + done, each.bytes})
                 : memory.write(each.offset, data.subspan(done, each.bytes)))) {
        return false;
      }
      done += each.bytes;
    }
    const std::optional<std::uint64_t> word =
        uses_word(verb) ? memory.apply(verb, head.word_offset, head.operand, head.expected) : 0;
    if (word && !gets) store_little(answer, verb == access_verb::put_signal ? 0 : *word);
    return word.has_value();
  }

  [[nodiscard]] static bool allows(const grant& target, access_verb verb, std::uint64_t word_offset,
                                   std::span<const wire_extent> extents) noexcept {
    const std::size_t size = target.key.bytes;
    bool allowed = (target.key.rights & rights_for(verb)) == rights_for(verb);
    if (uses_word(verb))
      allowed = allowed && fits(word_offset, 8, size) && (target.key.misalignment + word_offset) % 8 == 0;
    for (const wire_extent& each : extents) allowed = allowed && fits(each.offset, each.bytes, size);
    return allowed;
  }

  core& engine_;
  label context_;
  const grant_table& grants_;
  initiator& origin_;
  std::vector<std::size_t> held_;  // by peer, as charges
};

}  // namespace sennit::detail
