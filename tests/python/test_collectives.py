"""Collective calls against values that are worked out without MPI."""

import gc

import numpy as np
import pytest
from mpi4py import MPI

import repencil as rp

RANK, SIZE = MPI.COMM_WORLD.rank, MPI.COMM_WORLD.size
ROOT = SIZE - 1


class Waiting:
    """Makes each call as a request."""

    def __getattr__(self, verb):
        def call(*arguments, **keywords):
            request = getattr(rp.Communicator().start(), verb)(*arguments, **keywords)
            gc.collect(0)
            return request.wait()

        return call


@pytest.fixture(params=[rp.Communicator, Waiting])
def comm(request):
    return request.param()


def block(rank, dtype=float):
    return (np.arange(SIZE * 2).reshape(SIZE, 2) + 3 * rank + 1).astype(dtype)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "int64", "float32", "complex128"])
def test_reductions(comm, dtype):
    blocks = np.array([block(rank, dtype) for rank in range(SIZE)])
    total = comm.allreduce(blocks[RANK])
    assert total.dtype == dtype and (total == blocks.sum(0, dtype)).all()
    assert (comm.scan(blocks[RANK], "product") == blocks[: RANK + 1].prod(0, dtype)).all()
    assert (comm.exscan(blocks[RANK]) == blocks[:RANK].sum(0, dtype)).all()
    own = blocks[RANK].copy()
    assert comm.reduce(own, root=ROOT, out=own) is own
    assert (own == (total if RANK == ROOT else blocks[RANK])).all()


def test_numbers_give_numbers(comm):
    assert comm.allreduce(RANK, " MAX ") == ROOT
    assert comm.allreduce(RANK == 0, "logical_or") is np.True_
    assert comm.reduce(1.5, root=ROOT) == (1.5 * SIZE if RANK == ROOT else None)
    assert comm.broadcast(10 * RANK, ROOT) == 10 * ROOT
    assert comm.allgather(RANK).tolist() == list(range(SIZE))
    least = comm.allreduce(np.array((-RANK, 10 + RANK), rp.located("float32")), "min_location")
    assert least["location"] == 10 + ROOT
    assert comm.barrier() is None


def test_a_function_reduces_in_rank_order(comm):
    digits = np.array([(RANK + 1, 10)], [("number", "i8"), ("scale", "i8")])

    def join(a, b):
        b["number"] += a["number"] * b["scale"]
        b["scale"] *= a["scale"]
        return b

    assert str(comm.allreduce(digits, join)["number"][0]) == "123456789"[:SIZE]
    if SIZE > 1:
        with pytest.raises(rp.Error, match="ZeroDivisionError"):
            comm.allreduce(1, lambda a, b: 1 / 0)


def test_a_function_that_is_not_elementwise_gives_no_wrong_answer():
    comm = rp.Communicator()
    assert (comm.allreduce(np.arange(3.0), sum) == comm.size * np.arange(3.0)).all()
    if comm.size > 1:
        with pytest.raises(rp.Error, match="element by element"):
            comm.allreduce(np.ones((2, 2)), np.matmul)


def test_moves(comm):
    blocks = np.array([block(rank) for rank in range(SIZE)])
    gathered = comm.gather(block(RANK), ROOT)
    assert (gathered == blocks).all() if RANK == ROOT else gathered is None
    assert (comm.scatter(block(RANK), ROOT) == blocks[ROOT, RANK]).all()
    assert (comm.scatter(block(0) if RANK == 0 else None, out=np.zeros(2)) == blocks[0, RANK]).all()
    assert (comm.alltoall(block(RANK)) == blocks[:, RANK]).all()
    own = block(RANK)
    assert comm.broadcast(own, ROOT) is own and (own == blocks[ROOT]).all()


def test_uneven_moves(comm):
    ranks = np.arange(SIZE)
    everything, counts = comm.allgatherv(np.full(RANK, RANK), return_counts=True)
    assert (everything == ranks.repeat(ranks)).all() and counts == ranks.tolist()
    assert comm.scatterv(everything, ROOT, counts=ranks).tolist() == [RANK] * RANK
    assert (comm.alltoallv(everything + RANK, ranks) == (ranks + RANK).repeat(RANK)).all()
    out = comm.gatherv([RANK], ROOT, offsets=2 * ranks, out=np.full(2 * SIZE, -1))
    assert (out[::2] == (ranks if RANK == ROOT else -1)).all() and (out[1::2] == -1).all()


@pytest.mark.parametrize(
    "arguments, message",
    [
        ({"source": np.zeros(8)[::2]}, "C-contiguous"),
        ({"source": None}, "is None"),
        ({"source": [object()]}, "dtype object"),
        ({"out": np.zeros(4, "float32")}, "has dtype float32"),
        ({"out": np.zeros(3)}, "3 elements"),
        ({"op": "mean"}, "op must be one of sum, .* not 'mean'"),
        ({"op": "bit_and"}, "not defined for float64"),
    ],
)
def test_one_ranks_fault_is_named_on_all(comm, arguments, message):
    with pytest.raises(rp.InvalidArgumentError, match=message):
        comm.allreduce(**{"source": np.zeros(4), **(arguments if RANK == ROOT else {})})


def test_a_dropped_request_keeps_its_arrays_and_holds_up_no_other():
    comm = rp.Communicator()
    comm.start().allreduce(np.ones(1 << 18), out=np.zeros(1 << 18))
    gc.collect()
    last = comm.start().allreduce(1)
    assert last.wait() == last.wait() == SIZE


def test_splitting():
    odd = rp.Communicator(MPI.COMM_WORLD).split(0 if RANK % 2 else None, -RANK)
    assert (odd is None) == (RANK % 2 == 0)
    if odd:
        odd.checks = False
        assert odd.allgather(RANK).tolist() == odd.mpi.allgather(RANK) == list(range(1, SIZE, 2))[::-1]
    assert rp.Communicator().split_by_node().size == SIZE
