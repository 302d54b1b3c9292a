// cuFFT, for plans of the advanced layout in a work area of the caller's.
#include "host_gpu/cufft.hpp"

#include <cufftXt.h>

#include <cstring>

#include "stand_in/cuda/memory.hpp"
#include "stand_in/cuda/streams.hpp"

using namespace stand_in;
using repencil::core::gpu::Batch;

namespace {

struct Plan {
  int device = current_device;
  bool allocates = true;
  Batch::Layout layout;
  std::int64_t work_bytes = 0;
  void* work = nullptr;
  cudaStream_t stream = nullptr;
};

auto& plans() {
  static auto& handles = *new Handles<cufftHandle, Plan>("the cuFFT plan");
  return handles;
}

/// Turns what the transforms on the host refuse into a breach.
template <class Work>
auto strictly(Work work) {
  try {
    return work();
  } catch (const std::logic_error& error) {
    breach(Rule::cufft, error.what());
  }
}

}  // namespace

extern "C" {

cufftResult cufftCreate(cufftHandle* handle) {
  const Entry entry;
  *handle = plans().add(std::make_shared<Plan>());
  return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle handle) {
  const Entry entry;
  wait_for_device();  // It frees its tables.
  plans().remove(handle);
  return CUFFT_SUCCESS;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
  const Entry entry;
  plans().at(handle)->allocates = allocates != 0;
  return CUFFT_SUCCESS;
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long* lengths, long long* in_embedding,
                                long long in_stride, long long in_distance, long long* out_embedding,
                                long long out_stride, long long out_distance, cufftType type, long long count,
                                std::size_t* work_bytes) {
  const Entry entry;
  enforce_no_capture("cufftMakePlanMany64");
  enforce(rank >= 1 && rank <= 3 && count >= 1, Rule::cufft, "a plan has {} axes and {} transforms", rank,
          count);
  enforce(in_embedding != nullptr && out_embedding != nullptr, Rule::cufft,
          "an embedding is null, so the strides would be ignored");
  enforce(std::min({in_stride, in_distance, out_stride, out_distance}) >= 1, Rule::cufft,
          "a stride or distance is not positive");
  if (strikes(settings().fail_allocation)) return CUFFT_ALLOC_FAILED;
  Plan& plan = *plans().at(handle);
  plan.layout = {type == CUFFT_C2C || type == CUFFT_R2C || type == CUFFT_C2R,
                 {lengths, lengths + rank},
                 count,
                 {{in_embedding, in_embedding + rank}, in_stride, in_distance},
                 {{out_embedding, out_embedding + rank}, out_stride, out_distance},
                 type == CUFFT_R2C || type == CUFFT_D2Z   ? Batch::Type::real_to_complex
                 : type == CUFFT_C2R || type == CUFFT_Z2D ? Batch::Type::complex_to_real
                                                          : Batch::Type::complex};
  *work_bytes = plan.work_bytes = strictly([&] { return span_in_bytes(plan.layout, true); });
  return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
  const Entry entry;
  plans().at(handle)->stream = stream;
  return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle handle, void* work) {
  const Entry entry;
  plans().at(handle)->work = work;
  return CUFFT_SUCCESS;
}

cufftResult cufftXtExec(cufftHandle handle, void* input, void* output, int direction) {
  const Entry entry;
  const Plan plan = *plans().at(handle);
  enforce(plan.allocates || plan.work != nullptr, Rule::cufft, "a plan has no work area");
  char* const work = plan.allocates ? nullptr : for_device(plan.work, plan.work_bytes);
  char* const in = for_device(input, span_in_bytes(plan.layout, true));
  char* const out = for_device(output, strictly([&] { return span_in_bytes(plan.layout, false); }));
  stream_of(plan.stream).enqueue_kernel("cuFFT", [=] {
    if (work != nullptr) std::memset(work, -1, plan.work_bytes);
    strictly([&] { run_on_host(plan.layout, direction == CUFFT_INVERSE, in, out); });
    if (work != nullptr) std::memset(work, -1, plan.work_bytes);
  });
  return CUFFT_SUCCESS;
}
}
