// Warnings, and the log that REPENCIL_LOG turns on. They make no MPI call, so they work after MPI_Finalize.
#pragma once

#include <fmt/core.h>

#include <string>

namespace repencil::core {

/// Prints to standard error, once for each message however many plans a program makes.
void warn(const std::string& message);

class Log {
 public:
  /// A log that prints nothing.
  Log() = default;
  /// Prints to standard error on rank 0. Throws if REPENCIL_LOG is neither a yes nor a no.
  Log(int rank, std::string subject);

  bool enabled() const { return enabled_; }

  template <class... Args>
  void operator()(fmt::format_string<Args...> format, Args&&... arguments) const noexcept {
    if (enabled_) write(format, fmt::make_format_args(arguments...));
  }

 private:
  void write(fmt::string_view format, fmt::format_args arguments) const noexcept;

  bool enabled_ = false;
  std::string subject_;
};

}  // namespace repencil::core
