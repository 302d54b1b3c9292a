"""A user's text stays text in the JSON that the library writes."""

import json
import os
import subprocess
import sys

import pytest
from mpi4py import MPI

import repencil as rp

TEXT = '"}],\\ <b>&amp; {0} %n é\n\t\x01'


def test_in_a_trace(tmp_path):
    if MPI.COMM_WORLD.size > 1:
        pytest.skip("this starts a program of its own")
    program = f"import repencil as rp\nwith rp.Range({TEXT!r}): pass"
    trace = tmp_path / "trace.json"
    subprocess.run([sys.executable, "-c", program], env={**os.environ, "REPENCIL_TRACE": trace}, check=True)
    assert [event["name"] for event in json.loads(trace.read_bytes()) if event["ph"] == "X"] == [TEXT]


def test_in_a_report():
    path = f"/absent/{TEXT}/wisdom.json"
    with rp.Fft((4, 4), wisdom=path, effort="measure", tune_seconds=1e-9) as fft:
        assert path in fft.report()["tuning"]["warning"]
