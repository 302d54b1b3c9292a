! Expressions and multipliers in a GPU plan, whose arrays the host never touches.
module host_operator
  use checks
  implicit none

contains

  subroutine clear(tile, values, context)
    type(rp_tile), intent(inout) :: tile
    complex(real64), intent(inout) :: values(:, :, :)
    class(*), intent(inout) :: context
    values = 0
  end subroutine

end module

program gpu_test
  use host_operator
  implicit none
  type(rp_plan) :: fft
  type(rp_options) :: options
  type(rp_layout) :: x, k
  type(c_ptr) :: memory(3)
  real(real64), allocatable, target :: whole(:, :, :), u(:, :, :), k3(:, :, :)
  complex(real64), allocatable, target :: s(:, :, :)
  real(real64), pointer :: gpu_u(:, :, :), gpu_k3(:, :, :)
  complex(real64), pointer :: gpu_s(:, :, :)
  integer :: i

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call rp_select_gpu(MPI_COMM_WORLD)
  call options%set('device', 'cuda')
  call rp_plan_fft(fft, MPI_COMM_WORLD, n, rp_real64, options=options)
  x = rp_input_layout(fft)
  k = rp_output_layout(fft)
  whole = whole_samples(n, 0)
  u = part(whole, x)
  s = part(spectrum_of(whole), k)
  k3 = part(numbers(n, 3)**2, k)
  k3 = k3(:1, :1, :)
  do i = 1, size(memory)
    call rp_allocate(fft, 16_int64 * product(n), memory(i))
  end do
  call c_f_pointer(memory(1), gpu_u, shape(u))
  call c_f_pointer(memory(2), gpu_s, shape(s))
  call c_f_pointer(memory(3), gpu_k3, shape(k3))
  call rp_gpu_copy(memory(1), c_loc(u), 8 * size(u, kind=int64), c_null_ptr)
  call rp_gpu_copy(memory(3), c_loc(k3), 8 * size(k3, kind=int64), c_null_ptr)

  call rp_forward(fft, gpu_u, gpu_s, rp_expression('value *= k[0] * k[0];'))
  call expect_spectrum(numbers(n, 3)**2 * spectrum_of(whole), 'an expression numbers axes as C does')
  call rp_forward(fft, gpu_u, gpu_s)
  call rp_apply_product(fft, rp_in_place, gpu_s, rp_expression('value *= value;'), after=rp_multiplier(rp_field(gpu_k3)))
  call expect_spectrum(numbers(n, 3)**2 * spectrum_of(whole**2), 'a product, and a vector after it')
  call rp_each_tile(fft, gpu_s, rp_tile_operator(complex_real64=clear), stat, message)
  call expect_error(rp_invalid_argument, 'GPU')

  do i = 1, size(memory)
    call rp_deallocate(fft, memory(i))
  end do
  call rp_close(fft)
  call MPI_Finalize()
  if (failures > 0) error stop

contains

  subroutine expect_spectrum(expected, what)
    complex(real64), intent(in) :: expected(:, :, :)
    character(*), intent(in) :: what
    call rp_gpu_copy(c_loc(s), memory(2), 16 * size(s, kind=int64), c_null_ptr)
    call expect(all(abs(s - part(expected, k)) < 1e-9), what)
  end subroutine

end program
