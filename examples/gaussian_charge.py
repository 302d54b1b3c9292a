"""The potential of a Gaussian charge in open space by Hockney's method, against erf(r) / r.

The potential is the charge convolved with 1 / r. On a grid of twice the length, no periodic image reaches
the field, and the plan neither stores nor transforms the zeros that fill that grid.
"""

import math
import sys

import numpy as np

import repencil as rp

n, h = 48, 0.2
fft = rp.Fft((n, n, n), lengths=(2 * n, 2 * n, 2 * n))

# The spectrum of 1 / r, which is computed once, in the layout that a multiplier needs.
with rp.Fft((2 * n, 2 * n, 2 * n), spectrum=fft.operator_layout) as doubled:
    x, y, z = (h * np.minimum(i, 2 * n - i) for i in doubled.field_layout.indices())
    # This distance at the singularity makes the sum accurate to fourth order in h.
    distance = np.maximum(np.sqrt(x**2 + y**2 + z**2), h / 2.8372974795)
    green = h**3 * doubled.forward(1 / distance).real

x, y, z = (h * (i - (n - 1) / 2) for i in fft.field_layout.indices())
r = np.sqrt(x**2 + y**2 + z**2)
potential = fft.apply(np.exp(-(r**2)) / np.pi**1.5, green)

world = rp.Communicator()
exact = np.vectorize(math.erf, otypes=[float])(r) / r
error = world.allreduce(np.abs(potential - exact).max(initial=0), "max")
if world.rank == 0:
    print(f"largest error {error:.1e}")
sys.exit(0 if error < 2e-4 else 1)
