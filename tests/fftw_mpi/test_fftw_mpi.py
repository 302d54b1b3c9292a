"""Runs the same programs on FFTW-MPI and on the layer, which must give the same sizes, plans and values."""

import dataclasses
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from numpy.typing import NDArray
from problems import Flag, Problem, Type, draw_problems

PROGRAMS = Path(os.environ["TEST_PROGRAMS"])
LAYER = os.environ["TEST_LAYER"]
SEED = os.environ.get("TEST_SEED", "0")
COUNT = int(os.environ.get("TEST_PROBLEMS", "150"))
REALS = {"double": np.float64, "single": np.float32}

# As in calls.c.
SIZE_FUNCTIONS = ["many_transposed", "many_transposed", "many", "transposed", "", "2d", "2d_transposed", "3d"]
SIZE_FUNCTIONS += ["3d_transposed", "many_1d", "1d"]
LINE_SIZES = 9
GUARD = 16
GUARD_VALUE = -7


def run(
    program: str, way: str, ranks: int, *arguments: object, log: int = 1
) -> subprocess.CompletedProcess[str]:
    """`way` is "fftw", or how the program takes the layer: "linked" or "preloaded"."""
    command = [os.environ["TEST_MPIEXEC"], "-n", ranks, "env", f"REPENCIL_LOG={log}"]
    command += [f"LD_PRELOAD={LAYER}"] if way == "preloaded" else []
    command += [PROGRAMS / (f"{program}_linked" if way == "linked" else program), *arguments]
    timeout = 60 + COUNT / 10
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=timeout, check=False
    )


@dataclasses.dataclass
class Record:
    """What one rank saw of one problem. The arrays have their guards."""

    rank: int
    planned: bool
    sizes: NDArray[np.int64]
    input: NDArray[np.floating]
    output: NDArray[np.floating]

    def block(self, problem: Problem, output: bool) -> tuple[int, int]:
        """The count and the start of the real numbers that this rank owns."""
        axis = problem.output_axis if output else problem.input_axis
        row, column = (LINE_SIZES, int(output)) if problem.is_line else (int(output), axis)
        count, start = self.sizes[row, 1 + 2 * column : 3 + 2 * column] * problem.row(axis)
        return count, start

    def result(self, problem: Problem) -> NDArray[np.floating]:
        values = self.output[GUARD : GUARD + self.block(problem, output=True)[0]]
        if problem.type != Type.C2R:
            return values
        return values.reshape(-1, 2 * problem.stored[-1], problem.howmany)[:, : problem.n[-1]].ravel()


def read_records(path: Path, real: type) -> Iterator[Record]:
    with path.open("rb") as file:
        while (head := np.fromfile(file, np.int64, 3)).size:
            sizes = np.fromfile(file, np.int64, 5 * len(SIZE_FUNCTIONS)).reshape(-1, 5)
            yield Record(head[0], bool(head[1]), sizes, *np.fromfile(file, real, 2 * head[2]).reshape(2, -1))


def broken_promises(problem: Problem, whole: NDArray[np.floating], records: list[Record]) -> Iterator[str]:
    for record in records:
        for array in (record.input, record.output):
            if np.any(array[:GUARD] != GUARD_VALUE) or np.any(array[-GUARD:] != GUARD_VALUE):
                yield f"rank {record.rank} wrote outside alloc_local"
        if record.planned and problem.keeps_input and not problem.squares_previous:
            count, start = record.block(problem, output=False)
            if not np.array_equal(record.input[GUARD:][:count], whole[start:][:count], equal_nan=True):
                yield f"rank {record.rank} changed its input"


def differences(problem: Problem, ours: list[Record], theirs: list[Record]) -> Iterator[str]:
    for mine, other in zip(ours, theirs, strict=True):
        for name, found, expected in zip(SIZE_FUNCTIONS, mine.sizes, other.sizes, strict=True):
            if not np.array_equal(found, expected):
                yield f"local_size_{name} gives {found} on rank {mine.rank}, and FFTW {expected}"
                return
        if mine.planned != other.planned:
            yield f"the plan is null only in {'FFTW' if mine.planned else 'the layer'}"
            return
    found, expected = (
        np.concatenate([np.zeros(0), *(record.result(problem) for record in records if record.planned)])
        for records in (ours, theirs)
    )
    if Flag.SCRAMBLED_OUT in problem.flags and problem.is_line:  # The same numbers, in any order.
        found, expected = (
            np.sort(values.reshape(-1, 2) @ [[1, 0, 1], [0, 1, 1]], 0) for values in (found, expected)
        )
    tolerance = 0 if problem.type == Type.TRANSPOSE else 30 * np.finfo(ours[0].output.dtype).eps
    distance, norm = np.linalg.norm(found - expected), np.linalg.norm(expected)
    if not distance <= tolerance * norm:
        yield f"the values are {distance:.1e} from FFTW's, whose norm is {norm:.1e}"


