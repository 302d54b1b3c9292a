! The further arguments of rp_plan_fft: lengths, whole_axes and pencils.
module padding_tests
  use checks
  implicit none

contains

  subroutine padding()
    integer, parameter :: lengths(3) = [8, 5, 7]
    type(rp_plan) :: fft
    type(rp_layout) :: x, k
    real(real64) :: padded(lengths(1), lengths(2), lengths(3))
    real(real64), allocatable :: u(:, :, :)
    complex(real64), allocatable :: s(:, :, :)

    call rp_plan_fft(fft, MPI_COMM_WORLD, n, rp_real64, lengths=lengths)
    x = rp_input_layout(fft)
    k = rp_output_layout(fft)
    call expect(all(x%shape == n) .and. all(k%shape == [5, 5, 7]), 'the shapes of a padded transform')
    padded = 0
    padded(:n(1), :n(2), :n(3)) = whole_samples(n, 0)
    u = part(padded, x)
    allocate (s(extent(k, 1), extent(k, 2), extent(k, 3)))
    call rp_forward(fft, u, s)
    call expect(all(abs(s - part(spectrum_of(padded), k)) < 1e-10), 'forward continues the field with zeros')

    ! A convolution with one point, which moves the field by a cell along axes 1 and 3.
    padded = 0
    padded(2, 1, 2) = 1
    call rp_apply(fft, rp_in_place, u, multiplier=part(spectrum_of(padded), k))
    call expect(all(abs(u - part(eoshift(eoshift(whole_samples(n, 0), -1, dim=1), -1, dim=3), x)) < 1e-11), &
                'a convolution does not wrap around')
    call rp_close(fft)

    call rp_plan_fft(fft, MPI_COMM_WORLD, n, rp_real64, lengths=[5, 5, 4], stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, 'along axis 1 is 5')
    call rp_plan_fft(fft, MPI_COMM_WORLD, n, rp_real64, lengths=[8, 8], stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, 'lengths must be a list of 3 integers')
  end subroutine

  subroutine whole_axes_and_pencils()
    type(rp_plan) :: fft
    type(rp_layout) :: x, k
    character(:), allocatable :: slabs, pencils

    call rp_plan_fft(fft, MPI_COMM_WORLD, [6, 5, 12], rp_real64, 'rfft,fft,none', whole_axes=[3])
    x = rp_input_layout(fft)
    k = rp_output_layout(fft)
    call expect(extent(x, 3) == 12 .and. extent(k, 3) == 12, 'an axis stays whole')
    call rp_close(fft)
    call rp_plan_fft(fft, MPI_COMM_WORLD, n, rp_real64, whole_axes=[4], stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, 'whole_axes must be a list of different axes from 1 to 3')

    call rp_plan_fft(fft, MPI_COMM_WORLD, n, rp_real64, pencils=.true.)
    call rp_close(fft)
    call rp_preview(slabs, 4, [32, 32, 32], rp_real64, pencils=.false.)
    call rp_preview(pencils, 4, [32, 32, 32], rp_real64, pencils=.true.)
    call expect(index(slabs, '"upper":[16,16,32]') == 0 .and. index(pencils, '"upper":[16,16,32]') > 0, 'pencils')
  end subroutine

end module
