"""`repencil check` on the CPU. on_stand_in.py shows that it notices what is wrong or hangs."""

import json
import os

import pytest
from running import output, run


@pytest.mark.parametrize("ranks", [1, 3])
def test_every_transport_is_right_and_no_file_is_left(ranks):
    os.mkdir("a folder")
    report = json.loads(output("check", "--json", "--folder", "a folder", ranks=ranks))
    right = {(row["problem"], row["transport"]) for row in report["rows"] if row["result"] == "right"}
    problems = ("transforms", "apply", "redistribution", "halo")
    transports = ("shared", "p2p", "alltoall", "datatype", "rma")
    assert right == {("file", ""), ("collectives", "mpi"), *((a, b) for a in problems for b in transports)}
    assert all(row["result"] == "right" or row["reason"] for row in report["rows"])
    assert (report["passed"], report["ranks"], report["hosts"]) == (True, ranks, 1)
    assert os.listdir("a folder") == []


def test_the_table_lists_what_is_named_and_ends_with_the_system(monkeypatch):
    monkeypatch.setenv("REPENCIL_CHUNKS", "3")
    table, counts, system = output("check", "--transport", " P2P, rma", ranks=2).split("\n\n")
    assert {line.split()[1] for line in table.splitlines() if line.startswith("halo")} == {"p2p", "rma"}
    assert counts.endswith("0 timed out, 0 wrong")
    assert all(words in system for words in ("bug report", "version", "mpi", "REPENCIL_CHUNKS=3"))


def test_it_says_what_was_not_put_to_the_test():
    report = output("check", "--json", "--transport", "shared,p2p", "--ranks-per-node", "1", ranks=2)
    idle = {row["transport"] for row in json.loads(report)["rows"] if "no data went" in row["reason"]}
    assert idle == {"shared"}


def test_a_folder_that_takes_no_file_is_unavailable_with_the_reason():
    rows = json.loads(output("check", "--json", "--transport", "p2p", "--folder", "/proc", ranks=2))["rows"]
    assert (rows[0]["problem"], rows[0]["result"]) == ("file", "unavailable")
    assert "/proc" in rows[0]["reason"]


@pytest.mark.parametrize(
    "option, value, words",
    [
        ("--folder", "absent", "not a folder"),
        ("--transport", "p2p,pigeon", "pigeon"),
        ("--chunks", "0", "chunks"),
    ],
)
def test_bad_input_is_named_before_any_row(option, value, words):
    result = run("check", option, value, ranks=2)
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr
