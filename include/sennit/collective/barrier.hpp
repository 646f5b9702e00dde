// No rank leaves a barrier before every rank has entered it.
#pragma once

#include <sennit/any_communicator.hpp>

#include <cstdint>

namespace sennit {

inline void barrier(any_communicator& comm) {
  any_communicator inner = detail::communicator_access::for_collectives(comm);
  const std::int64_t size = comm.size();
  for (std::int64_t distance = 1; distance < size; distance *= 2) {
    inner.sendrecv(bytes_view{}, {.to = static_cast<int>((comm.rank() + distance) % size)}, mutable_bytes{},
                   {.from = static_cast<int>((comm.rank() + size - distance) % size), .tag = 0});
  }
}

}  // namespace sennit
