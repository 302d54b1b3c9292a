! Solves the problem of pencils.f90 with 2DECOMP&FFT 2, built in double precision. decomp_after.f90 is its port.
! An argument names a file to save the result in.
program decomp_before
  use decomp_2d
  use decomp_2d_constants, only: mytype, PHYSICAL_IN_X
  use decomp_2d_fft
  use mpi_f08, only: MPI_Finalize, MPI_Init
  use pencils
  implicit none

  real(mytype), allocatable :: px(:, :, :), py(:, :, :)
  complex(mytype), allocatable :: modes(:, :, :)
  integer :: p_row, p_col, first(3), last(3), extent(3)
  logical :: right

  call MPI_Init()
  call rank_grid(p_row, p_col)

  call decomp_2d_init(nx, ny, nz, p_row, p_col)
  call decomp_2d_fft_init(PHYSICAL_IN_X)
  call decomp_2d_fft_get_size(first, last, extent)
  call alloc_x(px, opt_global=.true.)
  call alloc_y(py, opt_global=.true.)
  allocate (modes(first(1):last(1), first(2):last(2), first(3):last(3)))

  call fill(px)
  call decomp_2d_fft_3d(px, modes)
  call divide(modes)
  call decomp_2d_fft_3d(modes, px)
  call transpose_x_to_y(px, py)
  call difference(py)
  call transpose_y_to_x(py, px)

  right = verified(px)
  call decomp_2d_fft_finalize()
  call decomp_2d_finalize()
  call MPI_Finalize()
  if (.not. right) error stop
end program
