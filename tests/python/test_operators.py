"""Calls with operators, products and padding, against NumPy on the whole array."""

import ctypes

import numpy as np
import pytest
from arrays import LAST, SHAPE, WORLD, assert_holds, part_of, random

import repencil as rp

AXES = (-3, -2, -1)
K = np.ix_(np.fft.fftfreq(7, 1 / 7), np.fft.fftfreq(6, 1 / 6), np.fft.fftfreq(9, 1 / 9))
OPERATOR = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.POINTER(rp.Tile), ctypes.c_void_p)


def forward(whole):
    return np.fft.fftn(whole, axes=AXES)


def backward(spectrum):
    return np.fft.ifftn(spectrum, axes=AXES)


@pytest.fixture(scope="module")
def fft():
    with rp.Fft(SHAPE, complex, fields=4, threads=2, tile_bytes=2048) as plan:
        yield plan


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_result_has_the_form_of_the_input(fft, count):
    whole = random((count, *SHAPE), complex)
    stack = part_of(whole, fft.field_layout)
    for source in (stack, list(stack), stack[::-1].copy()[::-1]):
        spectra = fft.forward(source)
        assert type(spectra) is type(source)
        assert_holds(spectra, fft.spectrum_layout, forward(whole))
    out = fft.make_field(fields=count)
    assert fft.backward(list(spectra), out) is out
    assert_holds(out, fft.field_layout, whole)


def test_ranks_that_own_nothing_take_stacks_and_multipliers():
    whole = random((2, 1, 1, 4))
    fft = rp.Fft((1, 1, 4), fields=2, kinds="none,none,rfft")
    result = fft.apply(part_of(whole, fft.field_layout), [2.0, 3 + 0 * fft.local_wave_numbers()[0]])
    assert_holds(result, fft.field_layout, [2 * whole[0], 3 * whole[1]])


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize(
    "factor",
    [
        lambda k: 1j * k[0],
        lambda k: k[1] ** 2,
        lambda k: (k[2] + 0.5).ravel(),
        lambda k: (k[1] + 1j * k[2])[0],
        lambda k: (k[0] + 1j * k[1] - k[2]).imag,
        lambda k: np.asfortranarray(k[0] * k[1] + 2.0 * k[2]),
        lambda k: (1.0 * k[0])[::-1].copy()[::-1],
        lambda k: np.broadcast_arrays(*k)[2],
        lambda k: k[0] > 0,
        lambda k: 2 - 1j,
    ],
)
def test_a_multiplier_broadcasts(dtype, factor):
    whole = random(dtype=dtype)
    fft = rp.Fft(SHAPE, dtype)
    u, own = part_of(whole, fft.field_layout), factor(fft.local_wave_numbers())
    assert_holds(fft.apply(u, own), fft.field_layout, backward(factor(K) * forward(whole)))
    assert_holds(fft.forward(u, operator=own), fft.spectrum_layout, factor(K) * forward(whole))
    assert_holds(
        fft.backward(fft.forward(u), operator=own), fft.field_layout, backward(factor(K) * forward(whole))
    )


def test_a_gradient_and_a_divergence(fft):
    whole = random(dtype=complex)
    u, k = part_of(whole, fft.field_layout), fft.local_wave_numbers()
    expected = [backward(1j * own * forward(whole)) for own in K]
    for operator in ([1j * own for own in k], 1j * np.array(np.broadcast_arrays(*k))):
        assert_holds(fft.apply(u, operator), fft.field_layout, expected)
    gradient = fft.apply(u, lambda k, c: [1j * own * c for own in k], outputs=3)
    assert_holds(gradient, fft.field_layout, expected)
    for source in (gradient, list(gradient)):
        divergence = fft.forward(source, operator=lambda k, c: 1j * sum(map(np.multiply, k, c)), outputs=1)
        assert_holds(divergence, fft.spectrum_layout, -sum(own**2 for own in K) * forward(whole))


