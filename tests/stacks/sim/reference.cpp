// The reference matcher can object: each kind of wrong history is refused.
#include <sennit/testing/history/reference.hpp>

#include "support/catch.hpp"

namespace {

namespace history = sennit::detail::history;

// Rank 1 sends two messages of 8 bytes to rank 0.
struct two_messages {
  history::ledger book{2, 1};
  history::message& first = book.add_message(1, {.to = 0, .tag = 1}, 8);
  history::message& second = book.add_message(1, {.to = 0, .tag = 2}, 8);

  history::receipt& receive(const history::message& sent, int tag = sennit::any_tag) {
    history::receipt& asked = book.add_receipt(0, {.tag = tag}, 8);
    asked.outcome = history::receipt::kind::got;
    asked.result = {1, sent.route.tag, 8};
    asked.content.assign(sent.content.begin(), sent.content.end());
    return asked;
  }

  [[nodiscard]] bool accepted(std::size_t budget = 100) const {
    return history::reference_matcher(book, 0, budget).objection().empty();
  }
};

}  // namespace

TEST_CASE_METHOD(two_messages, "the reference lets a tag, but not a wildcard, pass over a message") {
  history::receipt& early = receive(second, 2);
  receive(first);
  CHECK(accepted());
  early.wanted.tag = sennit::any_tag;
  CHECK_FALSE(accepted());
  first.end = history::fate::uncertain;
  CHECK_FALSE(accepted());
}

TEST_CASE_METHOD(two_messages, "the reference refuses a message that is lost, doubled or damaged") {
  receive(first);
  CHECK_FALSE(accepted());
  history::receipt& last = receive(second);
  CHECK(accepted());
  last.content[7] ^= std::byte{1};
  CHECK_FALSE(accepted());
  last.content[7] ^= std::byte{1};
  receive(second);
  CHECK_FALSE(accepted());
}

TEST_CASE_METHOD(two_messages, "the reference refuses a cancelled send that arrives") {
  receive(first);
  receive(second);
  second.end = history::fate::withdrawn;
  CHECK_FALSE(accepted());
}

TEST_CASE_METHOD(two_messages, "the reference refuses a receive that missed a message which had come") {
  history::receipt& missed = book.add_receipt(0, {}, 8);
  missed.outcome = history::receipt::kind::missed;
  receive(first);
  receive(second);
  CHECK(accepted());
  missed.settled.set(1);
  CHECK_FALSE(accepted());
}

TEST_CASE_METHOD(two_messages, "the reference refuses sends that complete past the budget, or before their match") {
  first.completed = book.tick();
  second.completed = book.tick();
  receive(first);
  receive(second);
  CHECK(accepted(16));
  CHECK_FALSE(accepted(15));
  first.route.mode = sennit::send_mode::synchronous;
  CHECK_FALSE(accepted());
}
