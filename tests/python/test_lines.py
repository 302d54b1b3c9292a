"""One line that is spread over the ranks, and the kinds that keep a periodic spectrum real."""

import numpy as np
import pytest
import scipy.fft
from arrays import WORLD, assert_holds, part_of, random

import repencil as rp


def halfcomplex(line: np.ndarray, norm: str) -> np.ndarray:
    half = scipy.fft.rfft(line, norm=norm)
    return np.concatenate([half.real, half.imag[..., (line.shape[-1] - 1) // 2 : 0 : -1]], axis=-1)


@pytest.mark.parametrize("norm", ["backward", "forward", "ortho"])
@pytest.mark.parametrize("length", [9, 10])
def test_the_real_periodic_kinds_are_parts_of_scipys_spectrum(length: int, norm: str) -> None:
    whole = random((4, length))
    modes = scipy.fft.fft(whole, norm=norm)
    opposite = {"backward": "forward", "forward": "backward", "ortho": "ortho"}[norm]
    for kind, field, spectrum in [
        ("r2hc", whole, halfcomplex(whole, norm)),
        ("hc2r", halfcomplex(whole, opposite), whole),
        ("dht", whole, modes.real - modes.imag),
    ]:
        with rp.Fft(whole.shape, kinds=["none", kind], norm=norm) as fft:
            assert fft.spectrum_dtype == np.float64
            assert_holds(fft.forward(part_of(field, fft.field_layout)), fft.spectrum_layout, spectrum)
            assert_holds(fft.backward(part_of(spectrum, fft.spectrum_layout)), fft.field_layout, field)


@pytest.mark.parametrize("kind", ["r2hc", "dht"])
def test_a_real_periodic_spectrum_has_sums_and_even_derivatives(kind: str) -> None:
    whole = random((7, 10))
    k = np.fft.fftfreq(10, 1 / 10)
    fft = rp.Fft(whole.shape, kinds=kind)
    u = part_of(whole, fft.field_layout)
    assert np.array_equal(fft.global_wave_numbers()[1].ravel(), k)
    assert fft.parseval(fft.forward(u)) == pytest.approx(np.sum(whole**2))
    curvature = scipy.fft.ifft(-(k**2) * scipy.fft.fft(whole)).real
    assert_holds(fft.apply(u, fft.derivative(1, 2)), fft.field_layout, curvature)
    with pytest.raises(rp.InvalidArgumentError, match="odd order"):
        fft.derivative(1)


@pytest.mark.parametrize("scrambled_spectrum", [False, True])
@pytest.mark.parametrize("scrambled_field", [False, True])
@pytest.mark.parametrize("length, dtype", [(360, complex), (360, float), (315, float)])
def test_a_line_equals_scipy_in_every_order(
    length: int, dtype: type, scrambled_field: bool, scrambled_spectrum: bool
) -> None:
    whole = random((length,), dtype)
    modes = scipy.fft.fft(whole)
    fft = rp.Fft(length, dtype, scrambled_field=scrambled_field, scrambled_spectrum=scrambled_spectrum)
    (cells,), (k,) = fft.local_field_indices(), fft.local_wave_numbers()
    order = np.arange(length).reshape(18 if length == 360 else 15, -1).ravel("F" if scrambled_field else "C")
    assert np.array_equal(cells, order[fft.field_layout.slices])
    assert np.array_equal(k, fft.global_wave_numbers()[0][fft.spectrum_layout.slices])
    assert 0 < len(k) < 2 * fft.spectrum_layout.shape[0] / WORLD.size

    spectrum = fft.forward(whole[cells])
    np.testing.assert_allclose(spectrum, modes[k], rtol=0, atol=1e-12)
    energy = WORLD.allreduce(np.sum(fft.hermitian_weights() * np.abs(spectrum) ** 2)) / length
    assert energy == pytest.approx(np.sum(np.abs(whole) ** 2))
    curvature = scipy.fft.ifft(-(np.fft.fftfreq(length, 1 / length) ** 2) * modes)
    for operator in (fft.derivative(0, 2), lambda k, values: -(k[0] ** 2) * values):
        np.testing.assert_allclose(fft.apply(whole[cells], operator), curvature[cells], rtol=0, atol=1e-9)


def test_unscrambled_indices_are_those_of_the_layout() -> None:
    fft = rp.Fft((7, 6, 9))
    assert all(map(np.array_equal, fft.local_field_indices(), fft.field_layout.indices()))


def test_a_preview_of_a_long_line_saves_a_stage_for_a_scrambled_end() -> None:
    def stages(**flags: bool) -> int:
        return len(rp.preview(2**40, complex, ranks=64, **flags)["report"]["stages"])

    assert stages(scrambled_field=True) == stages(scrambled_spectrum=True) == stages() - 1


def test_only_a_line_can_be_scrambled() -> None:
    with pytest.raises(rp.InvalidArgumentError, match="scrambled"):
        rp.Fft((6, 6), scrambled_spectrum=True)
    with pytest.raises(rp.InvalidArgumentError, match="scrambled_field takes True or False"):
        rp.Fft(36, scrambled_field="yes")