def test_a_product_has_operators_at_both_ends(fft):
    whole = random((2, *SHAPE), complex)
    spectra = part_of(forward(whole), fft.spectrum_layout)
    field = whole[0] * backward(K[0] * forward(whole[1])) + np.arange(6)[:, None] * whole[1]
    arguments = {"before": lambda k, c: (c[0], c[1], k[0] * c[1]), "inputs": 3, "outputs": 1}
    k = fft.local_wave_numbers()
    result = fft.product(spectra, lambda i, u: u[0] * u[2] + i[1] * u[1], after=[k[1], k[2]], **arguments)
    assert_holds(result, fft.spectrum_layout, [K[1] * forward(field), K[2] * forward(field)])


def test_a_product_is_dealiased():
    fft = rp.Fft((12, 12), norm="forward", modes=(8, 8))
    x, y = (2 * np.pi / 12 * i for i in fft.field_layout.indices())
    spectrum = fft.forward(np.cos(3 * x) + np.cos(y))
    # The square's cos 6x is dropped. On 8 points it would come back as cos 2x.
    expected = np.zeros((8, 5), complex)
    expected[0, 0], expected[0, 2], expected[[3, -3], 1] = 1, 0.25, 0.5
    assert_holds(fft.product(spectrum, lambda i, u: u * u, spectrum), fft.spectrum_layout, expected)


def test_the_multiplier_of_a_product_may_have_the_fields_ghosts():
    whole, potential = random(), random(seed=2)
    layout = rp.Layout.split(SHAPE, ghosts=1, order="F")
    fft = rp.Fft(layout)
    spectrum = part_of(np.fft.rfftn(whole), fft.spectrum_layout)
    for factors in (part_of(potential, layout), potential[layout.slices]):
        assert_holds(fft.product(spectrum, factors), fft.spectrum_layout, np.fft.rfftn(whole * potential))


def test_lengths_continue_the_field_with_zeros():
    whole, lengths = random(), (14, 6, 16)
    fft = rp.Fft(SHAPE, lengths=lengths)
    u, expected = part_of(whole, fft.field_layout), np.fft.rfftn(whole, lengths, AXES)
    assert_holds(fft.forward(u), fft.spectrum_layout, expected)
    shifted = fft.apply(u, np.exp(-2j * np.pi * 2 / 14 * fft.local_wave_numbers()[0]))
    assert_holds(shifted, fft.field_layout, np.concatenate([0 * whole[:2], whole[:-2]]))
    assert len(rp.preview(SHAPE, ranks=WORLD.size, lengths=lengths)["report"]["stages"]) == len(
        fft.report()["stages"]
    )


def test_axes_stay_whole_and_pencils_cut_two():
    fft = rp.Fft((3, 4, 4, 4), kinds="none,fft,fft,rfft", whole_axes=-4)
    assert fft.field_layout.local_shape[0] == fft.spectrum_layout.local_shape[0] == 3
    slabs, pencils = (rp.preview((16, 16, 16), ranks=4, pencils=flag) for flag in (False, True))
    assert len(pencils["report"]["stages"]) == len(slabs["report"]["stages"]) + 1


@OPERATOR
def scale_by_context(pointer, context):
    tile = pointer.contents
    shape, strides = (tile.fields, *tile.shape[:3]), (tile.field_stride, *tile.strides[:3])
    first = np.frombuffer((ctypes.c_double * 2).from_address(tile.values), complex)
    values = np.lib.stride_tricks.as_strided(first, shape, 16 * np.array(strides))
    k = np.array((ctypes.c_int64 * tile.shape[2]).from_address(tile.wave_numbers[2]))
    values *= k * tile.transformed[2] * (ctypes.c_double.from_address(context).value if context else 1)
    return 0


