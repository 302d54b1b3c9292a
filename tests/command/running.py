"""Runs the command that TEST_PROGRAM names, and compares arrays."""

import os
import subprocess

import numpy as np


def run(*arguments, ranks=1):
    launcher = [os.environ["TEST_MPIEXEC"], "-n", str(ranks)] if ranks > 1 else []
    command = [*launcher, os.environ["TEST_PROGRAM"], *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, stdin=subprocess.DEVNULL)


def output(*arguments, ranks=1):
    result = run(*arguments, ranks=ranks)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def process(command, array, *options, ranks=1):
    np.save("in.npy", array)
    output(command, "in.npy", "out.npy", *options, ranks=ranks)
    return np.load("out.npy")


def noise(shape, dtype=float):
    real, imaginary = np.random.default_rng(1).uniform(-9, 9, (2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def assert_close(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert np.linalg.norm(actual - expected) <= 20 * np.finfo(expected.dtype).eps * np.linalg.norm(expected)
