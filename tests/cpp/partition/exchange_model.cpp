#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <catch2/matchers/catch_matchers_vector.hpp>

#include <weakform/runtime/partition/exchange_model.hpp>

using namespace weakform;
using Catch::Approx;
using Catch::Matchers::ContainsSubstring;
using enum ExchangeModel;

namespace {

auto near(const std::vector<double>& seconds) { return Catch::Matchers::Approx(seconds); }

const Route memory(1, {{1, 10}, {2, 16}, {4, 20}});
const Route wire(5, {{1, 2}, {2, 3}});

}  // namespace

TEST_CASE("bandwidth is linear between a table's entries, and constant after them") {
  CHECK(memory.bandwidth(2) == 16);
  CHECK(memory.bandwidth(3) == 18);
  CHECK(memory.bandwidth(100) == 20);
}

TEST_CASE("two pairs of ranks on one node") {
  const ExchangePattern pairs{{0, 0, 0, 0}, {{0, 1, 40}, {1, 0, 40}, {2, 3, 120}, {3, 2, 120}}};
  const Network network{memory, {}};
  CHECK_THAT(exchange_seconds(postal, pairs, network), near({5, 5, 13, 13}));
  // 1 + 4 s / 20
  CHECK_THAT(exchange_seconds(max_rate, pairs, network), near({9, 9, 25, 25}));
  // All four take 4 * 40 / 20 = 8, and then two take 2 * 80 / 16 = 10 more.
  CHECK_THAT(exchange_seconds(staircase, pairs, network), near({9, 9, 19, 19}));
}

TEST_CASE("a rank waits for its sends, and one with no messages takes no time") {
  // Ranks 0, 1 and 2 receive 18, 34 and 54: 3 * 18 / 18 = 3, then 2 * 16 / 16 = 2 and 20 / 10 = 2 more.
  const ExchangePattern chain{{7, 7, 7, 7, 7}, {{3, 0, 18}, {0, 1, 30}, {2, 1, 4}, {1, 2, 54}}};
  CHECK_THAT(exchange_seconds(staircase, chain, {memory, {}}), near({1 + 5, 1 + 7, 1 + 7, 1 + 3, 0}));
}

TEST_CASE("times within and between nodes add, and each node has its own bandwidth") {
  const ExchangePattern pattern{{0, 0, 1, 1}, {{0, 1, 80}, {1, 0, 80}, {2, 0, 6}, {3, 1, 10}, {0, 2, 4}}};
  const Network network{memory, wire};
  // Within node 0, 1 + 2 * 80 / 16 = 11. Into it, 2 * 6 / 3 = 4 and then 4 / 2 more. Into node 1, 4 / 2.
  CHECK_THAT(exchange_seconds(staircase, pattern, network), near({11 + 5 + 4, 11 + 5 + 6, 5 + 4, 5 + 6}));
  CHECK_THAT(exchange_seconds(postal, pattern, network), near({9 + 5 + 3, 9 + 5 + 5, 5 + 3, 5 + 5}));
  CHECK_THROWS_WITH(exchange_seconds(postal, pattern, {memory, {}}), ContainsSubstring("between_nodes"));
}

TEST_CASE("the smallest efficient problem does four times as much work as it waits") {
  // 100 cells in a plane have a halo of 40 bytes, so c cells wait 1 + 0.4 sqrt c.
  const ExchangePattern pair{{0, 0}, {{0, 1, 40}, {1, 0, 40}}};
  const Network network{memory, {}};
  const Forecast plane = forecast(postal, pair, network, {100, 1, 0.01, 2});
  CHECK(plane.seconds == Approx(5));
  CHECK(plane.efficiency == Approx(1.0 / 6));
  // 0.01 c = 4 + 1.6 sqrt c has the root (80 + sqrt 6800)^2 = 26393.9.
  CHECK(plane.fewest_cells_per_rank == 26394);
  // On a line the halo does not grow, and 0.3 c >= 4 * 5.
  CHECK(forecast(postal, pair, network, {100, 1, 0.3, 1}).fewest_cells_per_rank == 67);
  // Imbalance takes 0.1 of the 0.25 that may be lost, and 0.15 * 0.3 c >= 5.
  CHECK(forecast(postal, pair, network, {100, 1.1, 0.3, 1}).fewest_cells_per_rank == 112);
  CHECK_FALSE(forecast(postal, pair, network, {100, 1.3, 0.3, 1}).fewest_cells_per_rank);
}
