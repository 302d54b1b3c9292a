// Lines by Intel MKL.
#include <mkl_dfti.h>

#include "base/error.hpp"
#include "cpu/engine.hpp"

namespace repencil::core {

LineFft make_mkl_line(const LineRequest& request) {
  const auto check = [&](MKL_LONG status) {
    if (status == DFTI_NO_ERROR) return;
    fail(ErrorCode::external, "MKL cannot plan a line of {} points: {}", request.length,
         DftiErrorMessage(status));
  };
  DFTI_DESCRIPTOR_HANDLE made = nullptr;
  check(DftiCreateDescriptor(&made, request.single_precision ? DFTI_SINGLE : DFTI_DOUBLE, DFTI_COMPLEX, 1,
                             static_cast<MKL_LONG>(request.length)));
  const std::shared_ptr<DFTI_DESCRIPTOR> descriptor(
      made, [](DFTI_DESCRIPTOR* dropped) { DftiFreeDescriptor(&dropped); });
  check(DftiSetValue(made, DFTI_PLACEMENT, DFTI_NOT_INPLACE));
  check(DftiSetValue(made, DFTI_THREAD_LIMIT, static_cast<MKL_LONG>(1)));
  check(DftiCommitDescriptor(made));
  return [descriptor](void* in, void* out) { DftiComputeForward(descriptor.get(), in, out); };
}

}  // namespace repencil::core
