"""Multipliers, which broadcast against a rank's box as in NumPy."""

import numpy as np

from . import _core
from ._errors import InvalidArgumentError
from ._fields import Side, views_of
from ._memory import Array, DType, View, element_of


def multipliers_of(given: Array, side: Side, layout_name: str) -> tuple[_core.Operator, list[View]]:
    """From one multiplier, a list or a stack. The views hold the factors, one for each multiplier."""
    if type(given) is int:
        raise InvalidArgumentError(
            f"the operator {given} could be a factor or an address; pass a float or an rp.CFunction"
        )
    listed = isinstance(given, list | tuple)
    arrays = [_converted(side, one) for one in given] if listed else _converted(side, given)
    views = views_of("the multiplier", arrays, len(side.layout.shape), False, side.stream)
    if not views:
        raise InvalidArgumentError("the list of multipliers is empty")
    return _core.Operator.multipliers([_broadcast(side, layout_name, view) for view in views]), views


def _dtype_for(side: Side, kind: str) -> DType:
    real = np.finfo(side.dtype).dtype
    return np.result_type(real, np.complex64) if kind == "c" else real


def _converted(side: Side, given: Array) -> Array:
    """A number or a NumPy array in the plan's precision. A copy holds each repeated value only once."""
    if not isinstance(given, np.ndarray | np.generic | int | float | complex):
        return given
    array = np.asarray(given)
    if array.dtype.kind not in "biufc":
        raise InvalidArgumentError(f"the multiplier has dtype {array.dtype}, which is not of numbers")
    dtype = _dtype_for(side, array.dtype.kind)
    if array.dtype == dtype and all(step >= 0 and step % dtype.itemsize == 0 for step in array.strides):
        return array
    distinct = array[(..., *(slice(None if step else 1) for step in array.strides))]
    return np.broadcast_to(distinct.astype(dtype), array.shape)


def _broadcast(side: Side, name: str, view: View) -> tuple[int, _core.Element, list[int]]:
    """The address of the factor for this rank's first cell, its type, and the strides from there."""
    layout, dtype = side.layout, _dtype_for(side, view.dtype.kind)
    box = tuple(b - a for a, b in zip(layout.lower, layout.upper, strict=True))
    if view.dtype != dtype:
        raise InvalidArgumentError(f"the multiplier has dtype {view.dtype}, but must have {dtype}")
    if 0 in box:
        return 0, element_of(dtype), [0] * len(box)
    view.require_place("the multiplier", side.cuda)
    if view.shape == layout.local_shape:
        skipped = sum(width * step for width, step in zip(layout.ghosts, view.strides, strict=True))
        view = view._replace(address=view.address + skipped, shape=box)
    missing = len(box) - len(view.shape)
    shape, strides = (1,) * missing + view.shape, (0,) * missing + view.strides
    if missing < 0 or any(own not in (1, wanted) for own, wanted in zip(shape, box, strict=True)):
        raise InvalidArgumentError(
            f"the multiplier has shape {view.shape}, which does not broadcast to this rank's {box} in {name}"
        )
    steps = [step // dtype.itemsize if extent > 1 else 0 for extent, step in zip(shape, strides, strict=True)]
    return view.address, element_of(dtype), steps
