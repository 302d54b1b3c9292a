! Transforms, and operators that take a line at a time.
module transform_tests
  use checks
  implicit none

  logical :: failing = .false.
  real(real64) :: progress = 0

contains

  subroutine shift(modes)
    type(rp_modes), intent(inout) :: modes
    integer :: field
    if (failing) modes%error = 'it gave up'
    call expect(all(abs(modes%norm2 - sum(modes%k**2, 1)) < 0.1) .and. all(modes%k(1, :) >= 0), 'norm2')
    do field = 1, size(modes%complex_real64, 2)
      modes%complex_real64(:, field) = modes%complex_real64(:, field) * turn(-field * modes%k(2, :), 2)
    end do
  end subroutine

  subroutine double_real(modes, values)
    type(rp_modes), intent(inout) :: modes
    real(real64), intent(inout) :: values(:, :)
    call expect(size(values, 1) == size(modes%norm2), 'a value for each mode')
    values = 2 * values
  end subroutine

  subroutine shift_complex(modes, values)
    type(rp_modes), intent(inout) :: modes
    complex(real64), intent(inout) :: values(:, :)
    values(:, 1) = values(:, 1) * turn(-modes%k(2, :), 2)
  end subroutine

  subroutine assign_complex(modes)
    type(rp_modes), intent(inout) :: modes
    modes%complex_real64 = 2 * modes%real64
  end subroutine

  subroutine note_progress(done)
    real(real64), intent(in) :: done
    progress = done
  end subroutine

  subroutine transforms()
    type(rp_plan) :: fft
    type(rp_layout) :: field, modes
    type(rp_request) :: request
    type(rp_plan_report) :: report
    real(real64), allocatable, asynchronous :: u(:, :, :), v(:, :, :)
    complex(real64), allocatable, asynchronous :: s(:, :, :)
    integer(int64), allocatable :: k2(:)
    integer(int64) :: b
    logical :: done

    call rp_plan_fft(fft, MPI_COMM_WORLD, n, rp_real64)
    field = rp_input_layout(fft)
    modes = rp_output_layout(fft)
    call expect(all(modes%shape == [4, 5, 4]), 'rfft halves the first axis')
    call expect(all(rp_wave_numbers(fft, 1) == [0, 1, 2, 3]) .and. all(rp_wave_numbers(fft, 3) == [0, 1, -2, -1]), 'k')
    u = samples(field, 0)
    v = 0 * u
    s = 0 * spectrum_in(modes, .false.)
    call rp_forward(fft, u, s)
    call expect(all(abs(s - spectrum_in(modes, .false.)) < 1e-11), 'forward')
    call rp_start_backward(fft, s, v, request)
    done = .false.
    do while (.not. done)
      call rp_test(request, done)
    end do
    call expect(all(abs(v - u) < 1e-12), 'backward')

    if (rank == 0) call rp_forward(fft, real(u, real32), s, stat, message)
    if (rank /= 0) call rp_forward(fft, u, s, stat, message)
    call expect_error(rp_invalid_argument, 'the input is real32, not real64')
    call rp_forward(fft, u(2:, :, :), s, stat, message)
    call expect_error(rp_invalid_argument, 'the input has the shape 5x')
    call rp_start_forward(fft, u(6:1:-1, :, :), s, request, stat, message)
    if (stat == 0) call rp_wait(request, stat, message)
    call expect_error(rp_invalid_argument, 'a section with strides of -8x')

    failing = .true.
    call rp_apply(fft, u, v, shift, stat=stat, errmsg=message)
    call expect_error(rp_operator_failed, 'it gave up')
    failing = .false.
    call rp_apply(fft, rp_in_place, v, shift)
    call expect(all(abs(v - samples(field, 1)) < 1e-12), 'operator')
    call rp_apply_typed(fft, u, v, complex_real64=shift_complex)
    call expect(all(abs(v - samples(field, 1)) < 1e-12), 'typed operator')
    k2 = rp_global_wave_numbers(fft, 2)
    call expect(all(rp_local_wave_numbers(fft, 2) == k2(modes%lower(2):modes%upper(2))), 'local wave numbers')
    call rp_start_backward(fft, s, v, request)
    call rp_free(request)
    call rp_forward(fft, u, s)
    call expect(all(abs(v - u) < 1e-12), 'a freed request completes')
    do b = 1, size(s, 2)
      s(:, b, :) = turn(-2 * k2(modes%lower(2) + b - 1), 2)
    end do
    call rp_apply(fft, u, v, multiplier=s)
    call expect(all(abs(v - samples(field, 2)) < 1e-12), 'multiplier')
    report = rp_report(fft)
    call expect(len(report%choice) > 0 .and. index(report%json, '"stages"') > 0, 'report')
    call rp_close(fft)
    call rp_close(fft)
  end subroutine

  subroutine mixed_kinds_and_batches()
    type(rp_plan) :: fft
    type(rp_options) :: options
    type(rp_layout) :: field, modes
    type(rp_array) :: fields(2)
    type(c_ptr) :: memory
    real(real64), allocatable, target :: u(:, :, :), v(:, :, :)
    real(real64), pointer :: flat(:)
    complex(real64), pointer :: s(:)

    call options%set('transport', 'p2p  ')
    call options%set('chunks', 2)
    call options%set('workspace', '1.5 GiB')
    call options%set('shared_workspace', 'solver')
    call options%set('check', .true.)
    options%tune_progress => note_progress
    call rp_plan_fft(fft, MPI_COMM_WORLD%MPI_VAL, int(n, int64), rp_real64, 'fft,rfft,dct2', grid=[0, 1, 1], options=options)
    field = rp_input_layout(fft)
    modes = rp_output_layout(fft)
    call expect(all(modes%shape == [6, 3, 4]) .and. all(field%upper(2:) == n(2:)), 'kinds and grid are in order')
    call rp_allocate(fft, 16 * max(field%count(), modes%count()), memory)
    call c_f_pointer(memory, flat, [field%count()])
    call c_f_pointer(memory, s, [max(field%count(), modes%count())])
    flat = pack(samples(field, 0), .true.)
    call rp_forward(fft, rp_in_place, s)
    call expect(all(abs(s(:modes%count()) - pack(spectrum_in(modes, .true.), .true.)) < 1e-11), 'mixed kinds in place')
    call rp_deallocate(fft, memory)
    call rp_close(fft)

    call rp_plan_fft(fft, MPI_COMM_WORLD, n, rp_real64, fields=2)
    field = rp_input_layout(fft)
    u = samples(field, 0)
    v = u
    fields = [rp_field(u), rp_field(v)]
    call rp_apply(fft, rp_in_place, fields, shift)
    call expect(all(abs(u - samples(field, 1)) + abs(v - samples(field, 2)) < 1e-12), 'batch')
    call rp_free(fft)

    call rp_plan_fft(fft, MPI_COMM_WORLD, n, rp_real64, modes=n(:merge(2, 3, rank == 0)), stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, 'modes must be a list of 3 integers')
    call rp_plan_fft(fft, MPI_COMM_WORLD, n, rp_real64, field=rp_layout(n, 0 * n, n - 1), stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, 'indices start at 1')
    call rp_plan_fft(fft, MPI_COMM_NULL, n, rp_real64, stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, 'MPI_COMM_NULL')
  end subroutine

  subroutine real_spectra()
    type(rp_plan) :: dct
    type(rp_layout) :: field
    real(real64), allocatable :: u(:, :, :), v(:, :, :)

    call rp_plan_fft(dct, MPI_COMM_WORLD, n, rp_real64, 'dct2')
    field = rp_input_layout(dct)
    u = samples(field, 0)
    v = 0 * u
    call rp_apply_typed(dct, u, v, real64=double_real)
    call expect(all(abs(v - 2 * u) < 1e-12), 'a real operator')
    call rp_apply_typed(dct, u, v, complex_real64=shift_complex, stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, 'but the spectrum is real64')
    call rp_apply(dct, u, v, assign_complex, stat=stat, errmsg=message)
    call expect_error(rp_operator_failed, 'which is real64')
    call rp_close(dct)
  end subroutine

  subroutine messages_and_previews()
    type(rp_plan) :: plan
    type(rp_layout) :: layout
    type(rp_comm) :: world, own
    integer(int64), allocatable :: shape_in_file(:)
    character(:), allocatable :: json

    call rp_plan_fft(plan, MPI_COMM_WORLD, n, rp_real64, line_axis=1, stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, 'line_axis 1 must')
    layout = rp_layout(n, [1, 1, 1], [merge(6, 0, rank == 0), 5, 3])
    call rp_plan_fft(plan, MPI_COMM_WORLD, n, rp_real64, field=layout, stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, '(1, 1, 4)')

    call rp_split(layout, MPI_COMM_WORLD, n, grid=[1, 1, 0], strides=[2, 12, 60])
    call expect(all(layout%strides == [2, 12, 60]), 'strides')
    call rp_preview(json, 64, [128, 64, 64], rp_real64)
    call expect(index(json, '"decompositions"') > 0, 'preview')
    if (ranks == 1) return

    if (rank == 0) call rp_split(layout, MPI_COMM_WORLD, n, stat=stat, errmsg=message)
    if (rank /= 0) call rp_npy_info(MPI_COMM_WORLD, 'absent.npy', shape_in_file, stat=stat, errmsg=message)
    call expect_error(rp_misuse, 'rank 0 is in Layout::split, but rank 1 is in npy_info')
    call rp_comm_wrap(world, MPI_COMM_WORLD)
    call rp_comm_duplicate(own, world)
    call rp_comm_set_timeout(own, 0.1_real64)
    if (rank /= 0) call rp_barrier(own, stat=stat, errmsg=message)
    if (rank /= 0) call expect_error(rp_timed_out, 'waiting for rank 0')
    call rp_barrier(world)
    call rp_free(own)
    call rp_free(world)
  end subroutine

end module
