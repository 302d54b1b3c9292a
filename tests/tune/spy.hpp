// Watches this rank's MPI calls through the profiling interface, and can make one of them fail.
#pragma once

#include <cstdint>

#include "mpi/support/checks.hpp"

namespace repencil::test {

struct Spy {
  std::int64_t bytes_to_send = 0;  ///< Of sends that were posted or prepared.
  int starts = 0;                  ///< Of persistent requests.
  int communicators = 0;           ///< That were made.
  int collectives = 0;             ///< Reductions, gathers, broadcasts and barriers.
  int notes = 0;                   ///< Sends of text.
  int widest_team = 0;             ///< The most ranks in any all-to-all.
  int equal_calls = 0;             ///< MPI_Alltoall, as opposed to its v and w forms.
  const void* read = nullptr;      ///< The buffers of the last MPI_Ialltoallw.
  const void* written = nullptr;
  bool refuses_sends = false;  ///< Makes MPI_Send_init fail.
};

inline Spy spy;

}  // namespace repencil::test
