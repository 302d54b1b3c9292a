! Redistributions, halos, whole arrays and files.
module move_tests
  use checks
  implicit none

  type, bind(c) :: pair
    real(c_double) :: x, y
  end type

contains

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
    call expect(all(nint(v) == nint(reshape(samples(rp_layout(n, z%lower, z%upper), 0), shape(v), order=[2, 3, 1]))), &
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

end module
