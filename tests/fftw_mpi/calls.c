/* calls PROBLEMS INPUTS RECORDS: an ordinary FFTW-MPI program. It makes the calls that problems.py describes,
 * and each rank writes what they gave to RECORDS.RANK. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "precision.h"

enum { DFT, R2C, C2R, R2R, TRANSPOSE, SIZES_ONLY };
enum { MANY, ANY_RANK, FIXED_RANK };
enum { EXECUTE, NEW_ARRAYS };
enum { WORLD, REVERSED, EVEN_AND_ODD };
enum { MOST_AXES = 5, SIZE_CALLS = 11, LINE_SIZES = 9, GUARD = 16, GUARD_VALUE = -7 };

typedef struct {
  ptrdiff_t type, form, call, group, in_place, axes, howmany, input_block, output_block, sign, flags;
  ptrdiff_t parts, input_axis, input_row, input_offset, slack;
  ptrdiff_t n[MOST_AXES], stored[MOST_AXES], kinds[MOST_AXES], blocks[2][2];
} Problem;

/* `length` numbers between two guards. */
typedef struct {
  Real* memory;
  Real* data;
  ptrdiff_t length;
} Array;

static void require(int holds) {
  if (!holds) MPI_Abort(MPI_COMM_WORLD, 3);
}

static int read_problem(FILE* file, Problem* problem) {
  ptrdiff_t numbers[sizeof *problem / sizeof(ptrdiff_t)];
  for (size_t i = 0; i < sizeof numbers / sizeof *numbers; ++i) {
    char word[32];
    if (fscanf(file, "%31s", word) != 1) return 0;
    numbers[i] = strtoll(word, NULL, 10);
  }
  memcpy(problem, numbers, sizeof numbers);
  return 1;
}

/* A row of `s` is what one function gives: the size to allocate, then a count and a start, or two. */
static void ask_sizes(const Problem* p, MPI_Comm comm, ptrdiff_t s[SIZE_CALLS][5]) {
#define ONE_BLOCK(i) &s[i][1], &s[i][2]
#define TWO_BLOCKS(i) ONE_BLOCK(i), &s[i][3], &s[i][4]
  const ptrdiff_t* n = p->stored;
  s[5][0] = FFTW(mpi_local_size_2d)(n[0], n[1], comm, ONE_BLOCK(5));
  s[6][0] = FFTW(mpi_local_size_2d_transposed)(n[0], n[1], comm, TWO_BLOCKS(6));
  s[7][0] = FFTW(mpi_local_size_3d)(n[0], n[1], n[2], comm, ONE_BLOCK(7));
  s[8][0] = FFTW(mpi_local_size_3d_transposed)(n[0], n[1], n[2], comm, TWO_BLOCKS(8));
  if (p->axes == 1) {
    s[9][0] = FFTW(mpi_local_size_many_1d)(n[0], p->howmany, comm, p->sign, p->flags, TWO_BLOCKS(9));
    s[10][0] = FFTW(mpi_local_size_1d)(n[0], comm, p->sign, p->flags, TWO_BLOCKS(10));
    return;
  }
  for (int side = 0; side < 2; ++side) {
    s[side][0] = FFTW(mpi_local_size_many_transposed)(p->axes, n, p->howmany, p->blocks[side][0],
                                                      p->blocks[side][1], comm, TWO_BLOCKS(side));
  }
  s[2][0] = FFTW(mpi_local_size_many)(p->axes, n, p->howmany, p->blocks[0][0], comm, ONE_BLOCK(2));
  s[3][0] = FFTW(mpi_local_size_transposed)(p->axes, n, comm, TWO_BLOCKS(3));
  s[4][0] = FFTW(mpi_local_size)(p->axes, n, comm, ONE_BLOCK(4));
}

