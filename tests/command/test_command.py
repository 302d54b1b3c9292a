"""The repencil command, against NumPy and SciPy."""

import json
import os
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.fft
from running import assert_close, noise, output, process, run


@pytest.mark.parametrize(
    "dtype, ranks", [("c16", 3), ("c8", 1), (">f8", 2), ("f4", 1), ("f2", 1), ("i2", 1), ("?", 1)]
)
def test_the_default_is_fftn_or_rfftn(dtype, ranks):
    array = np.asfortranarray(noise((7, 6, 5), dtype))
    reference = scipy.fft.fftn if array.dtype.kind == "c" else scipy.fft.rfftn
    assert_close(process("transform", array, ranks=ranks), reference(array))


def test_long_doubles_are_transformed_as_doubles():
    array = noise((4, 6))
    assert_close(process("transform", array.astype(np.longdouble)), scipy.fft.rfftn(array))


@pytest.mark.parametrize("norm", ["backward", "forward", "ortho"])
@pytest.mark.parametrize("inverse", ["", "i"])
def test_every_cosine_and_sine_kind_equals_scipys(norm, inverse):
    kinds = [f"{family}{number}" for family in ("dct", "dst") for number in range(1, 5)]
    expected = array = noise((3, 4, 3, 2, 3, 4, 3, 2), complex if norm == "ortho" else float)
    for axis, kind in enumerate(kinds):
        expected = getattr(scipy.fft, inverse + kind[:3])(expected, int(kind[3]), axis=axis, norm=norm)
    options = ["--kinds", ",".join(kinds), "--norm", norm] + ["--inverse"] * len(inverse)
    assert_close(process("transform", array, *options), expected)


def test_the_real_periodic_kinds_are_parts_of_scipys_spectrum():
    array = noise((6, 7))
    modes = scipy.fft.fft(array)
    halfcomplex = np.hstack([modes.real[:, :4], modes.imag[:, 3:0:-1]])
    assert_close(process("transform", array, "--kinds", "none,r2hc", ranks=2), halfcomplex)
    assert_close(process("transform", halfcomplex, "--kinds", "none,hc2r", "--norm", "forward"), array)
    assert_close(process("transform", modes.real - modes.imag, "--kinds", "none,dht", "--inverse"), array)


def test_a_line_is_transformed_on_several_ranks():
    array = noise((1000,))
    assert_close(process("transform", array, ranks=3), scipy.fft.rfft(array))
    assert_close(process("transform", array + 1j, "--inverse", ranks=2), scipy.fft.ifft(array + 1j))


def test_options_take_any_case_and_spaces():
    array = noise((9, 4, 6))
    options = [
        "--Kinds",
        " RFFT, None ,fft",
        "--norm",
        " Ortho",
        "--grid",
        "1 X 2×2",
        "--transport",
        "P2P ",
    ]
    result = process("transform", array, *options, "--device", " CPU", "--threads", " 2", ranks=4)
    assert_close(result, scipy.fft.rfftn(array, axes=(2, 0), norm="ortho"))


def test_real_input_of_a_complex_kind_is_promoted():
    array = noise((5, 6))
    assert_close(process("transform", array, "--kinds", "fft", "--norm", "none"), scipy.fft.fftn(array))


@pytest.mark.parametrize(
    "options, reference",
    [
        ([], scipy.fft.ifftn),
        (["--kinds", "rfft"], scipy.fft.irfftn),
        (["--length", "7"], lambda array: scipy.fft.irfftn(array, (5, 6, 7))),
        (
            ["--kinds", "rfft,fft,none", "--length", "9"],
            lambda array: scipy.fft.irfftn(array, (6, 9), (1, 0)),
        ),
    ],
)
def test_inverses_equal_scipys_on_any_spectrum(options, reference):
    array = noise((5, 6, 4), complex)
    assert_close(process("transform", array, "--inverse", *options, ranks=2), reference(array))


