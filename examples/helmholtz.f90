! Solves (1 - laplacian) u = f on a periodic cube, and compares u with the exact solution.
! An argument names a .npy file to save u in.
program helmholtz
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use mpi_f08
  use repencil
  implicit none

  integer, parameter :: n = 64
  real(real64), parameter :: h = 2 * acos(-1.0_real64) / n
  type(rp_plan) :: fft
  type(rp_layout) :: own
  real(real64), allocatable :: u(:, :, :), exact(:, :, :)
  real(real64) :: error
  integer(int64) :: i, j, k
  integer :: rank
  character(4096) :: path

  call MPI_Init()

  call rp_plan_fft(fft, MPI_COMM_WORLD, [n, n, n], rp_real64)  ! Picks the grid and the transport.
  own = rp_input_layout(fft)
  allocate (exact(own%first(1):own%last(1), own%first(2):own%last(2), own%first(3):own%last(3)))
  do concurrent(k=own%lower(3):own%upper(3), j=own%lower(2):own%upper(2), i=own%lower(1):own%upper(1))
    exact(i, j, k) = sin(3 * h * (i - 1)) * cos(2 * h * (j - 1)) * sin(h * (k - 1))
  end do
  u = (1 + 9 + 4 + 1) * exact
  call rp_apply_typed(fft, rp_in_place, u, complex_real64=divide)  ! Forward, divide, backward.
  call rp_close(fft)

  call get_command_argument(1, path)
  if (path /= '') call rp_save_npy(MPI_COMM_WORLD, path, own, u)
  call rp_reproducible_norm(MPI_COMM_WORLD, own, (u - exact) / n**1.5_real64, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (rank == 0) print '(a, es7.1)', 'RMS error ', error
  call MPI_Finalize()
  if (.not. error < 1e-14_real64) error stop

contains

  subroutine divide(modes, values)
    type(rp_modes), intent(inout) :: modes
    complex(real64), intent(inout) :: values(:, :)
    values(:, 1) = values(:, 1) / (1 + modes%norm2)
  end subroutine

end program
