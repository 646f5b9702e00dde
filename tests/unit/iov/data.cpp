#include <sennit/iov/data.hpp>

#include "support/catch.hpp"

#include <array>
#include <functional>
#include <list>
#include <string>
#include <string_view>
#include <vector>

namespace sennit::test {
namespace {

struct particle {
  double mass;
  int kind;
};

static_assert(receivable<int&> && receivable<particle&> && receivable<int (&)[2][3]> && receivable<std::string&>);
static_assert(receivable<std::vector<particle>&> && receivable<std::vector<std::array<float, 3>>&>);
static_assert(receivable<std::span<char>> && receivable<const std::span<char>&>);
static_assert(receivable<strided_layout> && receivable<const strided_layout&> && receivable<const pieces_layout&>);

template <class Data>
constexpr bool send_only = sendable<Data> && !receivable<Data>;
static_assert(send_only<const int&> && send_only<const std::vector<int>&> && send_only<std::span<const int>>);
static_assert(send_only<std::string_view&> && send_only<const_strided_layout&>);
static_assert(send_only<int> && send_only<std::vector<int>>, "what a temporary received would be lost");

static_assert(!sendable<int*&> && !sendable<const char*> && !sendable<std::nullptr_t> && !sendable<iovec&>);
static_assert(!sendable<std::vector<int>::iterator> && !sendable<std::reference_wrapper<int>>);
static_assert(!sendable<std::list<int>&> && !sendable<std::vector<bool>&> && !sendable<volatile int&>);
static_assert(!sendable<std::vector<int*>&> && !sendable<std::vector<iovec>&> && !sendable<char* (&)[2][2]>);
static_assert(!sendable<std::vector<std::string_view>&> && !sendable<std::vector<std::span<int>>&>);
static_assert(!sendable<std::vector<std::array<int*, 2>>&> && !sendable<std::vector<strided_layout>&>);
static_assert(!sendable<std::vector<std::string>&> && !sendable<std::function<void()>&>);

static_assert(detail::borrowed<int&> && detail::borrowed<std::span<int>> && detail::borrowed<pieces_layout>);
static_assert(!detail::borrowed<int> && !detail::borrowed<std::vector<int>> && !detail::borrowed<std::array<int, 2>>);

}  // namespace

TEST_CASE("a range gives the bytes of its elements, and an object its own") {
  const std::vector<particle> many(3);
  CHECK(static_cast<const void*>(detail::bytes_of(many).data()) == many.data());
  CHECK(detail::bytes_of(many).size() == 3 * sizeof(particle));
  CHECK(detail::bytes_of(std::span(many).first(2)).size() == 2 * sizeof(particle));
  CHECK(static_cast<const void*>(detail::cursor_of(many[1]).base()) == &many[1]);
  CHECK(detail::cursor_of(many[1]).size() == sizeof(particle));
}

}  // namespace sennit::test
