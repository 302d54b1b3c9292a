#include "mpi/mpi.hpp"

#include <array>
#include <numeric>

#include "base/error.hpp"

namespace repencil::core {

void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  fail(ErrorCode::external, "{} failed: {}", call, text.data());
}

void require_usable(MPI_Comm comm) {
  if (!mpi_is_running()) fail(ErrorCode::misuse, "this call must come between MPI_Init and MPI_Finalize");
  require(comm != MPI_COMM_NULL, "the communicator is MPI_COMM_NULL");
  int inter = 0;
  check_mpi(MPI_Comm_test_inter(comm, &inter), "MPI_Comm_test_inter");
  require(inter == 0, "intercommunicators are not supported");
}

int rank_in(MPI_Comm comm) {
  int rank = 0;
  check_mpi(MPI_Comm_rank(comm, &rank), "MPI_Comm_rank");
  return rank;
}

int size_of(MPI_Comm comm) {
  int size = 0;
  check_mpi(MPI_Comm_size(comm, &size), "MPI_Comm_size");
  return size;
}

std::vector<int> members_of(MPI_Comm part, MPI_Comm whole) {
  std::vector<int> ranks(size_of(part));
  std::iota(ranks.begin(), ranks.end(), 0);
  std::vector<int> members(ranks.size());
  std::array<MPI_Group, 2> groups{};
  MPI_Comm_group(part, &groups[0]);
  MPI_Comm_group(whole, &groups[1]);
  MPI_Group_translate_ranks(groups[0], static_cast<int>(ranks.size()), ranks.data(), groups[1],
                            members.data());
  for (MPI_Group& group : groups) MPI_Group_free(&group);
  return members;
}

bool is_complete(MPI_Request& request) {
  int done = 0;
  check_mpi(MPI_Test(&request, &done, MPI_STATUS_IGNORE), "MPI_Test");
  return done != 0;
}

}  // namespace repencil::core
