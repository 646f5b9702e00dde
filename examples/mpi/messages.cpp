// Point-to-point communication. The chapters are compiled in a few units, since each unit parses sennit anew.
#include "mpi.h"

#include "core/process.ipp"
#include "fault_tolerance/agreement.ipp"
#include "fault_tolerance/ulfm.ipp"
#include "point_to_point/activities.ipp"
#include "point_to_point/buffered.ipp"
#include "point_to_point/completion.ipp"
#include "point_to_point/messages.ipp"
#include "point_to_point/probes.ipp"
#include "point_to_point/status.ipp"
