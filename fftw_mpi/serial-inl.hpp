// FFTW's functions that take a plan or set up the planner. exports.cpp includes this once for each precision.

// Returns from the function `name` through FFTW's own, unless `handle` is a plan of ours.
#define OURS_OR_RETURN(name, handle, ...)                                             \
  if (FftwPlan::behind(handle) == nullptr) {                                          \
    static auto* const theirs = next<decltype(SERIAL(name))>(precision, #name, true); \
    return theirs(handle __VA_OPT__(, ) __VA_ARGS__);                                 \
  }

// Legacy Fortran passes all by reference, and its compilers add one or two underscores to a name.
#define LEGACY_FUNCTION(name, statement, ...)      \
  void LEGACY(name##_)(__VA_ARGS__) { statement; } \
  void LEGACY(name##__)(__VA_ARGS__) { statement; }

extern "C" {

// FFTW's own MPI library, if it is loaded, must be set up too: FFTW refuses wisdom from other sets of
// planners.
void SERIAL(mpi_init)() noexcept {
  check_link_order(precision);
  if (auto* const theirs = next<void()>(precision, "mpi_init")) theirs();
}
void SERIAL(mpi_cleanup)() noexcept {
  planner(precision) = {};
  SharedPlan::drop_kept();
  for (const char* name : {"mpi_cleanup", "cleanup"}) {
    if (auto* const theirs = next<void()>(precision, name)) theirs();
  }
}
void SERIAL(plan_with_nthreads)(int threads) noexcept {
  planner(precision).threads = threads;
  if (auto* const theirs = next<void(int)>(precision, "plan_with_nthreads")) theirs(threads);
}
void SERIAL(set_timelimit)(double seconds) noexcept {
  planner(precision).seconds = seconds;
  if (auto* const theirs = next<void(double)>(precision, "set_timelimit")) theirs(seconds);
}

void SERIAL(execute)(Handle plan) noexcept {
  OURS_OR_RETURN(execute, plan)
  FftwPlan::behind(plan)->execute();
}
void SERIAL(execute_dft)(Handle plan, void* in, void* out) noexcept {
  OURS_OR_RETURN(execute_dft, plan, in, out)
  FftwPlan::behind(plan)->execute(in, out);
}
void SERIAL(execute_dft_r2c)(Handle plan, void* in, void* out) noexcept {
  OURS_OR_RETURN(execute_dft_r2c, plan, in, out)
  FftwPlan::behind(plan)->execute(in, out);
}
void SERIAL(execute_dft_c2r)(Handle plan, void* in, void* out) noexcept {
  OURS_OR_RETURN(execute_dft_c2r, plan, in, out)
  FftwPlan::behind(plan)->execute(in, out);
}
void SERIAL(execute_r2r)(Handle plan, void* in, void* out) noexcept {
  OURS_OR_RETURN(execute_r2r, plan, in, out)
  FftwPlan::behind(plan)->execute(in, out);
}
void SERIAL(execute_split_dft)(Handle plan, Real* re_in, Real* im_in, Real* re_out, Real* im_out) noexcept {
  OURS_OR_RETURN(execute_split_dft, plan, re_in, im_in, re_out, im_out)
  FftwPlan::behind(plan)->execute(interleaved(re_in, im_in), interleaved(re_out, im_out));
}
void SERIAL(execute_split_dft_r2c)(Handle plan, Real* in, Real* re_out, Real* im_out) noexcept {
  OURS_OR_RETURN(execute_split_dft_r2c, plan, in, re_out, im_out)
  FftwPlan::behind(plan)->execute(in, interleaved(re_out, im_out));
}
void SERIAL(execute_split_dft_c2r)(Handle plan, Real* re_in, Real* im_in, Real* out) noexcept {
  OURS_OR_RETURN(execute_split_dft_c2r, plan, re_in, im_in, out)
  FftwPlan::behind(plan)->execute(interleaved(re_in, im_in), out);
}
void SERIAL(mpi_execute_dft)(Handle plan, void* in, void* out) { SERIAL(execute_dft)(plan, in, out); }
void SERIAL(mpi_execute_dft_r2c)(Handle plan, void* in, void* out) { SERIAL(execute_dft_r2c)(plan, in, out); }
void SERIAL(mpi_execute_dft_c2r)(Handle plan, void* in, void* out) { SERIAL(execute_dft_c2r)(plan, in, out); }
void SERIAL(mpi_execute_r2r)(Handle plan, void* in, void* out) { SERIAL(execute_r2r)(plan, in, out); }

void SERIAL(destroy_plan)(Handle plan) noexcept {
  if (plan == nullptr) return;
  OURS_OR_RETURN(destroy_plan, plan)
  delete FftwPlan::behind(plan);
}

char* SERIAL(sprint_plan)(Handle plan) noexcept {
  OURS_OR_RETURN(sprint_plan, plan)
  return strdup(FftwPlan::behind(plan)->printed().c_str());
}
void SERIAL(fprint_plan)(Handle plan, std::FILE* file) noexcept {
  OURS_OR_RETURN(fprint_plan, plan, file)
  std::fputs(FftwPlan::behind(plan)->printed().c_str(), file);
}
void SERIAL(print_plan)(Handle plan) { SERIAL(fprint_plan)(plan, stdout); }

void SERIAL(flops)(Handle plan, double* additions, double* multiplications, double* fused) noexcept {
  OURS_OR_RETURN(flops, plan, additions, multiplications, fused)
  *additions = std::round(0.6 * FftwPlan::behind(plan)->flops());  // The shares in a butterfly of radix 2.
  *multiplications = std::round(0.4 * FftwPlan::behind(plan)->flops());
  *fused = 0;
}
double SERIAL(estimate_cost)(Handle plan) noexcept {
  OURS_OR_RETURN(estimate_cost, plan)
  return FftwPlan::behind(plan)->flops();
}
double SERIAL(cost)(Handle plan) noexcept {
  OURS_OR_RETURN(cost, plan)
  return FftwPlan::behind(plan)->flops();
}

// clang-format off
LEGACY_FUNCTION(plan_with_nthreads, SERIAL(plan_with_nthreads)(*threads), const int* threads)
LEGACY_FUNCTION(set_timelimit, SERIAL(set_timelimit)(*seconds), const double* seconds)
LEGACY_FUNCTION(execute, SERIAL(execute)(*plan), Handle* plan)
LEGACY_FUNCTION(execute_dft, SERIAL(execute_dft)(*plan, in, out), Handle* plan, void* in, void* out)
LEGACY_FUNCTION(execute_dft_r2c, SERIAL(execute_dft_r2c)(*plan, in, out), Handle* plan, void* in, void* out)
LEGACY_FUNCTION(execute_dft_c2r, SERIAL(execute_dft_c2r)(*plan, in, out), Handle* plan, void* in, void* out)
LEGACY_FUNCTION(execute_r2r, SERIAL(execute_r2r)(*plan, in, out), Handle* plan, void* in, void* out)
LEGACY_FUNCTION(execute_split_dft, SERIAL(execute_split_dft)(*plan, re_in, im_in, re_out, im_out),
                Handle* plan, Real* re_in, Real* im_in, Real* re_out, Real* im_out)
LEGACY_FUNCTION(execute_split_dft_r2c, SERIAL(execute_split_dft_r2c)(*plan, in, re_out, im_out),
                Handle* plan, Real* in, Real* re_out, Real* im_out)
LEGACY_FUNCTION(execute_split_dft_c2r, SERIAL(execute_split_dft_c2r)(*plan, re_in, im_in, out),
                Handle* plan, Real* re_in, Real* im_in, Real* out)
LEGACY_FUNCTION(destroy_plan, SERIAL(destroy_plan)(*plan), Handle* plan)
LEGACY_FUNCTION(print_plan, SERIAL(print_plan)(*plan); std::fflush(stdout), Handle* plan)
LEGACY_FUNCTION(flops, SERIAL(flops)(*plan, additions, multiplications, fused),
                Handle* plan, double* additions, double* multiplications, double* fused)
LEGACY_FUNCTION(estimate_cost, *cost = SERIAL(estimate_cost)(*plan), double* cost, Handle* plan)
LEGACY_FUNCTION(cost, *cost = SERIAL(cost)(*plan), double* cost, Handle* plan)
// clang-format on
}

#undef OURS_OR_RETURN
#undef LEGACY_FUNCTION
#undef LEGACY
#undef SERIAL
