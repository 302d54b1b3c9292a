! A program written for release 0.1 that uses every public Fortran name and keyword. It must pass with any
! later library, whether it is compiled with that library's module or with the module of 0.1.
module caller_callbacks
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: int32, int64, real32, real64, error_unit
  use mpi_f08
  use repencil
  implicit none
  integer, parameter :: nx = 5, ny = 6
  real(real64) :: whole(nx, ny), progress = 0

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    write (error_unit, '(2a)') 'caller.f90: check failed: ', what
    call MPI_Abort(MPI_COMM_WORLD, 1)
  end subroutine

  !> The defining sum of the Fourier transform of `whole`.
  pure complex(real64) function mode(kx, ky)
    integer(int64), intent(in) :: kx, ky
    integer :: x, y
    mode = sum([((whole(x + 1, y + 1) * exp(cmplx(0, -2 * acos(-1d0) * (kx * x / 5d0 + ky * y / 6d0), real64)), &
                  x=0, nx - 1), y=0, ny - 1)])
  end function

  subroutine triple(modes)
    type(rp_modes), intent(inout) :: modes
    call check(.not. (allocated(modes%real32) .or. allocated(modes%real64) .or. &
        allocated(modes%complex_real32)), 'type')
    call check(all(nint(modes%norm2) == sum(modes%k**2, 1)), 'norm2')
    call check(abs(modes%complex_real64(1, 2) - mode(modes%k(1, 1), modes%k(2, 1))) < 1d-9, 'modes')
    modes%complex_real64 = 3 * modes%complex_real64
  end subroutine

  subroutine give_up(modes)
    type(rp_modes), intent(inout) :: modes
    modes%error = 'on purpose'
  end subroutine

  subroutine note_progress(done)
    real(real64), intent(in) :: done
    progress = done
  end subroutine

  subroutine keep_left(left, right, count, context) bind(c)
    integer(c_int64_t), value :: count
    integer(c_int), intent(in) :: left(count)
    integer(c_int), intent(inout) :: right(count)
    type(c_ptr), value :: context
    if (c_associated(context)) right = left
  end subroutine
end module

program caller
  use caller_callbacks
  implicit none
  type(MPI_Comm) :: world
  type(rp_request) :: request
  integer :: rank, ranks, stat, i, j
  character(200) :: errmsg
  logical :: done

  call MPI_Init()
  world = MPI_COMM_WORLD
  call MPI_Comm_rank(world, rank)
  call MPI_Comm_size(world, ranks)
  whole = reshape([((mod(7 * j + i * i, 11) + 1, i=1, nx), j=1, ny)], [nx, ny])
  call check(all([rp_invalid_argument, rp_out_of_memory, rp_unavailable, rp_file_error, rp_misuse, &
                  rp_operator_failed, rp_external, rp_timed_out] == [(i, i=1, 8)]), 'statuses')
  call check(all([rp_type_of(array=1_int32), rp_type_of(1_int64), rp_type_of(.true.), rp_type_of(1.0), &
      rp_type_of(1d0), &
                  rp_type_of((1.0, 0.0)), rp_type_of((1d0, 0d0))] == [rp_int32, rp_int64, rp_logical, rp_real32, &
                  rp_real64, rp_complex_real32, rp_complex_real64]), 'types')
  call check(index(rp_system_info(), '"transports"') > 0, 'system info')
  call rp_range_push(message='caller', colour=int(z'ff8800'))
  call layouts()
  call transforms()
  call moves()
  call collectives()
  if (command_argument_count() > 0) call use_gpu()  ! Only compiled and linked.
  call rp_range_pop(stat=stat, errmsg=errmsg)
  call MPI_Finalize()

