// Raising errors, and turning any exception into one.
#pragma once

#include <fmt/core.h>

#include <repencil/error.hpp>

#include <optional>

namespace repencil::core {

[[noreturn]] void raise(ErrorCode code, fmt::string_view format, fmt::format_args arguments);

/// Throws on this rank; `agree` carries the error to the others.
template <class... Args>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Args...> format, Args&&... arguments) {
  raise(code, format, fmt::make_format_args(arguments...));
}

/// Fails with `invalid_argument` unless the condition holds.
template <class... Args>
void require(bool condition, fmt::format_string<Args...> format, Args&&... arguments) {
  if (!condition) raise(ErrorCode::invalid_argument, format, fmt::make_format_args(arguments...));
}

/// Throws what a language binding found wrong, unless `fault` is null.
inline void raise_fault(const char* fault, ErrorCode code) {
  if (fault != nullptr) throw Error(code, fault);
}

/// The exception being handled, as an Error. A foreign one gets `code`.
Error current_error(ErrorCode code = ErrorCode::external);

/// Runs `work` and returns what it threw, if anything.
template <class Work>
std::optional<Error> attempt(Work&& work) {
  try {
    work();
    return std::nullopt;
  } catch (...) {
    return current_error();
  }
}

}  // namespace repencil::core
