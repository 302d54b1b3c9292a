#include <repencil/communicator.hpp>

#include "base/error.hpp"
#include "comm/mpi.hpp"
#include "comm/progress.hpp"

namespace repencil {

struct core::Group {
  Group(MPI_Comm comm, bool owned) : comm(comm), owned(owned), rank(rank_in(comm)), size(size_of(comm)) {}
  ~Group() {
    if (owned && mpi_is_running()) MPI_Comm_free(&comm);
  }

  MPI_Comm comm;
  bool owned;
  int rank;
  int size;
  bool checks = true;
};

using core::check_mpi;

Communicator Communicator::wrap(MPI_Comm comm) {
  core::require_usable(comm);
  Communicator result;
  result.group_ = std::make_shared<core::Group>(comm, false);
  return result;
}

core::Group& Communicator::group() const {
  if (!group_) core::fail(ErrorCode::misuse, "the communicator is empty");
  return *group_;
}

Communicator Communicator::adopt(MPI_Comm comm) const {
  Communicator result;
  if (comm == MPI_COMM_NULL) return result;
  result.group_ = std::make_shared<core::Group>(comm, true);
  result.group_->checks = group_->checks;
  check_mpi(MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN), "MPI_Comm_set_errhandler");
  return result;
}

Communicator Communicator::duplicate() const {
  barrier();
  MPI_Comm comm = MPI_COMM_NULL;
  check_mpi(MPI_Comm_dup(handle(), &comm), "MPI_Comm_dup");
  return adopt(comm);
}

Communicator Communicator::split(int colour, int key) const {
  barrier();
  MPI_Comm comm = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split(handle(), colour < 0 ? MPI_UNDEFINED : colour, key, &comm), "MPI_Comm_split");
  return adopt(comm);
}

Communicator Communicator::split_by_node() const {
  barrier();
  MPI_Comm comm = MPI_COMM_NULL;
  check_mpi(MPI_Comm_split_type(handle(), MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm),
            "MPI_Comm_split_type");
  return adopt(comm);
}

int Communicator::rank() const { return group().rank; }
int Communicator::size() const { return group().size; }
MPI_Comm Communicator::handle() const noexcept { return group_ ? group_->comm : MPI_COMM_NULL; }
void Communicator::set_checks(bool on) { group().checks = on; }

void Communicator::barrier() const {
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(MPI_Ibarrier(group().comm, &request), "MPI_Ibarrier");
  core::wait_for(request);
}

void Communicator::broadcast_bytes(void* data, int bytes, int root) const {
  check_mpi(MPI_Bcast(data, bytes, MPI_BYTE, root, group().comm), "MPI_Bcast");
}

void Communicator::allgather_bytes(const void* in, void* out, int bytes) const {
  check_mpi(MPI_Allgather(in, bytes, MPI_BYTE, out, bytes, MPI_BYTE, group().comm), "MPI_Allgather");
}

void Communicator::alltoall_bytes(const void* in, void* out, int bytes) const {
  check_mpi(MPI_Alltoall(in, bytes, MPI_BYTE, out, bytes, MPI_BYTE, group().comm), "MPI_Alltoall");
}

}  // namespace repencil
