"""Draws the simulated exchange times from the JSON file that repencil-simulate writes."""

import argparse
import json
from pathlib import Path

from matplotlib import rcParams
from matplotlib.figure import Figure

LABELS = {"repencil": "repencil", "slabs": "All-to-all of slabs", "pencils": "All-to-alls of pencils"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="written by repencil-simulate --json")
    parser.add_argument("--output", type=Path, required=True, help="an .svg or .png file")
    arguments = parser.parse_args()
    run = json.loads(arguments.results.read_text())
    nodes = [case["nodes"] for case in run["cases"]]

    rcParams["svg.fonttype"] = "none"
    figure = Figure(figsize=(7.5, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, label in LABELS.items():
        axes.plot(nodes, [case[name] / case["links"] for case in run["cases"]], marker="o", label=label)
    axes.axhline(1, color="black", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.set_xticks(nodes, [str(count) for count in nodes])
    axes.set_ylim(bottom=0)
    axes.set_xlabel("Nodes")
    axes.set_ylabel("Simulated time over what the links allow")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.suptitle(run["setting"], fontsize=8, parse_math=False)
    figure.savefig(arguments.output)


if __name__ == "__main__":
    main()
