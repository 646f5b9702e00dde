// Collective communication.
#include "mpi.h"

#include "collectives/movement.ipp"
#include "collectives/neighbors.ipp"
#include "collectives/operations.ipp"
#include "collectives/reductions.ipp"
