#include "cuda/fourier.hpp"

#include <cufftXt.h>

#include <array>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/trace.hpp"
#include "cuda/embedded.hpp"
#include "cuda/library.hpp"
#include "cuda/runtime.hpp"

namespace repencil::core::gpu {
namespace {

struct Cufft : Library {
  Cufft()
      : Library(fmt::format("libcufft.so.{}", CUFFT_VER_MAJOR), toolkit_folder, "the CUDA toolkit's cuFFT") {}

  REPENCIL_IMPORT(cufftCreate);
  REPENCIL_IMPORT(cufftDestroy);
  REPENCIL_IMPORT(cufftSetAutoAllocation);
  REPENCIL_IMPORT(cufftMakePlanMany64);
  REPENCIL_IMPORT(cufftSetStream);
  REPENCIL_IMPORT(cufftSetWorkArea);
  REPENCIL_IMPORT(cufftXtExec);
};

const Cufft& cufft() {
  static const Cufft loaded;
  return loaded;
}

void check_cufft(cufftResult status, const Batch::Layout& layout) {
  if (status == CUFFT_SUCCESS) return;
  const std::string work = fmt::format("{} transforms of {}", layout.count, fmt::join(layout.lengths, "x"));
  if (status == CUFFT_ALLOC_FAILED)
    fail(ErrorCode::out_of_memory, "too large for memory: cuFFT cannot plan {}", work);
  fail(ErrorCode::external, "cuFFT failed with status {} on {}", static_cast<int>(status), work);
}

}  // namespace

Fourier::Fourier(const Batch::Layout& layout, cudaStream_t stream) : layout_(layout) {
  const TraceRange range("compile cuFFT plan");
  cufftHandle handle = 0;
  check_cufft(cufft().cufftCreate(&handle), layout);
  handle_ = owned(new int(handle), [](const int* held) {
    cufft().cufftDestroy(*held);
    delete held;
  });
  check_cufft(cufft().cufftSetAutoAllocation(handle, 0), layout);
  auto& [single, lengths, count, in, out, type] = layout_;
  const auto types =
      single ? std::array{CUFFT_C2C, CUFFT_R2C, CUFFT_C2R} : std::array{CUFFT_Z2Z, CUFFT_D2Z, CUFFT_Z2D};
  check_cufft(cufft().cufftMakePlanMany64(handle, static_cast<int>(lengths.size()), lengths.data(),
                                          in.embedding.data(), in.stride, in.distance, out.embedding.data(),
                                          out.stride, out.distance, types.at(static_cast<int>(type)), count,
                                          &work_bytes_),
              layout);
  check_cufft(cufft().cufftSetStream(handle, stream), layout);
}

void Fourier::enqueue(void* in, void* out, bool inverse, void* work) const {
  if (work_bytes_ > 0) check_cufft(cufft().cufftSetWorkArea(*handle_, work), layout_);
  check_cufft(cufft().cufftXtExec(*handle_, in, out, inverse ? CUFFT_INVERSE : CUFFT_FORWARD), layout_);
}

}  // namespace repencil::core::gpu
