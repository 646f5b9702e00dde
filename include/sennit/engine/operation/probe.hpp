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
    key_ = ranks.key_for({heeds_losses() ? any_source : which.from, which.tag});
  }

  // Throws if it can never come.
  [[nodiscard]] bool met() override {
    core& engine = *ranks_.home;
    found_ = static_cast<held_message*>(engine.unexpected.find(key_));
    if (found_ != nullptr) return true;
    bar found = ranks_.troubled || heeds_losses() ? bar_to_receive(ranks_, which_.from, heeds_losses()) : bar{};
    if (found.code == errc::ok && source_is_lost(engine, key_)) found = {errc::peer_lost, which_.from};
    if (found.code != errc::ok) throw_barred(call_, ranks_, found);
    return false;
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
    ranks_.home->flush_if_due();
    pass_gate(*ranks_.home, call_kind::blocking);
    if (met()) return *found_;
    const query_server::wait_note noted(ranks_.home->queries, key_.source);
    wait_until(*ranks_.home, *this);
    return *found_;
  }

  [[nodiscard]] status summary() const noexcept {
    return {ranks_.rank_of(found_->key.source), tag_of(found_->key.what), found_->head.bytes, errc::ok};
  }

 private:
  [[nodiscard]] bool heeds_losses() const noexcept { return which_.from == any_source_or_loss; }

  const group& ranks_;
  const char* call_;
  selector which_;
  match_key key_{};
  held_message* found_ = nullptr;
};

}  // namespace sennit::detail