@pytest.mark.parametrize(
    "dtype, axes, ranks", [("c8", (2, 0, 1), 3), ("i4", (-1, 1, 0), 1), ("f8", (0, 1, 2), 7)]
)
def test_transpose_equals_numpys(dtype, axes, ranks):
    array = noise((5, 3, 4), dtype)
    result = process("transpose", array, "--axes", ",".join(map(str, axes)), ranks=ranks)
    assert result.dtype == (float if dtype == "i4" else dtype) and result.flags.c_contiguous
    np.testing.assert_array_equal(result, array.transpose(axes))


def test_the_output_may_replace_the_input():
    array = noise((6, 5), complex)
    np.save("in.npy", array)
    output("transform", "in.npy", "in.npy", ranks=2)
    assert_close(np.load("in.npy"), scipy.fft.fftn(array))
    assert os.listdir() == ["in.npy"]


@pytest.mark.parametrize(
    "line, cause",
    [
        ("", "command"),
        ("transfrom a b", "transfrom"),
        ("bench --shape 6x6 --scrambled-field", "scrambled"),
        ("bench --shape 36 --op halo --scrambled-spectrum", "takes no --scrambled-spectrum"),
        ("transform absent.npy out.npy", "absent.npy: No such file"),
        ("transform cut.npy out.npy", "cut.npy: it is cut off"),
        ("transform . out.npy", "directory"),
        ("transform scalar.npy out.npy", "scalar.npy holds a single number"),
        ("transform empty.npy out.npy", "empty.npy holds no elements"),
        ("transform real.npy absent/out.npy", "cannot write absent/out.npy"),
        ("transform complex.npy out.npy --kinds rfft", "complex.npy is complex"),
        ("transform real.npy out.npy --kinds fft,fft,fft", "3 kinds"),
        ("transform real.npy out.npy --kinds dct5", "dct5"),
        ("transform real.npy out.npy --kinds rfft,rfft", "rfft"),
        ("transform real.npy out.npy --kinds dct2 --length 6", "--length"),
        ("transform complex.npy out.npy --inverse --length 6", "10 or 11"),
        ("transpose large.npy out.npy --axes 1,0", "2^53"),
        ("transfrom real.npy out.npy", "transfrom is not a command"),
        ("transform text.npy out.npy", "line ends"),
        ("transform real.npy out.npy --grid 2x2", "grid"),
        ("transform real.npy out.npy --transport pigeon", "pigeon"),
        ("transpose real.npy out.npy --axes 1,1", "each axis of real.npy once"),
        ("transform real.npy out.npy --grid 1x1x1", "3 entries"),
        ("bench --shape 8x8 --precision half", "half"),
        ("bench --shape 8x0x8", "at least 1"),
        ("bench --shape 8x8 --threads many", "many"),
        ("bench --shape 100000x100000x100000 --json", "too large for memory"),
        ("bench --shape 4294967296x4294967296", "too large"),
        ("bench --shape 8x8 --op curl", "product, convolve"),
        ("bench --shape 8x8 --modes 4", "--modes 4 has 1 entries, but --shape has 2"),
        ("bench --shape 8x8 --modes 4x0", "--modes"),
        ("bench --shape 8x8 --op product --modes 12x12", "modes"),
        ("bench --shape 8x8 --op halo --modes 4x4", "--op halo takes no --modes"),
        ("bench --shape 8x8 --op convolve --lengths 16x16", "--op convolve takes no --lengths"),
        ("bench --shape 8x8 --op product --fields 3", "--op product takes 6"),
        ("bench --shape 8x8 --line-axis 2", "--line-axis"),
        ("tune --shape 8x8 --fields 0", "--fields"),
        ("plan --shape 8x8 --ranks 2 --fields 4097", "--fields"),
        ("plan --shape 8x8 --ranks 2 --lengths 8x6", "less than the field's 8"),
        ("tune --shape 8x8 --wisdom absent/wisdom.json", "absent/wisdom.json"),
        ("plan --shape 8x8 --ranks 0", "--ranks"),
        ("plan --shape 8x8 --ranks 2 --svg absent/plan.svg", "absent/plan.svg"),
    ],
)
def test_bad_input_gets_status_2_and_one_line_with_the_cause(line, cause):
    for name, array in dict(
        real=noise((4, 6)), complex=noise((4, 6), complex), scalar=1.0, empty=np.zeros((3, 0))
    ).items():
        np.save(name, array)
    np.save("cut.npy", noise((4, 6)))
    os.truncate("cut.npy", 200)
    np.save("large.npy", np.array([[1, 2**60 + 1]]))
    with open("real.npy", "rb") as real, open("text.npy", "wb") as text:
        text.write(real.read().replace(b"\n", b"\r\n"))
    result = run(*line.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.count("\n") == 1 and cause in result.stderr
    assert not os.path.exists("out.npy")


def test_many_ranks_print_one_message():
    result = run("transform", "absent.npy", "out.npy", ranks=3)
    assert result.returncode == 2 and result.stderr.count("absent.npy") == 1


@pytest.mark.parametrize(
    "options, limit",
    [
        ("--op fft --kinds dct1,dst3,rfft", 1e-14),
        ("--op apply --kinds rfft --precision single", 1e-5),
        ("--kinds dct2,fft,rfft --modes 7x6x4 --fields 2", 1e-14),
        ("--kinds dst2,fft,rfft --lengths 15x20x9 --pencils", 1e-14),
        ("--kinds r2hc,dht,hc2r", 1e-14),
        ("--op apply --kinds dht,r2hc,r2hc --modes 6x8x5", 1e-14),
        ("--op transpose --fields 3", 0),
        ("--op halo --fields 2", 0),
        ("--op transpose --transport p2p", 0),
        ("--op halo", 0),
    ],
)
def test_bench_reports_a_checked_result(options, limit):
    report = json.loads(output("bench", "--shape", "12x10x8", "--json", *options.split(), ranks=2))
    assert report["round_trip_ms"] > 0 and report["copy_ms"] > 0 and report["workspace_bytes"] >= 0
    assert report["error"] <= limit and report["tuning_trials"] == 0
    assert sum(report["bytes_by_transport"].values()) > 0
    if "p2p" in options:
        assert report["bytes_by_transport"] == {"p2p": 12 * 10 * 8 * 16 // 2}


@pytest.mark.parametrize(
    "options",
    [
        "--shape 1200 --scrambled-field --scrambled-spectrum",
        "--shape 1x5000 --kinds none,rfft --scrambled-spectrum",
        "--shape 1200 --op apply --kinds rfft",
        "--shape 1200 --op product",
        "--shape 1048576 --kinds rfft",  # From this length on, the reference has no table.
    ],
)
def test_bench_checks_a_line(options):
    report = json.loads(output("bench", "--json", *options.split(), ranks=3))
    assert report["error"] <= 1e-14 and sum(report["bytes_by_transport"].values()) > 0


@pytest.mark.parametrize(
    "options, ranks, ways",
    [
        ("--op product --modes 8x6x5 --threads 2", 2, 2),
        ("--op product --kinds fft --precision single", 1, 2),
        ("--op convolve", 2, 3),
        ("--op convolve --kinds none,dct2,fft --modes 12x14x9 --fields 2", 3, 3),
        ("--op apply --kinds none,dct2,dct2 --line-axis 0 --grid 1x0x1", 2, 1),
        ("--op apply --modes 8x7x8 --fields 2", 3, 2),
    ],
)
def test_bench_finds_a_fused_call_equal_to_every_unfused_way(options, ranks, ways):
    report = json.loads(output("bench", "--shape", "12x10x8", "--json", *options.split(), ranks=ranks))
    limit = 1e-5 if "single" in options else 1e-14
    assert report["error"] <= limit and report["unfused_difference"] <= limit
    unfused = report["unfused_ways"]
    assert len(unfused) == ways and report["round_trip_ms"] > 0
    assert 0 < report["unfused_ms"] == min(way["ms"] for way in unfused)
    assert report["unfused_memory_bytes"] == min(way["memory_bytes"] for way in unfused)


def test_bench_notices_if_only_the_unfused_ways_lose_digits():
    options = "--shape 12x10x8 --op convolve --transport p2p --compression float --json"
    pinned = ("--choice", "forward=shared+p2p backward=shared+p2p")
    report = json.loads(output("bench", *options.split(), *pinned, ranks=2))
    assert 1e-9 < report["unfused_difference"] == report["error"] < 1e-5


def test_bench_counts_the_memory_of_a_product_and_a_convolution():
    options = "--op product --shape 12x12x12 --modes 8x8x8 --json"
    product = json.loads(output("bench", *options.split()))
    assert (product["kinds"], product["fields"], product["modes"]) == ("rfft", 6, [8, 8, 8])
    assert product["operand_bytes"] == 9 * 8 * 8 * 5 * 16
    assert product["memory_bytes"] == product["operand_bytes"] + product["workspace_bytes"]
    assert product["unfused_memory_bytes"] >= product["operand_bytes"] + 6 * 12**3 * 8

    options = "--op convolve --shape 3x8x8 --kinds none,fft,rfft --json"
    solve = json.loads(output("bench", *options.split()))
    assert (solve["shape"], solve["lengths"]) == ([3, 8, 8], [3, 16, 16])
    assert solve["operand_bytes"] == (2 * 3 * 8 * 8 + 3 * 16 * 9) * 8
    assert solve["unfused_memory_bytes"] >= solve["operand_bytes"] + 3 * 16 * 16 * 8


def test_plan_and_tune_follow_modes_and_fields():
    def sent(*options):
        report = json.loads(output("plan", "--shape", "12x12x12", "--ranks", "2", "--json", *options))
        return report["stages"][0]["bytes"]

    assert sent() == 6 * 6 * 12 * 16
    assert sent("--modes", "8x8x8", "--fields", "3") == 3 * 6 * 4 * 8 * 16
    options = "--op product --shape 12x12x12 --modes 8x8x8 --wisdom wisdom.json --effort measure --json"
    tuned = json.loads(output("tune", *options.split(), "--tune-iterations", "1"))
    assert (tuned["modes"], tuned["fields"]) == ([8, 8, 8], 6) and tuned["tuning_trials"] > 0
    again = json.loads(output("bench", *options.split(), "--tune-iterations", "1"))
    assert again["choice_source"] == "wisdom" and again["unfused_difference"] < 1e-14


def test_plan_lists_the_stages_and_draws_each_ranks_box():
    options = "--shape 64x64x64 --ranks 12 --grid 3x4x1 --svg plan.svg --json"
    report = json.loads(output("plan", *options.split()))
    assert report["stages"][0]["work"] == "fft 2" and report["planning_ms"] > 0
    assert report["stages"][0]["upper"][1:] == [16, 64]
    titles = {title.text for title in ElementTree.parse("plan.svg").iterfind(".//{*}title")}
    assert titles == {f"rank {rank}" for rank in range(12)}


def test_plan_and_tune_split_a_line():
    report = json.loads(output("plan", "--shape", str(2**40), "--ranks", "8192", "--json"))
    assert report["local_bytes"] == 2**27 * 16 and report["imbalance"] == 1
    assert any(len(stage["upper"]) == 2 for stage in report["stages"])
    output("plan", "--shape", "1x2x4096", "--kinds", "none,none,fft", "--ranks", "8", "--svg", "plan.svg")
    for panel in ElementTree.parse("plan.svg").iterfind("{*}g"):
        assert {title.text for title in panel.iterfind(".//{*}title")} == {
            f"rank {rank}" for rank in range(8)
        }
    tuned = json.loads(output("tune", "--shape", "1200", "--tune-iterations", "1", "--json", ranks=2))
    assert tuned["tuning_trials"] > 1


def test_plan_tells_what_leaves_a_node_and_draws_the_nodes():
    options = "--shape 2048x2048x2048 --kinds rfft --ranks 32768 --ranks-per-node 128 --json"
    report = json.loads(output("plan", *options.split()))
    assert (report["nodes"], report["node_messages"]) == (256, 255)
    assert report["node_bytes"] == 255 * 8 * 8 * 1025 * 16
    assert report["local_bytes"] == 2048 * 65 * 16
    assert report["imbalance"] == pytest.approx(65 * 16 / 1025)
    assert "cut by nodes" in report["route"]

    options = "--shape 64x64x64 --ranks 4 --ranks-per-node 2 --svg plan.svg"
    output("plan", *options.split())
    titles = {title.text for title in ElementTree.parse("plan.svg").iterfind(".//{*}title")}
    assert titles == {f"rank {rank}, node {rank // 2}" for rank in range(4)}


def test_info_lists_transports_and_devices_once():
    text = output("info", ranks=2)
    assert text.count("instruction sets") == 1
    assert all(f"  {name} " in text for name in ("shared", "p2p", "cpu"))


def test_tune_saves_wisdom_that_later_runs_use():
    problem = ["--shape", "12x10x8", "--wisdom", "My Wisdom.json", "--json"]
    tuned = json.loads(output("tune", *problem, "--tune-iterations", "1", "--tune-seconds", "100", ranks=2))
    assert tuned["tuning_trials"] == len(tuned["trials"]) > 4
    assert [trial["choice"] for trial in tuned["trials"] if trial["note"] == "winner"] == [tuned["choice"]]
    for command in (["tune"], ["bench", "--effort", "measure"]):
        again = json.loads(output(*command, *problem, ranks=2))
        assert (again["tuning_trials"], again["choice_source"]) == (0, "wisdom")
    pinned = json.loads(output("plan", *problem, "--ranks", "2", "--choice", tuned["choice"]))
    assert pinned["choice"] == tuned["choice"]


def test_tune_takes_its_effort_from_the_variable_in_any_case(monkeypatch):
    monkeypatch.setenv("Repencil_Effort", " Estimate ")
    assert json.loads(output("tune", "--shape", "8x8", "--json"))["tuning_trials"] == 0


def test_damaged_wisdom_is_named_and_the_run_goes_on():
    with open("wisdom.json", "w") as file:
        file.write('{"version": 1, "ent')
    result = run("bench", "--shape", "8x8", "--effort", "measure", "--wisdom", "wisdom.json", "--json")
    assert result.returncode == 0 and result.stderr.count("wisdom.json") == 1
    assert json.loads(result.stdout)["tuning_trials"] > 0
    with open("wisdom.json") as file:
        assert file.read() == '{"version": 1, "ent'


def test_tune_draws_a_progress_bar_on_a_terminal():
    screen, terminal = os.openpty()
    subprocess.run([os.environ["TEST_PROGRAM"], "tune", "--shape", "8x8"], stderr=terminal, check=True)
    os.close(terminal)
    assert b"100%" in os.read(screen, 1 << 16)


def test_a_trace_holds_the_nested_ranges_of_all_ranks_of_the_last_run(monkeypatch):
    monkeypatch.setenv("REPENCIL_TRACE", "the trace.json")
    for ranks in (3, 2):
        output("bench", "--shape", "8x8x8", "--effort", "measure", ranks=ranks)
    with open("the trace.json") as file:
        events = json.load(file)
    assert {event["pid"] for event in events} == {0, 1}
    own = [event for event in events if event["pid"] == 1]
    names = {event["name"].split(":")[0] for event in own}
    assert names >= {"plan", "tune", "stage", "exchange", "tear-down", "repencil"}
    stage, turn = (
        [event for event in own if event["name"].startswith(word)][-1] for word in ("stage", "repencil")
    )
    assert turn["ts"] <= stage["ts"] <= turn["ts"] + turn["dur"]


def test_a_trace_that_cannot_be_written_is_refused(monkeypatch):
    monkeypatch.setenv("REPENCIL_TRACE", "absent/trace.json")
    result = run("bench", "--shape", "8x8")
    assert (result.returncode, result.stderr.count("absent/trace.json")) == (2, 1)


def test_device_cuda_works_or_says_what_is_missing():
    if json.loads(output("info", "--json"))["devices"][1]["found"]:
        array = noise((7, 6, 5))
        assert_close(process("transform", array, "--device", "cuda", ranks=2), scipy.fft.rfftn(array))
        return
    np.save("in.npy", noise((4, 6)))
    for line in ("bench --shape 8x8", "tune --shape 8x8", "transform in.npy out.npy", "info"):
        result = run(*line.split(), "--device", "cuda", ranks=2)
        assert (result.returncode, result.stderr.count("device cuda is unavailable")) == (2, 1)
