"""GPUs, trace ranges and what this machine offers."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import _core
from ._arguments import Comm, handle_of


def select_gpu(comm: Comm = None) -> int:
    """Makes a GPU current by this rank's place on its node, and returns its number. Collective."""
    return _core.select_gpu(handle_of(comm))


@contextmanager
def trace_range(message: str, colour: int = 0x999999) -> Iterator[None]:
    """Marks a block, or a function that it decorates, in Nsight Systems and in the trace file."""
    _core.push_range(message, colour)
    try:
        yield
    finally:
        _core.pop_range()


def system_info() -> dict[str, Any]:
    """What `repencil info` prints: version, MPI, instruction sets, devices and transports."""
    return dict(json.loads(_core.system_info()))