static FFTW(plan) make_plan(const Problem* p, Real* in, Real* out, MPI_Comm comm) {
#define MANY_ARGUMENTS p->howmany, p->input_block, p->output_block
  Complex* const zin = (Complex*)in;
  Complex* const zout = (Complex*)out;
  const ptrdiff_t* n = p->n;
  const int fixed = p->form == FIXED_RANK ? p->axes : 0;
  const int many = p->form == MANY;
  const unsigned flags = p->flags;
  FFTW(r2r_kind) k[MOST_AXES];
  for (int axis = 0; axis < MOST_AXES; ++axis) k[axis] = (FFTW(r2r_kind))p->kinds[axis];
  switch (p->type) {
    case DFT:
      if (many) return FFTW(mpi_plan_many_dft)(p->axes, n, MANY_ARGUMENTS, zin, zout, comm, p->sign, flags);
      if (fixed == 1) return FFTW(mpi_plan_dft_1d)(n[0], zin, zout, comm, p->sign, flags);
      if (fixed == 2) return FFTW(mpi_plan_dft_2d)(n[0], n[1], zin, zout, comm, p->sign, flags);
      if (fixed == 3) return FFTW(mpi_plan_dft_3d)(n[0], n[1], n[2], zin, zout, comm, p->sign, flags);
      return FFTW(mpi_plan_dft)(p->axes, n, zin, zout, comm, p->sign, flags);
    case R2C:
      if (many) return FFTW(mpi_plan_many_dft_r2c)(p->axes, n, MANY_ARGUMENTS, in, zout, comm, flags);
      if (fixed == 2) return FFTW(mpi_plan_dft_r2c_2d)(n[0], n[1], in, zout, comm, flags);
      if (fixed == 3) return FFTW(mpi_plan_dft_r2c_3d)(n[0], n[1], n[2], in, zout, comm, flags);
      return FFTW(mpi_plan_dft_r2c)(p->axes, n, in, zout, comm, flags);
    case C2R:
      if (many) return FFTW(mpi_plan_many_dft_c2r)(p->axes, n, MANY_ARGUMENTS, zin, out, comm, flags);
      if (fixed == 2) return FFTW(mpi_plan_dft_c2r_2d)(n[0], n[1], zin, out, comm, flags);
      if (fixed == 3) return FFTW(mpi_plan_dft_c2r_3d)(n[0], n[1], n[2], zin, out, comm, flags);
      return FFTW(mpi_plan_dft_c2r)(p->axes, n, zin, out, comm, flags);
    case R2R:
      if (many) return FFTW(mpi_plan_many_r2r)(p->axes, n, MANY_ARGUMENTS, in, out, comm, k, flags);
      if (fixed == 2) return FFTW(mpi_plan_r2r_2d)(n[0], n[1], in, out, comm, k[0], k[1], flags);
      if (fixed == 3) return FFTW(mpi_plan_r2r_3d)(n[0], n[1], n[2], in, out, comm, k[0], k[1], k[2], flags);
      return FFTW(mpi_plan_r2r)(p->axes, n, in, out, comm, k, flags);
    case TRANSPOSE:
      if (many) return FFTW(mpi_plan_many_transpose)(n[0], n[1], MANY_ARGUMENTS, in, out, comm, flags);
      return FFTW(mpi_plan_transpose)(n[0], n[1], in, out, comm, flags);
    default:
      return NULL;
  }
}

static void execute_on(const Problem* p, FFTW(plan) plan, Real* in, Real* out) {
  const int mpi = p->call == NEW_ARRAYS;
  if (p->type == DFT) {
    (mpi ? FFTW(mpi_execute_dft) : FFTW(execute_dft))(plan, (Complex*)in, (Complex*)out);
  } else if (p->type == R2C) {
    (mpi ? FFTW(mpi_execute_dft_r2c) : FFTW(execute_dft_r2c))(plan, in, (Complex*)out);
  } else if (p->type == C2R) {
    (mpi ? FFTW(mpi_execute_dft_c2r) : FFTW(execute_dft_c2r))(plan, (Complex*)in, out);
  } else {
    (mpi ? FFTW(mpi_execute_r2r) : FFTW(execute_r2r))(plan, in, out);
  }
}

