"""CI fails on a skip that is not listed. The reports come from real runs of CTest, pytest and GoogleTest."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = os.environ["TEST_PROGRAM"]
SKIPS = {
    "whole": ('sh -c "echo Skipped: no disk; echo more; exit 77"', "no disk"),
    "pytest": (
        f"{sys.executable} -B -m pytest -c {ROOT}/pyproject.toml -p no:cacheprovider test_it.py",
        "no moon",
    ),
    "googletest": (f"{PROGRAM} --gtest_filter=Timeout.EndsAClose:Misuse.ABusy*", "this needs several ranks"),
}


@pytest.mark.parametrize("name", SKIPS)
def test_a_skip_passes_only_if_it_is_listed(tmp_path, name):
    command, reason = SKIPS[name]
    (tmp_path / "test_it.py").write_text("import pytest\ndef test_it(): pytest.skip('no moon')\n")
    (tmp_path / "CTestTestfile.cmake").write_text(
        f"add_test(fine true)\nadd_test(it {command})\n"
        "set_tests_properties(it PROPERTIES SKIP_RETURN_CODE 77)\n"
    )
    ctest = ["ctest", "--output-junit", "run.xml", "--test-output-size-passed", "100000"]
    subprocess.run(ctest, cwd=tmp_path, check=True)

    def check(allowed):
        (tmp_path / "allowed").write_text(allowed)
        arguments = [sys.executable, ROOT / ".ci/skips.py", "allowed", "run.xml"]
        return subprocess.run(arguments, cwd=tmp_path, text=True, capture_output=True, check=False)

    assert check(f"# Why.\n\nrun/it: {reason}\n").returncode == 0
    refused = check("run/it: another reason\n")
    assert refused.returncode == 1
    assert refused.stderr.splitlines()[1:] == [f"run/it: {reason}"]


def test_a_filter_that_matches_nothing_fails():
    run = subprocess.run([PROGRAM, "--gtest_filter=Nothing.*"], text=True, capture_output=True, check=False)
    assert run.returncode == 1
    assert "matches no test" in run.stderr
