! The Fortran module, against sums that are worked out here.
program fortran_test
  use boundary_tests
  use collective_tests
  use line_tests
  use move_tests
  use operator_tests
  use padding_tests
  use spectrum_tests
  use transform_tests
  implicit none

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call rp_range_push('transforms')
  call transforms()
  call rp_range_pop()
  call rp_range_pop(stat, message)
  call expect_error(rp_misuse, 'no open range')
  call mixed_kinds_and_batches()
  call real_spectra()
  call messages_and_previews()
  call tiles_of_stored_spectra()
  call operators_on_one_transform()
  call multipliers()
  call whole_lines()
  call products()
  call faulty_operators()
  call scrambled_line()
  call halfcomplex_line()
  call padding()
  call whole_axes_and_pencils()
  call factors_along_an_axis()
  call sums_over_modes()
  call sums_over_axes()
  call boundaries()
  call moves()
  call collectives()
  call MPI_Finalize()
  if (failures > 0) error stop
end program
