/* A program that knows only FFTW: a distributed transform, and then a serial one of each row. `check` also
   builds it as a shared library, which brings `main` along, so that the program itself names none of FFTW's
   functions. */
#include <fftw3-mpi.h>
#include <math.h>

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  fftw_mpi_init();
  const int n = 12;
  ptrdiff_t rows = 0;
  ptrdiff_t first = 0;
  fftw_complex* data = fftw_alloc_complex(fftw_mpi_local_size_2d(n, n, MPI_COMM_WORLD, &rows, &first));
  fftw_plan whole = fftw_mpi_plan_dft_2d(n, n, data, data, MPI_COMM_WORLD, FFTW_FORWARD, FFTW_ESTIMATE);
  fftw_plan each_row =
      fftw_plan_many_dft(1, &n, (int)rows, data, NULL, 1, n, data, NULL, 1, n, FFTW_BACKWARD, FFTW_ESTIMATE);
  for (ptrdiff_t i = 0; i < rows * n; ++i) {
    data[i][0] = first == 0 && i == 1;
    data[i][1] = 0;
  }
  fftw_execute(whole);
  fftw_execute(each_row);
  double error = 0;
  for (ptrdiff_t i = 0; i < rows * n; ++i)
    error += fabs(data[i][0] - (i % n == 1 ? n : 0)) + fabs(data[i][1]);
  fftw_destroy_plan(whole);
  fftw_destroy_plan(each_row);
  fftw_free(data);
  fftw_mpi_cleanup();
  MPI_Finalize();
  return !(error < 1e-11);
}
