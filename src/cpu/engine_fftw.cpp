// Lines by FFTW.
#include <fftw3.h>

#include <mutex>

#include "base/error.hpp"
#include "cpu/engine.hpp"

namespace repencil::core {
namespace {

std::mutex planner;  // In FFTW, only execution is safe from several threads.

template <class Complex, auto make, auto execute, auto destroy>
LineFft line_of(const LineRequest& request) {
  const fftw_iodim64 line{request.length, 1, 1};
  std::unique_lock lock(planner);
  auto* const made =
      make(1, &line, 0, nullptr, static_cast<Complex*>(request.in), static_cast<Complex*>(request.out),
           FFTW_FORWARD, FFTW_DESTROY_INPUT | (request.may_time ? FFTW_MEASURE : FFTW_ESTIMATE));
  lock.unlock();
  if (made == nullptr) fail(ErrorCode::external, "FFTW cannot plan a line of {} points", request.length);
  const std::shared_ptr<std::remove_pointer_t<decltype(made)>> plan(made, [](auto* dropped) {
    const std::lock_guard guard(planner);
    destroy(dropped);
  });
  return [plan](void* in, void* out) {
    execute(plan.get(), static_cast<Complex*>(in), static_cast<Complex*>(out));
  };
}

}  // namespace

LineFft make_fftw_line(const LineRequest& request) {
  return request.single_precision
             ? line_of<fftwf_complex, fftwf_plan_guru64_dft, fftwf_execute_dft, fftwf_destroy_plan>(request)
             : line_of<fftw_complex, fftw_plan_guru64_dft, fftw_execute_dft, fftw_destroy_plan>(request);
}

}  // namespace repencil::core
