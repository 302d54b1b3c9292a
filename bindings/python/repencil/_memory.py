"""Sees the arrays of NumPy, CuPy and PyTorch as addresses, and addresses as such arrays, with no copy."""

import importlib
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._errors import InvalidArgumentError

# A NumPy array, or anything with __dlpack__.
Array: TypeAlias = Any
DType: TypeAlias = np.dtype[Any]

_LEGACY_STREAM = 1  # DLPack's name for the null stream.
_SCALARS = {"f4": 1, "c8": 1, "f8": 2, "c16": 2, "i4": 3, "u4": 3, "i8": 4, "u8": 4}
_SCALARS |= {"i1": 5, "u1": 5, "i2": 6, "u2": 6}


def dense_strides(shape: Sequence[int], itemsize: int) -> tuple[int, ...]:
    return tuple(itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class View(NamedTuple):
    """Strides are in bytes, and `owner` keeps the memory alive."""

    address: int
    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    cuda: bool
    owner: object

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.size * self.dtype.itemsize

    def has_strides(self, strides: Sequence[int]) -> bool:
        return self.size == 0 or all(
            extent == 1 or own == other
            for extent, own, other in zip(self.shape, self.strides, strides, strict=True)
        )

    def require_contiguous(self, what: str) -> "View":
        if not self.has_strides(dense_strides(self.shape, self.dtype.itemsize)):
            raise InvalidArgumentError(
                f"{what} must be C-contiguous, but has shape {self.shape} and strides {self.strides}"
            )
        return self

    def require_place(self, what: str, cuda: bool) -> "View":
        if self.size and self.cuda != cuda:
            places = ("host", "CUDA")
            raise InvalidArgumentError(
                f"{what} is in {places[self.cuda]} memory, not in {places[cuda]} memory"
            )
        return self

    def unstacked(self) -> list["View"]:
        """One for each index along the first axis. Their owner is this view."""
        starts = (self.address + field * self.strides[0] for field in range(self.shape[0]))
        return [
            View(start, self.dtype, self.shape[1:], self.strides[1:], self.cuda, self) for start in starts
        ]

    def array(self, xp: str | None = None) -> Array:
        """As an array of the module `xp`; by default NumPy's or CuPy's."""
        interface = {
            "version": 3,
            "data": (self.address if self.size else 0, False),
            "typestr": self.dtype.str,
            "shape": self.shape,
            "strides": self.strides,
        }
        holder = _Holder(self.owner)
        if self.cuda:
            holder.__dict__["__cuda_array_interface__"] = interface
            return on_gpu(holder, xp)
        holder.__dict__["__array_interface__"] = interface
        array = np.asarray(holder).view(self.dtype) if self.size else np.zeros(self.shape, self.dtype)
        return array if xp in (None, "numpy") else importlib.import_module(str(xp)).from_dlpack(array)


class _Holder:
    def __init__(self, owner: object) -> None:
        self.owner = owner


def on_gpu(source: object, xp: str | None) -> Array:
    """An array of the module `xp`, by default CuPy. It is a copy only if `source` is in host memory."""
    module = importlib.import_module(xp or "cupy")
    return module.as_tensor(source, device="cuda") if xp == "torch" else module.asarray(source)


def module_of(array: Array) -> str | None:
    """The `xp` for a result that is made for this input."""
    return "torch" if any(kind.__module__ == "torch" for kind in type(array).__mro__) else None


def dtype_of(given: Any) -> DType:
    """Also from a dtype of PyTorch."""
    dtype = np.dtype(str(given).removeprefix("torch.") if type(given).__module__ == "torch" else given)
    if dtype.hasobject or not dtype.isnative or dtype.itemsize == 0 or dtype.subdtype:
        raise InvalidArgumentError(f"dtype {dtype} is not plain data in this machine's byte order")
    return dtype


def element_of(dtype: DType) -> _core.Element:
    scalar = _SCALARS.get(dtype.str[1:], 0)
    return _core.Element(dtype.itemsize, scalar, scalar != 0 and dtype.kind == "c")


def view_of(what: str, array: Array, written: bool, stream: int = 0) -> View:
    """A GPU array's producer makes `stream` wait for the work that it has queued."""
    if isinstance(array, np.ndarray):
        view = View(array.ctypes.data, dtype_of(array.dtype), array.shape, array.strides, False, array)
        writable = array.flags.writeable
    elif hasattr(array, "__dlpack__"):
        view, writable = _from_dlpack(what, array, stream)
    else:
        raise InvalidArgumentError(
            f"{what} must be a NumPy array or offer DLPack, not {type(array).__name__}"
        )
    if written and not writable:
        raise InvalidArgumentError(f"{what} is read-only")
    if view.size and view.address % view.dtype.alignment:
        raise InvalidArgumentError(f"{what} is not aligned for {view.dtype}")
    return view


def from_pool(size: int, xp: str | None, zeroed: bool, stream: int) -> View:
    """GPU bytes for `stream`, from the module's own pool: cudaMalloc and cudaFree would stall the GPU."""
    module = importlib.import_module(xp or "cupy")
    place = {"device": "cuda"} if xp == "torch" else {}
    block = (module.zeros if zeroed else module.empty)(max(size, 1), dtype=module.uint8, **place)
    return view_of("the result", block, True, stream)


def _from_dlpack(what: str, array: Array, stream: int) -> tuple[View, bool]:
    cuda = _core.is_cuda(int(array.__dlpack_device__()[0]))
    if cuda is None:
        raise InvalidArgumentError(f"{what} is neither in host nor in CUDA memory")
    ordering = (stream or _LEGACY_STREAM) if cuda else None
    try:
        capsule = array.__dlpack__(stream=ordering, max_version=(1, 0))
    except TypeError:  # Before DLPack 1.0.
        capsule = array.__dlpack__(stream=ordering)
    address, kind, bits, shape, strides, writable = _core.describe(capsule)
    if not kind or bits < 8:
        raise InvalidArgumentError(
            f"{what} has dtype {getattr(array, 'dtype', 'of its own')}, which NumPy lacks"
        )
    dtype = np.dtype(f"{kind}{bits // 8}")
    in_bytes = tuple(stride * dtype.itemsize for stride in strides) or dense_strides(shape, dtype.itemsize)
    return View(address, dtype, tuple(shape), in_bytes, cuda, (array, capsule)), writable
