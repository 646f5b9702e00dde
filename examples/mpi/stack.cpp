// The stack under MPI_COMM_WORLD. No other file knows it, so change it here.
#include <sennit/sennit.hpp>
#include <sennit/transport/tcp.hpp>

#include "session.hpp"

namespace sennit_mpi {

sennit::any_communicator open_stack(sennit::job& job) { return sennit::communicator<sennit::shm, sennit::tcp>{job}; }

}  // namespace sennit_mpi
