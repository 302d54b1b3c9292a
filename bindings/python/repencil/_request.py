"""Calls in flight."""

import atexit
import sys
from collections.abc import Callable
from typing import Any

from . import _core
from ._errors import Error

# The library and other ranks still use these requests' arrays. Holding them here makes it irrelevant when a
# rank collects its garbage.
_in_flight: set["Request"] = set()


class Request:
    """A call in flight. Leave its arrays alone until `test` has returned true or `wait` has returned."""

    def __init__(self, call: _core.Request | _core.Call, result: Callable[[], Any], keep: object) -> None:
        self._call = call
        self._make_result = result
        self._keep = keep
        self._result: Any = None
        self._error: Error | None = None
        _in_flight.add(self)

    def _advance(self, wait: bool = False) -> bool:
        if self not in _in_flight:
            return True
        try:
            if wait:
                self._call.wait()
            elif not self._call.test():
                return False
            self._result = self._make_result()
        except Error as error:
            self._error = error
        _in_flight.discard(self)
        self._keep = None
        self._make_result = lambda: None  # It may hold the arrays too.
        return True

    def test(self) -> bool:
        """Whether the call is complete. Raises its error."""
        done = self._advance()
        if self._error is not None:
            raise self._error
        return done

    def wait(self) -> Any:
        """Returns what the blocking call would have, or raises its error."""
        self._advance(wait=True)
        self.test()
        return self._result


def release_finished_collectives() -> None:
    """Lets go of those that nobody waited for. A plan's is kept: it must be busy alike on all ranks."""
    for request in list(_in_flight):
        if isinstance(request._call, _core.Call):
            request._advance()


@atexit.register
def _finish_all() -> None:
    # After an uncaught exception the other ranks may never make their part of the call.
    if not hasattr(sys, "last_value"):
        for request in list(_in_flight):
            request._advance(wait=True)
