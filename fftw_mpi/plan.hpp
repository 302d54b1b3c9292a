// What an fftw_plan of this library holds.
#pragma once

#include <mpi.h>

#include <memory>
#include <string>
#include <vector>

#include "call.hpp"
#include "shared_plan.hpp"

namespace repencil::fftw_mpi {

/// An fftw_plan or fftwf_plan, of this library or of FFTW.
using Handle = void*;

/// What the program has told FFTW's planner of one precision.
struct Planner {
  int threads = 1;
  double seconds = -1;  ///< No limit if negative.
};
Planner& planner(Precision precision);

class FftwPlan {
 public:
  /// Collective. The result is null on all ranks or on none.
  static Handle make(const Call& call, void* in, void* out, MPI_Comm comm) noexcept;
  /// Null for a plan of FFTW's own.
  static FftwPlan* behind(Handle handle) noexcept;

  FftwPlan(const FftwPlan&) = delete;
  /// It waits for no other rank, and is safe after MPI_Finalize.
  ~FftwPlan();

  void execute() const noexcept { execute(in_, out_); }
  void execute(void* in, void* out) const noexcept;

  std::string printed() const { return "(repencil " + subject_ + ")"; }
  /// This rank's share of the usual count for an FFT, 5 n log2(n).
  double flops() const { return flops_; }

 private:
  FftwPlan(const Call& call, const Passes& passes, void* in, void* out, MPI_Comm comm, bool has_wisdom,
           std::string subject);

  void* in_;
  void* out_;
  Direction direction_;
  std::vector<std::shared_ptr<SharedPlan>> passes_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  std::string subject_;
  double flops_;
};

}  // namespace repencil::fftw_mpi
