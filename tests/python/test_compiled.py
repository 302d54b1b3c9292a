"""Operators that Numba compiles, against NumPy and SciPy. Each compilation takes a few tenths of a second."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.fft
from arrays import LAST, SHAPE, WORLD, assert_holds, part_of, random

import repencil as rp

numba = pytest.importorskip("numba")


@rp.compiled
def mix(k, u, scale, table):
    return scale * u[0] * k[0] + u[1] * k[2], table[int(k[1]), 1] * u[0], 0


@rp.compiled
def refuse_negative(k, u):
    if u.real < 0:
        raise ValueError
    return 2 * u


def mixed(k, u, scale, table):
    return np.array([scale * u[0] * k[0] + u[1] * k[2], table[k[1], 1] * u[0], 0 * u[0]])


# Rows that are shorter than a batch of cells, and longer.
@pytest.mark.parametrize("shape", [SHAPE, (3, 4, 700)])
def test_a_function_of_modes_goes_from_two_fields_to_three(shape):
    whole, table = random((2, *shape)), random((shape[1], 2))
    spectra = np.fft.rfftn(whole, axes=(1, 2, 3))
    own = rp.Layout.split(spectra.shape[1:], ghosts=1, order="F")
    fft = rp.Fft(shape, fields=3, threads=2, spectrum=own)
    for scale in (0.5, 2.0):
        expected = mixed(fft.global_wave_numbers(), spectra, scale, table)
        operator = mix.bind(scale).bind(table)
        assert_holds(fft.forward(part_of(whole, fft.field_layout), operator=operator), own, expected)
    assert len(mix._loops) == 1


def test_a_function_of_cells_sees_their_indices():
    whole, table = random((2, *SHAPE), np.float32), random((6, 2))
    fft = rp.Fft(SHAPE, np.float32, fields=3)
    result = fft.product(fft.forward(part_of(whole, fft.field_layout)), mix.bind(3, table))
    expected = mixed(np.ix_(*map(np.arange, SHAPE)), whole, 3, table)
    assert_holds(result, fft.spectrum_layout, np.fft.rfftn(expected, axes=(1, 2, 3)))


@pytest.mark.parametrize("storage", [{}, {"ghosts": 1, "order": "F"}, {"strides": (200, 20, 2)}])
def test_each_mode_changes_a_stored_spectrum(storage):
    whole = np.abs(random((7, 6, 5))) + 0j
    layout = rp.Layout.split(whole.shape, **storage)
    fft = rp.Fft(SHAPE, spectrum=layout)
    assert_holds(fft.each_mode(part_of(whole, layout), refuse_negative), layout, 2 * whole)
    stack = fft.each_mode(part_of(np.array([whole, 2 * whole]), layout), lambda k, c: (k[0] * c[1], c[0]))
    assert_holds(stack, layout, [2 * fft.global_wave_numbers()[0] * whole, whole])
    with pytest.raises(rp.OperatorError, match="raised"):
        fft.each_mode(part_of(-whole, layout), refuse_negative)
    with pytest.raises(rp.InvalidArgumentError, match="takes a function"):
        fft.each_mode(stack, 2.0)


@rp.compiled(lines=True)
def solve(k, c, shift):
    """(shift + k^2 + 2) x[i] - x[i - 1] - x[i + 1] = c[i], with zeros beyond the ends."""
    points, lines = c.shape
    pivots = np.empty((points, lines))
    for j in range(lines):
        pivots[0, j] = 1 / (shift + k[1][j] ** 2 + k[2][j] ** 2 + 2)
        c[0, j] *= pivots[0, j]
    for i in range(1, points):
        for j in range(lines):
            pivots[i, j] = 1 / (shift + k[1][j] ** 2 + k[2][j] ** 2 + 2 - pivots[i - 1, j])
            c[i, j] = (c[i, j] + c[i - 1, j]) * pivots[i, j]
    for i in range(points - 2, -1, -1):
        for j in range(lines):
            c[i, j] += pivots[i, j] * c[i + 1, j]


# Tiles that are one dense batch of lines, and tiles whose lines are copied.
@pytest.mark.parametrize("shape", [(7, 1, 32), (7, 6, 37), (7, 3, 300)])
def test_a_function_of_lines_solves_tridiagonal_systems(shape):
    whole = random(shape)
    fft = rp.Fft(whole.shape, kinds="none,dct2,dct2", line_axis=0)
    # The sine transform makes the same matrix diagonal.
    i, ky, kz = np.ix_(*map(np.arange, whole.shape))
    eigenvalues = 0.5 + ky**2 + kz**2 + 2 - 2 * np.cos(np.pi * (i + 1) / 8)
    spectrum = scipy.fft.dst(scipy.fft.dctn(whole, axes=(1, 2)), 1, axis=0) / eigenvalues
    expected = scipy.fft.idctn(scipy.fft.idst(spectrum, 1, axis=0), axes=(1, 2))
    assert_holds(fft.apply(part_of(whole, fft.field_layout), solve.bind(0.5)), fft.field_layout, expected)


def test_a_function_of_lines_sees_all_fields():
    @rp.compiled(lines=True)
    def difference(k, c):
        for i in range(1, c.shape[1]):
            for j in range(c.shape[2]):
                c[1, i, j] = c[0, i, j] - c[0, i - 1, j]

    whole = random()
    fft = rp.Fft(SHAPE, kinds="fft,rfft,none", line_axis=2, fields=2)
    result = fft.apply(part_of(whole, fft.field_layout), difference, outputs=2)
    assert_holds(result, fft.field_layout, [whole, np.diff(whole, prepend=whole[..., :1])])


def test_a_stack_of_one_is_a_tuple_and_a_division_by_zero_is_named():
    whole, fft = random(), rp.Fft(SHAPE)
    stack = part_of(whole[None], fft.field_layout)
    assert_holds(fft.apply(stack, rp.compiled(lambda k, c: 2 * c[0])), fft.field_layout, [2 * whole])
    with pytest.raises(rp.OperatorError, match="by zero"):
        fft.apply(stack[0], rp.compiled(lambda k, c: c / k[0]))


def test_a_cfunc_is_an_operator():
    tile_type = np.dtype(rp.Tile)

    @numba.cfunc("intc(voidptr, voidptr)")
    def count_modes(pointer, context):
        tile = numba.carray(pointer, 1, tile_type)[0]
        numba.carray(context, 1, np.int64)[0] += tile.shape[0] * tile.shape[1] * tile.shape[2]
        return 0

    fft, count = rp.Fft(SHAPE), np.zeros(1, np.int64)
    fft.apply(fft.make_field(), rp.CFunction(count_modes, count))
    assert WORLD.allreduce(count[0]) == 7 * 6 * 5


def test_an_exception_in_compiled_code_reaches_all_ranks():
    fft = rp.Fft(SHAPE)
    u = fft.make_field() - 1
    with pytest.raises(rp.OperatorError, match="the compiled function raised"):
        fft.apply(u, refuse_negative, u)
    assert (u == -1).all()


@pytest.mark.parametrize(
    "operator, message",
    [
        (rp.compiled(lambda k, u: k[3] * u), "index out of range"),
        (rp.compiled(lambda k, u: None), "must return a number"),
        (rp.compiled(lambda k, u: 1j * u), "that float64 can hold"),
        (rp.compiled(lambda k, u, scale: u), "bind.*'scale'"),
        (solve, "line_axis"),
        (mix.bind(1, np.ones((4, 4))[:, ::2]), "bound argument 1 must be"),
    ],
)
def test_one_ranks_faulty_function_is_named_on_all(operator, message):
    fft = rp.Fft(SHAPE, kinds="dct2")
    with pytest.raises(rp.InvalidArgumentError, match=message):
        fft.apply(fft.make_field(), operator if LAST else lambda k, c: c)


@pytest.mark.skipif(WORLD.size > 1, reason="this needs one rank")
def test_numba_is_optional():
    program = "import sys; sys.modules['numba'] = None; import repencil; repencil.compiled(abs)"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert "UnavailableError: compiled operators need Numba" in result.stderr
