// A collective is written once, as a task, and run in one of three forms: blocking, as a request, or as a persistent
// request.
#pragma once

#include "../communicators/communicator.hpp"
#include "../core/entry.hpp"
#include "../point_to_point/request.hpp"

namespace sennit_mpi {

// One run of a collective. One that blocks makes sennit's blocking calls, and so never suspends.
struct turn {
  communicator& comm;
  bool blocks;
};

class form {
 public:
  [[nodiscard]] static form blocking(MPI_Comm comm) { return {communicator_of(comm), nullptr, false}; }
  [[nodiscard]] static form nonblocking(MPI_Comm comm, MPI_Request* request) {
    return {communicator_of(comm), &given(request), false};
  }
  [[nodiscard]] static form persistent(MPI_Comm comm, MPI_Request* request) {
    return {communicator_of(comm), &given(request), true};
  }

  [[nodiscard]] bool blocks() const noexcept { return request_ == nullptr; }

  // `algorithm` takes a turn and copies of the arguments.
  template <class... Parameters, class... Arguments>
  void run(task (*algorithm)(turn, Parameters...), Arguments&&... arguments) const {
    if (persistent_) {
      // Ranks may start persistent collectives in different orders, so each has a communicator to itself.
      // The arguments are kept first, since another thread may free a datatype while clone() waits.
      *request_ = persistent_request_for(comm, [algorithm, ... kept = Parameters(arguments), own = clone(comm)] {
        return algorithm({*own, false}, kept...);
      });
      return;
    }
    task begun = algorithm({comm, blocks()}, std::forward<Arguments>(arguments)...);
    if (blocks()) return begun.wait();
    *request_ = request_for(comm, std::move(begun));
  }

  communicator& comm;

 private:
  form(communicator& on, MPI_Request* request, bool persistent) noexcept
      : comm(on), request_(request), persistent_(persistent) {}

  MPI_Request* request_;
  bool persistent_;
};

inline void check_root(const communicator& comm, int root) {
  require((root >= 0 && root < comm.peers) || (comm.is_inter() && (root == MPI_ROOT || root == MPI_PROC_NULL)),
          MPI_ERR_ROOT, "the root is no rank of the communicator");
}

}  // namespace sennit_mpi

// The six functions of a collective. Each has `comm` after the parameters, and the statement finds its form in `how`.
#define SENNIT_MPI_COLLECTIVE(name, nonblocking_name, parameters, ...)                                               \
  SENNIT_MPI_LARGE(name, (SENNIT_MPI_SPREAD parameters, MPI_Comm comm), comm, const form how = form::blocking(comm); \
                   __VA_ARGS__);                                                                                     \
  SENNIT_MPI_LARGE(nonblocking_name, (SENNIT_MPI_SPREAD parameters, MPI_Comm comm, MPI_Request* request), comm,      \
                   const form how = form::nonblocking(comm, request);                                                \
                   __VA_ARGS__);                                                                                     \
  SENNIT_MPI_LARGE(name##_init,                                                                                      \
                   (SENNIT_MPI_SPREAD parameters, MPI_Comm comm, MPI_Info /*info*/, MPI_Request* request), comm,     \
                   const form how = form::persistent(comm, request);                                                 \
                   __VA_ARGS__)
