// Where remote calls meet an event loop. asio/calls.hpp defines these, so neither part includes the other.
#pragma once

namespace sennit::detail {

// How an rpc reaches its loop. `Dependent` only puts the lookup off until a call needs it.
template <class Dependent>
struct call_loop;

// Whether a handler that returns a T is a coroutine.
template <class T>
inline constexpr bool is_awaitable = false;

}  // namespace sennit::detail