contains

  !> For the calls that were given `stat`.
  subroutine ok(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (stat /= 0) call check(.false., what // ': ' // trim(errmsg))
    call check(holds, what)
  end subroutine

  logical function holds_whole(layout, part, factor)
    type(rp_layout), intent(in) :: layout
    real(real64), intent(in) :: part(:, :)
    integer, intent(in) :: factor
    holds_whole = all(abs(part - factor * whole(layout%lower(1):layout%upper(1), &
        layout%lower(2):layout%upper(2))) < 1d-9)
  end function

  subroutine layouts()
    type(rp_layout) :: own, other
    type(MPI_Comm) :: line
    own = rp_layout(shape=[5, 6], lower=[2, 1], upper=[4, 6], ghosts=[1, 0], order=[1, 2], padding=[2, 0], &
        strides=[0, 0])
    call check(own%first(dimension=1) == 1 .and. own%last(dimension=1) == 7, 'bounds')
    call check(own%count() == 42 .and. all([own%ghosts, own%padding, own%strides] == [1, 0, 2, 0, 0, 0]), 'storage')
    other = own%transposed(axes=[2, 1])
    call check(all([other%shape, other%lower, other%upper, other%order] == [6, 5, 1, 2, 6, 4, 2, 1]), 'transposed')
    call MPI_Cart_create(world, 1, [ranks], [.false.], .false., line)
    call rp_cartesian(layout=own, comm=line, shape=[6_int64, 5_int64], ghosts=[0, 0], order=[1, 2], padding=[0, 0], &
                      stat=stat, errmsg=errmsg)
    call ok(own%lower(1) == 6 / ranks * rank + 1 .and. own%upper(2) == 5, 'cartesian')
    call MPI_Comm_free(line)
  end subroutine

  subroutine transforms()
    type(rp_plan) :: plan
    type(rp_options) :: options
    type(rp_plan_report) :: report
    type(rp_layout) :: x, k, seen
    type(rp_array) :: both(2)
    real(real64), allocatable, target, asynchronous :: u(:, :), v(:, :), threes(:)
    complex(real64), allocatable, asynchronous :: spectrum(:, :)
    procedure(rp_operator), pointer :: operator
    procedure(rp_progress), pointer :: tell
    integer(int64) :: kx, ky

    tell => note_progress
    options%tune_progress => tell
    options%stream = c_null_ptr
    call options%set(name='effort', value='measure')
    call options%set('tune_seconds', 0.05d0)
    call options%set('threads', 1)
    call options%set('check', .true.)
    call rp_split(x, world, [nx, ny], [1, 0])
    call rp_split(k, world%MPI_VAL, [3, ny], [0, 1])
    call rp_plan_fft(plan=plan, comm=world, shape=[nx, ny], element=rp_real64, kinds='rfft,fft', norm='forward', &
                     field=x, spectrum=k, fields=1, options=options, stat=stat, errmsg=errmsg)
    call ok(rank /= 0 .or. progress > 0.99, 'progress')
    report = rp_report(plan=plan)
    call check(index(report%json, report%choice) > 0 .and. report%workspace_bytes >= 0, 'report')
    x = rp_input_layout(plan=plan)
    k = rp_output_layout(plan=plan)
    seen = rp_operator_layout(plan=plan)
    allocate (u(nx, x%first(2):x%last(2)), v(nx, x%first(2):x%last(2)), spectrum(k%first(1):k%last(1), ny))
    u(:, :) = whole(:, x%lower(2):x%upper(2))
    call rp_forward(plan=plan, in=u, out=spectrum, stat=stat, errmsg=errmsg)
    call ok(all([((abs(30 * spectrum(kx, ky) - mode(kx - 1, ky - 1)) < 1d-9, kx=k%lower(1), k%upper(1)), ky=1, &
        ny)]), 'fft')
    call rp_backward(plan=plan, in=spectrum, out=v, stat=stat, errmsg=errmsg)
    call ok(holds_whole(x, v, 1), 'backward')
    allocate (threes(seen%count()), source=3d0)
    call rp_apply(plan=plan, in=u, out=v, multiplier=threes, stat=stat, errmsg=errmsg)
    call rp_start_forward(plan=plan, in=v, out=spectrum, request=request, stat=stat, errmsg=errmsg)
    call rp_wait(request=request, stat=stat, errmsg=errmsg)
    call rp_start_backward(plan=plan, in=spectrum, out=u, request=request, stat=stat, errmsg=errmsg)
    done = .false.
    do while (.not. done .and. stat == 0)
      call rp_test(request=request, done=done, stat=stat, errmsg=errmsg)
    end do
    call ok(holds_whole(x, u, 3), 'multiplier')
    call rp_apply(plan, u, v, give_up, stat=stat, errmsg=errmsg)
    call check(stat == rp_operator_failed .and. index(errmsg, 'on purpose') > 0, 'failed operator')
    call rp_apply(plan, u, v, expression='value *= 2;', stat=stat)
    call check(stat /= 0, 'expression on a CPU')
    call rp_close(plan=plan, stat=stat, errmsg=errmsg)

    call rp_plan_fft(plan, world, x%shape, rp_real64, field=x, fields=2)
    u(:, :) = u / 3
    v(:, :) = u
    both = [rp_field(array=u), rp_field(v)]
    operator => triple
    call rp_apply(plan, rp_in_place, both, operator=operator)
    call ok(holds_whole(x, v, 3), 'batch')
    call rp_free(plan=plan)
    call rp_plan_fft(plan, world, [nx, ny], rp_complex_real32, 'fft,none', 'ortho', grid=[1, 0], modes=[3, ny], &
        line_axis=2)
    call check(all(rp_wave_numbers(plan=plan, axis=1) == [0, 1, -1]), 'wave numbers')
    call rp_close(plan)
  end subroutine

  subroutine moves()
    type(rp_plan) :: plan
    type(rp_options) :: options
    type(rp_layout) :: rows, columns
    type(c_ptr) :: memory
    real(real64), allocatable, asynchronous :: a(:, :)
    real(real64), pointer :: b(:, :)
    real(real64) :: gathered(nx, ny), total, dot, norm
    integer(int64), allocatable :: extents(:)
    integer :: element
    character(40) :: path

    call rp_split(layout=rows, comm=world, shape=[nx, ny], grid=[1, 0], ghosts=[0, 1], order=[1, 2], padding=[0, 0], &
                  stat=stat, errmsg=errmsg)
    call rp_split(columns, world, [nx, ny], [0, 1])
    allocate (a(nx, rows%first(2):rows%last(2)), source=0d0)
    call rp_scatter_array(comm=world, whole=whole, layout=rows, part=a, root=0, options=options, stat=stat, &
        errmsg=errmsg)
    call rp_plan_redistribution(plan=plan, comm=world, from=rows, to=columns, element=rp_real64, fields=1, &
                                options=options, stat=stat, errmsg=errmsg)
    call rp_allocate(plan=plan, bytes=8 * columns%count(), memory=memory, stat=stat, errmsg=errmsg)
    call c_f_pointer(memory, b, columns%upper - columns%lower + 1)
    call rp_forward(plan, a, b)
    call ok(holds_whole(columns, b, 1), 'redistribution')
    call rp_gather_array(comm=world, layout=columns, part=b, whole=gathered, root=0, options=options, stat=stat, &
                         errmsg=errmsg)
    if (rank == 0) call ok(all(abs(gathered - whole) < 1d-9), 'gather_array')
    write (path, '(a, i0, a)') 'fortran-', ranks, '.npy'
    call rp_save_npy(comm=world, path=path, layout=rows, array=a, stat=stat, errmsg=errmsg)
    call rp_npy_info(comm=world, path=path, shape=extents, element=element, stat=stat, errmsg=errmsg)
    b = 0
    call rp_load_npy(comm=world, path=path, layout=columns, array=b, stat=stat, errmsg=errmsg)
    call ok(holds_whole(columns, b, 1) .and. all(extents == [nx, ny]) .and. element == rp_real64, 'files')
    call rp_deallocate(plan=plan, memory=memory, stat=stat, errmsg=errmsg)
    call rp_close(plan)
    call rp_reproducible_sum(comm=world, layout=rows, a=a, result=total, stat=stat, errmsg=errmsg)
    call rp_reproducible_dot(comm=world, layout=rows, a=a, b=a, result=dot, stat=stat, errmsg=errmsg)
    call rp_reproducible_norm(comm=world, layout=rows, a=a, result=norm, stat=stat, errmsg=errmsg)
    call ok(all(abs([total, dot, norm] - [sum(whole), sum(whole**2), norm2(whole)]) < 1d-9), 'reproducible sums')
    call rp_plan_halo(plan=plan, comm=world, layout=rows, element=rp_real64, periodic=[.false., .true.], &
        corners=.false., &
                      fields=1, options=options, stat=stat, errmsg=errmsg)
    call rp_fill(plan=plan, array=a, request=request, stat=stat, errmsg=errmsg)
    call rp_wait(request)
    call ok(all(abs(a(:, rows%last(2)) - whole(:, mod(rows%upper(2), 6_int64) + 1)) < 1d-9), 'fill')
    call rp_accumulate(plan=plan, array=a, request=request, stat=stat, errmsg=errmsg)
    call rp_wait(request)
    call ok(all(abs(a(:, rows%lower(2)) - 2 * whole(:, rows%lower(2))) < 1d-9), 'accumulate')
    call rp_close(plan)
  end subroutine

  !> Waits for the request, compares its output on the last rank, which is the root, and clears it.
  subroutine ends(out, expected, what)
    integer, intent(inout), asynchronous :: out(:)
    integer, intent(in) :: expected(:)
    character(*), intent(in) :: what
    call rp_wait(request)
    call ok(rank /= ranks - 1 .or. all(out == expected), what)
    out = 0
  end subroutine

  subroutine collectives()
    type(rp_comm) :: wrapped, comm, part
    type(rp_reduction) :: ops(10)
    type(rp_located) :: least, most
    type(c_funptr) :: combine
    integer, asynchronous, target :: one(1), many(ranks)
    integer :: own, root, each(ranks), ones(ranks), results(3, 10)
    integer(int64), asynchronous :: found(ranks)

    own = rank + 1
    root = ranks - 1
    each = [(i, i=1, ranks)]
    ones = 1
    combine = c_funloc(keep_left)
    call rp_comm_wrap(comm=wrapped, mpi=world, stat=stat, errmsg=errmsg)
    call rp_comm_duplicate(comm=comm, parent=wrapped, stat=stat, errmsg=errmsg)
    call rp_comm_split(comm=part, parent=comm, colour=0, key=-rank, stat=stat, errmsg=errmsg)
    call ok(rp_comm_rank(comm=part) == root - rank, 'split')
    call rp_free(comm=part)
    call rp_comm_split_by_node(comm=part, parent=comm, stat=stat, errmsg=errmsg)
    call ok(rp_comm_size(comm=part) > 0, 'split_by_node')
    call check(rp_comm_handle(comm=wrapped) == world%MPI_VAL, 'handle')
    call rp_comm_set_checks(comm=comm, on=.true., stat=stat, errmsg=errmsg)
    call rp_comm_set_device(comm=comm, device='cpu', stream=c_null_ptr, route='staged', stat=stat, errmsg=errmsg)
    call rp_barrier(comm=comm, request=request, stat=stat, errmsg=errmsg)
    call rp_wait(request)
    one = own
    call rp_broadcast(comm=comm, data=one, root=0, request=request, stat=stat, errmsg=errmsg)
    call ends(one, [1], 'broadcast')
    call rp_scatter(comm=comm, in=each, out=one, root=0, request=request, stat=stat, errmsg=errmsg)
    call ends(one, [own], 'scatter')
    call rp_gather(comm=comm, in=own, out=many, root=root, request=request, stat=stat, errmsg=errmsg)
    call ends(many, each, 'gather')
    call rp_allgather(comm=comm, in=own, out=many, request=request, stat=stat, errmsg=errmsg)
    call ends(many, each, 'allgather')
    call rp_alltoall(comm=comm, in=own * ones, out=many, request=request, stat=stat, errmsg=errmsg)
    call ends(many, each, 'alltoall')
    call rp_scatterv(comm=comm, in=each, out=one, root=0, counts=ones, offsets=ranks - each, request=request, &
                     stat=stat, errmsg=errmsg)
    call ends(one, [1], 'scatterv')
    call rp_gatherv(comm=comm, in=own, out=many, root=root, counts=ones, offsets=each - 1, found=found, &
                    request=request, stat=stat, errmsg=errmsg)
    call ends(many, each, 'gatherv')
    call rp_allgatherv(comm=comm, in=own, out=many, counts=ones, offsets=ranks - each, found=found, request=request, &
                       stat=stat, errmsg=errmsg)
    call ends(many, each(ranks:1:-1), 'allgatherv')
    call rp_alltoallv(comm=comm, in=own * ones, out=many, in_counts=ones, in_offsets=each - 1, out_counts=ones, &
                      out_offsets=each - 1, found=found, request=request, stat=stat, errmsg=errmsg)
    call ends(many, each, 'alltoallv')
    call check(all(found == 1), 'found')
    call rp_reduce(comm=comm, in=own, out=one, op=rp_sum, root=root, request=request, stat=stat, errmsg=errmsg)
    call ends(one, [sum(each)], 'reduce')
    call rp_scan(comm=comm, in=own, out=one, op=rp_sum, request=request, stat=stat, errmsg=errmsg)
    call ends(one, [sum(each)], 'scan')
    call rp_exscan(comm=comm, in=own, out=one, op=rp_sum, request=request, stat=stat, errmsg=errmsg)
    call ends(one, [sum(each) - ranks], 'exscan')
    call rp_allreduce(comm=comm, in=own, out=one, op=rp_custom(combine=combine, context=c_loc(many)), &
                      request=request, stat=stat, errmsg=errmsg)
    call ends(one, [1], 'custom reduction')

    ops = [rp_sum, rp_product, rp_min, rp_max, rp_logical_and, rp_logical_or, rp_logical_xor, rp_bit_and, rp_bit_or, &
           rp_bit_xor]
    ! What each makes of 1 on one rank, of 1 and 2 on two, and of 1, 2 and 3 on three.
    results = reshape([1, 3, 6, 1, 2, 6, 1, 1, 1, 1, 2, 3, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1, 0, 0, 1, 3, 3, 1, 3, &
        0], [3, 10])
    do i = 1, size(ops)
      one = own
      call rp_allreduce(world, rp_in_place, one, ops(i))
      call check(one(1) == results(ranks, i), 'reductions')
    end do
    call rp_allreduce(comm, rp_located(value=own, location=rank), least, rp_min_location)
    call rp_allreduce(comm, rp_located(own, rank), most, rp_max_location)
    call check(least%location == 0 .and. nint(most%value) == ranks, 'locations')
    call rp_free(part)
    call rp_free(comm)
    call rp_free(wrapped)
  end subroutine

  subroutine use_gpu()
    call rp_select_gpu(comm=world, gpu=i, stat=stat, errmsg=errmsg)
    call rp_gpu_copy(to=c_null_ptr, from=c_null_ptr, bytes=0_int64, stream=c_null_ptr, stat=stat, errmsg=errmsg)
    call rp_gpu_synchronize(stream=c_null_ptr, stat=stat, errmsg=errmsg)
  end subroutine
end program
