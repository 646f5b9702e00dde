// The origin's side of accesses that no mapping serves. Each is cut into parts, which go by the transport's get and put
// where the key allows it and the runs are long, and as messages otherwise. A get or put that fails is sent again as a
// message, so it is always the owner that refuses an access.
#pragma once

#include <sennit/rma/job.hpp>

#include <algorithm>
#include <climits>
#include <cstring>
#include <memory>
#include <utility>
#include <vector>

namespace sennit::detail {

class courier {
 public:
  // A put of one run and at most this many bytes is copied, so that its caller need not wait.
  static constexpr std::size_t short_put_bytes = 4 * kib;

  courier(core& engine, label context) noexcept : engine_(engine), context_(context) {}

  [[nodiscard]] bool has_room(const peer& to) {
    const lane& traffic = lane_to(to);
    return traffic.waiting.empty() && traffic.load < unanswered_bytes;
  }

  // Without a handle, the order is a short put and has_room() holds. Needs a push() afterwards.
  [[gnu::noinline]] void start(const passage& way, ledger& account, const access_order& order, operation* handle) {
    lane& traffic = lane_to(*way.owner);
    if (spare_jobs_.empty()) spare_jobs_.push_back(*jobs_.emplace_back(std::make_unique<access_job>(*this)));
    access_job& job = spare_jobs_.front();
    job.order = order;
    if (handle == nullptr && way.allows_directly(access_verb::put)) {
      if (job.stage == nullptr) job.stage = shared_heap::of(*engine_.heap).allocate(short_put_bytes).data();
      job.order.near.reset(job.stage, job.order.near.read(job.stage, short_put_bytes));
    }
    job.give_up = [](access_job& ended) noexcept {
      ended.home.give_up(ended, ended.home.engine_.settings.cancel_timeout);
    };
    job.account = &account;
    job.way = &way;
    job.handle = handle;
    job.failure = errc::ok;
    job.why = nullptr;
    job.word_due = uses_word(order.verb);
    job.forsaken = false;
    ++account.unsettled;
    if (handle != nullptr) {
      handle->now = stage::draining;
      handle->duties = takes_many;
      handle->many = &job;
    }
    job.unlink();
    traffic.waiting.push_back(job);
    pump(traffic);
  }

  [[gnu::cold, gnu::noinline]] void give_up_all(const ledger& account, duration patience) noexcept {
    // NOLINTNEXTLINE(modernize-loop-convert): a callback may add jobs while one is given up
    for (std::size_t index = 0; index < jobs_.size(); ++index) {
      if (jobs_[index]->account == &account) give_up(*jobs_[index], patience);
    }
  }

 private:
  // Shorter runs are packed into messages, many at a time.
  static constexpr std::size_t least_direct_bytes = kib;
  // From here on a message takes its data from where it lies.
  static constexpr std::size_t least_lent_bytes = 8 * kib;

  struct lane {
    list<access_job> waiting;
    std::size_t load = 0;       // the charges of its parts
    std::size_t transfers = 0;  // those that are the transport's gets and puts
  };

  lane& lane_to(const peer& to) {
    const auto index = static_cast<std::size_t>(to.index);
    if (lanes_.size() <= index) lanes_.resize(index + 1);
    if (!lanes_[index]) lanes_[index] = std::make_unique<lane>();
    return *lanes_[index];
  }

  [[gnu::noinline]] void pump(lane& traffic) noexcept {
    while (!traffic.waiting.empty()) {
      access_job& job = traffic.waiting.front();
      if (job.way->owner->lost) job.fail(errc::peer_lost, nullptr);
      if (!job.has_more()) {
        job.unlink();
        if (job.parts.empty()) complete_job(job);
      } else if (traffic.load >= unanswered_bytes || !issue(traffic, job)) {
        return;
      }
    }
  }

  // False if the transport has no room, and the end of an earlier transfer will bring the caller back.
  bool issue(lane& traffic, access_job& job) noexcept {
    access_part* part = nullptr;
    try {
      if (spare_parts_.empty()) spare_parts_.push_back(*parts_.emplace_back(std::make_unique<access_part>()));
      part = &spare_parts_.front();
      part->job = &job;
      if (!launch(traffic, *part)) return false;
    } catch (const std::exception&) {
      job.fail(errc::limit_exceeded, "this rank is out of memory");
      if (part == nullptr) return true;
      if (part->in != nullptr) cancel(engine_, *part->in);
    }
    part->unlink();
    job.parts.push_back(*part);
    traffic.load += part_charge(part->bytes);
    if (part->in == nullptr && part->out == nullptr) retire_part(*part);
    return true;
  }

