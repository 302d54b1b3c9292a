"""Draws the speed against FFTW-MPI over the size of the array, for the suite drawn of repencil-compare."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

COLOURS = {"complex": "#2b6cb0", "real": "#dd6b20", "real to real": "#2f855a"}


def family(case: dict[str, Any]) -> str:
    return {"fft": "complex", "rfft": "real"}.get(case["kinds"], "real to real")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="written by repencil-compare drawn --json")
    parser.add_argument("--output", type=Path, required=True, help="an .svg or .png file")
    arguments = parser.parse_args()
    run = json.loads(arguments.results.read_text())
    cases = [case for case in run["cases"] if case["suite"] == "drawn" and case["against"].startswith("FFTW")]
    if not cases:
        parser.error("the results hold no drawn case with FFTW-MPI")

    figure = Figure(figsize=(8.5, 4.5), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for axes, comparison, title in zip(panels, ("fft", "alone"), ("All ranks", "One rank"), strict=True):
        for name, colour in COLOURS.items():
            for precision, face in (("double", colour), ("single", "white")):
                key = (comparison, name, precision)
                chosen = [
                    case for case in cases if (case["comparison"], family(case), case["precision"]) == key
                ]
                cells = [math.prod(map(int, case["shape"].split("x"))) for case in chosen]
                speeds = [case["other"] / case["ours"] for case in chosen]
                axes.scatter(cells, speeds, facecolor=face, edgecolor=colour, label=f"{name}, {precision}")
        axes.axhline(1, color="black", linewidth=1)
        axes.set_xscale("log", base=2)
        axes.set_yscale("log")
        ticks = [0.7, 1, 1.5, 2, 3, 5, 10]
        axes.set_yticks(ticks, [f"{tick}×" for tick in ticks])
        axes.minorticks_off()
        axes.set(title=title, xlabel="Cells")
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("Speed of repencil (FFTW-MPI = 1)")
    panels[0].legend(fontsize=8, ncols=2, frameon=False)
    figure.suptitle(run["setting"], fontsize=8, parse_math=False)
    figure.savefig(arguments.output)


if __name__ == "__main__":
    main()
