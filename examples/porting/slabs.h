/* The loops of an application that solves laplacian(u) = f on a periodic box, in FFTW-MPI's arrays.
 * A port leaves them alone: fftw_before.c and fftw_after.c both use them. */
#ifndef SLABS_H
#define SLABS_H

#include <mpi.h>

#include <complex.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>

/* A row of n2 reals is padded to the length of its nc modes. */
enum { n0 = 65, n1 = 64, n2 = 64, nc = n2 / 2 + 1, row = 2 * nc };

static inline double angle(ptrdiff_t index, int n) { return 2 * acos(-1) * (double)index / n; }

static inline double wave_number(ptrdiff_t index, int n) {
  return (double)(2 * index > n ? index - n : index);
}

static inline double exact(double x, double y, double z) { return exp(sin(x) + cos(y)) * sin(3 * z); }

/* `f` is local_n0 x n1 x row. */
static inline void fill(double* f, ptrdiff_t local_n0, ptrdiff_t local_0_start) {
  for (ptrdiff_t i = 0; i < local_n0; ++i)
    for (ptrdiff_t j = 0; j < n1; ++j)
      for (ptrdiff_t k = 0; k < n2; ++k) {
        const double x = angle(local_0_start + i, n0), y = angle(j, n1), z = angle(k, n2);
        f[(i * n1 + j) * row + k] =
            (cos(x) * cos(x) - sin(x) + sin(y) * sin(y) - cos(y) - 9) * exact(x, y, z);
      }
}

/* `modes` is local_n1 x n0 x nc. Neither transform scales, so this does. */
static inline void divide(double complex* modes, ptrdiff_t local_n1, ptrdiff_t local_1_start) {
  for (ptrdiff_t j = 0; j < local_n1; ++j)
    for (ptrdiff_t i = 0; i < n0; ++i)
      for (ptrdiff_t k = 0; k < nc; ++k) {
        const double kx = wave_number(i, n0), ky = wave_number(local_1_start + j, n1),
                     kz = wave_number(k, n2);
        const double k2 = kx * kx + ky * ky + kz * kz;
        modes[(j * n0 + i) * nc + k] *= k2 == 0 ? 0 : -1 / (k2 * n0 * n1 * n2);
      }
}

/* `u` is local_n1 x n0 x row. Returns 0 if it is the exact solution. With a `path`, each rank also saves its
 * cells in the file PATH.RANK. */
static inline int verify(const double* u, ptrdiff_t local_n1, ptrdiff_t local_1_start, const char* path) {
  double error = 0;
  for (ptrdiff_t j = 0; j < local_n1; ++j)
    for (ptrdiff_t i = 0; i < n0; ++i)
      for (ptrdiff_t k = 0; k < n2; ++k)
        error += pow(
            u[(j * n0 + i) * row + k] - exact(angle(i, n0), angle(local_1_start + j, n1), angle(k, n2)), 2);
  MPI_Allreduce(MPI_IN_PLACE, &error, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  error = sqrt(error / (n0 * n1 * n2));
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) printf("RMS error %.1e\n", error);

  if (path) {
    char name[4096];
    snprintf(name, sizeof name, "%s.%d", path, rank);
    FILE* file = fopen(name, "wb");
    if (!file) {
      perror(name);
      return 1;
    }
    for (ptrdiff_t line = 0; line < local_n1 * n0; ++line) fwrite(u + line * row, sizeof *u, n2, file);
    fclose(file);
  }
  return error < 1e-13 ? 0 : 1;
}

#endif
