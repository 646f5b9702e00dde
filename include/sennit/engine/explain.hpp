// Puts the engine's state into words: for dump(), and for the errors of failed and overdue operations.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/error.hpp>
#include <sennit/engine/core.hpp>
#include <sennit/engine/recovery/barred.hpp>
#include <sennit/engine/route/unfinished.hpp>

#include <string>

namespace sennit::detail {

[[noreturn, gnu::cold]] void throw_failure(const char* call, const operation& op);

// Ranks in the headings are those of the job.
[[nodiscard, gnu::cold]] std::string dump(core& engine);

[[noreturn, gnu::cold]] void throw_overdue(const char* call, const operation& op,
                                           const char* lead = "timed out, and left pending ");

}  // namespace sennit::detail

#if SENNIT_DEFINITIONS
SENNIT_COLD_BEGIN
namespace sennit::detail {

[[nodiscard]] inline const char* purpose_of(label what) noexcept {
  return (what & call_bit) != 0 ? " (of a remote call)" : context_of(what) % 2 != 0 ? " (of a collective)" : "";
}

// "the receive from any rank with tag 7"
[[gnu::cold, gnu::noinline]] inline void name_operation(std::string& out, const operation& op) {
  if ((op.flags & compound) != 0 && (op.key.what & call_bit) != 0)
    return append(out, {"the call of \"", op.method, "\" to rank ", op.result.source});
  if (op.sending && tag_of(op.key.what) == any_tag)
    return append(out, {"the one-sided access to rank ", op.result.source});
  const int tag =
      op.sending || op.now == stage::posted || op.result.error != errc::truncated ? tag_of(op.key.what) : op.result.tag;
  append(out, {op.sending ? "the send to " : "the receive from "});
  op.result.source == any_source ? append(out, {"any rank"}) : append(out, {"rank ", op.result.source});
  tag == any_tag ? append(out, {" with any tag"}) : append(out, {" with tag ", tag});
}

[[gnu::noinline]] SENNIT_DECL void throw_failure(const char* call, const operation& op) {
  if ((op.flags & collective_call) != 0) op.parent->raise(call);
  std::string out = text({call, ": "});
  name_operation(out, op);
  const errc outcome = op.result.error;
  if (outcome == errc::truncated && (op.flags & compound) == 0) {
    append(out, {" was truncated: the message has ", op.message_bytes, " bytes and the buffer holds ", op.result.bytes,
                 ". The rest was dropped."});
  } else if (outcome == errc::revoked && op.why == nullptr) {
    append(out, {" failed: ", op.owner != nullptr ? why_revoked(*op.owner) : "its communicator was revoked"});
  } else if (outcome == errc::peer_lost && op.why == nullptr) {
    append(out, {" failed: rank ", op.result.source, " on ", op.other->host(), " is lost: ", op.other->cause()});
  } else {
    append(out, {outcome == errc::cancelled ? " was cancelled" : " failed", op.why != nullptr ? ": " : "",
                 op.why != nullptr ? op.why : ""});
    if (op.why == nullptr && outcome != errc::cancelled) append(out, {": ", to_string(outcome)});
  }
  throw error(outcome, out);
}

[[gnu::cold, gnu::noinline]] inline void describe_pending(std::string& out, const core& engine, const operation& op) {
  if ((op.flags & collective_call) != 0) return op.parent->explain(out);
  name_operation(out, op);
  if ((op.flags & compound) != 0 && (op.key.what & call_bit) != 0) return append(out, {": no reply has come\n"});
  append(out, {purpose_of(op.key.what), ", ", op.data.size(), " bytes: "});
  if (op.now == stage::posted) return append(out, {"no message has matched it\n"});
  if (op.now == stage::draining)
    return append(out, {op.sending ? "waits for that rank\n" : "waits for the messages that it has taken\n"});
  if (op.now == stage::queued)
    return append(out,
                  {op.other->backlogs.find(without_tag(op.key.what)) != nullptr ? "waits for credit\n" : "queued\n"});
  if (op.now == stage::closing) return append(out, {"waits for its buffer or for room to answer\n"});
  if (op.sending && op.now == stage::active && op.partner == 0)
    return append(out, {"offered; no receive has answered\n"});
  append(out, {op.moved, " bytes moved in frames by ", engine.protocol_name(op.other->route(), op.protocol),
               awaits_only_finish(op) ? ", which has the whole message but has not called port.finish()\n" : "\n"});
}

// Lists the first few of each kind. With a null `other`, the receives from any rank.
[[gnu::cold, gnu::noinline]] inline void describe_waiting(std::string& out, core& engine, const peer* other) {
  constexpr std::size_t shown = 8;
  std::size_t pending = 0;
  for (std::size_t index = 0; index < engine.operations.size(); ++index) {
    const operation& op = engine.operations[index];
    const bool posted_here = op.now == stage::posted &&
                             (other == nullptr || other == &engine.peers.by_rank(other->rank)) &&
                             op.key.source == (other != nullptr ? other->rank : any_source);
    if ((!posted_here && !(op.with_peer() && op.other == other)) || ++pending > shown) continue;
    append(out, {"  pending: "});
    describe_pending(out, engine, op);
  }
  if (pending > shown) append(out, {"  and ", pending - shown, " more pending operations\n"});
  if (other == nullptr) return;
  if (!other->control.empty()) append(out, {"  ", other->control.size(), " control packets are queued\n"});
  if (other->budget.held().empty()) return;
  std::size_t held = 0;
  engine.unexpected.for_each([&](const unexpected_node& node) {
    const envelope& head = static_cast<const held_message&>(node).head;
    if (head.from != other->index || ++held > shown) return;
    append(out, {"  unexpected: tag ", tag_of(node.key.what), ", ", head.bytes, " bytes",
                 head.carries ? "" : ", offered", purpose_of(node.key.what), "\n"});
  });
  if (held > shown) append(out, {"  and ", held - shown, " more unexpected messages\n"});
}

// "rank 3", or "rank 3 (context 1 of 4)"
[[gnu::cold, gnu::noinline]] inline void name_peer(std::string& out, const core& engine, const peer& other) {
  int position = 0;
  int count = 0;
  for (const peer* each = &engine.peers.by_rank(other.rank); each != nullptr; each = each->next_endpoint(), ++count) {
    if (each == &other) position = count;
  }
  append(out, {"rank ", other.rank});
  if (count > 1) append(out, {" (context ", position, " of ", count, ")"});
}

[[gnu::cold, gnu::noinline]] inline void describe_peer(std::string& out, core& engine, const peer& other) {
  name_peer(out, engine, other);
  append(out, {" on ", other.host(), ": "});
  if (other.lost()) {
    append(out, {"lost: ", other.cause(), "\n"});
  } else if (other.route() == no_route || engine.life.offline()) {
    append(out, {&other == engine.self() ? "self\n" : "not connected\n"});
  } else {
    const std::string words = engine.report(other);
    append(out, {"route ", engine.route_name(other.route()), words.empty() ? "" : " (", words, words.empty() ? "" : ")",
                 ", credit ", other.credit.available().bytes, " of ", other.credit.limit().bytes, " bytes and ",
                 other.credit.available().offers, " of ", other.credit.limit().offers, " offers\n"});
  }
  if (!other.backlogs.empty())
    append(out, {"  sends to it wait at its limit, options::unmatched_offers or unexpected_bytes\n"});
  if (other.budget.starved())
    append(out, {"  its sends wait at this rank's limit, options::unmatched_offers or unexpected_bytes\n"});
  if (other.order.waiting() != 0) append(out, {"  ", other.order.waiting(), " frames wait for an earlier one\n"});
  describe_waiting(out, engine, &other);
}

[[gnu::noinline]] SENNIT_DECL std::string dump(core& engine) {
  const guard held(engine);
  std::string out;
  name_peer(out, engine, *engine.self());
  append(out,
         {" of the job, stack ", engine.fingerprint(), engine.facts.thread_safe ? ", locked" : "",
          engine.life.suspended() ? ", suspended" : "", engine.local.oversubscribed ? ", more ranks than CPUs" : "",
          engine.waits.under_quota() ? ", under a CPU quota\n" : "\n", engine.local.route_failures});
  engine.faults.for_each([&](const fault_record& each) {
    if (each.users.revoked)
      append(out, {"communicator ", context_of(each.users.context) / 2, ": ", why_revoked(each.users), "\n"});
    if (each.agreeing)
      append(out, {"communicator ", context_of(each.users.context) / 2, ": in round ", each.round, " of agreement\n"});
  });
  if (const std::size_t dropped = engine.peers.dropped_messages(); dropped != 0) {
    append(out, {dropped, " unreceived messages of departed peers were dropped at options::unexpected_bytes\n"});
  }
  describe_waiting(out, engine, nullptr);
  for (const auto& each : engine.peers) describe_peer(out, engine, *each);
  return out;
}

[[gnu::noinline]] SENNIT_DECL void throw_overdue(const char* call, const operation& op, const char* lead) {
  core& engine = *op.home;
  std::string out = text({call, ": ", lead});
  describe_pending(out, engine, op);
  if (op.now == stage::posted && op.key.source == any_source) {
    for (const auto& each : engine.peers) {
      if (each->lost() || !each->budget.held().empty()) describe_peer(out, engine, *each);
    }
  } else if (op.now != stage::draining) {
    describe_peer(out, engine, op.now == stage::posted ? engine.peers.by_rank(op.key.source) : *op.other);
  }
  out.pop_back();
  throw error(errc::timed_out, out);
}

}  // namespace sennit::detail
SENNIT_COLD_END
#endif
