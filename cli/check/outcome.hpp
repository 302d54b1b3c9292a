// One row of `repencil check`: what was tried, and how it ended.
#pragma once

#include <array>
#include <string>

namespace repencil::cli {

/// If the ranks differ, the last of these counts.
enum class Result { right, unavailable, timed_out, wrong };
inline constexpr std::array result_names{"right", "unavailable", "timed out", "wrong"};

struct Outcome {
  Result result = Result::right;
  std::string reason;
  bool carried = false;  ///< Whether this rank sent anything through the plans' transport.
};

struct Row {
  std::string problem;
  std::string transport;  ///< Or the route of collectives. Empty where there is none, as is the engine.
  std::string engine;
  Outcome outcome;
  double seconds = 0;
};

}  // namespace repencil::cli
