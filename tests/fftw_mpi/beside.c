/* beside fftw|layer FILE: uses serial and distributed plans in one program, with threads, wisdom in FILE, and
 * cleanup. The first argument says who must have made the distributed plans. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "precision.h"

enum { ROWS = 12, COLUMNS = 10, CELLS = ROWS * COLUMNS };

static int rank;
static int failures;
static int expects_layer;

static void expect(int holds, const char* what, int line) {
  if (holds) return;
  fprintf(stderr, "rank %d, line %d: %s\n", rank, line, what);
  ++failures;
}
#define EXPECT(condition) expect(condition, #condition, __LINE__)

/* Rows of an array, of which a serial plan has all. */
typedef struct {
  FFTW(plan) plan;
  Complex* data;
  ptrdiff_t rows, first;
  int sign;
} Job;

static Job serial(int sign, unsigned flags) {
  Job job = {NULL, FFTW(alloc_complex)(CELLS), ROWS, 0, sign};
  job.plan = FFTW(plan_dft_2d)(ROWS, COLUMNS, job.data, job.data, sign, flags);
  return job;
}

static Job distributed(int sign, unsigned flags) {
  Job job = {.sign = sign};
  job.data =
      FFTW(alloc_complex)(FFTW(mpi_local_size_2d)(ROWS, COLUMNS, MPI_COMM_WORLD, &job.rows, &job.first));
  job.plan = FFTW(mpi_plan_dft_2d)(ROWS, COLUMNS, job.data, job.data, MPI_COMM_WORLD, sign, flags);
  return job;
}

static void destroy(Job job) {
  FFTW(destroy_plan)(job.plan);
  FFTW(free)(job.data);
}

/* Whether the plan turns an impulse in cell (7, 3) into that plane wave. */
static int transforms(Job job, int as_new_array) {
  const ptrdiff_t first = job.first * COLUMNS;
  for (ptrdiff_t i = 0; i < job.rows * COLUMNS; ++i) {
    job.data[i][0] = first + i == 7 * COLUMNS + 3;
    job.data[i][1] = 0;
  }
  as_new_array ? FFTW(execute_dft)(job.plan, job.data, job.data) : FFTW(execute)(job.plan);
  int right = 1;
  for (ptrdiff_t i = 0; i < job.rows * COLUMNS; ++i) {
    const ptrdiff_t row = job.first + i / COLUMNS;
    const double angle = job.sign * 2 * acos(-1) * (7.0 * row / ROWS + 3.0 * (i % COLUMNS) / COLUMNS);
    right &= hypot(job.data[i][0] - cos(angle), job.data[i][1] - sin(angle)) < 1e-5;
  }
  return right;
}

/* Checks the functions that describe a plan, and returns whether it is the layer's. */
static int describe(FFTW(plan) plan) {
  double adds = -1;
  double multiplies = -1;
  double fused = -1;
  FFTW(flops)(plan, &adds, &multiplies, &fused);
  EXPECT(adds > 0 && multiplies >= 0 && fused >= 0 && adds + multiplies + fused < 100 * CELLS);
  EXPECT(FFTW(cost)(plan) >= 0);
  EXPECT(FFTW(estimate_cost)(plan) > 0);

  char* const text = FFTW(sprint_plan)(plan);
  FILE* const file = tmpfile();
  FFTW(fprint_plan)(plan, file);
  EXPECT(*text != '\0' && ftell(file) == (long)strlen(text));
  fclose(file);
  FFTW(print_plan)(plan);
  const int layer = strstr(text, "repencil") != NULL;
  free(text);
  return layer;
}

static void plans_of_both_kinds_live_together(void) {
  const Job local = serial(FFTW_FORWARD, FFTW_ESTIMATE);
  const Job forward = distributed(FFTW_FORWARD, FFTW_ESTIMATE);
  const Job backward = distributed(FFTW_BACKWARD, FFTW_ESTIMATE);
  EXPECT(transforms(forward, 0) && transforms(local, 0) && transforms(local, 1));
  EXPECT(!describe(local.plan));
  EXPECT(describe(forward.plan) == expects_layer);
  destroy(forward); /* The two may share a workspace. */
  destroy(local);
  const Job later =
      serial(FFTW_BACKWARD, FFTW_ESTIMATE); /* It may have the address of a plan that is gone. */
  EXPECT(transforms(backward, 0) && transforms(later, 0));
  destroy(backward);
  destroy(later);
  FFTW(destroy_plan)(NULL);
}

