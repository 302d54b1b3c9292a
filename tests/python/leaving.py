"""Rank 0 leaves with the status that is given, while its request is in flight."""

import sys
import time

import numpy as np
from mpi4py import MPI

import repencil as rp

status = int(sys.argv[1])
fft = rp.Fft((8, 8), complex)
u = fft.make_field() + 1
if MPI.COMM_WORLD.rank == 0:
    request = fft.start_forward(u)
    sys.exit(status)
if status != 0:
    MPI.COMM_WORLD.recv(source=0)
time.sleep(0.5)
assert np.allclose(fft.forward(u), 0)  # The mean is rank 0's.
print("finished")
