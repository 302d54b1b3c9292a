"""Solves (1 - laplacian) u = f on a periodic cube, and compares u with the exact solution.

An argument names a .npy file to save u in.
"""

import sys

import numpy as np

import repencil as rp

n = 64
fft = rp.Fft((n, n, n))  # Picks the grid and the transport.
x, y, z = (2 * np.pi / n * i for i in fft.field_layout.indices())  # This rank's part.
exact = np.sin(x) * np.cos(2 * y) * np.sin(3 * z)
u = fft.apply((1 + 1 + 4 + 9) * exact, lambda k, c: c / (1 + k[0] ** 2 + k[1] ** 2 + k[2] ** 2))

if len(sys.argv) > 1:
    rp.save_npy(sys.argv[1], fft.field_layout, u)
error = rp.reproducible_norm(fft.field_layout, u - exact) / n**1.5
if rp.Communicator().rank == 0:
    print(f"RMS error {error:.1e}")
sys.exit(0 if error < 1e-14 else 1)
