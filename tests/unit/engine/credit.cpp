// The two ends of flow control, with no frames between them.
#include <sennit/engine/flow/receive_credit.hpp>
#include <sennit/engine/flow/send_credit.hpp>

#include "support/catch.hpp"

namespace {

using namespace sennit::detail;

TEST_CASE("shares and pool never add up to more than the budget, and a large job lends about half") {
  constexpr allowance budget{16 << 20, 262'144};
  for (std::int64_t senders = 1; senders < 5000; ++senders) {
    const credit_terms terms = divide_budget(budget, senders);
    REQUIRE(budget.covers(allowance{terms.share.bytes * senders, terms.share.offers * senders} + terms.lendable));
    REQUIRE(terms.lendable.empty() == (senders <= 3));
    REQUIRE((senders < 30 || terms.lendable.bytes > budget.bytes * 45 / 100));
  }
  CHECK(divide_budget({0, 1}, 100).share == allowance{0, 1});
}

TEST_CASE("a loan is refunded after a recall, as the credit comes back") {
  const credit_terms terms{{1000, 10}, {8000, 80}};
  credit_pool pool(terms);
  receive_credit receiver(pool);
  send_credit sender(terms);
  const allowance cost{1500, 0};
  const allowance loan = receiver.lend(cost, receiver.shortfall(cost));
  REQUIRE(loan == allowance{1000, 0});
  REQUIRE(sender.take_loan(loan, false));
  sender.deposit(loan);
  sender.spend(cost);
  receiver.hold(cost);
  CHECK((receiver.recall() && !receiver.recall()));
  sender.take_recall();
  CHECK(receiver.take_refund(sender.make_refund()));
  CHECK(pool.left() == allowance{7500, 80});
  CHECK(!receiver.take_refund({1, 0}));

  receiver.release(cost);
  CHECK(receiver.consume_bytes(cost.bytes));
  CHECK(!sender.take_report(cost + allowance{1, 0}));
  CHECK(sender.take_report(receiver.owed()));
  CHECK(receiver.take_refund(sender.make_refund()));
  CHECK(pool.left() == terms.lendable);
  CHECK((sender.available() == terms.share && receiver.granted() == terms.share));
}

TEST_CASE("a pool lends what is needed or nothing, and at most half of itself beyond that") {
  credit_pool pool({{}, {100, 0}});
  CHECK(pool.lend({10, 0}, {500, 0}) == allowance{50, 0});
  CHECK(pool.lend({51, 0}, {500, 0}).empty());
  CHECK(pool.lend({40, 0}, {0, 0}) == allowance{40, 0});
}

TEST_CASE("a starved sender hears of the next message that is consumed, however small") {
  receive_credit receiver(allowance{100'000, 1000});
  CHECK(!receiver.consume_bytes(200));
  receiver.note_starved();
  CHECK(receiver.consume_bytes(160));
  CHECK(receiver.owed() == allowance{360, 0});
  receiver.note_reported();
  CHECK((!receiver.consume_bytes(160) && !receiver.consume_offer()));
}

TEST_CASE("a lost sender's loan returns to the pool, but for what its messages still hold") {
  credit_pool pool({{1000, 1}, {8000, 0}});
  receive_credit receiver(pool);
  receiver.hold(receiver.lend({3000, 0}, {2000, 0}) + allowance{500, 0});
  receiver.reclaim();
  CHECK(pool.left().bytes == 6500);
  receiver.release(receiver.held());
  receiver.reclaim();
  CHECK(pool.left().bytes == 8000);
}

}  // namespace
