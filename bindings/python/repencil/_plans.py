"""Transforms, redistributions and halo exchanges."""

import json
import weakref
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._arguments import Comm, Ints, flag, integer, integers, options_of, together
from ._errors import Callback, Checks, InvalidArgumentError
from ._layout import Layout, layout_of
from ._memory import Array, DType, View, dtype_of, element_of, view_of
from ._request import InFlight, Request
from ._streams import Stream, release_finished

WaveNumbers: TypeAlias = tuple[NDArray[np.int64], ...]
_Side: TypeAlias = tuple[Layout, DType]
_Self = TypeVar("_Self", bound="Plan")
_FUNCTION, _REAL_MULTIPLIER, _COMPLEX_MULTIPLIER, _EXPRESSION = range(4)


class Plan:
    """What Fft, Redistribution and Halo have in common.

    Creating, running and closing a plan are collective. Dropping one is not, so it is safe at any time.
    A plan of several `fields` takes a list wherever an array is named.
    """

    def _create(
        self, comm: Comm, options: dict[str, Any], describe: Callable[[], tuple[_core.Problem, DType, DType]]
    ) -> None:
        with together(comm, "plan creation", options) as handle:
            self._stream = Stream(options.pop("stream", None))
            progress = options.pop("tune_progress", None)
            settings = options_of(options, self._stream.handle)
            problem, input_dtype, output_dtype = describe()
        with Callback(progress or (lambda done: None)) as callback:
            self._own = _core.Plan(handle, problem, settings, callback)
        self._cuda = settings.cuda()
        self.input_layout, self.output_layout, self._operator_layout = map(Layout._of, self._own.layouts())
        self._sides: tuple[_Side, _Side] = (
            (self.input_layout, input_dtype),
            (self.output_layout, output_dtype),
        )
        # Weak, since a finished call would keep its result alive.
        self._latest: tuple[weakref.ref[InFlight], weakref.ref[Request]] | None = None

    def _finish_latest(self, only_if_dropped: bool = True) -> None:
        if self._latest is None:
            return
        own, request = self._latest[0](), self._latest[1]()
        if own is not None and (request is None or not only_if_dropped):
            own.advance(wait=True)

    @property
    def device(self) -> str:
        return "cuda" if self._cuda else "cpu"

    def report(self) -> dict[str, Any]:
        """This rank's account: the choice, the tuner's trials, stages, times and bytes. Not collective."""
        return dict(json.loads(self._own.report()))

    def allocate(self, layout: Layout, dtype: DTypeLike = float, *, xp: Any = None) -> Array:
        """As `Layout.zeros`, in the memory that this plan's transport is fastest with. Collective."""
        size = 0
        with Checks() as checks:
            own = dtype_of(dtype)
            size = layout_of("layout", layout)._bytes(own)
        self._finish_latest()
        memory = self._own.allocate(size, checks.fault)
        return layout._at(memory.address(), own, self._cuda, memory).array(getattr(xp, "__name__", xp))

    def close(self) -> None:
        """Finishes any call in flight, and frees all that the plan holds. Its arrays stay valid."""
        self._finish_latest(only_if_dropped=False)
        self._own.close()
        if self._cuda:
            release_finished()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        if kind is None:  # An exception may be this rank's alone, and then no other would follow.
            self.close()

    def _views(self, what: str, given: Array, side: _Side, written: bool) -> list[View]:
        layout, dtype = side
        return [
            layout._check(what, view_of(what, array, written, self._stream.handle), dtype, self._cuda)
            for array in (given if isinstance(given, list | tuple) else [given])
        ]

    def _output_for(self, source: Array, side: _Side) -> Array:
        if isinstance(source, list | tuple):
            return [self._output_for(array, side) for array in source]
        return side[0]._result(side[1], self._cuda, source, self._stream.handle)

    def _start(self, backward: bool, source: Array, out: Array, halo: bool = False) -> Request:
        inputs: list[View] = []
        outputs: list[View] = []
        with Checks() as checks:
            inputs = self._views("the array" if halo else "the input", source, self._sides[backward], halo)
            if out is None:
                out = self._output_for(source, self._sides[not backward])
            outputs = inputs if halo else self._views("the output", out, self._sides[not backward], True)
        self._finish_latest()
        call = self._own.start(backward, _addresses(inputs), _addresses(outputs), checks.fault)
        stream = self._stream

        def result() -> Array:
            stream.hold(inputs + outputs)
            return out

        own = InFlight(call, result, self._own)
        request = Request(own)
        self._latest = weakref.ref(own), weakref.ref(request)
        return request


def _addresses(views: list[View]) -> list[int]:
    return [view.address for view in views]


