"""A program written for release 0.1 that uses every public Python name and keyword.

Later versions must pass it. Run it as `python -m mpi4py caller.py`, so that a failure ends all ranks.
"""

from contextlib import contextmanager
from pathlib import Path

import numpy as np
from mpi4py import MPI

import repencil as rp

WORLD = MPI.COMM_WORLD
RANK, RANKS = WORLD.rank, WORLD.size
SHAPE = (6, 5, 4)
WHOLE = np.random.default_rng(1).integers(1, 10, SHAPE).astype(float)
ROWS = rp.Layout.split(SHAPE, (0, 1, 1))


def same(actual, expected, tolerance=1e-9):
    assert np.shape(actual) == np.shape(expected), (actual, expected)
    assert np.allclose(actual, expected, rtol=0, atol=tolerance), (actual, expected)


@contextmanager
def raises(kind):
    try:
        yield
    except kind:
        return
    raise AssertionError(f"no {kind.__name__} was raised")


def part_of(whole, layout):
    part = layout.zeros(whole.dtype)
    part[layout.owned] = whole[layout.slices]
    return part


def layouts():
    own = rp.Layout(shape=(6, 5), lower=(1, 0), upper=(4, 5), ghosts=(1, 0), order="F", padding=(2, 0))
    assert (own.shape, own.lower, own.upper, own.ghosts) == ((6, 5), (1, 0), (4, 5), (1, 0))
    assert (own.strides, own.order, own.size, own.local_shape) == ((1, 7), (1, 0), 35, (5, 5))
    assert own.slices == np.s_[1:4, 0:5] and own.owned == np.s_[1:4, 0:5]
    same(own.indices()[0], [[1], [2], [3]])
    assert own.transposed(axes=(1, 0)).strides == (7, 1) and "Layout" in repr(own)
    assert len({own, own.transposed((0, 1)), rp.Layout((6, 5), 0, (6, 5), strides=(20, 2))}) == 2
    assert own.zeros(dtype=np.float32, device="cpu", xp=np).strides == (4, 28)
    assert own.view(buffer=np.arange(35.0), dtype=float)[2, 3] == 23
    storage = {"ghosts": 1, "order": (2, 0, 1), "padding": (0, 0, 2)}
    blocks = rp.Layout.cartesian(shape=SHAPE, comm=WORLD.Create_cart([RANKS]), **storage)
    assert blocks == rp.Layout.split(shape=SHAPE, grid=(0, 1, 1), comm=WORLD, **storage)
    assert blocks.lower == (6 // RANKS * RANK, 0, 0)


def transforms():
    for norm in ("backward", "forward", "ortho", "none"):
        with rp.Fft(field=SHAPE, dtype=float, comm=WORLD, norm=norm, grid=(0, 1, 1)) as fft:
            spectrum = fft.forward(source=part_of(WHOLE, fft.field_layout))
            expected = np.fft.rfftn(WHOLE, norm=None if norm == "none" else norm)
            same(spectrum, expected[fft.spectrum_layout.slices])
            field = fft.backward(source=spectrum, out=fft.make_field(xp=None))
            same(field, WHOLE[fft.input_layout.slices] * (WHOLE.size if norm == "none" else 1))
    with raises(rp.MisuseError):
        fft.forward(field)
    u = part_of(WHOLE, ROWS)
    cosines = 2 * np.cos(np.pi * np.outer(np.arange(6), np.arange(6) + 0.5) / 6)
    mixed = rp.Fft(ROWS, np.complex64, kinds=["dct2", "fft", "none"], spectrum=ROWS, fields=2, line_axis=-1)
    expected = np.fft.fft(np.tensordot(cosines, WHOLE, 1), axis=1)[ROWS.slices]
    same(
        mixed.forward([u.astype(np.complex64), np.complex64(2j) * u.astype(np.float32)]),
        [expected, 2j * expected],
        1e-3,
    )
    small = rp.Fft(ROWS, kinds="fft,fft,rfft", modes=(3, 3, 3))
    same(
        small.forward(u),
        np.fft.rfftn(WHOLE)[np.ix_([0, 1, -1], [0, 1, -1], [0, 1])][small.output_layout.slices],
    )

    fft = rp.Fft(ROWS)
    assert isinstance(fft, rp.Plan) and (fft.field_dtype, fft.spectrum_dtype, fft.device) == (
        float,
        complex,
        "cpu",
    )
    request = fft.start_forward(source=u, out=fft.make_spectrum(xp=None))
    assert isinstance(request, rp.Request)
    while not request.test():
        pass
    kx = np.fft.fftfreq(6, 1 / 6)[:, None, None]
    smooth = np.fft.irfftn(np.fft.rfftn(WHOLE) / (1 + kx**2), SHAPE, (0, 1, 2))[ROWS.slices]
    same(
        fft.start_backward(source=request.wait() / (1 + fft.wave_numbers()[0] ** 2), out=None).wait(), smooth
    )
    same(
        fft.apply(source=u, operator=lambda k, values: values / (1 + k[0] ** 2), out=fft.make_field()), smooth
    )
    for dtype in (float, complex):
        factors = fft.operator_layout.zeros(dtype)
        factors[...] = 1 / (1 + fft.wave_numbers(layout=fft.operator_layout)[0] ** 2)
        same(fft.apply(u, factors), smooth)
    with raises(rp.OperatorError):
        fft.apply(u, lambda k, values: 1 // 0)
    with raises(rp.Error):
        fft.apply(u, "value *= 2;")
    with raises(rp.InvalidArgumentError):
        fft.forward(u.astype(np.float32) if RANK == 0 else u)
    fft.close()


def options_and_reports():
    told = []
    fft = rp.Fft(
        SHAPE,
        device="cpu", stream=None, transport="auto", threads=1, check=True, timeout=600, chunks=1,
        tile_bytes=2**20, simd="auto", ranks_per_node=1, cuda_aware_mpi=False, engine="builtin",
        compression="none", effort="measure", wisdom=None, choice=None, tune_grid=True,
        tune_transports=["p2p", "alltoall"], tune_warmups=0, tune_iterations=1, tune_seconds=0.05,
        tune_workspace=2**30, tune_progress=told.append,
    )  # fmt: skip
    report = fft.report()
    tuning = report["tuning"]
    assert report.keys() >= {"choice", "tuning", "stages", "workspace_bytes", "bytes_by_transport"}
    assert report["stages"][0].keys() >= {"work", "box", "messages", "bytes", "seconds", "wait_seconds"}
    assert report["stages"][0]["box"].keys() >= {"lower", "upper"}
    assert (tuning["source"], tuning["warning"]) == ("timing", "") and tuning["seconds"] > 0
    assert tuning["trials"][0].keys() >= {"choice", "min_seconds", "mean_seconds", "max_seconds"}
    assert tuning["trials"][0].keys() >= {"iterations", "workspace_bytes", "note"}
    assert RANK != 0 or told[-1] == 1
    assert rp.Fft(SHAPE, choice=report["choice"], tune_grid=True).report()["tuning"]["source"] == "pinned"
    info = rp.system_info()
    assert info["version"] == rp.__version__ and info["mpi"] and info["instruction_sets"]
    for group in ("devices", "transports", "engines", "compressions"):
        assert info[group][0].keys() >= {"name", "found", "detail"}
    if not any(device["found"] for device in info["devices"] if device["name"] == "cuda"):
        with raises(rp.UnavailableError):
            rp.select_gpu(comm=WORLD)
    bases = {
        rp.InvalidArgumentError: (ValueError, TypeError),
        rp.OutOfMemoryError: (MemoryError,),
        rp.FileError: (OSError,),
        rp.TimedOutError: (TimeoutError,),
        **dict.fromkeys(
            (rp.UnavailableError, rp.MisuseError, rp.OperatorError, rp.ExternalError), (RuntimeError,)
        ),
    }
    assert all(issubclass(kind, base) for kind, others in bases.items() for base in (rp.Error, *others))


def moves():
    bricks = rp.Layout.split(SHAPE, (0, 1, 1), ghosts=(1, 0, 0))
    columns = rp.Layout.split(SHAPE, (1, 0, 1), order="F")
    part = rp.scatter_array(
        whole=WHOLE, layout=bricks, out=bricks.zeros(), root=0, comm=WORLD, transport="p2p"
    )
    move = rp.Redistribution(source=bricks, target=columns, dtype=float, comm=WORLD, fields=1, chunks=2)
    moved = move.forward(part, out=move.allocate(layout=columns, dtype=float, xp=None))
    same(moved, WHOLE[columns.slices])
    same(move.backward(moved), part)
    whole = rp.gather_array(layout=columns, part=moved, root=0, out=None, comm=WORLD, check=True)
    assert np.array_equal(whole, WHOLE) if RANK == 0 else whole is None
    assert rp.reproducible_sum(layout=bricks, a=part, comm=WORLD) == WHOLE.sum()
    assert rp.reproducible_dot(layout=bricks, a=part, b=part, comm=WORLD) == np.vdot(WHOLE, WHOLE)
    same(rp.reproducible_norm(layout=bricks, a=part, comm=WORLD), np.linalg.norm(WHOLE))

    path = Path(f"python-{RANKS}.npy")
    rp.save_npy(path=path, layout=bricks, array=part, comm=WORLD)
    same(np.load(path), WHOLE)
    same(rp.load_npy(path=path, layout=columns, out=columns.zeros(), comm=WORLD), moved)
    same(rp.load_npy(str(path), ROWS), WHOLE[ROWS.slices])
    shape, dtype, fortran_order = info = rp.npy_info(path=path, comm=WORLD)
    assert info == rp.NpyInfo(shape=shape, dtype=dtype, fortran_order=fortran_order) == (SHAPE, float, False)
    with raises(rp.FileError):
        rp.npy_info("absent.npy")

    halo = rp.Halo(
        layout=bricks, dtype=float, comm=WORLD, periodic=(True, False, False), corners=False, fields=1
    )
    same(halo.fill(array=part)[0], WHOLE[bricks.lower[0] - 1])
    halo.start_fill(array=part).wait()
    halo.accumulate(array=part)
    same(halo.start_accumulate(array=part).wait()[1], 3 * WHOLE[bricks.lower[0]])


@rp.Range("collectives")
def collectives():
    world = rp.Communicator(comm=WORLD, stream=None)
    comm = world.duplicate()
    assert (comm.rank, comm.size, comm.mpi.size, world.py2f()) == (RANK, RANKS, RANKS, WORLD.py2f())
    assert comm.split(colour=0, key=-RANK).rank == RANKS - 1 - RANK and comm.split(None) is None
    assert (
        comm.split_by_node().size > 0 and comm.checks and rp.Layout.split(SHAPE, (0, 1, 1), comm=comm) == ROWS
    )
    comm.checks = True
    for route in ("nccl", "mpi", "staged", "auto"):
        comm.set_device_route(route=route)
    comm.barrier()
    own, each, ones = RANK + 1, np.arange(1, RANKS + 1), [1] * RANKS
    mine, backwards = np.full(RANKS, own), RANKS - each
    assert comm.broadcast(data=own, root=0) == 1
    same(comm.scatter(source=each, root=0, out=None), [own])
    same(comm.allgather(source=own, out=np.zeros_like(each)), each)
    same(comm.alltoall(source=mine, out=None), each)
    same(comm.scatterv(source=each, root=0, counts=ones, offsets=backwards, out=None), [RANKS - RANK])
    values, counts = comm.allgatherv(
        source=own, counts=ones, offsets=backwards, out=np.zeros_like(each), return_counts=True
    )
    same([values, counts], [each[::-1], ones])
    lists = {"counts": ones, "offsets": each - 1, "out_counts": ones, "out_offsets": backwards}
    same(comm.alltoallv(source=mine, **lists, out=np.zeros_like(each), return_counts=False), each[::-1])
    gathered = comm.gather(source=own, root=0, out=None)
    joined = comm.gatherv(source=own, root=0, counts=ones, offsets=None, out=None, return_counts=False)
    reduced = comm.reduce(source=each, op="sum", root=0, out=None)
    if RANK == 0:
        same([gathered, joined, reduced], [each, each, RANKS * each])
    assert comm.scan(source=own, op="sum", out=None) == each[:own].sum()
    assert comm.exscan(source=own, op="sum", out=None) == each[:RANK].sum()
    assert comm.start().allreduce(source=own, op=lambda left, right: left, out=None).wait() == 1
    functions = {"sum": np.add, "product": np.multiply, "min": np.minimum, "max": np.maximum}
    for name in ("and", "or", "xor"):
        functions |= {
            f"logical_{name}": getattr(np, f"logical_{name}"),
            f"bit_{name}": getattr(np, f"bitwise_{name}"),
        }
    for name, function in functions.items():
        assert comm.allreduce(own, name) == function.reduce(each), name
    pair = np.array([(own, RANK)], rp.located(dtype=float))
    assert comm.allreduce(pair, "min_location")["location"] == 0
    assert comm.allreduce(pair, "max_location")["value"] == RANKS


with rp.Range(message="caller", colour=0xFF8800):
    for section in (layouts, transforms, options_and_reports, moves, collectives):
        section()
