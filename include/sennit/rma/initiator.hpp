// The origin's side of accesses that no mapping serves: keeps only so many parts unanswered for each peer, and ends an
// access when its last part has ended. A get or put that fails is sent again as a message, so it is the owner that
// refuses an access, unless that is suspending.
#pragma once

#include <sennit/rma/job.hpp>
#include <sennit/rma/part_sender.hpp>
#include <sennit/rma/prompt_reader.hpp>

#include <memory>
#include <utility>
#include <vector>

namespace sennit::detail {

class initiator {
 public:
  // A put of one run and at most this many bytes is copied, so that its caller need not wait.
  static constexpr std::size_t short_put_bytes = 4 * kib;

  initiator(core& engine, label context) noexcept
      : engine_(engine), sender_(engine, context, on_transfer, on_message) {}

  [[nodiscard]] bool has_room(const peer& to) {
    const lane& traffic = lane_to(to);
    return traffic.waiting.empty() && traffic.load < unanswered_bytes;
  }

  // True if the whole access is done.
  [[nodiscard]] bool try_promptly(const remote_segment& segment, const access_order& order) {
    return prompt_reader::suits(segment, order) &&
           lane_to(*segment.owner).prompt.read(engine_, sender_, segment, order);
  }

  void note_late_answer(const peer& from) noexcept {
    const auto index = static_cast<std::size_t>(from.index);
    if (index < lanes_.size() && lanes_[index]) lanes_[index]->prompt.note_late_answer();
  }

