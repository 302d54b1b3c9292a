! decomp_before.f90 ported to repencil. The pencils lie as before, but each rank takes its bounds from a layout.
! An argument names a file to save the result in.
program decomp_after
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  use pencils
  use repencil
  implicit none

  real(real64), allocatable :: px(:, :, :), py(:, :, :)
  complex(real64), allocatable :: modes(:, :, :)
  type(rp_layout) :: x, y, k
  type(rp_plan) :: fft, x_to_y
  integer :: p_row, p_col
  logical :: right

  call MPI_Init()
  call rank_grid(p_row, p_col)

  call rp_split(x, MPI_COMM_WORLD, [nx, ny, nz], grid=[1, p_row, p_col])
  call rp_split(y, MPI_COMM_WORLD, [nx, ny, nz], grid=[p_row, 1, p_col])
  call rp_split(k, MPI_COMM_WORLD, [nx / 2 + 1, ny, nz], grid=[p_row, p_col, 1])
  call rp_plan_fft(fft, MPI_COMM_WORLD, [nx, ny, nz], rp_real64, norm='none', field=x, spectrum=k)
  call rp_plan_redistribution(x_to_y, MPI_COMM_WORLD, x, y, rp_real64)
  allocate (px(x%first(1):x%last(1), x%first(2):x%last(2), x%first(3):x%last(3)))
  allocate (py(y%first(1):y%last(1), y%first(2):y%last(2), y%first(3):y%last(3)))
  allocate (modes(k%first(1):k%last(1), k%first(2):k%last(2), k%first(3):k%last(3)))

  call fill(px)
  call rp_forward(fft, px, modes)
  call divide(modes)
  call rp_backward(fft, modes, px)
  call rp_forward(x_to_y, px, py)
  call difference(py)
  call rp_backward(x_to_y, py, px)

  right = verified(px)
  call rp_close(fft)
  call rp_close(x_to_y)
  call MPI_Finalize()
  if (.not. right) error stop
end program
