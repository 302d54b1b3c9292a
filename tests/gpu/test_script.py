"""scripts/test-gpu fails where a run fails or skips. Small mocks take the place of the programs."""

import os
import subprocess
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/test-gpu"
INFO = """devices
  cuda found: a mock
transports
  shared found: .
  ipc found: .
  nccl found: .
  nvshmem missing: .
"""


@pytest.fixture
def suite(tmp_path):
    def run(tests="", info=INFO, require=""):
        (tmp_path / "bin").mkdir()
        programs = {
            "repencil": f"printf '{info}'",
            "mpiexec": 'shift 2; exec "$@"',
            "mpi_tests": f'echo "$REPENCIL_TRANSPORT $1" >>"$BUILD/runs"; {tests}',
        }
        for name, body in programs.items():
            (tmp_path / "bin" / name).write_text(f"#!/bin/sh\n{body}\n")
            (tmp_path / "bin" / name).chmod(0o755)
        settings = {"BUILD": str(tmp_path), "MPIEXEC": str(tmp_path / "bin/mpiexec"), "REQUIRE": require}
        return subprocess.run([SCRIPT, "suite"], env={**os.environ, **settings}).returncode

    return run


def test_each_transport_is_pinned_and_meets_a_late_rank(suite, tmp_path):
    assert suite(require="ipc nccl") == 0
    runs = (tmp_path / "runs").read_text().splitlines()
    pinned = [run.replace("--gtest_filter=", "").replace("-", " ").split() for run in runs if run[0] != " "]
    assert sorted(name for name, _, _ in pinned) == 4 * ["ipc"] + 4 * ["nccl"]
    late = {name for name, taken, left in pinned if "Unchecked.*" in taken and "Unchecked" not in left}
    assert late == {"ipc", "nccl"}


@pytest.mark.parametrize("fault", ["exit 1", "exit 77", "echo '[  SKIPPED ] Gpu.One'"])
def test_a_transport_that_was_found_must_pass_whole(suite, fault):
    assert suite(f'if [ "$REPENCIL_TRANSPORT" = nccl ]; then {fault}; fi') == 1


def test_a_required_transport_must_be_found(suite):
    assert suite(require="ipc nvshmem") == 1


@pytest.mark.parametrize("require, status", [("", 77), ("ipc", 1)])
def test_no_gpu_is_a_skip_unless_something_is_required(suite, require, status):
    assert suite(info="devices\n  cuda missing: no driver\n", require=require) == status
