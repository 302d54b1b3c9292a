"""Runs a program and its port, and checks that both succeed and save the same numbers in the same files.

Arguments: the two programs, then the command that starts them, such as `mpirun -n 3`.
"""

import subprocess
import sys
import tempfile
from array import array
from pathlib import Path


def results(program: str, launcher: tuple[str, ...]) -> dict[str, "array[float]"]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*launcher, Path(program).resolve(), "result"], cwd=folder, check=True)
        return {path.name: array("d", path.read_bytes()) for path in Path(folder).glob("result*")}


def main(before: str, after: str, *launcher: str) -> None:
    old, new = results(before, launcher), results(after, launcher)
    old_sizes, new_sizes = ({name: len(values) for name, values in saved.items()} for saved in (old, new))
    if not any(old_sizes.values()) or old_sizes != new_sizes:
        sys.exit(f"the program saved {old_sizes}, and its port {new_sizes}")
    for name, values in old.items():
        if not all(abs(a - b) < 1e-10 for a, b in zip(values, new[name], strict=True)):
            sys.exit(f"the values in {name} differ")
    print(f"{sum(old_sizes.values())} values agree")


if __name__ == "__main__":
    main(*sys.argv[1:])