/* The transform of (1, 2, 3, 4) is (10, -2 + 2i, -2, -2 - 2i). */
static void other_serial_calls_reach_fftw(void) {
  Real x[4] = {1, 2, 3, 4};
  Real zeros[4] = {0};
  Real re[4];
  Real im[4];
  Complex z[3];
  const FFTW(iodim) axis = {4, 1, 1};
  const unsigned flags = FFTW_ESTIMATE | FFTW_UNALIGNED;
  const FFTW(plan) plans[] = {FFTW(plan_r2r_1d)(4, x, re, FFTW_R2HC, flags),
                              FFTW(plan_dft_r2c_1d)(4, x, z, flags),
                              FFTW(plan_dft_c2r_1d)(4, z, re, flags),
                              FFTW(plan_guru_split_dft)(1, &axis, 0, NULL, x, zeros, re, im, flags),
                              FFTW(plan_guru_split_dft_r2c)(1, &axis, 0, NULL, x, re, im, flags),
                              FFTW(plan_guru_split_dft_c2r)(1, &axis, 0, NULL, re, im, x, flags)};
  FFTW(execute_r2r)(plans[0], x, re);
  EXPECT(re[0] == 10 && re[3] == 2);
  FFTW(execute_dft_r2c)(plans[1], x, z);
  EXPECT(z[0][0] == 10 && z[1][1] == 2);
  FFTW(execute_dft_c2r)(plans[2], z, re);
  EXPECT(re[0] == 4 && re[3] == 16);
  FFTW(execute_split_dft)(plans[3], x, zeros, re, im);
  EXPECT(re[0] == 10 && im[3] == -2);
  re[0] = im[1] = 0;
  FFTW(execute_split_dft_r2c)(plans[4], x, re, im);
  EXPECT(re[0] == 10 && im[1] == 2);
  FFTW(execute_split_dft_c2r)(plans[5], re, im, x);
  EXPECT(x[0] == 4 && x[3] == 16);
  for (int i = 0; i < 6; ++i) FFTW(destroy_plan)(plans[i]);
}

static int has_serial_wisdom(void) {
  const Job job = serial(FFTW_FORWARD, FFTW_MEASURE | FFTW_WISDOM_ONLY);
  const int found = job.plan != NULL;
  destroy(job);
  return found;
}

static void wisdom_travels_between_ranks_and_files(const char* file) {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  FFTW(forget_wisdom)();
  if (rank == ranks - 1) destroy(serial(FFTW_FORWARD, FFTW_MEASURE));
  const Job measured = distributed(FFTW_FORWARD, FFTW_MEASURE);
  EXPECT(transforms(measured, 0));
  destroy(measured);
  FFTW(mpi_gather_wisdom)(MPI_COMM_WORLD);
  if (rank == 0) EXPECT(FFTW(export_wisdom_to_filename)(file));

  FFTW(forget_wisdom)();
  EXPECT(!has_serial_wisdom());
  if (rank == 0) EXPECT(FFTW(import_wisdom_from_filename)(file));
  FFTW(mpi_broadcast_wisdom)(MPI_COMM_WORLD);
  EXPECT(has_serial_wisdom());
  const Job remembered = distributed(FFTW_FORWARD, FFTW_MEASURE | FFTW_WISDOM_ONLY);
  EXPECT(remembered.plan != NULL && transforms(remembered, 0));
  destroy(remembered);
}

static void both_kinds_take_threads(void) {
  FFTW(plan_with_nthreads)(2);
  EXPECT(FFTW(planner_nthreads)() == 2);
  const Job local = serial(FFTW_FORWARD, FFTW_ESTIMATE);
  const Job spread = distributed(FFTW_FORWARD, FFTW_ESTIMATE);
  EXPECT(transforms(spread, 0) && transforms(local, 0));
  destroy(local);
  destroy(spread);
  FFTW(plan_with_nthreads)(1);
}

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (argc != 3) MPI_Abort(MPI_COMM_WORLD, 2);
  expects_layer = strcmp(argv[1], "layer") == 0;
  EXPECT(FFTW(init_threads)());
  FFTW(mpi_init)();
  FFTW(mpi_init)(); /* A second call does nothing. */

  plans_of_both_kinds_live_together();
  other_serial_calls_reach_fftw();
  wisdom_travels_between_ranks_and_files(argv[2]);
  both_kinds_take_threads();

  FFTW(mpi_cleanup)(); /* This includes the serial cleanup. */
  FFTW(mpi_init)();
  EXPECT(!has_serial_wisdom());
  static Job abandoned; /* Many programs end without destroying their plans. */
  abandoned = distributed(FFTW_BACKWARD, FFTW_ESTIMATE);
  EXPECT(transforms(abandoned, 0));
  MPI_Finalize();
  return failures != 0;
}