def test_a_c_function_gets_the_tile_and_its_context(fft):
    whole = random(dtype=complex)
    address, three = ctypes.cast(scale_by_context, ctypes.c_void_p), ctypes.c_double(3)
    for operator, factor in [
        (scale_by_context, 1),
        (address, 1),
        (rp.CFunction(address.value, np.array([2.0])), 2),
        (rp.CFunction(scale_by_context, three), 3),
        (rp.CFunction(scale_by_context, ctypes.pointer(three)), 3),
        (rp.CFunction(scale_by_context, ctypes.addressof(three)), 3),
    ]:
        result = fft.forward(part_of(whole, fft.field_layout), operator=operator)
        assert_holds(result, fft.spectrum_layout, factor * K[2] * forward(whole))


@pytest.mark.parametrize(
    "operator, message",
    [
        (OPERATOR(lambda tile, context: 7), "returned 7"),
        (lambda k, c: (c, c, c), "returned 3 fields, not 2"),
        (lambda k, c: np.array([c, c, c]), "returned 3 fields, not 2"),
        (lambda k, c: None, "must return its 2 results"),
    ],
)
def test_one_ranks_failing_operator_is_named_on_all(fft, operator, message):
    with pytest.raises(rp.OperatorError, match=message):
        fft.apply(fft.make_field(), operator if LAST else lambda k, c: (c, c), outputs=2)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda fft, u, v: fft.apply(u, lambda k, c: c[0]), "needs all of these axes"),
        (lambda fft, u, v: fft.apply(u, lambda k, c: c.sum()), r"returned shape \(\)"),
        (lambda fft, u, v: fft.apply(u, lambda k, c: (c[0],) * 3, outputs=3), "needs all of these axes"),
        (lambda fft, u, v: fft.apply(v, lambda k, c: c.sum(0)), "1 fields, not 2; pass outputs=1"),
        (lambda fft, u, v: fft.product(fft.forward(v), lambda i, a: a[0] * a[1]), "pass outputs=1"),
        (
            lambda fft, u, v: fft.product(fft.forward(u), 2.0, before=lambda k, c: (c, c)),
            "before .* inputs=2",
        ),
        (lambda fft, u, v: fft.product(fft.forward(u), 2.0, after=lambda k, c: (c, c)), "after .* out of 2"),
    ],
)
def test_a_result_of_the_wrong_shape_is_not_broadcast(fft, call, message):
    with pytest.raises(rp.OperatorError, match=message):
        call(fft, fft.make_field(), fft.make_field(fields=2))


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("form", [np.asarray, list])
def test_a_list_or_stack_has_a_field_axis_at_any_count(fft, form, count):
    whole = random((count, *SHAPE), complex)
    spectra = form(part_of(forward(whole), fft.spectrum_layout))

    def total(k, c):
        return c.sum(0)

    for operator, after in [(total, None), ([1.0] * count, total)]:
        out = fft.product(spectra, operator, fft.make_spectrum(), after=after)
        assert_holds(out, fft.spectrum_layout, forward(whole.sum(0)))
    out = fft.apply(form(part_of(whole, fft.field_layout)), total, fft.make_field())
    assert_holds(out, fft.field_layout, whole.sum(0))


def test_results_that_release_0_1_broadcast_still_are():
    whole = random(dtype=complex)
    one, two = (rp.Fft(SHAPE, complex, kinds="none,fft,fft", line_axis=0, fields=n) for n in (1, 2))
    layout = one.field_layout
    u = part_of(whole, layout)
    assert_holds(one.apply([u], lambda k, c: c.cumsum(0)), layout, [whole.cumsum(0)])
    assert_holds(one.apply(u, lambda k, c: c.mean(0)), layout, whole.mean(0) + 0 * whole)
    assert not one.apply(u, lambda k, c: np.float64(0)).any()
    assert_holds(one.apply(u, lambda k, c: np.ones(c.shape[2])), layout, np.fft.ifft2(1 + 0 * whole))
    assert_holds(one.apply(u, lambda k, c: [2 * row for row in c]), layout, 2 * whole)
    assert_holds(one.apply(u, lambda k, c: k[1]), layout, np.fft.ifft2(K[1] + 0 * whole))
    assert_holds(two.apply([u, u], lambda k, c: c.sum(0)), layout, [2 * whole] * 2)
    assert not two.apply(u, lambda k, c: 0, outputs=2).any()


