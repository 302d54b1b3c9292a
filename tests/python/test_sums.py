"""Weights, derivatives and sums, against NumPy on the whole array."""

import numpy as np
import pytest
from arrays import LAST, SHAPE, assert_holds, part_of, random

import repencil as rp


@pytest.mark.parametrize("shape, kinds", [(SHAPE, "rfft"), (SHAPE, "fft,rfft,none"), ((1, 1, 4), "rfft")])
def test_weights_and_parseval_give_the_sum_over_cells(shape, kinds):
    u, v = random((2, *shape)), random((2, *shape), seed=2)
    fft = rp.Fft(shape, kinds=kinds, norm="ortho", fields=2)
    a, b = (fft.forward(part_of(whole, fft.field_layout)) for whole in (u, v))
    weights = fft.hermitian_weights()
    assert weights.size <= max(shape)
    assert rp.Communicator().allreduce((weights * abs(a) ** 2).sum()) == pytest.approx((u * u).sum())
    assert fft.parseval(a, list(b)) == pytest.approx((u * v).sum())
    assert fft.parseval(a[1]) == pytest.approx((u[1] ** 2).sum())


def test_a_shell_spectrum_equals_a_histogram_of_the_full_spectrum():
    whole, sizes = random(), (3.0, 2.0, 5.0)
    fft = rp.Fft(SHAPE)
    spectrum = fft.forward(part_of(whole, fft.field_layout))
    k = np.ix_(*(2 * np.pi * np.fft.fftfreq(n, size / n) for n, size in zip(SHAPE, sizes, strict=True)))
    shells = np.rint(np.sqrt(sum(own**2 for own in k)) / 1.5).astype(int)
    expected = np.bincount(shells.ravel(), abs(np.fft.fftn(whole, norm="ortho")).ravel() ** 2)
    np.testing.assert_allclose(fft.shell_spectrum(spectrum, width=1.5, sizes=sizes), expected)
    np.testing.assert_allclose(fft.shell_spectrum(spectrum, width=1.5, sizes=sizes, count=3), expected[:3])
    with pytest.raises(rp.InvalidArgumentError, match="the second spectrum has dtype"):
        fft.shell_spectrum(spectrum, spectrum.real if LAST else spectrum)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_nyquist_mode_has_no_odd_derivative(dtype):
    x, y, z = np.ix_(*3 * [2 * np.pi / 8 * np.arange(8)])
    fft = rp.Fft((8, 8, 8), dtype)
    u = part_of((np.cos(4 * x) * np.cos(z) + np.sin(x + y)).astype(dtype), fft.field_layout)
    assert fft.derivative(0).shape == (fft.operator_layout.local_shape[0], 1, 1)
    assert_holds(fft.apply(u, fft.derivative(0)), fft.field_layout, np.cos(x + y) + 0 * z)
    second = fft.backward(fft.derivative(-3, 2, np.pi) * fft.forward(u))
    assert_holds(second, fft.field_layout, -64 * np.cos(4 * x) * np.cos(z) - 4 * np.sin(x + y))
    with pytest.raises(rp.InvalidArgumentError, match="axis"):
        fft.derivative(3)


@pytest.mark.parametrize("axes", [0, (-1, 1), (0, 1, 2)])
@pytest.mark.parametrize("replicated", [True, False])
def test_an_axis_sum_equals_numpy(axes, replicated):
    whole, source = random(dtype=complex), rp.Layout.split(SHAPE, ghosts=1)
    expected = np.atleast_1d(whole.sum(axes))
    with rp.AxisSum(source, axes, None if replicated else rp.Layout.split(expected.shape), complex) as plan:
        result = plan.start_forward(part_of(whole, source)).wait()
        assert not replicated or result.shape == expected.shape
        assert_holds(result, plan.output_layout, expected)


@pytest.mark.parametrize("axes", [(), 3, (0, 0)])
def test_one_ranks_wrong_axes_are_named_on_all(axes):
    source = rp.Layout.split(SHAPE)
    with pytest.raises(rp.InvalidArgumentError, match="ax[ie]s"):
        rp.AxisSum(source, axes if LAST else 0)
