// Turns a line plan into passes over numbered rows of scratch.
#pragma once

#include <cstdint>
#include <vector>

#include "cpu/engine.hpp"
#include "cpu/kernels.hpp"
#include "plan/line_plan.hpp"

namespace repencil::core {

/// It reads all its inputs before it writes an output, so both may be the same memory.
///
/// A vector usually holds one entry of neighbouring lines. In a lengthwise program, which serves contiguous
/// lines, it holds neighbouring entries of one line, and the ends lie in a scratch line instead of in rows.
struct LineProgram {
  /// Rows that are never written, and never read.
  static constexpr std::int32_t zero_row = -1;
  static constexpr std::int32_t unused_row = 0;
  /// The row that stands for an entry of the scratch line, and the other way round.
  static constexpr std::int32_t in_line(std::int64_t entry) { return static_cast<std::int32_t>(-2 - entry); }

  struct Step {
    PassKernel kernel;
    std::int64_t in;  ///< Positions in `rows`.
    std::int64_t out;
    std::int64_t count;
    std::int64_t period;
    int radix;
    std::vector<std::byte> constants;
    bool in_place = false;    ///< Whether the rows in and out are the same.
    bool may_stream = false;  ///< Whether it can bypass the cache, and writes all outputs.
    bool walks = false;       ///< Whether its kernel follows any Walk.
    /// If the next step continues its FFT: how many rows each independent block of that step has.
    std::int64_t next_block = 0;
  };

  /// A position in `rows` that stands for an entry of the line, and may point to it directly.
  struct Use {
    std::int64_t position;
    std::int64_t entry;
  };

  /// The line's input or output.
  struct End {
    std::int64_t count = 0;
    std::int64_t position = 0;  ///< Where `rows` lists the scratch row of each entry.
    std::vector<Use> uses;
    /// Whether one step, which can follow any Walk, uses all its entries, and no other rows on that side.
    bool walks = false;
    std::int64_t cut_unit = 1;  ///< No row lies across a cut between pieces at a multiple of this.
  };

  std::vector<Step> steps;
  std::vector<std::int32_t> rows;  ///< The steps' tables, one after another.
  End input;
  End output;
  std::int32_t scratch_rows = 0;
  std::int64_t line_entries = 0;  ///< Of the scratch line; 0 unless it is lengthwise.
  std::int64_t row_entries = 1;   ///< That a row holds of each line.
  bool streams_anywhere = false;  ///< Whether the output can bypass the cache at any alignment.
  std::int64_t work = 0;          ///< Rows written by all steps.

  bool is_lengthwise() const { return line_entries != 0; }
  std::int64_t bytes() const;  ///< Of its tables.
};

/// `inputs` and `outputs` count rows.
LineProgram lower(const LinePlan& line_plan, std::int64_t inputs, std::int64_t outputs,
                  const LineKernels& kernels, bool single_precision, Engine& engine, bool lengthwise);

/// For an `fft`, or an `rfft` whose reals come in pairs: whether a lengthwise program can run it, with few
/// lanes to spare.
bool suits_lengthwise(const AxisTransform& transform, const LineKernels& kernels, const Engine& engine);

}  // namespace repencil::core
