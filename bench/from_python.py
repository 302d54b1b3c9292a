"""Times a transform from Python beside the same from C++ and beside mpi4py-fft, in alternating turns.

mpirun -n 2 python bench/from_python.py build/lib/libfrom_cpp.so [--side 256] [--turns 10] [--no-peer]
"""

import argparse
import ctypes
import importlib
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np
from mpi4py import MPI

import repencil as rp

WORLD = MPI.COMM_WORLD


class Contender:
    """`run(True)` goes from `field` to `spectrum`, and `run(False)` back."""

    def __init__(
        self,
        field: Any,
        spectrum: Any,
        slices: tuple[Any, Any],
        run: Callable[[bool], object],
        scale: float = 1,
    ) -> None:
        self.field, self.spectrum, self.slices, self.run, self.scale = field, spectrum, slices, run, scale
        self.seconds: list[float] = []

    def check(self, side: int) -> None:
        """A random array that is a product along its axes has the product of their spectra as its own."""
        lines = np.random.default_rng(0).standard_normal((3, side))
        spectra = [np.fft.fft(line) for line in lines]
        self.field[...] = np.einsum("i,j,k", *(a[own] for a, own in zip(lines, self.slices[0], strict=True)))
        expected = np.einsum("i,j,k", *(a[own] for a, own in zip(spectra, self.slices[1], strict=True)))
        self.run(True)
        assert np.linalg.norm(self.spectrum * self.scale - expected) <= 1e-13 * np.linalg.norm(expected)

    def time(self, data: Any) -> None:
        self.field.reshape(-1)[:] = data[: self.field.size]
        WORLD.Barrier()
        start = MPI.Wtime()
        self.run(True)
        self.run(False)
        self.seconds.append(WORLD.allreduce(MPI.Wtime() - start, MPI.MAX))


def ours(shape: tuple[int, ...], dtype: type, library: str) -> dict[str, Contender]:
    """Both work on the same arrays, so that only the caller differs."""
    fft = rp.Fft(shape, dtype)
    u: Any = np.zeros(fft.field_layout.local_shape, dtype)
    s = np.zeros(fft.spectrum_layout.local_shape, complex)
    slices = fft.field_layout.slices, fft.spectrum_layout.slices
    native = ctypes.CDLL(library).transform
    arguments = ctypes.c_long(shape[0]), dtype is float, *(ctypes.c_void_p(a.ctypes.data) for a in (u, s))
    return {
        "repencil from C++": Contender(u, s, slices, lambda forward: native(forward, *arguments)),
        "repencil from Python": Contender(
            u, s, slices, lambda forward: fft.forward(u, s) if forward else fft.backward(s, u)
        ),
    }


def peer(shape: tuple[int, ...], dtype: type, collapse: bool) -> Contender:
    """Slabs, measured FFTW plans, and its own buffers, which saves it a copy each way."""
    fft = importlib.import_module("mpi4py_fft").PFFT(
        WORLD, shape, dtype=dtype, grid=(-1,), collapse=collapse, planner_effort="FFTW_MEASURE"
    )
    return Contender(
        fft.forward.input_array,
        fft.forward.output_array,
        (fft.local_slice(False), fft.local_slice(True)),
        lambda forward: fft.forward() if forward else fft.backward(),
        float(np.prod(shape)),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("--side", type=int, default=256)
    parser.add_argument("--turns", type=int, default=10)
    parser.add_argument("--real", action="store_true")
    parser.add_argument("--no-peer", action="store_true")
    arguments = parser.parse_args()
    shape, dtype = (arguments.side,) * 3, float if arguments.real else complex

    contenders = ours(shape, dtype, arguments.library)
    if not arguments.no_peer:
        contenders["mpi4py-fft"] = peer(shape, dtype, False)
        contenders["mpi4py-fft, collapsed axes"] = peer(shape, dtype, True)
    for contender in contenders.values():
        contender.check(arguments.side)
        contender.run(False)
    size = max(contender.field.size for contender in contenders.values())
    data = np.random.default_rng(WORLD.rank).standard_normal(2 * size).view(dtype)
    first, second, *peers = contenders.values()
    for _ in range(arguments.turns):
        # These two differ by less than the noise, so they run more often, and take each place in turn.
        for contender in [first, second] * 4 + peers:
            contender.time(data)
        first, second = second, first

    if WORLD.rank == 0:
        print("| Caller | Forward and backward, ms | Against C++ |\n|---|---|---|")
        base = statistics.median(contenders["repencil from C++"].seconds)
        for name, contender in contenders.items():
            median = statistics.median(contender.seconds)
            print(f"| {name} | {1000 * median:.1f} | {median / base:.3f} |")


if __name__ == "__main__":
    main()
