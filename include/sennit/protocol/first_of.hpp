// Choosing among protocols: a message takes the first whose guard accepts it and whose budget has room.
#pragma once

#include <sennit/base/type_list.hpp>
#include <sennit/protocol/concept.hpp>
#include <sennit/protocol/diagnosis.hpp>
#include <sennit/protocol/eager.hpp>

#include <algorithm>
#include <cstddef>

namespace sennit {

template <class... Protocols>
struct first_of {};

// For messages of at most `Bytes`.
template <std::size_t Bytes, class Protocol>
struct upto {};

namespace detail {

template <std::size_t Bytes, class Protocol>
struct bounded : Protocol {
  static bool accepts(const message_facts& message) { return message.bytes <= Bytes && Protocol::accepts(message); }
};

// The protocols of a choice, in order.
template <class Choice, std::size_t Bytes = unlimited>
struct flattened {
  using type = list_if<protocol<Choice>, std::conditional_t<Bytes == unlimited, Choice, bounded<Bytes, Choice>>>;
  static constexpr bool valid = protocol<Choice>;
  static constexpr bool diagnosed = diagnose_protocol_part<Choice>();
};
template <class... Choices, std::size_t Bytes>
struct flattened<first_of<Choices...>, Bytes> {
  using type = joined<typename flattened<Choices, Bytes>::type...>;
  static constexpr bool valid = sizeof...(Choices) > 0 && (flattened<Choices, Bytes>::valid && ...);
  static constexpr bool diagnosed = (flattened<Choices, Bytes>::diagnosed || ...);
};
template <std::size_t Inner, class Choice, std::size_t Bytes>
struct flattened<upto<Inner, Choice>, Bytes> : flattened<Choice, std::min(Inner, Bytes)> {};

template <class Choice>
inline constexpr bool is_choice = protocol<Choice>;
template <class... Choices>
inline constexpr bool is_choice<first_of<Choices...>> = true;
template <std::size_t Bytes, class Choice>
inline constexpr bool is_choice<upto<Bytes, Choice>> = true;

// One more than the longest message that goes as plain `eager`, which the engine runs inline. 0 for other protocols.
template <class Protocol>
inline constexpr std::size_t plain_below = 0;
template <>
inline constexpr std::size_t plain_below<eager> = unlimited;
template <std::size_t Bytes>
inline constexpr std::size_t plain_below<bounded<Bytes, eager>> = Bytes + 1;

}  // namespace detail
}  // namespace sennit
