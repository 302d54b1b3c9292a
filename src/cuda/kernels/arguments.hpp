// What the host tells a kernel. NVRTC compiles the headers of this folder, so they include nothing else.
#pragma once

namespace repencil::core::gpu {

using Long = long long;

/// The axes of an array, the fields of a batch, and the parts of an element.
constexpr int max_dims = 10;
constexpr int max_passes = 12;
/// The most complex values that a thread holds, and so the largest radix.
constexpr int max_values = 16;

enum Routine : int {
  copy_routine,
  fused_routine,
  line_plan_routine,
  operator_routine,
  hermitian_routine,
  sum_routine
};
enum Arithmetic : int { float32, float64, bits8, bits16, bits32, bits64 };
enum OperatorForm : int { no_operator, by_real, by_complex, on_value, on_values };
enum SideName : int { source, destination, factors };

/// How the reals of a line pair up as complex entries.
enum PairingForm : int {
  unpaired,   ///< The data is complex.
  by_entry,   ///< A table names the two reals of each entry.
  by_output,  ///< A table names the half of an entry that each real takes.
};

struct SideSpec {
  int across;  ///< Whether neighbouring threads take neighbouring lines, and not neighbouring points.
  int pieces;  ///< Whether each point must look up its piece.
  int pairing;
  int weighted;
  int terms;             ///< Of the mix; 0 without one.
  int is_half_spectrum;  ///< Whether the mix is that of a plain real transform, whose table has one weight a
                         ///< row.
  int entries;           ///< Loaded or stored for each line.
  int twiddled;          ///< Whether the entries of a split line's columns are multiplied by twiddles here.
  int column_dim;        ///< That those columns lie along; -1 if there is only one.
};

/// All that is compiled into a kernel, which sees it as the constant `spec`. It holds only ints.
struct Spec {
  int routine;
  int arithmetic;
  int width;    ///< The numbers in a word that is copied, or in a value of the spectrum.
  int aligned;  ///< Whether complex values lie at multiples of their size.
  int threads;
  int resident;  ///< The blocks that should fit on a multiprocessor.
  int buffers;
  int dims;
  int wide;  ///< Whether lines are counted in 64 bits.

  int adds;
  int scales;

  int length;
  int inverse;
  int lines;  ///< In a block's tile.
  int pitch;  ///< From one of them to the next.
  int gap;    ///< A line skips a place in shared memory after this many.
  int passes;
  int turn;  ///< The pass that starts the way back, after the operator; 0 if there is none.
  int radices[max_passes];
  int spans[max_passes];  ///< The length of the transforms that are complete before each pass.
  int twiddles[max_passes];
  SideSpec sides[3];

  int form;
  int in_field;  ///< Whether the operator is that of a product.
  int zeroes;    ///< Whether it has more fields than `inputs`, and so must first make the others zero.
  int axes;
  int dim_of[max_dims];  ///< For each axis and then the fields; -1 along the line, -2 if absent.
  int transformed;       ///< A bit for each axis; in `make_hermitian`, for each dimension.
  int planes;            ///< That `make_hermitian` serves: the first, and for an even length the last.
};

/// Where a piece lies, in bytes. The table of a side keeps only the strides in use.
struct Record {
  Long buffer;
  Long offset;
  Long step;  ///< Along the line.
  Long strides[max_dims];
};

/// The members that are not `only` or `entries` are offsets into the tables.
struct Side {
  Record only;
  Long entries;
  /// The pieces' edges cut the box into a grid. These give each index its share of the number of a grid cell,
  /// or are -1 where nothing is cut.
  Long slabs[max_dims];
  Long steps;
  Long owners;  ///< The record of each grid cell.
  Long records;
  Long pairs;
  Long weights;
  Long indices;
  Long columns;
  Long rows;  ///< How many the mix has.
};

/// One box to copy. Dimension 0 is the source's fastest; if it `transposes`, 1 is the destination's.
struct Move {
  Long first_block;
  int shift;  ///< A tile has 2^shift words along dimension 0.
  int transposes;
  Long extents[max_dims];
  Record from;
  Record to;
};

struct Arguments {
  Long count;              ///< Of lines or moves.
  Long extents[max_dims];  ///< Of the box of lines, the fastest first.
  Side sides[3];
  Long twiddles;
  Long roots;         ///< For a split line: its RootTables,
  Long root_shift;    ///< their shift,
  Long first_column;  ///< and the global index of the first column.
  double scale;
  double turn_scale;       ///< Before the operator.
  Long inputs;             ///< The fields that the operator is given.
  Long lower[max_dims];    ///< For each axis, the global index of the first cell.
  Long periods[max_dims];  ///< What an index in the upper half loses to become a wave number.
};

constexpr int copy_threads = 256;

/// A tile of a copy has 2^this words.
constexpr int copy_shift(int word_bytes) { return word_bytes == 16 ? 10 : word_bytes == 8 ? 11 : 12; }

/// All that a thread is given.
struct Call {
  const Arguments& arguments;
  const char* tables;
  char* const* buffers;
  char* shared;
  unsigned block;
  unsigned thread;

  template <class T>
  const T* table(Long offset) const {
    return reinterpret_cast<const T*>(tables + offset);
  }
};

}  // namespace repencil::core::gpu
