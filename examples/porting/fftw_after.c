/* fftw_before.c ported to repencil. Every rank keeps the arrays that it had with FFTW-MPI.
 * An argument names the files to save the solution in. */
#include "slabs.h"

#include <repencil/repencil.h>

#include <stdlib.h>

static void check(repencil_status status) {
  if (status == REPENCIL_OK) return;
  fprintf(stderr, "%s\n", repencil_last_error());
  MPI_Abort(MPI_COMM_WORLD, status);
}

/* This rank's slab of an a x b x c array, as FFTW-MPI cuts it. */
static repencil_layout fftw_slab(MPI_Comm comm, int64_t a, int64_t b, int64_t c, int64_t padding) {
  int rank, ranks;
  MPI_Comm_rank(comm, &rank);
  MPI_Comm_size(comm, &ranks);
  const int64_t block = (a + ranks - 1) / ranks;
  const int64_t lower = rank * block < a ? rank * block : a;
  const int64_t upper = lower + block < a ? lower + block : a;
  repencil_layout slab = {.size = sizeof slab,
                          .axes = 3,
                          .shape = {a, b, c},
                          .lower = {lower, 0, 0},
                          .upper = {upper, b, c},
                          .padding = {0, 0, padding}};
  check(repencil_layout_complete(&slab));
  return slab;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm comm = MPI_COMM_WORLD;

  const repencil_layout field = fftw_slab(comm, n0, n1, n2, row - n2);
  repencil_layout target = fftw_slab(comm, n1, n0, n2, row - n2);
  repencil_layout spectrum = fftw_slab(comm, n1, n0, nc, 0);
  /* Both now have the axes in the field's order again, with `order` {1, 0, 2} and axis 1 cut. */
  check(repencil_layout_transpose((int64_t[]){1, 0, 2}, &target));
  check(repencil_layout_transpose((int64_t[]){1, 0, 2}, &spectrum));
  const int64_t local_0_start = field.lower[0], local_n0 = field.upper[0] - field.lower[0];
  const int64_t local_1_start = spectrum.lower[1], local_n1 = spectrum.upper[1] - spectrum.lower[1];
  double* u = calloc(field.count, sizeof *u);
  double* swapped = calloc(target.count, sizeof *swapped);
  double complex* modes = calloc(spectrum.count, sizeof *modes);

  repencil_plan *fft, *transpose;
  const repencil_transform transform = {
      .size = sizeof transform, .norm = "none", .field = &field, .spectrum = &spectrum};
  check(repencil_plan_fft(comm, REPENCIL_DOUBLE, 3, field.shape, &transform, NULL, &fft));
  check(repencil_plan_redistribution(comm, REPENCIL_DOUBLE, &field, &target, NULL, &transpose));

  fill(u, local_n0, local_0_start);
  check(repencil_forward(fft, u, modes));
  divide(modes, local_n1, local_1_start);
  check(repencil_backward(fft, modes, u));
  check(repencil_forward(transpose, u, swapped));

  const int status = verify(swapped, local_n1, local_1_start, argv[1]);
  check(repencil_plan_close(&fft));
  check(repencil_plan_close(&transpose));
  free(u);
  free(swapped);
  free(modes);
  MPI_Finalize();
  return status;
}
