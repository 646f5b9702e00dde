// Looks for the message that a receive would take, without receiving it.
#pragma once

#include <sennit/engine/operation/receive.hpp>
#include <sennit/engine/waiting/hopeless.hpp>
#include <sennit/engine/waiting/wait.hpp>

namespace sennit::detail {

class probe_search final : public condition {
 public:
  probe_search(const char* call, const group& ranks, selector which) : ranks_(ranks), call_(call), which_(which) {
    if (const refusal no = check_receive(ranks, which)) no.raise(call);
    key_ = ranks.key_for(which);
  }

  // Throws if it can never come.
  [[nodiscard]] bool met() override {
    core& engine = *ranks_.home;
    found_ = static_cast<held_message*>(engine.unexpected.find(key_));
    if (found_ != nullptr || !source_is_lost(engine, key_)) return found_ != nullptr;
    const peer& from = engine.peers.by_rank(key_.source);
    fail(errc::peer_lost, {call_, ": rank ", which_.from, " on ", from.host(), " is lost: ", from.cause()});
  }

  void stalled() override {
    const hopeless_wait end = judge_receive(ranks_, key_, true);
    if (end.code != errc::ok) fail(end.code, {call_, ": ", end.why});
  }

  [[nodiscard]] held_message* look() {
    pass_gate(*ranks_.home, call_kind::nonblocking);
    if (met()) return found_;
    progress(*ranks_.home);
    return met() ? found_ : nullptr;
  }

  [[nodiscard]] held_message& wait() {
    if (ranks_.home->work.unflushed()) ranks_.home->flush();
    pass_gate(*ranks_.home, call_kind::blocking);
    if (!met()) wait_until(*ranks_.home, *this);
    return *found_;
  }

  [[nodiscard]] status summary() const noexcept {
    return {ranks_.rank_of(found_->key.source), tag_of(found_->key.what), found_->head.bytes, errc::ok};
  }

 private:
  const group& ranks_;
  const char* call_;
  selector which_;
  match_key key_{};
  held_message* found_ = nullptr;
};

}  // namespace sennit::detail
