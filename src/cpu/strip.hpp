// Runs a line program on a strip: neighbouring lines that share its rows.
#pragma once

#include <memory>
#include <vector>

#include "cpu/line.hpp"
#include "cpu/lookahead.hpp"

namespace repencil::core {

/// Consecutive entries of a strip's lines that lie in one buffer. Strides are in bytes.
struct Run {
  std::byte* data;
  std::int64_t first;
  std::int64_t count;
  std::int64_t entry_stride;
  std::int64_t lane_stride;
  std::int64_t repeat_stride = 0;
};

/// A line program with its rows placed in each thread's scratch.
struct Line {
  const Kernels* kernels;
  std::shared_ptr<const LineProgram> program;
  std::int64_t entry_bytes;    ///< Of a complex value.
  std::int64_t lane_bytes;     ///< What one line takes of a complex row.
  std::int64_t vector_lanes;   ///< The lines in a vector of such a row.
  std::int64_t granule;        ///< Kernels work on multiples of this many lines.
  std::int64_t lanes;          ///< The usual count of lines in a strip.
  std::int64_t room;           ///< The most, which lets a strip take an odd column along.
  bool takes_spacing = false;  ///< As LineKernels'.
  bool gathers = false;        ///< Whether that is preferred to transposing contiguous lines.

  struct Table {
    std::vector<std::byte*> rows;
    std::vector<std::byte*> entries;  ///< Room for the addresses of one end of a strip.
    /// Where the uses of the input and of the output now point.
    struct Target {
      bool is_outside = false;  ///< Of the scratch.
      std::array<Run, 4> runs{};
      std::size_t count = 0;  ///< Of the runs; 0 if they are too many to keep.
    };
    std::array<Target, 2> targets;
  };
  std::vector<Table> tables;  ///< By thread.

  std::int64_t row_bytes() const { return room * lane_bytes; }
  std::int64_t line_pitch() const;  ///< Of the scratch lines, which follow the rows.
  std::int64_t scratch_bytes() const;
  std::int64_t table_bytes() const;
  /// That of one thread. `zeros` holds a row of them.
  Table table_at(std::byte* scratch, std::byte* zeros) const;
};

struct Strip {
  struct End {
    std::vector<Run> runs;
    std::int64_t element_bytes;
    bool far;  ///< Whether it is worth fetching ahead.
    /// Whether the kernels use it where it lies. Otherwise it is copied to or from the scratch rows.
    bool direct;
    bool is_pointed_once;  ///< Whether its repeats need no more than another Walk.

    /// Whether its lines lie side by side.
    bool is_adjacent() const { return runs[0].lane_stride == element_bytes; }
  };

  Line* line = nullptr;
  std::int64_t lanes = 0;
  std::int64_t repeats = 1;  ///< How many such sets of lines it has, one after another.
  std::int64_t column = 0;   ///< These two as in Pass.
  std::int64_t column_step = 0;
  std::int64_t column_shift = 0;  ///< From one repeat to the next.
  End in;
  End out;
  bool stream = false;        ///< Whether the output may bypass the cache.
  AddressRange cached;        ///< A part of the output that should not.
  bool stream_lines = false;  ///< Whether it does so as it goes from the scratch into contiguous lines.

  /// Once the runs are known, takes some of the `lines` that are left of a row, and decides how the ends are
  /// served. If it takes them all, it may take up to `rows` rows, which lie the runs' `repeat_stride` apart.
  void settle(std::int64_t lines, std::int64_t rows = 1);
  void look_ahead(Lookahead& lookahead) const;
  std::int64_t work() const;  ///< In vectors written.
  void run(int thread, Ahead& ahead) const;

 private:
  struct Repeat {
    std::byte* const* rows;
    std::int64_t number;
    std::int64_t in_shift;  ///< From where the rows point, to where the end lies.
    std::int64_t out_shift;
    Ahead& ahead;
  };

  const LineProgram::Step* run_steps(const Repeat& at, const LineProgram::Step* step, std::int64_t first,
                                     std::int64_t count) const;
  void take_lanes(std::int64_t lines);
  void take_lines(std::int64_t lines);
  void take_repeats(std::int64_t lines, std::int64_t rows);
};

/// The most lanes that any strip has.
inline constexpr std::int64_t max_lanes = 512;

}  // namespace repencil::core