def record_calls(
    program: str, way: str, ranks: int, problems: list[Problem], offsets: list[int], real: type
) -> list[list[Record]]:
    """For each problem, the records of all ranks."""
    Path("problems").write_text(
        "".join(p.line(offset) + "\n" for p, offset in zip(problems, offsets, strict=False))
    )
    result = run(program, way, ranks, "problems", "inputs", way)
    assert Path(f"{way}.0").exists(), result.stderr
    by_rank = [list(read_records(Path(f"{way}.{rank}"), real)) for rank in range(ranks)]
    done = min(map(len, by_rank))
    if result.returncode != 0 or done < len(problems):
        errors = [
            line for line in result.stderr.splitlines() if not re.match("repencil: (plan|.* plan for)", line)
        ]
        pytest.fail("\n".join([f"{way} stopped at {problems[done : done + 1]}", *errors]), pytrace=False)
    plans = sum(record.planned and record.rank == 0 for records in by_rank for record in records)
    logged = result.stderr.count("repencil: fftw_mpi: a plan for ")
    assert logged == (0 if way == "fftw" else plans), "the layer must make every plan, and say so"
    assert plans > COUNT / 2
    return [list(records) for records in zip(*by_rank, strict=True)]


CASES = [
    ("c", "double", 1, "preloaded"),
    ("c", "double", 2, "linked"),
    ("c", "double", 3, "preloaded"),
    ("c", "double", 4, "linked"),
    ("c", "double", 5, "preloaded"),
    ("c", "single", 2, "preloaded"),
    ("c", "single", 3, "linked"),
    ("fortran", "double", 2, "preloaded"),
    ("fortran", "double", 3, "linked"),
    ("fortran", "single", 1, "linked"),
    ("fortran", "single", 4, "preloaded"),
]


@pytest.mark.parametrize(
    ("language", "precision", "ranks", "way"),
    [case for case in CASES if case[0] in os.environ["TEST_LANGUAGES"].split(",")],
)
def test_drawn_problems_give_what_fftw_gives(language, precision, ranks, way, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = f"{language}_calls_{precision}"
    real = REALS[precision]
    problems = draw_problems(f"{SEED} {program} {ranks}", ranks, COUNT)
    generator = np.random.default_rng(ranks)
    inputs = [problem.input(generator).astype(real) for problem in problems]
    np.concatenate(inputs).tofile("inputs")
    offsets = np.cumsum([0, *map(len, inputs)]).tolist()
    theirs = record_calls(program, "fftw", ranks, [p.for_fftw() for p in problems], offsets, real)
    ours = record_calls(program, way, ranks, problems, offsets, real)

    faults = []
    for problem, whole, mine, other in zip(problems, inputs, ours, theirs, strict=True):
        found = [f"FFTW itself: {fault}" for fault in broken_promises(problem, whole, other)]
        found += [*differences(problem, mine, other), *broken_promises(problem, whole, mine)]
        faults += [f"{fault}: {problem}" for fault in found[:1]]
    if faults:
        pytest.fail("\n".join([f"{len(faults)} of {len(problems)} problems differ", *faults]), pytrace=False)


@pytest.mark.parametrize(
    ("precision", "way"),
    [
        ("double", "fftw"),
        ("double", "linked"),
        ("double", "preloaded"),
        ("single", "linked"),
        ("single", "preloaded"),
    ],
)
def test_serial_plans_work_beside_distributed_ones(precision, way, tmp_path):
    result = run(f"c_beside_{precision}", way, 2, "fftw" if way == "fftw" else "layer", tmp_path / "wisdom")
    assert result.returncode == 0, result.stderr
    assert way == "fftw" or "threads=2" in result.stderr


def test_the_layer_is_silent_unless_asked(tmp_path):
    result = run("c_beside_double", "preloaded", 1, "layer", tmp_path / "wisdom", log=0)
    assert (result.returncode, result.stderr) == (0, "")


def exported(library: str) -> set[str]:
    listing = subprocess.run(
        ["nm", "-D", "--defined-only", library], capture_output=True, text=True, check=True
    )
    return {line.split()[-1].partition("@")[0] for line in listing.stdout.splitlines()}


@pytest.mark.parametrize(("prefix", "legacy"), [("fftw", "dfftw"), ("fftwf", "sfftw")])
def test_the_layer_has_all_of_the_interface_and_every_function_that_takes_a_plan(prefix, legacy):
    include = Path(os.environ["TEST_FFTW_INCLUDE"])
    distributed = re.findall(r"FFTW_EXTERN .*?XM\((\w+)\)", (include / "fftw3-mpi.h").read_text())
    fortran = re.findall(rf"name='({prefix}_mpi_\w+)'", (include / "fftw3-mpi.f03").read_text())
    serial = re.findall(r"X\((\w+)\)\((?:const )?X\(plan\) p\b", (include / "fftw3.h").read_text())
    assert min(len(distributed), len(fortran), len(serial)) >= 15
    names = {
        *fortran,
        *(f"{prefix}_mpi_{name}" for name in distributed),
        *(f"{prefix}_{name}" for name in serial),
    }
    names |= {f"{legacy}_{name}{suffix}" for name in serial for suffix in ("_", "__")}
    libraries = os.environ["TEST_FFTW_LIBRARIES"].split(",")
    assert (names & set().union(*map(exported, libraries))) - exported(LAYER) == set()
