! One line that is spread over the ranks, and the kinds that keep its spectrum real.
module line_tests
  use checks
  implicit none

  integer, parameter, private :: n1 = 6, n2 = 10, length = n1 * n2
  real(real64), allocatable, private :: table(:)

contains

  !> Cells count from 1.
  elemental real(real64) function line_sample(cell)
    integer(int64), intent(in) :: cell
    line_sample = mod(7 * cell**2 + cell, 23_int64)
  end function

  elemental complex(real64) function line_mode(k)
    integer(int64), intent(in) :: k
    integer(int64) :: j
    line_mode = sum([(line_sample(j + 1) * exp((0, -2) * pi * modulo(j * k, int(length, int64)) / length), j=0, length - 1)])
  end function

  !> Multiplies by the table's entry for each position.
  subroutine times_table(tile, values, context)
    type(rp_tile), intent(inout) :: tile
    complex(real64), intent(inout) :: values(:, :, :)
    class(*), intent(inout) :: context
    values(:, :, 1) = values(:, :, 1) * tile%along(1, table)
  end subroutine

  subroutine scrambled_line()
    type(rp_plan) :: fft
    type(rp_layout) :: x, k
    integer(int64), allocatable :: cells(:), modes(:)
    complex(real64), allocatable :: spectrum(:)
    character(:), allocatable :: json
    integer(int64) :: p
    integer :: order

    do order = 0, 3
      call rp_plan_fft(fft, MPI_COMM_WORLD, [length], rp_real64, scrambled_field=btest(order, 0), &
                       scrambled_spectrum=btest(order, 1))
      x = rp_input_layout(fft)
      k = rp_output_layout(fft)
      cells = rp_local_field_indices(fft, 1)
      modes = rp_local_wave_numbers(fft, 1)
      call expect(all(cells == 1 + [(merge(mod(p, int(n1, int64)) * n2 + p / n1, p, btest(order, 0)), &
                                     p=x%lower(1) - 1, x%upper(1) - 1)]), 'the order of the cells')
      allocate (spectrum(size(modes)))
      call rp_forward(fft, line_sample(cells), spectrum)
      call expect(all(abs(spectrum - line_mode(modes)) < 1e-11), 'the spectrum of a line')
      table = rp_global_wave_numbers(fft, 1)
      call rp_forward(fft, line_sample(cells), spectrum, rp_tile_operator(complex_real64=times_table))
      call expect(all(abs(spectrum - modes * line_mode(modes)) < 1e-10), 'a table along a line')
      call expect(all(nint(rp_hermitian_weights(fft, 1, layout=k)) == merge(1, 2, mod(modes, length / 2_int64) == 0)), &
                  'the weights of a box')
      call expect(all(abs(rp_derivative_factors(fft, 1, 2, layout=k) + modes**2) < 1e-11), 'the factors of a box')
      deallocate (spectrum)
      cells = rp_local_field_indices(fft, 2, stat, message)
      call expect_error(rp_invalid_argument, 'axis 2')
      call rp_close(fft)
    end do

    call rp_plan_fft(fft, MPI_COMM_WORLD, n, rp_real64, stat=stat, errmsg=message, scrambled_field=.true.)
    call expect_error(rp_invalid_argument, 'scrambled')
    call rp_preview(json, 4, [2_int64**40], rp_real64, scrambled_spectrum=.true.)
    call expect(index(json, '"decompositions"') > 0, 'a preview of a long line')
  end subroutine

  subroutine halfcomplex_line()
    type(rp_plan) :: fft
    real(real64), allocatable :: spectrum(:)

    call rp_plan_fft(fft, MPI_COMM_WORLD, [length], rp_real64, 'r2hc')
    associate (k => rp_local_wave_numbers(fft, 1))
      allocate (spectrum(size(k)))
      call rp_forward(fft, line_sample(rp_local_field_indices(fft, 1)), spectrum)
      call expect(all(abs(spectrum - merge(real(line_mode(k)), aimag(line_mode(-k)), k >= 0 .or. 2 * k == -length)) &
                      < 1e-11), 'the halfcomplex order')
    end associate
    call rp_close(fft)
  end subroutine

end module
