! The loops of an application that solves laplacian(p) = f on a periodic box, and then differences p along y.
! A port leaves them alone: decomp_before.f90 and decomp_after.f90 both use them. Arrays have global indices.
module pencils
  use, intrinsic :: iso_fortran_env, only: real64
  use mpi_f08
  implicit none
  private
  public :: nx, ny, nz, rank_grid, fill, divide, difference, verified

  integer, parameter :: nx = 64, ny = 64, nz = 65
  real(real64), parameter :: pi = acos(-1.0_real64), hx = 2 * pi / nx, hy = 2 * pi / ny, hz = 2 * pi / nz

contains

  subroutine rank_grid(p_row, p_col)
    integer, intent(out) :: p_row, p_col
    integer :: ranks, grid(2)

    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    grid = 0
    call MPI_Dims_create(ranks, 2, grid)
    p_row = grid(1)
    p_col = grid(2)
  end subroutine

  pure real(real64) function exact(i, j, k)
    integer, intent(in) :: i, j, k
    exact = sin(3 * hx * (i - 1)) * exp(cos(hy * (j - 1)) + sin(hz * (k - 1)))
  end function

  pure integer function wave_number(i, n)
    integer, intent(in) :: i, n
    wave_number = merge(i - 1 - n, i - 1, 2 * (i - 1) > n)
  end function

  subroutine fill(f)
    real(real64), allocatable, intent(inout) :: f(:, :, :)
    real(real64) :: y, z
    integer :: i, j, k

    do concurrent(k=lbound(f, 3):ubound(f, 3), j=lbound(f, 2):ubound(f, 2), i=lbound(f, 1):ubound(f, 1))
      y = hy * (j - 1)
      z = hz * (k - 1)
      f(i, j, k) = (sin(y)**2 - cos(y) + cos(z)**2 - sin(z) - 9) * exact(i, j, k)
    end do
  end subroutine

  ! Neither transform scales, so this does.
  subroutine divide(modes)
    complex(real64), allocatable, intent(inout) :: modes(:, :, :)
    real(real64) :: k2
    integer :: i, j, k

    do concurrent(k=lbound(modes, 3):ubound(modes, 3), j=lbound(modes, 2):ubound(modes, 2), &
                  i=lbound(modes, 1):ubound(modes, 1))
      k2 = wave_number(i, nx)**2 + wave_number(j, ny)**2 + wave_number(k, nz)**2
      if (k2 > 0) then
        modes(i, j, k) = -modes(i, j, k) / (k2 * nx * ny * nz)
      else
        modes(i, j, k) = 0
      end if
    end do
  end subroutine

  ! Replaces a y-pencil by its centred differences.
  subroutine difference(p)
    real(real64), intent(inout) :: p(:, :, :)
    p = (cshift(p, 1, dim=2) - cshift(p, -1, dim=2)) / (2 * hy)
  end subroutine

  ! Whether the x-pencils hold the differences of the exact solution. If the program has an argument, the whole array
  ! is also saved in that file.
  logical function verified(slope)
    real(real64), allocatable, intent(in) :: slope(:, :, :)
    real(real64) :: error
    type(MPI_File) :: file
    character(4096) :: path
    integer :: i, j, k, rank

    error = 0
    do k = lbound(slope, 3), ubound(slope, 3)
      do j = lbound(slope, 2), ubound(slope, 2)
        error = error + sum((slope(:, j, k) - [((exact(i, j + 1, k) - exact(i, j - 1, k)) / (2 * hy), i=1, nx)])**2)
      end do
    end do
    call MPI_Allreduce(MPI_IN_PLACE, error, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD)
    error = sqrt(error / (nx * ny * nz))
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    if (rank == 0) print '(a, es7.1)', 'RMS error ', error
    verified = error < 1e-11_real64

    call get_command_argument(1, path)
    if (path == '') return
    call MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL)
    call MPI_File_open(MPI_COMM_WORLD, trim(path), ior(MPI_MODE_CREATE, MPI_MODE_WRONLY), MPI_INFO_NULL, file)
    do k = lbound(slope, 3), ubound(slope, 3)
      call MPI_File_write_at(file, 8_MPI_OFFSET_KIND * nx * (ny * (k - 1) + lbound(slope, 2) - 1), slope(:, :, k), &
                             size(slope(:, :, k)), MPI_REAL8, MPI_STATUS_IGNORE)
    end do
    call MPI_File_close(file)
  end function

end module
