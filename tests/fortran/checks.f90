! What the Fortran tests share: checks, sample fields, and the sums that define their transforms.
module checks
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  use mpi_f08
  use repencil
  implicit none

  integer, parameter :: n(3) = [6, 5, 4]
  real(real64), parameter :: pi = acos(-1.0_real64)
  integer :: rank, ranks, failures = 0, stat
  character(300) :: message

  !> This rank's cells of a whole array.
  interface part
    procedure real_part, complex_part
  end interface

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    write (error_unit, *) 'rank', rank, 'failed: ', what
    failures = failures + 1
  end subroutine

  subroutine expect_error(code, text)
    integer, intent(in) :: code
    character(*), intent(in) :: text
    call expect(stat == code .and. index(message, text) > 0, text // ', in: ' // trim(message))
    message = ''
  end subroutine

  !> Periodic along every axis.
  elemental real(real64) function sample(i, j, k)
    integer(int64), intent(in) :: i, j, k
    sample = mod(7 * modulo(i, 6_int64) + 3 * modulo(j, 5_int64)**2 + modulo(i, 6_int64) * modulo(k, 4_int64), 11_int64)
  end function

  !> The samples at all cells of an array of that layout, `shift` cells along the second axis.
  function samples(layout, shift) result(u)
    type(rp_layout), intent(in) :: layout
    integer, intent(in) :: shift
    real(real64), allocatable :: u(:, :, :)
    integer(int64) :: i, j, k
    allocate (u(layout%first(1):layout%last(1), layout%first(2):layout%last(2), layout%first(3):layout%last(3)))
    do concurrent(i=layout%first(1):layout%last(1), j=layout%first(2):layout%last(2), k=layout%first(3):layout%last(3))
      u(i, j, k) = sample(i, j + shift, k)
    end do
  end function

  !> The defining sum, with a DCT-2 along the third axis if `cosine`.
  function spectrum_in(layout, cosine) result(s)
    type(rp_layout), intent(in) :: layout
    logical, intent(in) :: cosine
    complex(real64), allocatable :: s(:, :, :)
    complex(real64) :: weight
    integer(int64) :: a, b, c, i, j, k
    allocate (s(layout%first(1):layout%last(1), layout%first(2):layout%last(2), layout%first(3):layout%last(3)))
    s = 0
    do c = layout%lower(3), layout%upper(3); do b = layout%lower(2), layout%upper(2); do a = layout%lower(1), layout%upper(1)
      do k = 1, n(3); do j = 1, n(2); do i = 1, n(1)
        weight = merge(cmplx(2 * cos(pi * (c - 1) * (2 * k - 1) / (2 * n(3))), kind=real64), turn((c - 1) * (k - 1), 3), cosine)
        s(a, b, c) = s(a, b, c) + sample(i, j, k) * turn((a - 1) * (i - 1), 1) * turn((b - 1) * (j - 1), 2) * weight
      end do; end do; end do
    end do; end do; end do
  end function

  elemental complex(real64) function turn(steps, axis)
    integer(int64), intent(in) :: steps
    integer, intent(in) :: axis
    turn = exp(cmplx(0, -2 * pi * steps / n(axis), real64))
  end function

  !> The whole of an array of samples with any shape.
  function whole_samples(shape, shift) result(u)
    integer, intent(in) :: shape(3), shift
    real(real64), allocatable :: u(:, :, :)
    u = samples(rp_layout(shape, [1, 1, 1], shape), shift)
  end function

  !> The defining sum of the Fourier transform of a whole array, or with a `sign` of 1 that of its inverse.
  function dft(u, sign) result(s)
    complex(real64), intent(in) :: u(0:, 0:, 0:)
    integer, intent(in) :: sign
    complex(real64) :: s(size(u, 1), size(u, 2), size(u, 3))
    integer :: a, b, c, i, j, k

    s = 0
    do concurrent(a=0:size(u, 1) - 1, b=0:size(u, 2) - 1, c=0:size(u, 3) - 1)
      do k = 0, size(u, 3) - 1; do j = 0, size(u, 2) - 1; do i = 0, size(u, 1) - 1
        s(a + 1, b + 1, c + 1) = s(a + 1, b + 1, c + 1) + u(i, j, k) * &
          exp(cmplx(0, sign * 2 * pi * sum([a * i, b * j, c * k] / real(shape(u), real64)), real64))
      end do; end do; end do
    end do
    if (sign == 1) s = s / size(s)
  end function

  function spectrum_of(u) result(s)
    real(real64), intent(in) :: u(:, :, :)
    complex(real64), allocatable :: s(:, :, :)
    s = dft(cmplx(u, kind=real64), -1)
  end function

  !> The wave number along `axis` of each mode of a whole spectrum. That of a Nyquist mode is negative.
  function numbers(shape, axis) result(k)
    integer, intent(in) :: shape(3), axis
    real(real64) :: k(0:shape(1) - 1, 0:shape(2) - 1, 0:shape(3) - 1)
    integer :: a, b, c
    do concurrent(a=0:shape(1) - 1, b=0:shape(2) - 1, c=0:shape(3) - 1)
      k(a, b, c) = sum([a, b, c], [1, 2, 3] == axis)
    end do
    where (2 * k >= shape(axis)) k = k - shape(axis)
  end function

  !> The same with 0 for a Nyquist mode, as a first derivative needs.
  function odd_numbers(shape, axis) result(k)
    integer, intent(in) :: shape(3), axis
    real(real64), allocatable :: k(:, :, :)
    k = numbers(shape, axis)
    where (2 * nint(k) == -shape(axis)) k = 0
  end function

  function real_part(whole, layout) result(own)
    real(real64), intent(in) :: whole(:, :, :)
    type(rp_layout), intent(in) :: layout
    real(real64), allocatable :: own(:, :, :)
    own = whole(layout%lower(1):layout%upper(1), layout%lower(2):layout%upper(2), layout%lower(3):layout%upper(3))
  end function

  function complex_part(whole, layout) result(own)
    complex(real64), intent(in) :: whole(:, :, :)
    type(rp_layout), intent(in) :: layout
    complex(real64), allocatable :: own(:, :, :)
    own = whole(layout%lower(1):layout%upper(1), layout%lower(2):layout%upper(2), layout%lower(3):layout%upper(3))
  end function

  pure integer function extent(layout, axis)
    type(rp_layout), intent(in) :: layout
    integer, intent(in) :: axis
    extent = int(layout%upper(axis) - layout%lower(axis) + 1)
  end function

end module
