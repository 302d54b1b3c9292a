! Solves laplacian p = f in a duct, by second-order finite differences on a cell-centred grid. It is periodic
! in x (FFT), has no flux through the walls in y (DCT), and is zero at both ends of z (a tridiagonal solve).
module channel
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use repencil
  implicit none

  real(real64), parameter :: pi = acos(-1.0_real64)

contains

  !> The Thomas algorithm on p(line, z, field). Each statement runs across the lines, so it vectorises.
  subroutine solve_lines(tile, p, context)
    type(rp_tile), intent(inout) :: tile
    complex(real64), intent(inout) :: p(:, :, :)
    class(*), intent(inout) :: context
    real(real64) :: diagonal(size(p, 1)), inverses(size(p, 1), size(p, 2))
    integer :: z, n

    n = size(p, 2)
    select type (h => context)
    type is (real(real64))
      diagonal = 2 * cos(2 * pi * h * tile%k(1, 1)) + 2 * cos(pi * h * tile%k(2, 1)) - 6
    end select
    inverses(:, 1) = 1 / (diagonal - 1)
    p(:, 1, 1) = p(:, 1, 1) * inverses(:, 1)
    do z = 2, n
      inverses(:, z) = 1 / (diagonal - merge(1, 0, z == n) - inverses(:, z - 1))
      p(:, z, 1) = p(:, z, 1) * inverses(:, z) - p(:, z - 1, 1) * inverses(:, z)
    end do
    do z = n - 1, 1, -1
      p(:, z, 1) = p(:, z, 1) - p(:, z + 1, 1) * inverses(:, z)
    end do
  end subroutine

end module

program channel_poisson
  use mpi_f08
  use channel
  implicit none

  real(real64) :: coarse, fine, order
  integer :: rank

  call MPI_Init()
  coarse = error_on(24)
  fine = error_on(48)
  order = log(coarse / fine) / log(2.0_real64)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  if (rank == 0) print '(a, es8.2, a, es8.2, a, f5.3)', 'errors ', coarse, ' and ', fine, ': order ', order
  call MPI_Finalize()
  if (.not. abs(order - 2) < 0.05) error stop

contains

  !> The RMS error of p on a grid of n^3 cells in the unit cube.
  real(real64) function error_on(n) result(error)
    integer, intent(in) :: n
    type(rp_plan) :: fft
    type(rp_layout) :: own
    real(real64), allocatable :: p(:, :, :), exact(:, :, :)
    real(real64), target :: h
    integer(int64) :: i, j, k

    h = 1.0_real64 / n
    call rp_plan_fft(fft, MPI_COMM_WORLD, [n, n, n], rp_real64, 'rfft,dct2,none', line_axis=3)
    own = rp_input_layout(fft)
    allocate (exact(own%first(1):own%last(1), own%first(2):own%last(2), own%first(3):own%last(3)))
    do concurrent(k=own%lower(3):own%upper(3), j=own%lower(2):own%upper(2), i=own%lower(1):own%upper(1))
      exact(i, j, k) = sin(2 * pi * h * (i - 0.5)) * cos(pi * h * (j - 0.5)) * sin(pi * h * (k - 0.5))
    end do
    p = -6 * pi**2 * exact * h**2  ! The right-hand side, h^2 f.
    call rp_apply(fft, rp_in_place, p, rp_tile_operator(complex_real64=solve_lines, context=h))
    call rp_close(fft)
    call rp_reproducible_norm(MPI_COMM_WORLD, own, (p - exact) * h**1.5_real64, error)
  end function

end program
