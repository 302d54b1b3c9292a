// Memory for arrays, and the checks that it is there.
#include <repencil/communicator.hpp>
#include <repencil/whole_array.hpp>

#include "device/host_memory.hpp"
#include "mpi/agree.hpp"
#include "run/devices.hpp"

namespace repencil::inline REPENCIL_ABI {

using namespace core;

std::int64_t detail::bytes_for(const Layout& layout, std::size_t element_bytes) {
  layout.validate();
  if (static_cast<double>(layout.size()) * static_cast<double>(element_bytes) > 0x1p60) {
    fail(ErrorCode::out_of_memory, "too large for memory: {} elements of {} bytes", layout.size(),
         element_bytes);
  }
  return layout.size() * static_cast<std::int64_t>(element_bytes);
}

std::shared_ptr<void> detail::allocate(const Layout& layout, std::size_t element_bytes, Device device) {
  return allocate_zeroed(device, bytes_for(layout, element_bytes));
}

void detail::require_host(Device device) {
  require(device == Device::cpu, "the array is in GPU memory, which the CPU cannot read");
}

std::shared_ptr<void> detail::allocate_jointly(MPI_Comm comm, const Layout& layout, std::size_t element_bytes,
                                               Device device) {
  const CallScope scope(comm, "a joint allocation");
  std::shared_ptr<void> memory;
  agree(comm, [&] { memory = allocate(layout, element_bytes, device); });
  return memory;
}

void detail::require_memory(MPI_Comm comm, double bytes, const char* what) {
  const CallScope scope(comm, "a check of memory");
  agree(comm, [&] { require_host_memory(comm, Communicator::wrap(comm).split_by_node(), what, bytes); });
}

}  // namespace repencil::inline REPENCIL_ABI
