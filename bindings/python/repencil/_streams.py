"""CUDA streams, and the arrays that work on them still uses."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from . import _core
from ._arguments import integer
from ._memory import View

# The pools of CuPy and PyTorch reuse a dropped array in the order of their own stream, which need not be
# ours. So each array is held until the last call on it has left the stream. They are listed by stream and
# address, the oldest call first.
_held: dict[tuple[int, int], tuple[Callable[[], bool], View]] = {}
_lock = threading.Lock()
_SPARE_BYTES = 256 << 20


class Stream:
    """A stream of CuPy or PyTorch, which this keeps alive, or a cudaStream_t as a number."""

    def __init__(self, given: Any) -> None:
        number = getattr(given, "ptr", getattr(given, "cuda_stream", given))
        self.handle = 0 if number is None else integer("stream", number, 64)
        self._owner = given

    def hold(self, views: Iterable[View]) -> None:
        """Keeps the GPU arrays of a call that was just enqueued, and lets go of those of finished calls."""
        own = {(self.handle, view.address): view for view in views if view.cuda and view.size}
        is_done = _core.mark_stream(self.handle, next(iter(own))[1]) if own else None
        if is_done is None:  # Also in a graph, whose arrays the caller must keep.
            return
        with _lock:
            for key, view in own.items():
                _held.pop(key, None)
                _held[key] = is_done, view
        # A host that ran far ahead would fill the GPU with its temporary arrays.
        release_finished(2 * sum(view.bytes for view in own.values()) + _SPARE_BYTES)


def release_finished(most_bytes: float = float("inf")) -> None:
    """Waits for the oldest calls if their arrays would otherwise take more than that."""
    with _lock:
        excess = sum(view.bytes for _, view in _held.values()) - most_bytes
        for key, (is_done, view) in list(_held.items()):
            while excess > 0 and not is_done():
                time.sleep(0)
            if is_done():
                excess -= view.bytes
                del _held[key]
