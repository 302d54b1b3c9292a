// The C functions for GPUs, trace ranges and what this machine offers.
#include <repencil/gpu.hpp>
#include <repencil/json.hpp>
#include <repencil/trace.hpp>

#include <forward_list>

#include "api/c/convert.hpp"

using namespace repencil;
using namespace repencil::core::c;

namespace {

thread_local std::forward_list<Range> open_ranges;

}  // namespace

repencil_status repencil_select_gpu(MPI_Comm comm, int* gpu) {
  return guarded([&] {
    const int selected = select_gpu(comm);
    if (gpu != nullptr) *gpu = selected;
  });
}

repencil_status repencil_gpu_copy(void* to, const void* from, size_t bytes, void* stream) {
  return guarded([&] { gpu_copy(to, from, bytes, stream); });
}

repencil_status repencil_gpu_synchronize(void* stream) {
  return guarded([&] { gpu_synchronize(stream); });
}

repencil_status repencil_range_push(const char* message, uint32_t colour) {
  return guarded([&] { open_ranges.emplace_front(&needed(message, "the message"), colour); });
}

repencil_status repencil_range_pop() {
  return guarded([&] {
    if (open_ranges.empty()) core::fail(ErrorCode::misuse, "this thread has no open range");
    open_ranges.pop_front();
  });
}

repencil_status repencil_system_info(const char** json) {
  thread_local std::string text;
  return guarded([&] {
    text = json_text(system_info());
    needed(json, "the pointer for the text") = text.c_str();
  });
}
