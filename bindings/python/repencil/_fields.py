"""The fields of one call: an array, a list of arrays, or an array that stacks them along a first axis."""

from typing import NamedTuple

from ._errors import InvalidArgumentError
from ._layout import Layout
from ._memory import Array, DType, View, view_of


def views_of(what: str, given: Array, axes: int, written: bool, stream: int) -> list[View]:
    """One for each field, which has that many `axes`."""
    if isinstance(given, list | tuple):
        return [view_of(what, array, written, stream) for array in given]
    view = view_of(what, given, written, stream)
    return view.unstacked() if len(view.shape) == axes + 1 else [view]


def is_stack(views: list[View]) -> bool:
    return isinstance(views[0].owner, View)


def addresses(views: list[View]) -> list[int]:
    return [view.address for view in views]


class Side(NamedTuple):
    """What a plan asks of the arrays at one of its ends."""

    layout: Layout
    dtype: DType
    cuda: bool
    stream: int

    def views(self, what: str, given: Array, written: bool) -> list[View]:
        views = views_of(what, given, len(self.layout.shape), written, self.stream)
        if not views:
            raise InvalidArgumentError(f"{what} has no fields")
        return [self.layout._check(what, view, self.dtype, self.cuda) for view in views]

    def result(self, source: Array, inputs: list[View], count: int) -> Array:
        """`count` new fields, in the form of the `source` whose views are `inputs`, where that has one."""

        def make(like: Array, fields: int | None = None) -> Array:
            return self.layout._result(self.dtype, self.cuda, like, self.stream, fields)

        if isinstance(source, list | tuple):
            arrays = [make(source[0]) for _ in range(count)]
            return arrays[0] if len(arrays) == 1 < len(source) else arrays
        is_stack_of_one = len(inputs) == 1 and is_stack(inputs)
        return make(source, None if count == 1 and not is_stack_of_one else count)
