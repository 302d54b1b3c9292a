"""Whole arrays that all ranks know, and their parts."""

import numpy as np
from mpi4py import MPI

WORLD = MPI.COMM_WORLD
LAST = WORLD.rank == WORLD.size - 1
SHAPE = (7, 6, 9)


def random(shape=SHAPE, dtype=float, seed=1):
    values = np.random.default_rng(seed).standard_normal((2, *shape))
    return (values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0]).astype(dtype)


def part_of(whole, layout):
    """`whole` may stack several fields."""
    part = layout.zeros(whole.dtype, fields=len(whole) if whole.ndim > len(layout.shape) else None)
    part[(..., *layout.owned)] = whole[(..., *layout.slices)]
    return part


def assert_holds(part, layout, whole):
    part, whole = np.asarray(part), np.asarray(whole)
    assert part.shape == whole.shape[: -len(layout.shape)] + layout.local_shape
    tolerance = 100 * np.finfo(part.dtype).eps * np.abs(whole).max()
    np.testing.assert_allclose(
        part[(..., *layout.owned)], whole[(..., *layout.slices)], rtol=0, atol=tolerance
    )
