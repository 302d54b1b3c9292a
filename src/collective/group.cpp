#include "collective/group.hpp"

#include "base/error.hpp"
#include "mpi/agree.hpp"
#include "mpi/mpi.hpp"
#include "mpi/progress.hpp"

namespace repencil::core::collective {

Group::Group(MPI_Comm comm, bool owned)
    : comm(comm), owned(owned), rank(rank_in(comm)), size(size_of(comm)) {}

Group::~Group() {
  if (!mpi_is_running()) return;
  if (duplicate != MPI_COMM_NULL) MPI_Comm_free(&duplicate);
  if (owned) MPI_Comm_free(&comm);
}

Group& Group::usable(Group* group) {
  if (group == nullptr) fail(ErrorCode::misuse, "the communicator is empty");
  int ended = 0;
  MPI_Finalized(&ended);
  if (ended != 0) fail(ErrorCode::misuse, "this call must come before MPI_Finalize");
  return *group;
}

void Group::meet() {
  drain();
  agree(comm);
}

void Group::drain() {
  wait_until([&] { return turn == tickets; });
}

MPI_Comm Group::lane() {
  if (duplicate == MPI_COMM_NULL) {
    // MPI_Comm_idup would not wait, but in Open MPI its messages get mixed up with later ones on `comm`.
    meet();
    check_mpi(MPI_Comm_dup(comm, &duplicate), "MPI_Comm_dup");
    check_mpi(MPI_Comm_set_errhandler(duplicate, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  }
  return duplicate;
}

const std::shared_ptr<DeviceLink>& Group::device_link() {
  if (!link) {
    if (make_device_link == nullptr)
      fail(ErrorCode::unavailable, "this build of repencil has no CUDA support");
    meet();
    link = make_device_link(comm, route);
  }
  return link;
}

}  // namespace repencil::core::collective