def test_a_misplaced_argument_is_named(fft):
    with pytest.raises(rp.InvalidArgumentError, match="pass fields=3"):
        fft.make_field(3)
    with pytest.raises(rp.InvalidArgumentError, match="size must be one real number"):
        fft.derivative(0, size=(1, 1, 1))
    if WORLD.size > 1:
        with pytest.raises(rp.InvalidArgumentError, match="layout.slices"):
            fft.forward(random(dtype=complex))


def test_one_size_serves_all_axes(fft):
    spectrum = part_of(random(dtype=complex), fft.spectrum_layout)
    np.testing.assert_allclose(*(fft.shell_spectrum(spectrum, sizes=one) for one in (1.0, (1, 1, 1))))


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda fft, u, s: fft.apply(u, np.ones(2)), r"shape \(2,\), which does not broadcast"),
        (lambda fft, u, s: fft.apply(u, np.ones((1,) * 5)), "does not broadcast"),
        (lambda fft, u, s: fft.apply(u, np.array(["a"])), "not of numbers"),
        (lambda fft, u, s: fft.apply(u, []), "empty"),
        (lambda fft, u, s: fft.apply([], 2.0), "the input has no fields"),
        (lambda fft, u, s: fft.apply(u, None), "no operator"),
        (lambda fft, u, s: fft.apply(u, 2), "a factor or an address"),
        (lambda fft, u, s: fft.apply(u, rp.CFunction(0)), "null"),
        (lambda fft, u, s: fft.apply(u, ctypes.CFUNCTYPE(None)(print)), "a tile and a context"),
        (lambda fft, u, s: fft.apply(u, [1.0, 2.0], outputs=3), "gives 2 fields, not 3"),
        (lambda fft, u, s: fft.apply(u, 2.0, u, outputs=2), "outputs is 2, but out has 1"),
        (lambda fft, u, s: fft.apply(u, 2.0, outputs=0), "at least 1"),
        (lambda fft, u, s: fft.apply(u, 2.0, outputs=10**9), "the plan has fields=4"),
        (lambda fft, u, s: fft.product(s, 2.0, inputs=2), "has 1 fields, but inputs is 2; .* before="),
        (lambda fft, u, s: fft.product(s, 2.0, s, outputs=2), "gives 2 fields, but out has 1; .* after="),
        (lambda fft, u, s: fft.product(u.real, 2.0), "takes spectra"),
        (lambda fft, u, s: fft.apply(u, u, lambda k, c: c), "are swapped"),
        (lambda fft, u, s: fft.forward(u, lambda k, c: c), "are swapped"),
        (lambda fft, u, s: fft.backward(s, 2.0), "are swapped"),
    ],
)
def test_one_ranks_wrong_operator_is_named_on_all(fft, call, message):
    u, spectrum = fft.make_field(), fft.make_spectrum()
    with pytest.raises(rp.InvalidArgumentError, match=message):
        if LAST:
            call(fft, u, spectrum)
        elif "product" in call.__code__.co_names:
            fft.product(spectrum, 2.0)
        elif "forward" in call.__code__.co_names:
            fft.forward(u)
        elif "backward" in call.__code__.co_names:
            fft.backward(spectrum)
        else:
            fft.apply(u, 2.0)


def test_a_real_field_refuses_a_complex_multiplier():
    fft = rp.Fft(SHAPE)
    with pytest.raises(rp.InvalidArgumentError, match="a real field takes a real multiplier"):
        fft.product(fft.make_spectrum(), 1j)