class _Reversible(Plan):
    def forward(self, source: Array, out: Array = None) -> Array:
        """Returns `out`, which is allocated if left out. `source` is kept, unless it is also `out`."""
        return self.start_forward(source, out).wait()

    def backward(self, source: Array, out: Array = None) -> Array:
        return self.start_backward(source, out).wait()

    def start_forward(self, source: Array, out: Array = None) -> Request:
        return self._start(False, source, out)

    def start_backward(self, source: Array, out: Array = None) -> Request:
        return self._start(True, source, out)


class Redistribution(_Reversible):
    """Moves an array of any plain dtype from one layout to another."""

    def __init__(
        self,
        source: Layout,
        target: Layout,
        dtype: DTypeLike = float,
        *,
        comm: Comm = None,
        fields: int = 1,
        **options: Any,
    ) -> None:
        def describe() -> tuple[_core.Problem, DType, DType]:
            own = dtype_of(dtype)
            layouts = layout_of("source", source)._own, layout_of("target", target)._own
            return _core.redistribution(element_of(own), *layouts, integer("fields", fields)), own, own

        self._create(comm, options, describe)


class Halo(Plan):
    """Exchanges the ghost cells of a layout. `periodic` is one flag for all axes, or one for each."""

    def __init__(
        self,
        layout: Layout,
        dtype: DTypeLike = float,
        *,
        comm: Comm = None,
        periodic: bool | Iterable[bool] = False,
        corners: bool = True,
        fields: int = 1,
        **options: Any,
    ) -> None:
        def describe() -> tuple[_core.Problem, DType, DType]:
            own, ghosted = dtype_of(dtype), layout_of("layout", layout)._own
            flags = [int(flag("periodic", one)) for one in np.atleast_1d(np.asarray(periodic)).tolist()]
            return (
                _core.halo(
                    element_of(own), ghosted, flags, flag("corners", corners), integer("fields", fields)
                ),
                own,
                own,
            )

        self._create(comm, options, describe)

    def fill(self, array: Array) -> Array:
        """Copies each owner's value into the ghosts that mirror it."""
        return self.start_fill(array).wait()

    def accumulate(self, array: Array) -> Array:
        """Adds each ghost into the cell that it mirrors."""
        return self.start_accumulate(array).wait()

    def start_fill(self, array: Array) -> Request:
        return self._start(False, array, array, halo=True)

    def start_accumulate(self, array: Array) -> Request:
        return self._start(True, array, array, halo=True)


def _fft_problem(
    field: Ints | Layout,
    dtype: DTypeLike,
    kinds: str | Iterable[str] | None,
    norm: str | None,
    grid: Iterable[int] | None,
    spectrum: Layout | None,
    modes: Iterable[int] | None,
    fields: int,
    line_axis: int | None,
) -> tuple[_core.Problem, DType, DType]:
    """With the dtypes of the field and the spectrum."""
    if hasattr(field, "py2f"):
        raise InvalidArgumentError("the shape comes first; pass the communicator as comm=")
    own = dtype_of(dtype)
    if own.char not in "fdFD":
        raise InvalidArgumentError(f"a transform takes float32, float64 or their complex types, not {own}")
    listed = kinds.split(",") if isinstance(kinds, str) else () if kinds is None else kinds
    names = [str(kind).strip().lower() for kind in listed]
    result = np.result_type(own, np.complex64) if not names or "rfft" in names else own
    shape = list(field.shape) if isinstance(field, Layout) else integers("shape", field)
    line = None if line_axis is None else integer("line_axis", line_axis)
    problem = _core.fft(
        element_of(own),
        element_of(result),
        shape,
        field._own if isinstance(field, Layout) else None,
        names,
        "backward" if norm is None else str(norm),
        integers("grid", grid),
        None if spectrum is None else layout_of("spectrum", spectrum)._own,
        integers("modes", modes),
        integer("fields", fields),
        line + len(shape) if line is not None and -len(shape) <= line < 0 else line,
    )
    return problem, own, result


