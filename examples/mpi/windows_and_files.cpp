// One-sided communication and file I/O.
#include "mpi.h"

#include "io/manipulation.ipp"
#include "io/transfers.ipp"
#include "one_sided/accesses.ipp"
#include "one_sided/courier.ipp"
#include "one_sided/synchronization.ipp"
#include "one_sided/windows.ipp"
