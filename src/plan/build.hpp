// The planner: from a job and a choice to one rank's schedule, without MPI.
#pragma once

#include "plan/job.hpp"
#include "plan/schedule.hpp"

namespace repencil::core {

/// Its time and memory follow the rank's peers. Only boxes that the caller names are looked at one by one.
Schedule build(const Job& job, const Choice& choice, int rank);

Schedule build_halo(const Job& job, const Choice& choice, int rank);
Schedule build_sum(const Job& job, const Choice& choice, int rank);
void add_unpacked_programs(Schedule& schedule);

}  // namespace repencil::core
