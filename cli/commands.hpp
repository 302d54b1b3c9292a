// The commands of the repencil program. Each is collective over MPI_COMM_WORLD, and rank 0 prints.
#pragma once

#include <repencil/repencil.hpp>

#include <map>
#include <optional>
#include <string>

#include "workload/workload.hpp"

namespace repencil::cli {

/// The command line, as it was typed.
struct Arguments {
  std::string input;
  std::string output;
  std::optional<std::string> kinds;
  bool inverse = false;
  std::optional<std::string> length;
  std::string norm = "backward";
  std::string axes;

  std::string shape;
  std::string op = "fft";
  std::string precision = "double";
  std::optional<std::string> modes;
  std::optional<std::string> lengths;
  std::optional<std::string> fields;
  std::optional<std::string> line_axis;
  bool pencils = false;
  bool scrambled_field = false;
  bool scrambled_spectrum = false;
  std::string ranks;
  std::optional<std::string> svg;
  std::optional<std::string> folder;
  bool json = false;

  std::optional<std::string> grid;
  std::string device = "cpu";
  std::map<std::string, std::string> settings;  ///< For Options::set, by name.

  Options options() const;
  /// Empty if none was given.
  Index parsed_grid(int axis_count) const;
  Scenario scenario() const;
};

void transform_command(const Arguments& arguments);
void transpose_command(const Arguments& arguments);
void bench_command(const Arguments& arguments);
void tune_command(const Arguments& arguments);
void plan_command(const Arguments& arguments);
void check_command(const Arguments& arguments);
void info_command(const Arguments& arguments);

}  // namespace repencil::cli
