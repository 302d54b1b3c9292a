// The exception that repencil throws.
#pragma once

#include <repencil/export.h>

#include <stdexcept>
#include <string>

namespace repencil::inline REPENCIL_ABI {

enum class ErrorCode {
  invalid_argument = 1,
  out_of_memory = 2,
  unavailable = 3,  ///< A device, transport or library that this build or machine lacks.
  file_error = 4,
  misuse = 5,           ///< A call at the wrong time, such as on a busy or closed plan.
  operator_failed = 6,  ///< The operator of `apply` threw.
  external = 7,         ///< MPI, CUDA or the operating system failed.
  timed_out = 8,        ///< A wait passed `Options::timeout`. It is raised on each rank alone.
};

/// A collective call that fails throws the same code and message on every rank.
class REPENCIL_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace repencil::inline REPENCIL_ABI
