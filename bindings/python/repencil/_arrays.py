"""Collective calls on a whole distributed array: files, scatter and gather, and reproducible sums."""

import os
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._arguments import Comm, integer, mpi, options_of, together
from ._errors import InvalidArgumentError
from ._layout import Layout, layout_of
from ._memory import Array, DType, View, element_of, view_of
from ._streams import Stream

Path: TypeAlias = str | bytes | os.PathLike[str]


class NpyInfo(NamedTuple):
    shape: tuple[int, ...]
    dtype: DType
    fortran_order: bool


def _name(path: Path) -> bytes:
    name = os.fsencode(path)
    if b"\0" in name:
        raise InvalidArgumentError(f"the path {path!r} holds a null character")
    return name


def _on_host(what: str, array: Array, layout: Layout, written: bool = False) -> View:
    view = view_of(what, array, written)
    return layout_of("layout", layout)._check(what, view, view.dtype, False)


def _move_npy(comm: Comm, save: bool, path: Path, layout: Layout, array: Array, dtype: DTypeLike) -> Array:
    with together(comm, "save_npy" if save else "load_npy") as handle:
        if array is None and not save:
            array = layout_of("layout", layout).zeros(dtype)
        name, view = _name(path), _on_host("the array", array, layout, not save)
        if view.dtype.name not in ("float32", "float64", "complex64", "complex128", "int32", "int64"):
            raise InvalidArgumentError(
                f"files take floats and signed integers of 32 or 64 bits, not {view.dtype}"
            )
    _core.move_npy(handle, save, name, layout._own, element_of(view.dtype), view.address)
    return array


def npy_info(path: Path, *, comm: Comm = None) -> NpyInfo:
    return _info(comm, "npy_info", path)


def _info(comm: Comm, call: str, path: Path) -> NpyInfo:
    with together(comm, call) as handle:
        name = _name(path)
    shape, dtype, fortran_order = _core.npy_info(handle, name)
    return NpyInfo(tuple(shape), np.dtype(dtype), fortran_order)


def load_npy(path: Path, layout: Layout, out: Array = None, *, comm: Comm = None) -> Array:
    """Fills the owned cells of `out`, or of a new array of the file's dtype or the nearest that loads."""
    stored = _info(comm, "load_npy", path).dtype.newbyteorder("=")
    nearest = {"float16": "float32", "complex256": "complex128"}.get(stored.name, "float64")
    kept = stored.name in ("float32", "complex64", "complex128", "int32", "int64")
    return _move_npy(comm, False, path, layout, out, stored if kept else nearest)


def save_npy(path: Path, layout: Layout, array: Array, *, comm: Comm = None) -> None:
    """Writes the owned cells. The file is replaced in one step, or else left as it was."""
    _move_npy(comm, True, path, layout, array, float)


def _move_whole(
    comm: Comm, gather: bool, whole: Array, layout: Layout, part: Array, root: int, options: dict[str, Any]
) -> Array:
    with together(comm, "gather_array" if gather else "scatter_array", options) as handle:
        stream = Stream(options.pop("stream", None))
        view = view_of("the part", part, not gather, stream.handle)
        layout_of("layout", layout)._check("the part", view, view.dtype, view.cuda)
        device = "cuda" if view.cuda else "cpu"
        settings = options_of({"device": device, **options}, stream.handle)
        views, address, root = [view], 0, integer("root", root)
        if mpi().Comm.f2py(handle).rank == root:
            everything = Layout(layout.shape, 0, layout.shape)
            if whole is None and gather:
                whole = everything._result(view.dtype, view.cuda, part, stream.handle)
            held = view_of("the whole array", whole, gather, stream.handle)
            address = everything._check("the whole array", held, view.dtype, view.cuda).address
            views.append(held)
    _core.move_whole(
        handle, gather, element_of(view.dtype), address, layout._own, view.address, root, settings
    )
    stream.hold(views)
    return whole


def scatter_array(
    whole: Array, layout: Layout, out: Array, root: int = 0, *, comm: Comm = None, **options: Any
) -> Array:
    """Fills the owned cells of `out` from the root's `whole`, which is in C order."""
    _move_whole(comm, False, whole, layout, out, root, options)
    return out


def gather_array(
    layout: Layout, part: Array, root: int = 0, *, out: Array = None, comm: Comm = None, **options: Any
) -> Array:
    """The whole array on the root; the other ranks get `out` back."""
    return _move_whole(comm, True, out, layout, part, root, options)


def _measure(comm: Comm, measure: int, layout: Layout, a: Array, b: Array) -> Any:
    with together(comm, "reproducible_sum, _dot or _norm") as handle:
        first = _on_host("the array", a, layout)
        second = layout._check("the second array", view_of("the second array", b, False), first.dtype, False)
    result = _core.reproducible(
        handle, measure, element_of(first.dtype), layout._own, first.address, second.address
    )
    return first.dtype.type(result if first.dtype.kind == "c" else result.real)


def reproducible_sum(layout: Layout, a: Array, *, comm: Comm = None) -> Any:
    """The exact sum of the owned cells of all ranks, rounded once: the same bits for any decomposition."""
    return _measure(comm, 0, layout, a, a)


def reproducible_dot(layout: Layout, a: Array, b: Array, *, comm: Comm = None) -> Any:
    """As numpy.vdot, and the same bits for any decomposition."""
    return _measure(comm, 1, layout, a, b)


def reproducible_norm(layout: Layout, a: Array, *, comm: Comm = None) -> Any:
    """The Euclidean norm, and the same bits for any decomposition."""
    return _measure(comm, 2, layout, a, a).real
