"""Has NumPy write the files that npy_test.cpp loads. Cell number p, in C order, holds p (1 - 2i) or p."""

import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
(folder / "good").mkdir(parents=True, exist_ok=True)
cells = np.arange(4 * 5 * 6).reshape(4, 5, 6)

for code in "efdgFDGbhiqBHIQ":
    values = cells * (1 - 2j) if code in "FDG" else cells
    for byte_order, name in ("<", "little"), (">", "big"):
        for order in "CF":
            dtype = np.dtype(code).newbyteorder(byte_order)
            np.save(folder / "good" / f"{dtype.name}-{name}-{order}.npy", values.astype(dtype, order=order))
for version in 1, 2, 3:
    with open(folder / "good" / f"version {version}: é.npy", "wb") as file:
        np.lib.format.write_array(file, cells.astype(float), version=(version, 0))

np.save(folder / "halves.npy", np.array([-1.5, 2.0**-24, 65504, -np.inf], np.float16))
np.save(folder / "bool.npy", np.array([True, False, False, True]))
np.save(folder / "scalar.npy", np.float64(2.5))
np.save(folder / "object.npy", np.array([1, "a"], object))
np.save(folder / "structured.npy", np.zeros(3, [("x", "f8"), ("y", "f8")]))
np.save(folder / "text.npy", np.array(["abc"]))
np.save(folder / "dates.npy", np.zeros(3, "datetime64[s]"))
np.save(folder / "nine-axes.npy", np.zeros((1,) * 9))
np.savez(folder / "archive.npz", cells)
