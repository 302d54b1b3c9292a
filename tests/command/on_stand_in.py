"""The command with `--device cuda`, on the stand-in for CUDA, whose variables set up each case."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
from running import assert_close, noise, output, process, run

CUDA = ("--device", "cuda")
TRANSPORTS = ("ipc", "p2p", "alltoall", "datatype", "rma", "nccl", "nvshmem")
FIELD = noise((9, 10, 7))


@pytest.fixture
def stand_in(monkeypatch):
    def change(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"STAND_IN_{name.upper()}", str(value))

    return change


def warnings_of_a_right_transform(*options):
    np.save("field.npy", FIELD)
    result = run("transform", "field.npy", "spectrum.npy", *CUDA, *options, ranks=3)
    assert result.returncode == 0, result.stderr
    assert_close(np.load("spectrum.npy"), scipy.fft.rfftn(FIELD))
    return result.stderr


def check(*options):
    result = run("check", "--json", *CUDA, *options, ranks=3)
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["passed"] else 1)
    return report


def results_of(report, transport):
    return {row["result"] for row in report["rows"] if row["transport"] == transport}


@pytest.mark.parametrize("transport", ["auto", *TRANSPORTS])
def test_a_transform_on_three_ranks_equals_scipys(transport):
    assert warnings_of_a_right_transform("--transport", transport) == ""


@pytest.mark.parametrize("engine", ["cufft", "fused"])
@pytest.mark.parametrize("length, ranks", [(8, 1), (9, 3)])
def test_any_half_spectrum_has_scipys_inverse_though_it_is_not_hermitian(engine, length, ranks):
    spectrum = noise((6, 7, 5), complex)
    options = ("--inverse", "--length", str(length), "--engine", engine, *CUDA)
    assert_close(
        process("transform", spectrum, *options, ranks=ranks), scipy.fft.irfftn(spectrum, (6, 7, length))
    )


@pytest.mark.parametrize("devices, transport", [(8, "nccl"), (1, "p2p")])
def test_gpus_that_cannot_reach_each_other_fall_back_with_a_warning(stand_in, devices, transport):
    stand_in(hide_peers=1, aware_mpi=1, devices=devices)
    warnings = warnings_of_a_right_transform()
    for words in (f"falls back to transport {transport}", "--gpu-bind=none", "through host memory"):
        assert warnings.count(words) >= 1, warnings


def test_an_old_mpich_is_not_asked_the_question_that_aborts_it(stand_in):
    stand_in(old_mpich=1)
    assert "MPI is not CUDA-aware" in output("info")
    assert warnings_of_a_right_transform("--transport", "p2p") == ""


def test_a_gpu_newer_than_nvrtc_works_and_an_older_one_is_told_its_toolkit(stand_in):
    stand_in(architecture=120)
    assert warnings_of_a_right_transform() == ""
    stand_in(architecture=70)
    result = run("transform", "field.npy", "spectrum.npy", *CUDA, ranks=2)
    assert result.returncode == 2 and "sm_70; build with CUDA 12.8" in result.stderr


def test_the_plan_counts_sweeps():
    report = json.loads(
        output("plan", "--shape", "512x512x512", "--kinds", "rfft", "--ranks", "8", "--json", *CUDA)
    )
    assert (
        report["forward_sweeps"]
        == report["backward_sweeps"]
        == sum(stage["sweeps"] for stage in report["stages"])
        == 5
    )


@pytest.mark.parametrize(
    "options",
    [
        "--op product --modes 6x4x5",
        "--op product --kinds fft --engine fused",
        "--op convolve",
        "--op apply --kinds rfft --fields 2",
    ],
)
def test_bench_finds_a_fused_call_equal_to_every_unfused_way(options):
    report = json.loads(output("bench", "--shape", "9x6x8", "--json", *options.split(), *CUDA, ranks=2))
    assert report["error"] < 1e-14 and report["unfused_difference"] < 1e-14 and report["unfused_ms"] > 0


def test_nvtx_gets_ranges_that_all_end(monkeypatch):
    library = Path(os.environ["TEST_PROGRAM"]).parents[1] / "lib/libcuda_stand_in.so"
    monkeypatch.setenv("NVTX_INJECTION64_PATH", str(library))
    ranges = warnings_of_a_right_transform()
    for name in ("plan", "compile", "stage", "tear-down"):
        assert re.search(f"NVTX repencil push ff[0-9a-f]{{6}} {name}", ranges)
    assert re.search(r"NVTX repencil start \d+ exchange", ranges)
    assert ranges.count("repencil push") == ranges.count("repencil pop")
    assert ranges.count("repencil start") == ranges.count("repencil end")


def test_check_finds_every_transport_and_engine_right(stand_in):
    stand_in(aware_mpi=1)
    report = check()
    assert {row["result"] for row in report["rows"]} == {"right"}
    tried = {(row["transport"], row["engine"]) for row in report["rows"] if row["problem"] == "apply"}
    assert tried == {(transport, engine) for transport in TRANSPORTS for engine in ("cufft", "fused")}
    assert "not a GPU" in report["device"]


def test_check_says_why_a_transport_is_unavailable(stand_in):
    stand_in(hide_peers=1, devices=1)
    report = check("--transport", "ipc,nccl")
    assert report["passed"] and results_of(report, "ipc") == results_of(report, "nccl") == {"unavailable"}
    assert "share a GPU" in report["rows"][-1]["reason"]


@pytest.mark.parametrize(
    "waits, transport", [(1, "ipc"), (2, "nccl"), (3, "nccl"), (2, "nvshmem"), (3, "nvshmem")]
)
def test_check_finds_a_transport_wrong_that_lacks_any_one_wait(stand_in, waits, transport):
    stand_in(lazy=1, drop_waits=waits)
    report = check("--transport", f"p2p,{transport}", "--engine", "cufft")
    assert "wrong" in results_of(report, transport) and results_of(report, "p2p") == {"right"}


def test_check_ends_a_row_that_hangs(stand_in):
    stand_in(stall_nccl=1, watchdog_seconds=100)
    report = check("--transport", "p2p,nccl,rma", "--engine", "cufft", "--timeout", "1")
    assert [results_of(report, name) for name in ("p2p", "nccl", "rma")] == [
        {"right"},
        {"timed out", "unavailable"},
        {"unavailable"},
    ]


def test_check_does_not_blame_a_transport_for_a_lack_of_memory(stand_in):
    stand_in(device_bytes=100_000)
    result = run("check", "--transport", "ipc,p2p", "--engine", "cufft", *CUDA, ranks=2)
    assert (
        result.returncode == 0
        and "unavailable: " in result.stdout
        and "too large for memory" in result.stdout
    )


def test_check_says_if_no_transform_worked(stand_in):
    stand_in(architecture=70)
    assert "No transform worked" in output("check", "--transport", "p2p", *CUDA)


@pytest.mark.parametrize("rank", [0, 1])
def test_a_job_ends_with_the_cause_if_the_network_fails_under_nccl_on_one_rank(rank):
    np.save("in.npy", FIELD)
    command = [os.environ["TEST_PROGRAM"], "transform", "in.npy", "out.npy", "--transport", "nccl", *CUDA]
    first, second = (["-n", "1", "env", f"STAND_IN_FAIL_NCCL={int(own == rank)}", *command] for own in (0, 1))
    result = subprocess.run(
        [os.environ["TEST_MPIEXEC"], *first, ":", *second], capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 1 and "network error" in result.stderr and "NCCL has failed" in result.stderr
    assert not Path("out.npy").exists()