def preview(
    shape: Ints,
    dtype: DTypeLike = float,
    *,
    ranks: int,
    kinds: str | Iterable[str] | None = None,
    norm: str | None = None,
    grid: Iterable[int] | None = None,
    modes: Iterable[int] | None = None,
    fields: int = 1,
    line_axis: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """What such an Fft would do on that many ranks: rank 0's "report", and each stage's "decompositions".

    It needs no MPI and allocates no workspace.
    """
    problem, _, _ = _fft_problem(shape, dtype, kinds, norm, grid, None, modes, fields, line_axis)
    return dict(json.loads(_core.preview(problem, integer("ranks", ranks), options_of(options, 0))))


class Fft(_Reversible):
    """Fourier, cosine and sine transforms, with the results of scipy.fft.

    `field` is a shape, which the plan splits, or the caller's own Layout; `dtype` is the field's. `kinds` has
    one name for all axes or one for each, and is by default "rfft" for a real field and else "fft".
    """

    def __init__(
        self,
        field: Ints | Layout,
        dtype: DTypeLike = float,
        *,
        comm: Comm = None,
        kinds: str | Iterable[str] | None = None,
        norm: str | None = None,
        grid: Iterable[int] | None = None,
        spectrum: Layout | None = None,
        modes: Iterable[int] | None = None,
        fields: int = 1,
        line_axis: int | None = None,
        **options: Any,
    ) -> None:
        def describe() -> tuple[_core.Problem, DType, DType]:
            return _fft_problem(field, dtype, kinds, norm, grid, spectrum, modes, fields, line_axis)

        self._create(comm, options, describe)
        (self.field_layout, self.field_dtype), (self.spectrum_layout, self.spectrum_dtype) = self._sides
        self.operator_layout = self._operator_layout

    def make_field(self, xp: Any = None) -> Array:
        """This rank's part, zeroed, on the plan's device; see `Layout.zeros`. Not collective."""
        return self.field_layout.zeros(self.field_dtype, device=self.device, xp=xp)

    def make_spectrum(self, xp: Any = None) -> Array:
        return self.spectrum_layout.zeros(self.spectrum_dtype, device=self.device, xp=xp)

    @cached_property
    def _numbers(self) -> list[NDArray[np.int64]]:
        axes = range(len(self.spectrum_layout.shape))
        return [np.array(self._own.wave_numbers(axis), np.int64) for axis in axes]

    def _numbers_in(self, slices: Iterable[slice]) -> WaveNumbers:
        return np.ix_(*(numbers[part].copy() for numbers, part in zip(self._numbers, slices, strict=True)))

    def global_wave_numbers(self) -> WaveNumbers:
        """As `local_wave_numbers`, but for the whole spectrum."""
        return self._numbers_in(slice(None) for _ in self._numbers)

    def wave_numbers(self, layout: Layout | None = None) -> WaveNumbers:
        """The same as `local_wave_numbers`."""
        return self.local_wave_numbers(layout)

    def local_wave_numbers(self, layout: Layout | None = None) -> WaveNumbers:
        """For each axis, those of this rank's spectrum, as NumPy arrays that broadcast against it.

        They are signed as in numpy.fft.fftfreq for "fft", and else the index. For a multiplier, pass
        `operator_layout`.
        """
        own = self.spectrum_layout if layout is None else layout_of("layout", layout)
        if own.shape != self.spectrum_layout.shape:
            raise InvalidArgumentError(f"the layout has shape {own.shape}, which is not the spectrum's")
        return self._numbers_in(own.slices)

    def apply(
        self, source: Array, operator: Callable[[WaveNumbers, Any], Any] | str | Array, out: Array = None
    ) -> Array:
        """Forward, `operator`, backward, without storing the spectrum. The operator is one of:

        - a function of a tile's wave numbers and values, which changes the values or returns new ones; with
          several fields, they have those as a first axis;
        - a real or complex array in `operator_layout` to multiply by;
        - for a GPU plan, an expression in CUDA C++.
        """

        def on_tile(address: int, shape: list[int], strides: list[int], lower: list[int]) -> None:
            in_bytes = tuple(stride * self.spectrum_dtype.itemsize for stride in strides)
            tile = View(address, self.spectrum_dtype, tuple(shape), in_bytes, False, None).array()
            if len(inputs) == 1:
                tile = tile[0]
            values = tile.copy("K")  # The function may keep it, but the tile's memory is soon reused.
            k = self._numbers_in(slice(a, a + n) for a, n in zip(lower, shape[1:], strict=True))
            result = function(k, values)
            np.copyto(tile, values if result is None else result)

        inputs: list[View] = []
        outputs: list[View] = []
        function: Any = operator
        form, factors, expression = _FUNCTION, [], ""
        with Checks() as checks:
            inputs = self._views("the input", source, self._sides[0], False)
            if out is None:
                out = self._output_for(source, self._sides[0])
            outputs = self._views("the output", out, self._sides[0], True)
            if isinstance(operator, str):
                form, expression = _EXPRESSION, operator
            elif not callable(operator):
                view = view_of("the multiplier", operator, False, self._stream.handle)
                real = np.finfo(self.spectrum_dtype).dtype
                dtype = self.spectrum_dtype if view.dtype.kind == "c" else real
                factors = [self.operator_layout._check("the multiplier", view, dtype, self._cuda)]
                form = _REAL_MULTIPLIER if dtype == real else _COMPLEX_MULTIPLIER
        self._finish_latest()
        with Callback(on_tile) as callback:
            multiplier = factors[0].address if factors else 0
            self._own.apply(
                _addresses(inputs), _addresses(outputs), checks.fault, form, callback, multiplier, expression
            )
        self._stream.hold(inputs + outputs + factors)
        return out