  bool launch(lane& traffic, access_part& part) {
    access_job& job = *part.job;
    access_order& order = job.order;
    const limits& link = job.way->owner->link_limits;
    const std::size_t message_bytes = std::clamp(link.eager_bytes, least_lent_bytes, 128 * kib) - 64;
    // A signal needs a message anyway, which may as well bring the data.
    const bool one_message = job.word_due && order.near.size() <= message_bytes;
    part.verb = order.verb == access_verb::get ? access_verb::get : access_verb::put;
    part.offset = order.far.offset();
    part.run = order.near.piece().data();
    const bool direct = job.way->allows_directly(part.verb) && !one_message && link.rma_bytes != 0;
    part.bytes = common_run(order, direct ? std::min(link.rma_bytes, max_part_bytes) : message_bytes);
    const bool to_the_end = part.bytes == order.near.remaining();
    if (direct && part.bytes != 0 && (to_the_end || part.bytes >= std::min(least_direct_bytes, link.rma_bytes))) {
      const post outcome = transfer(traffic, part);
      if (outcome == post::again && traffic.transfers != 0) return false;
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

  // How many bytes follow each other on both sides.
  [[nodiscard]] static std::size_t common_run(const access_order& order, std::size_t most) noexcept {
    most = std::min(most, order.far.run());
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

  [[gnu::noinline]] post transfer(lane& traffic, access_part& part) {
    const passage& way = *part.job->way;
    peer& to = *way.owner;
    const mutable_bytes near(part.run, part.bytes);
    operation& op = make_errand(engine_, to, with_tag(context_, request_tag), {part.run, part.bytes},
                                part.verb == access_verb::put, {on_transfer, &part});
    meet_peer(op, to, stage::closing);
    op.exposed_to = &to;
    op.rights = access_rights::local;
    op.exposed = (engine_.registrations && engine_.registrations->lend(op, to, near, access_rights::local)) ||
                 ask_transport(engine_, to, {.what = memory_call::verb::expose, .near = near, .own = &op.memory});
    post outcome = post::failed;
    if (op.exposed && (way.door == nullptr || way.door->enter(way.serial, way.process))) {
      memory_call call{op.sending ? memory_call::verb::put : memory_call::verb::get,
                       near,
                       &op.memory,
                       &way.key.memory,
                       part.offset,
                       transfer_token{op.id}};
      outcome = engine_.call_memory(to, call);
      if (way.door != nullptr) way.door->leave();
    }
    if (outcome != post::pending) {
      release_slowly(engine_, op);
      return outcome;
    }
    op.in_flight = 1;
    part.out = &op;
    ++traffic.transfers;
    engine_.unflushed = engine_.facts.bundles;
    if (to.needs_care) want_watched(engine_, to);
    return outcome;
  }

  [[gnu::noinline]] void send_run(access_part& part) {
    part.request_bytes = sizeof(access_header) + sizeof(wire_extent);
    part.block = {take_block(engine_, part.request_bytes), part.request_bytes};
    new (part.block.data() + sizeof(access_header)) wire_extent{part.offset, static_cast<std::uint32_t>(part.bytes)};
    send_request(part, 1);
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
    if (part.verb == access_verb::get) {
      part.scatter_to = order.near;
      order.near.advance(part.bytes);
      part.request_bytes = preamble;
    } else {
      part.request_bytes = preamble + order.near.read(at, part.bytes);
    }
    send_request(part, extents);
  }

  // The answer's receive is posted first, so an answer that finds none is known to be stale.
  void send_request(access_part& part, std::size_t extents) {
    const passage& way = *part.job->way;
    const access_order& order = part.job->order;
    last_tag_ = last_tag_ % INT_MAX + 1;
    new (part.block.data()) access_header{way.serial,
                                          order.word_offset,
                                          order.operand,
                                          order.expected,
                                          way.key.grant,
                                          context_of(context_),
                                          static_cast<std::uint32_t>(last_tag_),
                                          static_cast<std::uint16_t>(extents),
                                          static_cast<std::uint16_t>(part.verb)};
    cursor request(part.block.data(), part.request_bytes);
    cursor answer(&part.word, sizeof part.word);
    if (part.verb == access_verb::get) {
      answer.reset(part.run != nullptr ? part.run : part.block.data() + part.request_bytes, part.bytes);
    } else if (part.run != nullptr) {
      part.pieces = {{{part.block.data(), part.request_bytes}, {part.run, part.bytes}}};
      request = cursor(part.pieces.data(), 2, part.request_bytes + part.bytes);
    }
    part.in = &make_errand(engine_, *way.owner, with_tag(context_, last_tag_), answer, false, {on_message, &part});
    start_receive(engine_, *part.in);
    const label what = with_tag(context_label(way.key.context), request_tag);
    part.out = send_errand(engine_, *way.owner, what, request, {on_message, &part});
  }

  static void on_transfer(void* context, operation& op) noexcept {
    access_part& part = *static_cast<access_part*>(context);
    access_job& job = *part.job;
    courier& self = job.home;
    const bool failed = op.rma_failed || op.result.error != errc::ok;
    --self.lane_to(*op.other).transfers;
    release_slowly(self.engine_, *std::exchange(part.out, nullptr));
    try {
      if (failed && job.failure == errc::ok) self.send_run(part);
    } catch (const std::exception&) {
      job.fail(errc::limit_exceeded, "this rank is out of memory");
      if (part.in != nullptr) cancel(self.engine_, *part.in);
    }
    self.carry_on(part);
  }

  static void on_message(void* context, operation& op) noexcept {
    access_part& part = *static_cast<access_part*>(context);
    access_job& job = *part.job;
    core& engine = job.home.engine_;
    (op.sending ? part.out : part.in) = nullptr;
    if (op.result.error != errc::ok) {
      job.fail(op.result.error, op.why);
      if (part.in != nullptr) cancel(engine, *part.in);
    } else if (!op.sending && op.result.bytes != op.data.size()) {
      job.fail(errc::access_denied, was_revoked);
    } else if (!op.sending && part.verb == access_verb::get && part.run == nullptr) {
      part.scatter_to.write(op.data.base(), part.bytes);
    } else if (!op.sending && job.order.fetched != nullptr) {
      *job.order.fetched = static_cast<std::int64_t>(std::uint64_t{part.word});
    }
    release_slowly(engine, op);
    job.home.carry_on(part);
  }

  void carry_on(access_part& part) noexcept {
    access_job& job = *part.job;
    lane& traffic = lane_to(*job.way->owner);
    if (part.in == nullptr && part.out == nullptr) retire_part(part);
    // One whose signal is still due goes ahead of those that came after it.
    if (job.parts.empty() && job.isolated() && !job.forsaken) {
      if (!job.has_more()) {
        complete_job(job);
      } else if (traffic.waiting.empty()) {
        traffic.waiting.push_back(job);
      } else {
        job.insert_before(traffic.waiting.front());
      }
    }
    pump(traffic);
    send_what_waits(engine_);
  }

  void retire_part(access_part& part) noexcept {
    lane_to(*part.job->way->owner).load -= part_charge(part.bytes);
    if (!part.block.empty()) engine_.pool.give_back(part.block.data(), part.block.size());
    part.block = {};
    part.unlink();
    spare_parts_.push_back(part);
  }

  void complete_job(access_job& job) noexcept {
    ledger& account = *std::exchange(job.account, nullptr);
    const bool unheard = job.handle == nullptr || (job.handle->duties & detached) != 0;
    if (job.failure != errc::ok && unheard && account.failure == errc::ok) {
      account = {account.unsettled + 1, job.failure, job.why, job.way};
    }
    --account.unsettled;
    spare_jobs_.push_back(job);
    if (job.handle == nullptr) return;
    job.handle->duties &= static_cast<std::uint8_t>(~takes_many);
    job.handle->many = nullptr;
    if (job.failure != errc::ok) note_failure(*job.handle, job.failure, job.why);
    complete(engine_, *job.handle);
  }

  [[gnu::cold, gnu::noinline]] void give_up(access_job& job, duration patience) noexcept {
    lane& traffic = lane_to(*job.way->owner);
    job.fail(errc::cancelled, nullptr);
    job.forsaken = true;
    job.unlink();
    while (!job.parts.empty()) {
      access_part& part = job.parts.front();
      if (part.out != nullptr && part.out->on_complete.call == on_transfer) --traffic.transfers;
      silence(part.out);
      silence(part.in);
      recall(engine_, std::exchange(part.out, nullptr), patience);
      recall(engine_, std::exchange(part.in, nullptr), patience);
      retire_part(part);
    }
    complete_job(job);
    pump(traffic);
    send_what_waits(engine_);
  }

  core& engine_;
  label context_;
  int last_tag_ = 0;
  std::vector<std::unique_ptr<lane>> lanes_;  // by peer
  std::vector<std::unique_ptr<access_job>> jobs_;
  std::vector<std::unique_ptr<access_part>> parts_;
  list<access_job> spare_jobs_;
  list<access_part> spare_parts_;
};

}  // namespace sennit::detail
