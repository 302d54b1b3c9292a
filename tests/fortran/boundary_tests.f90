! Each row of the table in docs/boundaries.md.
module boundary_tests
  use checks
  implicit none

  integer, parameter, private :: points = 64

  !> Point j, from 0, lies at (j + first) h, the domain is (points + extra) h long, and mode k has the angle
  !> pi (k + offset) / (points + extra). A wall is 'D' for Dirichlet, 'N' for Neumann or 'P' for periodic.
  type :: row
    character(2) :: walls
    character(4) :: kind
    real(real64) :: first
    integer :: extra
    real(real64) :: offset
  end type

  type(row), parameter :: rows(*) = [row('PP', 'fft', 0, 0, 0), row('PP', 'rfft', 0, 0, 0), &
                                     row('PP', 'r2hc', 0, 0, 0), row('PP', 'dht', 0, 0, 0), &
                                     row('DD', 'dst1', 1, 1, 1), row('NN', 'dct1', 0, -1, 0), &
                                     row('DN', 'dst3', 1, 0, 0.5), row('ND', 'dct3', 0, 0, 0.5), &
                                     row('DD', 'dst2', 0.5, 0, 1), row('NN', 'dct2', 0.5, 0, 0), &
                                     row('DN', 'dst4', 0.5, 0, 0.5), row('ND', 'dct4', 0.5, 0, 0.5)]

contains

  !> The value beyond a wall, from the two nearest points and the one at the far end.
  real(real64) function ghost(wall, midway, nearest, next, far)
    character, intent(in) :: wall
    logical, intent(in) :: midway
    real(real64), intent(in) :: nearest, next, far
    select case (wall)
    case ('D'); ghost = merge(-nearest, 0.0_real64, midway)
    case ('N'); ghost = merge(nearest, next, midway)
    case default; ghost = far
    end select
  end function

  !> Multiplies the spectrum of u by the eigenvalues of the second difference, or by the `spectral` ones.
  function times_eigenvalues(own, u, h, spectral) result(v)
    type(row), intent(in) :: own
    real(real64), intent(in) :: u(points), h
    logical, intent(in) :: spectral
    real(real64) :: v(points)
    real(real64), allocatable :: angle(:)
    complex(real64) :: w(points)
    type(rp_plan) :: plan

    call rp_plan_fft(plan, MPI_COMM_SELF, [points], merge(rp_complex_real64, rp_real64, own%kind == 'fft'), own%kind)
    angle = merge(2, 1, own%walls == 'PP') * pi * (rp_wave_numbers(plan, 1) + own%offset) / (points + own%extra)
    associate (eigenvalues => -(merge(angle, 2 * sin(angle / 2), spectral) / h)**2)
      if (own%kind == 'fft') then
        call rp_apply(plan, cmplx(u, kind=real64), w, multiplier=eigenvalues)
        v = real(w)
      else
        call rp_apply(plan, u, v, multiplier=eigenvalues)
      end if
    end associate
    call rp_close(plan)
  end function

  subroutine boundaries()
    real(real64), dimension(points) :: x, wave, slope, bump, exact
    real(real64) :: u(0:points + 1), h, a, phase
    type(row) :: own
    logical :: midway
    integer :: i, j

    do i = 1 + rank, size(rows), ranks
      own = rows(i)
      h = 1.0_real64 / (points + own%extra)
      midway = abs(own%first - 0.5) < 0.1
      u(1:points) = [(mod(37 * j * j, 101), j=1, points)] / 101.0_real64
      u(0) = ghost(own%walls(1:1), midway, u(1), u(2), u(points))
      u(points + 1) = ghost(own%walls(2:2), midway, u(points), u(points - 1), u(1))
      exact = (u(:points - 1) - 2 * u(1:points) + u(2:)) / h**2
      call expect(all(abs(times_eigenvalues(own, u(1:points), h, .false.) - exact) < 1e-9), own%kind // ' difference')

      ! A wave that meets both conditions on the unit interval, times a smooth bump that is even at both walls.
      x = h * ([(j, j=0, points - 1)] + own%first)
      a = merge(2 * pi, pi / 2, own%walls(1:1) == own%walls(2:2))
      phase = merge(pi / 2, 0.0_real64, own%walls(1:1) == 'N')
      wave = sin(a * x + phase)
      slope = a * cos(a * x + phase)
      bump = exp(cos(2 * pi * x))
      exact = bump * (-a**2 * wave - 4 * pi * sin(2 * pi * x) * slope + &
                      4 * pi**2 * (sin(2 * pi * x)**2 - cos(2 * pi * x)) * wave)
      call expect(all(abs(times_eigenvalues(own, wave * bump, h, .true.) - exact) < 1e-9), own%kind // ' spectral')
    end do
  end subroutine

end module
