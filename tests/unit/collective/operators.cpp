// The named operators, the 16-bit floats, and which operators a reduction refuses.
#include "simulate.hpp"

#include <bit>
#include <cmath>
#include <complex>
#include <functional>
#include <limits>

namespace sennit::test::collectives {
namespace {

using detail::collective::narrows;

static_assert(narrows<std::plus<int>, float> && narrows<std::plus<float>, double> &&
              narrows<std::plus<int>, std::int64_t>);
static_assert(narrows<std::plus<float>, int> && narrows<std::plus<int>, float16> &&
              narrows<double (*)(int, int), double>);
static_assert(!narrows<std::plus<>, short> && !narrows<std::plus<double>, float> && !narrows<std::plus<unsigned>, int>);
static_assert(!narrows<std::logical_and<>, int> && !narrows<std::plus<>, bfloat16> && !narrows<minimum, float16>);
static_assert(!narrows<std::plus<>, std::complex<float>> && !narrows<double (*)(double, const double&), int>);

// Every finite value survives a trip through float, and whatever lies between two goes to the nearer or the even one.
template <class Narrow>
void check_rounding(std::uint16_t infinity) {
  const auto value_of = [](unsigned bits) -> float { return std::bit_cast<Narrow>(static_cast<std::uint16_t>(bits)); };
  int wrong = 0;
  for (unsigned bits = 0; bits < infinity; ++bits) {
    const float low = value_of(bits);
    const float gap = bits + 1 == infinity ? low - value_of(bits - 1) : value_of(bits + 1) - low;
    const float middle = low + gap / 2;
    wrong += Narrow(low).bits != bits || Narrow(-low).bits != (bits | 0x8000) || gap <= 0 ||
             Narrow(middle).bits != bits + bits % 2 || Narrow(std::nextafter(middle, 0.0F)).bits != bits ||
             Narrow(std::nextafter(middle, 2 * middle)).bits != bits + 1;
  }
  CHECK(wrong == 0);
  CHECK(std::isinf(value_of(infinity)));
  CHECK(Narrow(std::numeric_limits<float>::max()).bits == infinity);
  CHECK(std::isnan(static_cast<float>(Narrow(std::bit_cast<float>(0x7F80'0001U)))));
}

}  // namespace

TEST_CASE("16-bit floats convert exactly, and round to nearest even") {
  CHECK(float16(1.5F).bits == 0x3E00);
  CHECK(float16(0x1p-24F).bits == 1);
  CHECK(bfloat16(1.5F).bits == 0x3FC0);
  check_rounding<float16>(0x7C00);
  check_rounding<bfloat16>(0x7F80);
}

TEST_CASE("the named operators find extremes and where they are, and 16-bit floats are summed") {
  simulate(5, [](counted& comm) {
    const int rank = comm.rank();
    std::vector<float16> halves(70, float16(1.5F));
    allreduce(comm, halves, std::plus<>{});
    EXPECT(std::count(halves.begin(), halves.end(), 7.5F) == 70);
    std::vector<bfloat16> brains(70, bfloat16(static_cast<float>(rank % 3)));
    allreduce(comm, brains, maximum{});
    EXPECT(std::count(brains.begin(), brains.end(), 2.0F) == 70);

    std::vector<double> least(9, 4.0 - rank);
    if (rank == 2) least[1] = least[8] = std::nan("");
    allreduce(comm, least, minimum{});
    EXPECT(least[0] == 0 && std::isnan(least[1]) && std::isnan(least[8]));

    const located mine{rank % 2 == 0 ? 1.0 : 3.0, 10 - rank};
    located<double> best{};
    allreduce(comm, mine, best, located_minimum{});
    EXPECT(best == located(1.0, 6));
    allreduce(comm, mine, best, located_maximum{});
    EXPECT(best == located(3.0, 7));
  });
}

TEST_CASE("an any_operator sees whole elements of its own size, and other data is refused on every rank") {
  simulate(3, [](counted& comm) {
    const auto keep_left = [](void* /*state*/, const std::byte* left, const std::byte* /*right*/, std::byte* out,
                              std::size_t bytes) {
      EXPECT(bytes % 100 == 0);
      std::memmove(out, left, bytes);
    };
    for (const std::size_t bytes : {std::size_t{100}, std::size_t{70'000}}) {
      std::vector data(bytes, static_cast<char>(comm.rank() + 1));
      allreduce(comm, data, any_operator{keep_left, nullptr, 100});
      EXPECT(data == std::vector(bytes, char{1}));
    }
    std::plus<> plus;
    std::array numbers{comm.rank(), 1};
    iallreduce(comm, numbers, any_operator::of<int>(plus)).wait();
    EXPECT(numbers == std::array{3, 3});
    EXPECT(allreduce(comm, numbers, any_operator{keep_left, nullptr, 100}, std::nothrow).error ==
           errc::invalid_argument);
  });
}

TEST_CASE("reduce_scatter gives the bits that allreduce does, over several blocks") {
  simulate(3, [](counted& comm) {
    constexpr std::size_t each = 22'000;
    std::vector<double> all(3 * each, std::pow(-7.3, comm.rank() * 5) / 3);
    for (std::size_t at = 0; at < all.size(); ++at) all[at] += static_cast<double>(at) / 7;
    std::vector<double> sums(all.size());
    allreduce(comm, all, sums, std::plus<>{});
    const std::size_t offset = static_cast<std::size_t>(comm.rank()) * each;
    const std::span mine = std::span(all).subspan(offset, each);
    reduce_scatter(comm, all, mine, std::plus<>{});
    EXPECT(std::ranges::equal(mine, std::span(sums).subspan(offset, each)));
  });
}

}  // namespace sennit::test::collectives
