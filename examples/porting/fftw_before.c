/* Solves the Poisson equation of slabs.h with FFTW-MPI, and transposes the solution. fftw_after.c is its
 * port. An argument names the files to save the solution in. */
#include "slabs.h" /* It includes complex.h, which must come first to make fftw_complex a double complex. */

#include <fftw3-mpi.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm comm = MPI_COMM_WORLD;

  fftw_mpi_init();
  ptrdiff_t local_n0, local_0_start, local_n1, local_1_start;
  const ptrdiff_t count = fftw_mpi_local_size_3d_transposed(n0, n1, nc, comm, &local_n0, &local_0_start,
                                                            &local_n1, &local_1_start);
  double* u = fftw_alloc_real(2 * count);
  double* swapped = fftw_alloc_real(2 * count);
  fftw_complex* modes = fftw_alloc_complex(count);

  fftw_plan forward =
      fftw_mpi_plan_dft_r2c_3d(n0, n1, n2, u, modes, comm, FFTW_ESTIMATE | FFTW_MPI_TRANSPOSED_OUT);
  fftw_plan backward =
      fftw_mpi_plan_dft_c2r_3d(n0, n1, n2, modes, u, comm, FFTW_ESTIMATE | FFTW_MPI_TRANSPOSED_IN);
  fftw_plan transpose = fftw_mpi_plan_many_transpose(n0, n1, row, FFTW_MPI_DEFAULT_BLOCK,
                                                     FFTW_MPI_DEFAULT_BLOCK, u, swapped, comm, FFTW_ESTIMATE);

  fill(u, local_n0, local_0_start);
  fftw_execute(forward);
  divide(modes, local_n1, local_1_start);
  fftw_execute(backward);
  fftw_execute(transpose);

  const int status = verify(swapped, local_n1, local_1_start, argv[1]);
  fftw_destroy_plan(forward);
  fftw_destroy_plan(backward);
  fftw_destroy_plan(transpose);
  fftw_free(u);
  fftw_free(swapped);
  fftw_free(modes);
  fftw_mpi_cleanup();
  MPI_Finalize();
  return status;
}