static Array make_array(const Problem* p, ptrdiff_t length) {
  Real* const memory = FFTW(alloc_real)(length + 2 * GUARD + 1);
  const Array array = {memory, memory + GUARD + ((p->flags & FFTW_UNALIGNED) != 0), length};
  for (ptrdiff_t i = -GUARD; i < length + GUARD; ++i)
    array.data[i] = i < 0 || i >= length ? GUARD_VALUE : NAN;
  return array;
}

static void load(const Problem* p, const ptrdiff_t block[2], FILE* inputs, Array previous, Array in) {
  const ptrdiff_t count = block[0] * p->input_row;
  if (p->input_offset >= 0) {
    require(fseek(inputs, (p->input_offset + block[1] * p->input_row) * sizeof(Real), SEEK_SET) == 0);
    require(fread(in.data, sizeof(Real), count, inputs) == (size_t)count);
    return;
  }
  for (ptrdiff_t i = 0; i < count && i < previous.length; i += 2) {
    const Real* z = previous.data + i;
    in.data[i] = z[0] * z[0] - z[1] * z[1];
    in.data[i + 1] = 2 * z[0] * z[1];
  }
}

/* Returns the output, which the caller frees. */
static Array run(const Problem* p, FILE* inputs, Array previous, FILE* records) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, p->group == EVEN_AND_ODD ? rank % 2 : 0, p->group == REVERSED ? -rank : rank,
                 &comm);
  MPI_Comm_rank(comm, &rank);
  ptrdiff_t sizes[SIZE_CALLS][5] = {{0}};
  ask_sizes(p, comm, sizes);
  const ptrdiff_t* input = sizes[p->axes == 1 ? LINE_SIZES : 0];
  const ptrdiff_t elements = p->axes == 1 || input[0] > sizes[1][0] ? input[0] : sizes[1][0];
  const ptrdiff_t length = p->type == SIZES_ONLY ? 0 : elements * p->parts + p->slack;

  Array arrays[4]; /* The input and output of the plan, and then of a new-array call. */
  for (int i = 0; i < 4; ++i) arrays[i] = make_array(p, length);
  const FFTW(plan) plan = make_plan(p, arrays[0].data, arrays[!p->in_place].data, comm);
  MPI_Comm_free(&comm); /* A plan outlives its communicator. */
  const int in = p->call == EXECUTE ? 0 : 2;
  const int out = in + !p->in_place;
  if (plan != NULL) {
    FFTW(execute)(plan); /* The result is that of a plan that has run before. */
    load(p, input + 1 + 2 * p->input_axis, inputs, previous, arrays[in]);
    p->call == EXECUTE ? FFTW(execute)(plan) : execute_on(p, plan, arrays[in].data, arrays[out].data);
  }
  FFTW(destroy_plan)(plan);

  const ptrdiff_t head[] = {rank, plan != NULL, length + 2 * GUARD};
  fwrite(head, sizeof head, 1, records);
  fwrite(sizes, sizeof sizes, 1, records);
  fwrite(arrays[in].data - GUARD, sizeof(Real), head[2], records);
  fwrite(arrays[out].data - GUARD, sizeof(Real), head[2], records);
  fflush(records); /* After a crash, the records tell which problem it was. */
  for (int i = 0; i < 4; ++i) {
    if (i != out) FFTW(free)(arrays[i].memory);
  }
  return arrays[out];
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  FFTW(mpi_init)();
  require(argc == 4);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  char name[4096];
  snprintf(name, sizeof name, "%s.%d", argv[3], rank);
  FILE* const problems = fopen(argv[1], "r");
  FILE* const inputs = fopen(argv[2], "rb");
  FILE* const records = fopen(name, "wb");
  require(problems != NULL && inputs != NULL && records != NULL);

  Array previous = {NULL, NULL, 0};
  for (Problem problem; read_problem(problems, &problem);) {
    const Array output = run(&problem, inputs, previous, records);
    FFTW(free)(previous.memory);
    previous = output;
  }
  FFTW(free)(previous.memory);
  require(fclose(problems) == 0 && fclose(inputs) == 0 && fclose(records) == 0);
  FFTW(mpi_cleanup)();
  return MPI_Finalize();
}
