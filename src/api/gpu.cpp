#include <repencil/communicator.hpp>
#include <repencil/gpu.hpp>

#include "cuda/cuda.hpp"
#include "mpi/agree.hpp"
#include "mpi/mpi.hpp"

namespace repencil::inline REPENCIL_ABI {

using namespace core;

int select_gpu(MPI_Comm comm) {
  const CallScope scope(comm, "select_gpu");
  int number = Communicator::wrap(comm).split_by_node().rank();
  agree(comm, [&] { number = gpu::select(number); });
  return number;
}

void gpu_copy(void* to, const void* from, std::size_t bytes, void* stream) {
  gpu::copy(to, from, bytes, stream);
  gpu::report_nccl_failure();
}

void gpu_synchronize(void* stream) {
  gpu::synchronize(stream);
  gpu::report_nccl_failure();
}

std::function<bool()> detail::mark_stream(void* stream, const void* array) {
  return gpu::mark_stream(stream, array);
}

}  // namespace repencil::inline REPENCIL_ABI
