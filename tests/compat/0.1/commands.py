"""The command lines, JSON keys, exit statuses, variables and choice texts of release 0.1.

TEST_PROGRAM names the command, and TEST_MPIEXEC its launcher.
"""

import json
import os
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

FIELD = np.random.default_rng(1).uniform(-1, 1, (6, 4, 5))
PLAN_KEYS = {"op", "shape", "kinds", "precision", "ranks", "choice", "choice_source", "tuning_trials"}
PLAN_KEYS |= {"workspace_bytes", "bytes_by_transport"}
# Each is a flag and a variable.
SETTINGS = {"transport": "p2p", "threads": "1", "chunks": "2", "tile-bytes": "65536", "simd": "auto"}
SETTINGS |= {"check": "off", "timeout": "600", "ranks-per-node": "1", "engine": "builtin", "choice": "auto"}
SETTINGS |= {"compression": "none", "effort": "measure", "wisdom": "wisdom.json", "tune-warmups": "0"}
SETTINGS |= {"tune-transports": "p2p,alltoall", "tune-iterations": "1", "tune-seconds": "0.05"}
SETTINGS |= {"tune-workspace": "1000000000"}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.upper().startswith("REPENCIL_")]:
        monkeypatch.delenv(name)


def run(line, *more, ranks=1, status=0, **variables):
    launcher = [os.environ["TEST_MPIEXEC"], "-n", str(ranks)] if ranks > 1 else []
    command = [*launcher, os.environ["TEST_PROGRAM"], *line.split(), *more]
    result = subprocess.run(
        command,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == status, result.stderr
    return result


def report(line, *more, **keywords):
    return json.loads(run(line, *more, "--json", **keywords).stdout)


def assert_output(expected):
    actual = np.load("out.npy")
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert np.linalg.norm(actual - expected) <= 100 * np.finfo(expected.dtype).eps * np.linalg.norm(expected)


def test_transform_equals_numpy():
    np.save("in.npy", FIELD)
    run("transform in.npy out.npy --norm ortho --grid 1x0x1 --device cpu", ranks=3)
    assert_output(np.fft.rfftn(FIELD, norm="ortho"))
    run("Transform out.npy out.npy --INVERSE --length 5 --norm Ortho")
    assert_output(FIELD)
    np.save("in.npy", FIELD.astype(np.float32))
    run("transform in.npy out.npy --kinds rfft,none,dst1", ranks=2)
    sines = 2 * np.sin(np.pi * np.outer(np.arange(1, 6), np.arange(1, 6)) / 6)
    assert_output(np.fft.rfft(FIELD @ sines, axis=0).astype(np.complex64))


def test_transpose_equals_numpy():
    np.save("in.npy", FIELD)
    run("transpose in.npy out.npy --axes 2,0,-2", ranks=2)
    assert_output(FIELD.transpose(2, 0, 1))


@pytest.mark.parametrize(
    ("op", "transport"),
    [("fft", "shared"), ("transpose", "datatype"), ("apply", "alltoall"), ("halo", "p2p")],
)
def test_bench_checks_and_times(op, transport):
    result = report(
        f"bench --shape 8x6x4 --op {op} --kinds rfft --precision single --transport {transport}", ranks=2
    )
    assert result.keys() >= PLAN_KEYS
    assert (result["op"], result["shape"], result["precision"], result["ranks"]) == (
        op,
        [8, 6, 4],
        "single",
        2,
    )
    assert (result["choice_source"], result["tuning_trials"]) == ("estimate", 0)
    assert result["round_trip_ms"] > 0 and result["copy_ms"] >= 0 and result["error"] < 1e-5
    assert result["bytes_by_transport"][transport] > 0


def test_tune_takes_every_flag_and_variables_find_its_wisdom():
    flags = [word for name, value in SETTINGS.items() for word in (f"--{name}", value)]
    tuned = report(
        "tune --shape 8x6x4 --op fft --kinds fft --precision double --tune-grid off", *flags, ranks=2
    )
    assert tuned.keys() >= PLAN_KEYS and tuned["choice_source"] == "timing" and tuned["tuning_ms"] > 0
    assert 0 < tuned["tuning_trials"] <= len(tuned["trials"])
    assert tuned["trials"][0].keys() >= {
        "choice",
        "min_ms",
        "mean_ms",
        "max_ms",
        "iterations",
        "workspace_bytes",
        "note",
    }

    # An entry serves only if the variables that narrow the search are read as the flags were.
    variables = {"REPENCIL_" + name.upper().replace("-", "_"): value for name, value in SETTINGS.items()}
    variables |= {"REPENCIL_CUDA_AWARE_MPI": "no", "REPENCIL_KERNEL_CACHE": "kernels"}
    result = run("bench --shape 8x6x4 --json", ranks=2, **variables)
    found = json.loads(result.stdout)
    assert (found["choice"], found["choice_source"]) == (tuned["choice"], "wisdom")
    assert "REPENCIL_" not in result.stderr  # An unknown variable would be named in a warning.


def test_the_log_and_the_trace_have_variables():
    assert run("bench --shape 4x4", REPENCIL_LOG="1", REPENCIL_TRACE="trace.json").stderr
    trace = json.loads(Path("trace.json").read_text())
    names = {event["name"] for event in (trace["traceEvents"] if isinstance(trace, dict) else trace)}
    assert "plan" in names and any(name.startswith("stage:") for name in names)


def test_plan_previews_and_draws():
    result = report(
        "plan --shape 64x64x64 --ranks 16 --kinds dct2 --precision double --grid 4x4x1 --svg plan.svg"
    )
    assert result.keys() >= PLAN_KEYS | {"planning_ms"} and result["ranks"] == 16
    first = result["stages"][0]
    assert (first["lower"], first["upper"]) == ([0, 0, 0], [16, 16, 64])
    assert first["work"] and first["messages"] > 0 and first["bytes"] > 0
    assert ElementTree.parse("plan.svg").getroot().tag.endswith("svg")


def test_a_pinned_choice_runs():
    choice = "forward=shared+p2p/4,alltoall backward=datatype:receive tile=2097152"
    result = report("bench --shape 8x6x4", ranks=3, REPENCIL_CHOICE=choice)
    assert result["choice_source"] == "pinned" and result["error"] < 1e-13
    assert "tile=2097152" in result["choice"].split()


@pytest.mark.parametrize(
    ("choice", "transports"),
    [
        (
            "grid=4x4x1 pencils forward=p2p/4,alltoall backward=datatype:receive tile=2097152 engine=builtin",
            {"p2p", "alltoall"},
        ),
        (
            " Grid = 4x4x1  PENCILS  Forward = datatype : send , RMA / 2  backward=shared+datatype",
            {"datatype", "rma"},
        ),
    ],
)
def test_a_pinned_choice_names_each_exchange(choice, transports):
    result = report("plan --shape 64x64x64 --ranks 16 --choice", choice)
    assert result["choice_source"] == "pinned" and "grid=4x4x1" in result["choice"].split()
    assert {name for name, sent in result["bytes_by_transport"].items() if sent} == transports


def test_info_lists_the_features():
    info = report("info")
    assert info["version"] in run("--version").stdout and info["mpi"] and info["instruction_sets"]
    promised = {
        "devices": {"cpu", "cuda"},
        "transports": {"shared", "p2p", "alltoall", "datatype", "rma"},
        "engines": {"builtin"},
        "compressions": {"float"},
    }
    for group, names in promised.items():
        assert {feature["name"] for feature in info[group]} >= names
        assert all(feature.keys() >= {"found", "detail"} for feature in info[group])
    assert "transform" in run("--help").stdout


@pytest.mark.parametrize(
    ("line", "variables"),
    [
        ("bench --shape 4x4 --no-such-flag", {}),
        ("transform absent.npy out.npy", {}),
        ("bench --shape 4x4 --json", {"REPENCIL_TRANSPORT": "no-such-transport"}),
    ],
)
def test_bad_input_has_status_2(line, variables):
    result = run(line, status=2, **variables)
    assert result.stderr and not result.stdout
