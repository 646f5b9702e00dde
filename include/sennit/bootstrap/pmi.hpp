// PMI-1 over the socket that MPICH's mpiexec and `srun --mpi=pmi2` hand to each rank.
// Slurm takes a request in one read of 1024 bytes, so requests are short, and one is answered before the next is sent.
#pragma once

#include <sennit/base/cold.hpp>
#include <sennit/base/settings.hpp>
#include <sennit/bootstrap/pmi_text.hpp>
#include <sennit/bootstrap/store_exchange.hpp>
#include <sennit/os/socket_wait.hpp>
#include <sennit/os/system_error.hpp>

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

SENNIT_COLD_BEGIN
namespace sennit::detail {

class pmi_exchange final : public store_exchange {
 public:
  // The socket is never closed, since PMI_FD would then name whatever was opened next.
  [[gnu::cold]] pmi_exchange(int rank, int size, int socket, instant deadline) : socket_(socket) {
    take_place(rank, size);
    struct stat facts{};
    if (::fstat(socket, &facts) != 0 || !S_ISSOCK(facts.st_mode)) {
      fail(errc::unreachable, {"PMI: PMI_FD is ", socket,
                               ", but that is not an open socket. A wrapper between the launcher and this program may "
                               "have closed it. If a rank has started this program, set SENNIT_IGNORE_LAUNCHER=1."});
    }
    // An inherited descriptor never has this flag, so it also records that the one conversation has been had.
    if ((::fcntl(socket, F_GETFD) & FD_CLOEXEC) != 0) fail_second_join();
    ::fcntl(socket, F_SETFD, FD_CLOEXEC);

    ask({"init pmi_version=1 pmi_subversion=1"}, "response_to_init", deadline);
    const std::string_view limit = pmi_field(ask({"get_maxes"}, "maxes", deadline), "vallen_max");
    const auto room = static_cast<std::size_t>(parse_integer("PMI's vallen_max", limit, 4, INT32_MAX) - 2) / 2;
    if (room < piece_bytes_) piece_bytes_ = room;
    append(store_, {pmi_field(ask({"get_my_kvsname"}, "my_kvsname", deadline), "kvsname")});
    fence(deadline);
  }

  [[gnu::cold]] ~pmi_exchange() override { leave(); }

  [[gnu::cold]] void stop_job(int status) override {
    send_all(socket_, text({"cmd=abort exitcode=", status, "\n"}), never);
  }

 private:
  [[gnu::cold]] void publish(const std::string& key, std::string_view value) override {
    for (int piece = 0; !value.empty(); ++piece) {
      ask({"put kvsname=", store_, " key=", key, "-", piece, " value=", encode_pmi_piece(value, piece_bytes_)},
          "put_result");
    }
  }

  [[gnu::cold]] void fetch(const std::string& key, int rank, std::string& value) override {
    pmi_piece kind = pmi_piece::more;
    for (int piece = 0; kind == pmi_piece::more && value.size() <= max_contribution; ++piece) {
      const std::string_view reply = ask({"get kvsname=", store_, " key=", key, "-", piece}, "get_result");
      kind = decode_pmi_piece(pmi_field(reply, "value"), value);
    }
    if (kind != pmi_piece::last) fail(errc::corrupted, {"PMI: the launcher damaged a value of rank ", rank});
  }

  [[gnu::cold]] void fence(instant deadline) override { ask({"barrier_in"}, "barrier_out", deadline); }
  [[gnu::cold]] void finalize() override { ask({"finalize"}, "finalize_ack"); }

  // The reply is valid until the next request.
  [[gnu::cold, gnu::noinline]] std::string_view ask(phrases request, std::string_view expected,
                                                    instant deadline = never) {
    bool alive = send_all(socket_, text({"cmd=", text(request), "\n"}), deadline);
    std::size_t length = 0;
    while (alive && length < line_.size() && (length == 0 || line_[length - 1] != '\n')) {
      const std::size_t received = receive_some(socket_, &line_[length], line_.size() - length, deadline);
      alive = received != 0;
      length += received;
    }
    if (!alive && errno == ETIMEDOUT) fail_late({"PMI: the launcher or another rank has not answered"});
    if (!alive) fail(errc::peer_lost, {"PMI: the launcher has gone: ", system_message(errno)});

    const std::string_view reply(line_.data(), length);
    const std::string_view code = pmi_field(reply, "rc");
    if (reply.back() != '\n' || pmi_field(reply, "cmd") != expected || !is_one_of(code, "|0")) {
      fail(errc::io_error,
           {"PMI: expected a successful ", expected, ", but the launcher said \"", trimmed(reply), "\""});
    }
    return reply;
  }

  int socket_;
  std::size_t piece_bytes_ = 320;  // with the longest store name, a request is then still under 1024 bytes
  std::string store_;
  std::array<char, 2048> line_{};
};

}  // namespace sennit::detail
SENNIT_COLD_END
