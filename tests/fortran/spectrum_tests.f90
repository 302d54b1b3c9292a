! Weights and derivatives along an axis, and sums over modes and over axes.
module spectrum_tests
  use checks
  implicit none

contains

  subroutine factors_along_an_axis()
    type(rp_plan) :: fft
    real(real64), allocatable :: weights(:)

    call rp_plan_fft(fft, MPI_COMM_WORLD, n, rp_real64)
    call expect(all(nint(rp_hermitian_weights(fft, 1)) == [1, 2, 2, 1]), 'Hermitian weights of the halved axis')
    call expect(all(nint(rp_hermitian_weights(fft, 2)) == [1, 1, 1, 1, 1]), 'Hermitian weights of another')
    call expect(all(abs(rp_derivative_factors(fft, 3) - (0, 1) * [0, 1, 0, -1]) < 1e-14), 'a first derivative')
    call expect(all(abs(rp_derivative_factors(fft, 1, order=2, size=pi) + [0, 4, 16, 36]) < 1e-13), 'a second one')
    weights = rp_hermitian_weights(fft, 4, stat, message)
    call expect_error(rp_invalid_argument, 'axis 4')
    call rp_close(fft)
  end subroutine

  subroutine sums_over_modes()
    real(real64), parameter :: sizes(3) = [2.0_real64, 3.0_real64, 7.0_real64], width = 1.7_real64
    type(rp_plan) :: fft
    type(rp_layout) :: k
    real(real64), dimension(n(1), n(2), n(3)) :: u, v, length, terms
    complex(real64), allocatable, target :: a(:, :, :), b(:, :, :)
    real(real64) :: total, shells(0:5)
    integer :: s

    call rp_plan_fft(fft, MPI_COMM_WORLD, n, rp_real64, fields=2)
    k = rp_output_layout(fft)
    u = whole_samples(n, 0)
    v = whole_samples(n, 1)
    a = part(spectrum_of(u), k)
    b = part(spectrum_of(v), k)
    call rp_parseval(fft, a, b, total)
    call expect(abs(total - sum(u * v)) < 1e-9, 'a Parseval sum')
    call rp_parseval(fft, [rp_field(a), rp_field(b)], [rp_field(a), rp_field(b)], total)
    call expect(abs(total - sum(u**2 + v**2)) < 1e-9, 'a Parseval sum of two fields')
    call rp_parseval(fft, [rp_field(a), rp_field(b)], a, total, stat, message)
    call expect_error(rp_invalid_argument, 'the two spectra differ in their number of fields')

    terms = real(conjg(spectrum_of(u)) * spectrum_of(v)) / product(n)
    length = sqrt(numbers(n, 1)**2 + numbers(n, 2)**2 + numbers(n, 3)**2)
    call rp_shell_spectrum(fft, a, b, shells)
    call expect(all(abs(shells - [(sum(terms, nint(length) == s), s=0, 5)]) < 1e-9), 'shells')
    length = 2 * pi * sqrt((numbers(n, 1) / sizes(1))**2 + (numbers(n, 2) / sizes(2))**2 + (numbers(n, 3) / sizes(3))**2)
    call rp_shell_spectrum(fft, a, b, shells, width, sizes)
    call expect(all(abs(shells - [(sum(terms, nint(length / width) == s), s=0, 5)]) < 1e-9), 'shells in a brick')
    call rp_shell_spectrum(fft, a, b, shells, sizes=sizes(:merge(2, 3, rank == 0)), stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, 'sizes must have one entry for each')
    call rp_close(fft)
  end subroutine

  subroutine sums_over_axes()
    type(rp_plan) :: plan
    type(rp_layout) :: from, to
    real(real64) :: whole(n(1), n(2), n(3)), line(n(1))
    real(real64), allocatable :: plane(:, :)

    whole = whole_samples(n, 0)
    call rp_split(from, MPI_COMM_WORLD, n, [1, 1, 0])
    call rp_split(to, MPI_COMM_WORLD, n(2:), [0, 1])
    call rp_plan_axis_sum(plan, MPI_COMM_WORLD, from, [1], to, rp_real64)
    allocate (plane(extent(to, 1), n(3)))
    call rp_forward(plan, part(whole, from), plane)
    call expect(all(abs(plane - sum(whole(:, to%lower(1):to%upper(1), :), 1)) < 1e-12), 'a sum over one axis')
    call rp_close(plan)

    call rp_plan_axis_sum(plan, MPI_COMM_WORLD, from, [3, 2], rp_layout(n(:1), [1], n(:1)), rp_real64)
    call rp_forward(plan, part(whole, from), line)
    call expect(all(abs(line - sum(sum(whole, 3), 2)) < 1e-12), 'a sum that every rank gets')
    call rp_close(plan)
    call rp_plan_axis_sum(plan, MPI_COMM_WORLD, from, [0], to, rp_real64, stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, 'axes must be a list of different axes from 1 to 3')
  end subroutine

end module
