// Lines by Intel MKL. It is loaded privately, because it defines FFTW's symbols too and would capture a
// program's calls to FFTW.
#include <dlfcn.h>
#include <mkl_dfti.h>

#include "base/error.hpp"
#include "cpu/engine.hpp"

namespace repencil::core {
namespace {

void* symbol(const char* name) {
  static void* const library = dlopen(REPENCIL_MKL_LIBRARY, RTLD_NOW | RTLD_LOCAL);
  void* const found = library == nullptr ? nullptr : dlsym(library, name);
  if (found == nullptr)
    fail(ErrorCode::unavailable, "engine mkl is unavailable: cannot load {} from {}", name,
         REPENCIL_MKL_LIBRARY);
  return found;
}

#define MKL(name) reinterpret_cast<decltype(&(name))>(symbol(#name))

}  // namespace

LineFft make_mkl_line(const LineRequest& request) {
  const auto check = [&](MKL_LONG status) {
    if (status == DFTI_NO_ERROR) return;
    fail(ErrorCode::external, "MKL cannot plan a line of {} points: {}", request.length,
         MKL(DftiErrorMessage)(status));
  };
  const auto create =
      request.single_precision ? MKL(DftiCreateDescriptor_s_1d) : MKL(DftiCreateDescriptor_d_1d);
  const auto destroy = [free = MKL(DftiFreeDescriptor)](DFTI_DESCRIPTOR* dropped) { free(&dropped); };
  DFTI_DESCRIPTOR* made = nullptr;
  check(create(&made, DFTI_COMPLEX, request.length));
  const std::shared_ptr<DFTI_DESCRIPTOR> descriptor(made, destroy);
  check(MKL(DftiSetValue)(made, DFTI_PLACEMENT, DFTI_NOT_INPLACE));
  check(MKL(DftiSetValue)(made, DFTI_THREAD_LIMIT, static_cast<MKL_LONG>(1)));
  check(MKL(DftiCommitDescriptor)(made));
  return [descriptor, compute = MKL(DftiComputeForward)](void* in, void* out) {
    compute(descriptor.get(), in, out);
  };
}

}  // namespace repencil::core
