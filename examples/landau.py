"""Landau damping: the Vlasov-Poisson equations in 2+2 dimensions, by Strang splitting with spectral shifts.

At wave number 0.5, theory says that the electric field decays at the rate 0.153.
"""

import sys

import numpy as np

import repencil as rp

nx, nv, k0, v_max, dt = 8, 32, 0.5, 6.0, 0.125
dx, dv = 2 * np.pi / k0 / nx, 2 * v_max / nv
layout = rp.Layout.split((nx, nx, nv, nv))  # The axes are x, y, vx and vy.
in_space = rp.Fft(layout, kinds="fft,rfft,none,none")
in_velocity = rp.Fft(layout, kinds="none,none,fft,rfft")
over_velocity = rp.AxisSum(layout, (2, 3))  # Every rank gets the whole density.

i, j, a, b = layout.indices()
maxwellian = np.exp(-((a * dv - v_max) ** 2 + (b * dv - v_max) ** 2) / 2) / (2 * np.pi)
f = (1 + 1e-3 * (np.cos(k0 * dx * i) + np.cos(k0 * dx * j))) * maxwellian

# Along an axis that is not transformed, the wave number is the index.
kx, ky, a, b = in_space.local_wave_numbers(in_space.operator_layout)
drift = np.exp(-1j * dt * k0 * (kx * (a * dv - v_max) + ky * (b * dv - v_max)))
i, j, ka, kb = in_velocity.local_wave_numbers(in_velocity.operator_layout)
k = k0 * np.array(np.meshgrid(*2 * [np.fft.fftfreq(nx, 1 / nx)], indexing="ij"))
gauss = 1j * k / np.maximum(k[0] ** 2 + k[1] ** 2, k0**2)  # From the electrons' density to the field.

amplitudes = []
for _ in range(160):
    in_space.apply(f, drift, f)
    density = dv**2 * over_velocity.forward(f)
    ex, ey = np.fft.ifft2(gauss * np.fft.fft2(density)).real
    in_velocity.apply(f, np.exp(1j * dt * np.pi / v_max * (ka * ex[i, j] + kb * ey[i, j])), f)
    amplitudes.append(np.sqrt(np.mean(ex**2 + ey**2)))

# The field oscillates, so the rate is that of its peaks. The first still holds modes that decay faster.
log = np.log(amplitudes)
peaks = 1 + np.flatnonzero((log[1:-1] > log[:-2]) & (log[1:-1] > log[2:]))[1:]
rate = np.polyfit(dt * peaks, log[peaks], 1)[0]
if rp.Communicator().rank == 0:
    print(f"rate {rate:.4f}")
sys.exit(0 if abs(rate + 0.1534) < 1e-3 else 1)
