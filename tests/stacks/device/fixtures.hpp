// Buffers on the emulated device, and the transports that carry them.
#pragma once

#include <sennit/sennit.hpp>

#include "support/emulated_device.hpp"
#include "support/libfabric.hpp"
#include "support/ranks.hpp"

#include <algorithm>
#include <functional>
#include <vector>

namespace sennit::test::devices {

using memory = std::span<unsigned char>;

inline constexpr std::size_t chunk = detail::device_chunk_bytes;
inline constexpr std::size_t many_chunks = 12 * chunk + 5;

inline emulated_device::state& device() { return emulated_device::shared_state(); }
inline auto view(memory buffer) { return on_device<emulated_device>(buffer); }

// Its period is a prime, so a misplaced chunk or segment shows.
inline std::vector<unsigned char> pattern(std::size_t bytes, std::size_t salt = 0) {
  std::vector<unsigned char> made(bytes);
  std::size_t done = 0;
  for (; done < std::min<std::size_t>(bytes, 4099); ++done)
    made[done] = static_cast<unsigned char>(1 + (done + salt) % 251);
  for (; done < bytes; done *= 2) std::copy_n(made.begin(), std::min(done, bytes - done), &made[done]);
  return made;
}

inline void fill(memory buffer, std::size_t salt) {
  std::copy_n(pattern(buffer.size(), salt).data(), buffer.size(), emulated_device::inside(buffer).data());
}

inline memory filled(std::size_t bytes, std::size_t salt = 0) {
  const memory buffer = emulated_device::allocate(bytes);
  fill(buffer, salt);
  return buffer;
}

inline bool holds(memory buffer, std::size_t salt = 0) {
  const std::vector<unsigned char> expected = pattern(buffer.size(), salt);
  return std::equal(expected.begin(), expected.end(), emulated_device::inside(buffer).data());
}

enum class carrier : std::uint8_t { shm, tcp, efa_staged, efa_registered };

any_communicator open(job& ranks, carrier kind, options settings = {});

inline void on_every_carrier(const std::function<void(any_communicator&)>& body, const options& settings = {}) {
  prepare_libfabric();
  for (const carrier kind : {carrier::shm, carrier::tcp, carrier::efa_staged, carrier::efa_registered}) {
    INFO("carrier " << static_cast<int>(kind));
    run_ranks(2, [&](job& ranks) {
      any_communicator comm = open(ranks, kind, settings);
      body(comm);
      EXPECT_EQ(device().in_flight, 0U);
    });
  }
}

}  // namespace sennit::test::devices
