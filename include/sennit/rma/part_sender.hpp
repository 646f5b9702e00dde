// Cuts the next part off an access and sends it: by the transport's get or put where the key allows it and the run is
// long, and as a message otherwise. It keeps nothing of a part, whose operations end in the callbacks that it is given.
#pragma once

#include <sennit/rma/job.hpp>

#include <algorithm>
#include <climits>
#include <new>
#include <utility>

namespace sennit::detail {

class part_sender {
 public:
  using ending = void (*)(void* part, operation& ended);

  part_sender(core& engine, label context, ending on_transfer, ending on_message) noexcept
      : engine_(engine), context_(context), on_transfer_(on_transfer), on_message_(on_message) {}

  // With `may_wait` it answers false, having cut nothing, if the transport has no room.
  [[nodiscard]] bool launch(access_part& part, bool may_wait) {
    access_job& job = *part.job;
    access_order& order = job.order;
    const limits& link = job.segment->owner->link_limits();
    const std::size_t message_bytes = std::clamp(link.eager_bytes, least_lent_bytes, 128 * kib) - 64;
    // A signal needs a message anyway, which may as well bring the data.
    const bool one_message = job.word_due && order.near.size() <= message_bytes;
    part.verb = order.verb == access_verb::get ? access_verb::get : access_verb::put;
    part.offset = order.far.offset();
    part.run = order.near.on_device() ? order.near.base() + order.near.position() : order.near.piece().data();
    const bool direct = job.segment->allows_directly(part.verb) && !one_message && link.rma_bytes != 0;
    part.bytes = common_run(order, direct ? std::min(link.rma_bytes, max_part_bytes) : message_bytes);
    const bool to_the_end = part.bytes == order.near.remaining();
    if (direct && part.bytes != 0 && (to_the_end || part.bytes >= std::min(least_direct_bytes, link.rma_bytes))) {
      const post outcome = transfer(part);
      if (outcome == post::again && may_wait) return false;
      if (outcome == post::again || outcome == post::failed) send_run(part);
    } else if (part.bytes >= least_lent_bytes - 64 || (to_the_end && part.verb == access_verb::get)) {
      add_word_if_last(part);
      send_run(part);
    } else {
      send_packed(part, message_bytes);
      return true;
    }
    order.near.advance(part.bytes);
    order.far.advance(part.bytes);
    return true;
  }

  [[gnu::noinline]] void send_run(access_part& part) {
    const cursor& near = part.job->order.near;
    part.request_bytes = sizeof(access_header) + sizeof(wire_extent);
    const std::size_t room = part.request_bytes + (near.on_device() ? part.bytes : 0);
    part.block = {take_block(engine_, room), room};
    new (part.block.data() + sizeof(access_header)) wire_extent{part.offset, static_cast<std::uint32_t>(part.bytes)};
    if (near.on_device()) {
      cursor place = near;
      place.seek(static_cast<std::size_t>(std::exchange(part.run, nullptr) - near.base()));
      if (!pass_through_block(part, place)) return;
    }
    send_request(part, 1);
  }

  // Gives the label that the answer will have.
  label write_header(std::byte* place, const remote_segment& segment, const access_order& order, access_verb verb,
                     std::size_t extents) noexcept {
    last_tag_ = last_tag_ % INT_MAX + 1;
    new (place) access_header{segment.serial,
                              order.word_offset,
                              order.operand,
                              order.expected,
                              segment.key.grant,
                              context_of(context_),
                              static_cast<std::uint32_t>(last_tag_),
                              static_cast<std::uint16_t>(extents),
                              static_cast<std::uint16_t>(verb)};
    return with_tag(context_, last_tag_);
  }

  [[nodiscard]] static label request_label(const remote_segment& segment) noexcept {
    return with_tag(context_label(segment.key.context), request_tag);
  }

 private:
  // Shorter runs are packed into messages, many at a time.
  static constexpr std::size_t least_direct_bytes = kib;
  // From here on a message takes its data from where it lies.
  static constexpr std::size_t least_lent_bytes = 8 * kib;

  // How many bytes follow each other on both sides.
  [[nodiscard]] static std::size_t common_run(const access_order& order, std::size_t most) noexcept {
    most = std::min(most, order.far.run());
    if (order.near.on_device()) return most;
    const mutable_bytes first = order.near.piece();
    std::size_t bytes = first.size();
    if (bytes >= most) return most;
    for (cursor ahead = order.near; bytes < most; bytes += ahead.piece().size()) {
      ahead.advance(ahead.piece().size());
      if (ahead.piece().data() != first.data() + bytes) break;
    }
    return std::min(bytes, most);
  }

  // The signal may travel with data only if no other part is still on its way.
  static void add_word_if_last(access_part& part) noexcept {
    access_job& job = *part.job;
    if (!job.word_due || !job.parts.empty() || part.bytes != job.order.near.remaining()) return;
    part.verb = job.order.verb;
    job.word_due = false;
  }

