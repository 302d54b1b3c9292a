"""Draws the speed against FFTW-MPI from the JSON files that repencil-compare writes."""

import argparse
import json
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


def label(case: dict[str, Any]) -> str:
    extents = case["shape"].split("x")
    power = {2: "²", 3: "³", 4: "⁴"}.get(len(extents))
    shape = extents[0] + power if power and len(set(extents)) == 1 else "×".join(extents)
    notes = [{"fft": "complex", "rfft": "real"}.get(case["kinds"], case["kinds"])]
    notes += ["single"] if case["precision"] == "single" else []
    notes += ["AVX2"] if case["comparison"] == "avx2" else []
    notes += [case["comparison"]] if case["comparison"].startswith("layer") else []
    return f"{shape} {', '.join(notes)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="written by repencil-compare --json")
    parser.add_argument("--output", type=Path, required=True, help="an .svg or .png file")
    arguments = parser.parse_args()
    runs = [json.loads(path.read_text()) for path in arguments.results]
    cases = {label(case): case for run in runs for case in run["cases"] if case["against"].startswith("FFTW")}
    if not cases:
        parser.error("the results hold no comparison with FFTW-MPI")

    figure = Figure(figsize=(7.5, 1.4 + 0.26 * len(cases)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(cases), [case["other"] / case["ours"] for case in cases.values()], color="#2b6cb0")
    axes.bar_label(bars, fmt="%.1f×", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.invert_yaxis()
    axes.margins(x=0.08, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Speed of repencil, forward plus backward (FFTW-MPI = 1)")
    figure.suptitle(runs[0]["setting"], fontsize=8, parse_math=False)
    figure.savefig(arguments.output)


if __name__ == "__main__":
    main()
