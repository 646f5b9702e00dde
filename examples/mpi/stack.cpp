// The stack under MPI_COMM_WORLD. No other file knows it, so change it here.
#ifdef SENNIT_MPI_WITH_LIBFABRIC
#include <sennit/automatic.hpp>
#else
#include <sennit/sennit.hpp>
#include <sennit/transport/tcp.hpp>
#endif

namespace sennit_mpi {

#ifdef SENNIT_MPI_WITH_LIBFABRIC
using stack = sennit::automatic_communicator<>;
#else
using stack = sennit::communicator<sennit::shm, sennit::tcp>;
#endif

sennit::any_communicator open_stack(sennit::job& job) { return stack{job}; }

}  // namespace sennit_mpi
