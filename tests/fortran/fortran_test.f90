! The Fortran module, against sums that are worked out here.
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
  logical :: failing = .false.
  real(real64) :: progress = 0

  type, bind(c) :: pair
    real(c_double) :: x, y
  end type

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

  subroutine moves()
    type(rp_plan) :: plan
    type(rp_layout) :: x, z, ghosted, spaced
    type(rp_request) :: request
    type(MPI_Comm) :: grid
    real(real64), allocatable, asynchronous :: u(:, :, :), v(:, :, :), whole(:, :, :)
    type(pair), allocatable, asynchronous :: pairs(:, :, :)
    integer(int64), allocatable :: shape_in_file(:)
    real(real64) :: total
    character(40) :: path

    call MPI_Cart_create(MPI_COMM_WORLD, 2, [ranks, 1], [.false., .false.], .false., grid)
    call rp_cartesian(x, grid, n)
    call expect(x%upper(1) - x%lower(1) + 1 == 6 / ranks .and. all(x%upper(2:) == n(2:)), 'cartesian')
    call rp_split(z, grid, n, grid=[1, 1, 0], order=[3, 1, 2])
    call rp_plan_redistribution(plan, grid, x, z, rp_real64)
    u = samples(x, 0)
    allocate (v(z%first(1):z%last(1), z%first(2):z%last(2), z%first(3):z%last(3)))
    call rp_forward(plan, u, v)
    call expect(all(nint(v(z%upper(3), :, 2)) == nint(sample([integer(int64) :: 1, 2, 3, 4, 5, 6], 2_int64, z%upper(3)))), &
                'transposition')
    call rp_close(plan)

    ! A component of an array is a section that gfortran likes to copy.
    allocate (pairs(size(u, 1), 5, 4), source=pair(-1, -1))
    call rp_plan_redistribution(plan, grid, z, x, rp_real64)
    call rp_start_forward(plan, v, pairs(:, :, :)%y, request)
    call rp_wait(request, stat, message)
    call expect_error(rp_invalid_argument, 'the output is a section')
    call rp_forward(plan, v, pairs%x)
    call expect(all(nint(pairs%x) == nint(u)), 'a section in a call that waits')
    pairs%x = -1
    call rp_close(plan)
    spaced = rp_layout(n, x%lower, x%upper, strides=[2, 2 * size(u, 1), 10 * size(u, 1)])
    call rp_plan_redistribution(plan, grid, z, spaced, rp_real64)
    call rp_start_forward(plan, v, pairs(:, :, :)%y, request)
    call rp_wait(request)
    call expect(all(nint(pairs%y) == nint(u)) .and. all(pairs%x < 0), 'a section that the layout describes')
    call rp_close(plan)

    ghosted = rp_layout(n, x%lower, x%upper, ghosts=[2, 0, 1])
    call rp_plan_halo(plan, grid, ghosted, rp_real64, periodic=[.true., .false., .false.])
    v = samples(ghosted, 0)
    v = -1
    v(3:size(v, 1) - 2, :, 2:5) = u
    call rp_fill(plan, v, request)
    call rp_wait(request)
    whole = samples(ghosted, 0)
    whole(:, :, [1, 6]) = -1
    call expect(all(nint(v) == nint(whole)), 'halo')
    call rp_close(plan)

    whole = 0 * samples(rp_layout(n, [1, 1, 1], n), 0)
    call rp_gather_array(grid, ghosted, v, whole, 0)
    if (rank == 0) call expect(all(nint(whole) == nint(samples(rp_layout(n, [1, 1, 1], n), 0))), 'gather_array')
    call rp_scatter_array(grid, 2 * whole, x, u, 0)
    call rp_reproducible_sum(grid, x, u, total)
    call expect(nint(total) == 2 * nint(sum(samples(rp_layout(n, [1, 1, 1], n), 0))), 'scatter_array and sum')

    write (path, '("fortran_test_", i0, ".npy")') ranks
    call rp_save_npy(grid, path, ghosted, v)
    call rp_npy_info(grid, path, shape_in_file)
    call rp_load_npy(grid, path, x, u)
    call expect(all(shape_in_file == n) .and. all(nint(u) == nint(samples(x, 0))), 'files')
    call MPI_Comm_free(grid)
  end subroutine

  subroutine collectives()
    type(rp_comm) :: world, part
    type(rp_request) :: request
    type(rp_located) :: best
    integer(int32), asynchronous :: numbers(2, 2), listed(ranks), packed(ranks * (ranks - 1) / 2)
    integer(int64) :: wide, found(ranks)
    real(real32) :: single
    complex(real32) :: c32
    complex(real64) :: c64(2)
    logical :: flags(2)
    character(5) :: word
    integer :: i, triangle

    triangle = ranks * (ranks + 1) / 2
    call rp_comm_wrap(world, MPI_COMM_WORLD)
    call rp_comm_split(part, world, merge(0, -1, rank > 0), -rank)
    call expect(rp_comm_size(part) == merge(ranks - 1, 0, rank > 0), 'split')
    call rp_barrier(world)

    numbers = rank + 1
    call rp_allreduce(world, rp_in_place, numbers, rp_sum)
    call rp_allreduce(MPI_COMM_WORLD, cmplx(rank + 1, 1, real32), c32, rp_sum)
    call rp_scan(world, [cmplx(0, 1, real64), cmplx(2, 0, real64)], c64, rp_product)
    call rp_exscan(world, 2_int64**40, wide, rp_sum)
    call rp_allreduce(world, [rank == 0, rank < 0], flags, rp_logical_or)
    call rp_allreduce(world, rp_located(-rank, 10 + rank), best, rp_min_location)
    single = -1
    call rp_reduce(world, real(rank, real32), single, rp_max, ranks - 1)
    word = merge('hello', 'other', rank == 0)
    call rp_broadcast(world, word, 0)
    call expect(all(numbers == triangle) .and. abs(c32 - cmplx(triangle, ranks)) < 1e-6, 'allreduce')
    call expect(all(abs(c64 - [(0, 1), (2, 0)]**(rank + 1)) < 1e-6) .and. wide == rank * 2_int64**40, 'scans')
    call expect(flags(1) .and. .not. flags(2) .and. best%location == 9 + ranks, 'logicals and locations')
    call expect(nint(single) == merge(rank, -1, rank == ranks - 1) .and. word == 'hello', 'rooted calls')

    call rp_allgather(world, 3 * rank, listed, request)
    call rp_wait(request)
    call expect(all(listed == [(3 * i, i=0, ranks - 1)]), 'a request keeps its input')
    call rp_alltoall(world, [(10 * rank + i, i=0, ranks - 1)], listed)
    call expect(all(listed == [(10 * i + rank, i=0, ranks - 1)]), 'alltoall')
    call rp_allgatherv(world, spread(rank, 1, rank), packed, found=found)
    call expect(all(found == [(i, i=0, ranks - 1)]) .and. all([(count(packed == i) == i, i=0, ranks - 1)]), 'allgatherv')
    call rp_scatterv(world, [(i, i=1, ranks)], listed(1), 0, spread(1, 1, ranks), [(int(ranks - i, int64), i=1, ranks)])
    call expect(listed(1) == ranks - rank, 'scatterv')

    call rp_allreduce(world, rp_in_place, numbers(1, :), rp_sum, request)
    call rp_wait(request, stat, message)
    call expect_error(rp_invalid_argument, 'is not contiguous')
    call rp_allreduce(world, 1, single, rp_sum, stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, 'the input is int32, but the output is real32')
    call rp_allreduce(world, rp_in_place, flags, rp_sum, stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, 'only logical reductions')
    call rp_free(part)
    call rp_free(world)
  end subroutine

end module

program fortran_test
  use checks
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
  call moves()
  call collectives()
  call MPI_Finalize()
  if (failures > 0) error stop
end program
