// Where one-sided access meets the engine. Every program compiles this file, so it holds hooks and no logic.
#pragma once

#include <sennit/engine/operation/operation.hpp>
#include <sennit/transport/concept.hpp>

#include <cstdint>

namespace sennit::detail {

// One call to a transport's memory functions, from code that does not know the transport's type.
struct memory_call {
  enum class verb : std::uint8_t { expose, conceal, get, put, maps, map, stops_writes };

  verb what;
  mutable_bytes near{};  // map takes its size, and leaves the mapping here
  region* own = nullptr;
  const remote_key* far = nullptr;
  std::uint64_t offset = 0;
  transfer_token token{};
  access_rights rights = access_rights::local;
  bool early = false;
  const device_place* device = nullptr;  // where the memory to expose lies, if not on the host
};

// An RMA transport whose puts may still land after conceal() has returned says so with `late_writes(peer)`.
template <class Transport>
[[nodiscard]] post dispatch(Transport& link, int peer, memory_call& call) {
  using verb = memory_call::verb;
  bool yes = false;
  if constexpr (rma_transport<Transport>) {
    if (call.what == verb::get) return link.get(peer, call.near, *call.own, *call.far, call.offset, call.token);
    if (call.what == verb::put) return link.put(peer, call.near, *call.own, *call.far, call.offset, call.token);
    if (call.what == verb::conceal) link.conceal(peer, *call.own, call.early);
    if (call.what == verb::expose && call.device == nullptr) yes = link.expose(peer, call.near, call.rights, *call.own);
    if (call.what == verb::stops_writes) {
      yes = true;
      if constexpr (requires { link.late_writes(peer); }) yes = !link.late_writes(peer);
    }
  }
  if constexpr (device_transport<Transport>) {
    if (call.what == verb::expose && call.device != nullptr) {
      yes = link.expose_device(peer, call.near, call.rights, *call.own, call.device->calls->interface,
                               call.device->ordinal);
    }
  }
  if constexpr (mapping_transport<Transport>) {
    std::byte* const mapped = call.what == verb::map ? link.map(peer, *call.far, call.near.size()) : nullptr;
    if (mapped != nullptr) call.near = {mapped, call.near.size()};
    yes = yes || call.what == verb::maps || mapped != nullptr;
  }
  return yes ? post::done : post::failed;
}

// Keeps registrations between operations.
class registrar {
 public:
  registrar() = default;
  registrar(const registrar&) = delete;
  registrar& operator=(const registrar&) = delete;
  virtual ~registrar() = default;

  // Fills in op.memory, or answers false and leaves the registration to the caller.
  [[nodiscard]] virtual bool lend(operation& op, peer& to, mutable_bytes bytes, access_rights rights) = 0;
  // False if op.memory was not lent.
  [[nodiscard]] virtual bool take_back(operation& op) noexcept = 0;
};

}  // namespace sennit::detail
