// The planner: from a job and a choice to one rank's schedule, without MPI.
#pragma once

#include "plan/job.hpp"
#include "plan/schedule.hpp"

namespace repencil::core {

/// Its time grows no faster than ranks x log(ranks).
Schedule build(const Job& job, const Choice& choice, int rank);

Schedule build_halo(const Job& job, const Choice& choice, int rank);
void add_unpacked_programs(Schedule& schedule);

}  // namespace repencil::core
