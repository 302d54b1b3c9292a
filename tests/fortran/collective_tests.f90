! The collective calls.
module collective_tests
  use checks
  implicit none

contains

  subroutine collectives()
    type(rp_comm) :: world, others
    type(rp_request) :: request
    type(rp_located) :: best
    integer(int32), asynchronous :: counts(2, 2), listed(ranks), packed(ranks * (ranks - 1) / 2)
    integer(int64) :: wide, found(ranks)
    real(real32) :: single
    complex(real32) :: c32
    complex(real64) :: c64(2)
    logical :: flags(2)
    character(5) :: word
    integer :: i, triangle

    triangle = ranks * (ranks + 1) / 2
    call rp_comm_wrap(world, MPI_COMM_WORLD)
    call rp_comm_split(others, world, merge(0, -1, rank > 0), -rank)
    call expect(rp_comm_size(others) == merge(ranks - 1, 0, rank > 0), 'split')
    call rp_barrier(world)

    counts = rank + 1
    call rp_allreduce(world, rp_in_place, counts, rp_sum)
    call rp_allreduce(MPI_COMM_WORLD, cmplx(rank + 1, 1, real32), c32, rp_sum)
    call rp_scan(world, [cmplx(0, 1, real64), cmplx(2, 0, real64)], c64, rp_product)
    call rp_exscan(world, 2_int64**40, wide, rp_sum)
    call rp_allreduce(world, [rank == 0, rank < 0], flags, rp_logical_or)
    call rp_allreduce(world, rp_located(-rank, 10 + rank), best, rp_min_location)
    single = -1
    call rp_reduce(world, real(rank, real32), single, rp_max, ranks - 1)
    word = merge('hello', 'other', rank == 0)
    call rp_broadcast(world, word, 0)
    call expect(all(counts == triangle) .and. abs(c32 - cmplx(triangle, ranks)) < 1e-6, 'allreduce')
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

    call rp_allreduce(world, rp_in_place, counts(1, :), rp_sum, request)
    call rp_wait(request, stat, message)
    call expect_error(rp_invalid_argument, 'is not contiguous')
    call rp_allreduce(world, 1, single, rp_sum, stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, 'the input is int32, but the output is real32')
    call rp_allreduce(world, rp_in_place, flags, rp_sum, stat=stat, errmsg=message)
    call expect_error(rp_invalid_argument, 'only logical reductions')
    call rp_free(others)
    call rp_free(world)
  end subroutine

end module
