// Prints the rows of `repencil check` as they end, and then what a bug report needs.
#pragma once

#include <repencil/repencil.hpp>

#include <nlohmann/json.hpp>

#include <vector>

#include "check/outcome.hpp"

namespace repencil::cli {

/// Only rank 0 prints. No member but the constructor calls MPI, so another thread may finish a table.
class Table {
 public:
  /// Collective. `info` lists the one device.
  Table(const SystemInfo& info, bool json);

  /// The start of a row's line comes before it is tried, so that a crash shows where it happened.
  void begin(const Row& row) const;
  void end(const Row& row);
  /// Leaves a row without a result.
  void break_line() const { print(json_ ? "" : "\n"); }
  void finish() const;

  /// The rows that are wrong or timed out.
  int failures() const;

 private:
  void print(const std::string& text) const;

  bool json_;
  bool speaks_;
  nlohmann::ordered_json system_;
  std::vector<Row> rows_;
};

}  // namespace repencil::cli