  // Without a handle, the order is a short put and has_room() holds. Needs a push() afterwards.
  [[gnu::noinline]] void start(const remote_segment& segment, ledger& account, const access_order& order,
                               operation* handle) {
    lane& traffic = lane_to(*segment.owner);
    if (spare_jobs_.empty()) spare_jobs_.push_back(*jobs_.emplace_back(std::make_unique<access_job>(*this)));
    access_job& job = spare_jobs_.front();
    job.order = order;
    if (handle == nullptr && segment.allows_directly(access_verb::put)) {
      if (job.stage == nullptr) job.stage = shared_heap::of(*engine_.local.heap).allocate(short_put_bytes).data();
      job.order.near.reset(job.stage, job.order.near.read(job.stage, short_put_bytes));
    }
    job.give_up = [](access_job& ended) noexcept {
      ended.home.give_up(ended, ended.home.engine_.settings.cancel_timeout);
    };
    job.account = &account;
    job.segment = &segment;
    job.handle = handle;
    job.failure = errc::ok;
    job.why = nullptr;
    job.word_due = uses_word(order.verb);
    job.aborted = false;
    ++account.unsettled;
    if (handle != nullptr) {
      handle->now = stage::draining;
      handle->flags = compound;
      handle->parent = &job;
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

  // It waits for nothing. A job ends once the transport has let go of its parts.
  [[gnu::cold, gnu::noinline]] void revoke_all(const ledger& account) {
    for (const auto& job : jobs_) {
      if (job->account != &account || job->aborted) continue;
      job->fail(errc::revoked, communicator_revoked);
      job->unlink();
      job->parts.for_each([&](const access_part& part) {
        if (part.in != nullptr) interrupt(engine_, *part.in);
        if (part.out != nullptr && !is_transfer(part)) interrupt(engine_, *part.out);
      });
      if (job->parts.empty()) complete_job(*job);
    }
  }

  // A rank that suspends has no memory open, and would refuse these only after this one had suspended too.
  [[gnu::cold, gnu::noinline]] void refuse_unanswered(const peer& silent) {
    for (const auto& part : parts_) {
      if (part->in == nullptr || part->in->now != stage::posted || part->in->other != &silent) continue;
      part->job->fail(errc::access_denied, was_revoked);
      cancel(engine_, *part->in);
      if (part->out != nullptr) cancel(engine_, *part->out);
    }
  }

 private:
  struct lane {
    list<access_job> waiting;
    std::size_t load = 0;       // the charges of its parts
    std::size_t transfers = 0;  // those that are the transport's gets and puts
    prompt_reader prompt;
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
      if (job.segment->owner->lost()) job.fail(errc::peer_lost, nullptr);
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
      if (!sender_.launch(*part, traffic.transfers != 0)) return false;
    } catch (const std::exception&) {
      job.fail(errc::limit_exceeded, "this rank is out of memory");
      if (part == nullptr) return true;
      if (part->in != nullptr) cancel(engine_, *part->in);
    }
    part->unlink();
    job.parts.push_back(*part);
    traffic.load += part_charge(part->bytes);
    if (is_transfer(*part)) ++traffic.transfers;
    if (part->in == nullptr && part->out == nullptr) retire_part(*part);
    return true;
  }

  [[nodiscard]] static bool is_transfer(const access_part& part) noexcept {
    return part.out != nullptr && part.out->on_complete.call == on_transfer;
  }

  static void on_transfer(void* user_data, operation& op) noexcept {
    access_part& part = *static_cast<access_part*>(user_data);
    access_job& job = *part.job;
    initiator& self = job.home;
    const bool failed = op.rma_failed || op.result.error != errc::ok;
    --self.lane_to(*op.other).transfers;
    release_operation(self.engine_, *std::exchange(part.out, nullptr));
    try {
      if (failed && job.failure == errc::ok) self.sender_.send_run(part);
    } catch (const std::exception&) {
      job.fail(errc::limit_exceeded, "this rank is out of memory");
      if (part.in != nullptr) cancel(self.engine_, *part.in);
    }
    self.carry_on(part);
  }

  static void on_message(void* user_data, operation& op) noexcept {
    access_part& part = *static_cast<access_part*>(user_data);
    access_job& job = *part.job;
    core& engine = job.home.engine_;
    (op.sending ? part.out : part.in) = nullptr;
    if (op.result.error != errc::ok) {
      const bool too_long = op.result.error == errc::truncated;
      job.fail(too_long ? errc::io_error : op.result.error,
               too_long ? "a copy between its owner's host and device failed" : op.why);
      if (part.in != nullptr) cancel(engine, *part.in);
    } else if (!op.sending && op.result.bytes != op.data.size()) {
      job.fail(errc::access_denied, was_revoked);
    } else if (!op.sending && part.verb == access_verb::get && part.run == nullptr) {
      part.scatter_to.write(op.data.base(), part.bytes);
      if (part.scatter_to.failed()) job.fail(errc::io_error, device_copy_failed);
    } else if (!op.sending && job.order.fetched != nullptr) {
      *job.order.fetched = static_cast<std::int64_t>(std::uint64_t{part.word});
    }
    release_operation(engine, op);
    job.home.carry_on(part);
  }

  void carry_on(access_part& part) noexcept {
    access_job& job = *part.job;
    lane& traffic = lane_to(*job.segment->owner);
    if (part.in == nullptr && part.out == nullptr) retire_part(part);
    // One whose signal is still due goes ahead of those that came after it.
    if (job.parts.empty() && job.isolated() && !job.aborted) {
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
    lane_to(*part.job->segment->owner).load -= part_charge(part.bytes);
    if (!part.block.empty()) engine_.pool.give_back(part.block.data(), part.block.size());
    part.block = {};
    part.unlink();
    spare_parts_.push_back(part);
  }

  void complete_job(access_job& job) noexcept {
    ledger& account = *std::exchange(job.account, nullptr);
    if (job.failure != errc::ok) job.segment->trace_refusal(job.failure, job.why);
    const bool unheard = job.handle == nullptr || (job.handle->flags & detached) != 0;
    if (job.failure != errc::ok && unheard && account.failure == errc::ok) {
      account = {account.unsettled + 1, job.failure, job.why, job.segment};
    }
    --account.unsettled;
    spare_jobs_.push_back(job);
    if (job.handle == nullptr) return;
    job.handle->clear(compound);
    job.handle->parent = nullptr;
    if (job.failure != errc::ok) note_failure(*job.handle, job.failure, job.why);
    complete(engine_, *job.handle);
  }

  [[gnu::cold, gnu::noinline]] void give_up(access_job& job, duration patience) noexcept {
    lane& traffic = lane_to(*job.segment->owner);
    job.fail(errc::cancelled, nullptr);
    job.aborted = true;
    job.unlink();
    while (!job.parts.empty()) {
      access_part& part = job.parts.front();
      if (is_transfer(part)) --traffic.transfers;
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
  part_sender sender_;
  std::vector<std::unique_ptr<lane>> lanes_;  // by peer
  std::vector<std::unique_ptr<access_job>> jobs_;
  std::vector<std::unique_ptr<access_part>> parts_;
  list<access_job> spare_jobs_;
  list<access_part> spare_parts_;
};

}  // namespace sennit::detail