  [[gnu::noinline]] post transfer(access_part& part) {
    const remote_segment& segment = *part.job->segment;
    peer& to = *segment.owner;
    const mutable_bytes near(part.run, part.bytes);
    operation& op = make_internal(engine_, to, with_tag(context_, request_tag), {part.run, part.bytes},
                                  part.verb == access_verb::put, {on_transfer_, &part});
    begin_transfer(engine_, op, to, stage::closing);
    op.exposed_to = &to;
    op.rights = access_rights::local;
    cursor& whole = part.job->order.near;
    const device_place* const device = whole.on_device() ? &whole.device() : nullptr;
    op.exposed = (device == nullptr && engine_.registrations &&
                  engine_.registrations->lend(op, to, near, access_rights::local)) ||
                 ask_transport(engine_, to,
                               {.what = memory_call::verb::expose, .near = near, .own = &op.memory, .device = device});
    post outcome = post::failed;
    if (op.exposed && (segment.access_gate == nullptr || segment.access_gate->enter(segment.serial, segment.process))) {
      memory_call call{op.sending ? memory_call::verb::put : memory_call::verb::get,
                       near,
                       &op.memory,
                       &segment.key.memory,
                       part.offset,
                       transfer_token{op.id}};
      outcome = engine_.call_memory(to, call);
      if (segment.access_gate != nullptr) segment.access_gate->leave();
    }
    if (outcome != post::pending) {
      release_operation(engine_, op);
      return outcome;
    }
    op.in_flight = 1;
    part.out = &op;
    if (engine_.facts.bundles) engine_.work.note_bundled();
    if (!to.watched()) want_watched(engine_, to);
    return outcome;
  }

  [[gnu::noinline]] void send_packed(access_part& part, std::size_t message_bytes) {
    access_order& order = part.job->order;
    std::size_t extents = 0;
    part.bytes = 0;
    for (far_walk ahead = order.far;
         ahead.run() != 0 && part.bytes + (extents + 1) * sizeof(wire_extent) < message_bytes;) {
      const std::size_t bytes = std::min(ahead.run(), message_bytes - part.bytes - ++extents * sizeof(wire_extent));
      part.bytes += bytes;
      ahead.advance(bytes);
    }
    const std::size_t preamble = sizeof(access_header) + extents * sizeof(wire_extent);
    part.run = nullptr;
    part.block = {take_block(engine_, preamble + part.bytes), preamble + part.bytes};
    std::byte* at = part.block.data() + sizeof(access_header);
    for (std::size_t left = part.bytes; left != 0; at += sizeof(wire_extent)) {
      const std::size_t bytes = std::min(order.far.run(), left);
      new (at) wire_extent{order.far.offset(), static_cast<std::uint32_t>(bytes)};
      order.far.advance(bytes);
      left -= bytes;
    }
    add_word_if_last(part);
    part.request_bytes = preamble;
    if (pass_through_block(part, order.near)) send_request(part, extents);
  }

  // The part's data lies in its block, behind the request. False, with the job failed, if it could not be copied there.
  [[nodiscard]] static bool pass_through_block(access_part& part, cursor& near) noexcept {
    if (part.verb == access_verb::get) {
      part.scatter_to = near;
      near.advance(part.bytes);
    } else {
      part.request_bytes += near.read(part.block.data() + part.request_bytes, part.bytes);
    }
    if (near.failed()) part.job->fail(errc::io_error, device_copy_failed);
    return !near.failed();
  }

  // The answer's receive is posted first, so an answer that finds none is known to be stale.
  void send_request(access_part& part, std::size_t extents) {
    const remote_segment& segment = *part.job->segment;
    if (segment.owner->marker() != 0) return part.job->fail(errc::access_denied, was_revoked);  // it is suspending
    const label answer_label = write_header(part.block.data(), segment, part.job->order, part.verb, extents);
    cursor request(part.block.data(), part.request_bytes);
    cursor answer(&part.word, sizeof part.word);
    if (part.verb == access_verb::get) {
      answer.reset(part.run != nullptr ? part.run : part.block.data() + part.request_bytes, part.bytes);
    } else if (part.run != nullptr) {
      part.pieces = {{{part.block.data(), part.request_bytes}, {part.run, part.bytes}}};
      request = cursor(part.pieces.data(), 2, part.request_bytes + part.bytes);
    }
    part.in = &make_internal(engine_, *segment.owner, answer_label, answer, false, {on_message_, &part});
    start_receive(engine_, *part.in);
    part.out = send_internal(engine_, *segment.owner, request_label(segment), request, {on_message_, &part});
  }

  core& engine_;
  label context_;
  ending on_transfer_;
  ending on_message_;
  int last_tag_ = 0;
};

}  // namespace sennit::detail
