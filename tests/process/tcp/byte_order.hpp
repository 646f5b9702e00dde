// One of two ranks that differ in byte order. The test runs it natively, and byte_order_rank.cpp under emulation.
#pragma once

#include <sennit/sennit.hpp>
#include <sennit/transport/tcp.hpp>

#include <sys/socket.h>

#include <string>
#include <vector>

namespace sennit::test {

// Two ranks at the ends of a SOCK_SEQPACKET pair.
inline job job_over(int socket, int rank) {
  return {rank, 2, [=](std::string_view mine) {
            std::string theirs(1 << 16, '\0');
            const std::string framed = "." + std::string(mine);
            ::send(socket, framed.data(), framed.size(), MSG_NOSIGNAL);
            const ssize_t bytes = ::recv(socket, theirs.data(), theirs.size(), 0);
            if (bytes <= 0) throw std::runtime_error("the other rank has gone");
            std::vector<std::string> all(2, theirs.substr(1, static_cast<std::size_t>(bytes) - 1));
            all[static_cast<std::size_t>(rank)] = mine;
            return all;
          }};
}

// Says "refused", "exchanged", or what went wrong.
inline std::string meet_other_byte_order(job& ranks, bool allowed) try {
  communicator<shm, tcp> comm{ranks, {.allow_mixed_byte_order = allowed}};
  const int other = 1 - comm.rank();
  // Small, landed and rendezvous messages, and enough of them that credit must return.
  for (const std::size_t size : {0U, 9U, 70'000U, 3'000'000U, 1'000'000U, 1'000'000U, 1'000'000U, 1'000'000U}) {
    std::vector<unsigned char> out(size);
    std::vector<unsigned char> in(size);
    for (std::size_t at = 0; at < size; ++at) out[at] = static_cast<unsigned char>(at + at / 251);
    request sending = comm.isend(out, {.to = other, .tag = 0x01020304});
    const status got = comm.recv(in);
    sending.wait();
    if (got.source != other || got.tag != 0x01020304 || got.bytes != size || in != out) return "a message differs";
  }
  std::uint32_t word = 0x0a0b0c0d;
  comm.send(word, {.to = other});
  comm.recv(word, {.from = other});
  return word == 0x0d0c0b0a ? "exchanged" : "the ranks have the same byte order";
} catch (const error& failure) {
  const std::string words = failure.what();
  const bool explains = words.find("allow_mixed_byte_order") != std::string::npos;
  return failure.code() == errc::mismatch && explains ? "refused" : words;
}

}  // namespace sennit::test
