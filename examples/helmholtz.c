/* Solves (1 - laplacian) u = f on a periodic cube, and compares u with the exact solution.
 * An argument names a .npy file to save u in. */
#include <repencil/repencil.h>

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { n = 64 };

static void check(repencil_status status) {
  if (status == REPENCIL_OK) return;
  fprintf(stderr, "%s\n", repencil_last_error());
  MPI_Abort(MPI_COMM_WORLD, status);
}

static double exact(const int64_t* i) {
  const double h = 2 * acos(-1) / n;
  return sin(h * i[0]) * cos(2 * h * i[1]) * sin(3 * h * i[2]);
}

static int divide(const repencil_tile* tile, void* context) {
  (void)context;
  double complex* values = tile->values;
  const int64_t* const* k = tile->wave_numbers;
  for (int64_t a = 0; a < tile->shape[0]; ++a)
    for (int64_t b = 0; b < tile->shape[1]; ++b)
      for (int64_t c = 0; c < tile->shape[2]; ++c)
        values[a * tile->strides[0] + b * tile->strides[1] + c * tile->strides[2]] /=
            1.0 + k[0][a] * k[0][a] + k[1][b] * k[1][b] + k[2][c] * k[2][c];
  return 0;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);

  repencil_plan* fft;
  repencil_layout own = {.size = sizeof own};
  check(repencil_plan_fft(MPI_COMM_WORLD, REPENCIL_DOUBLE, 3, (int64_t[]){n, n, n}, NULL, NULL, &fft));
  check(repencil_plan_layout(fft, REPENCIL_INPUT, &own));
  double* u = calloc(own.count, sizeof *u);
  int64_t i[3];
  for (i[0] = own.lower[0]; i[0] < own.upper[0]; ++i[0])
    for (i[1] = own.lower[1]; i[1] < own.upper[1]; ++i[1])
      for (i[2] = own.lower[2]; i[2] < own.upper[2]; ++i[2]) u[repencil_offset(&own, i)] = 15 * exact(i);

  const repencil_operator op = {.size = sizeof op, .function = divide};
  check(repencil_apply(fft, 1, (const void*[]){u}, (void*[]){u}, &op));
  check(repencil_plan_close(&fft));
  if (argc > 1) check(repencil_save_npy(MPI_COMM_WORLD, argv[1], REPENCIL_DOUBLE, &own, u));

  for (i[0] = own.lower[0]; i[0] < own.upper[0]; ++i[0])
    for (i[1] = own.lower[1]; i[1] < own.upper[1]; ++i[1])
      for (i[2] = own.lower[2]; i[2] < own.upper[2]; ++i[2]) u[repencil_offset(&own, i)] -= exact(i);
  double error;
  int rank;
  check(repencil_reproducible_norm(MPI_COMM_WORLD, REPENCIL_DOUBLE, &own, u, &error));
  error /= sqrt(n * n * n);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) printf("RMS error %.1e\n", error);
  free(u);
  MPI_Finalize();
  return error < 1e-14 ? 0 : 1;
}
