"""Draws problems for FFTW-MPI, and writes them as calls.c and calls.f90.in read them."""

import dataclasses
import enum
import itertools
import math
import random
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Type = enum.IntEnum("Type", "DFT R2C C2R R2R TRANSPOSE SIZES_ONLY", start=0)
# The planner to call, such as plan_many_dft, plan_dft or plan_dft_3d.
Form = enum.IntEnum("Form", "MANY ANY_RANK FIXED_RANK", start=0)
# The last two are the serial library's functions; only Fortran has the legacy ones.
Call = enum.IntEnum("Call", "EXECUTE NEW_ARRAYS SERIAL_NEW_ARRAYS LEGACY", start=0)
# The communicator.
Group = enum.IntEnum("Group", "WORLD REVERSED EVEN_AND_ODD", start=0)
Kind = enum.IntEnum(
    "Kind", "R2HC HC2R DHT REDFT00 REDFT01 REDFT10 REDFT11 RODFT00 RODFT01 RODFT10 RODFT11", start=0
)


class Flag(enum.IntFlag):
    DESTROY_INPUT = 1 << 0
    UNALIGNED = 1 << 1
    PRESERVE_INPUT = 1 << 4
    ESTIMATE = 1 << 6
    SCRAMBLED_IN = 1 << 27
    SCRAMBLED_OUT = 1 << 28
    TRANSPOSED_IN = 1 << 29
    TRANSPOSED_OUT = 1 << 30


MOST_AXES = 5


@dataclasses.dataclass(frozen=True)
class Problem:
    type: Type
    n: tuple[int, ...]
    flags: Flag = Flag.ESTIMATE
    sign: int = -1
    kinds: tuple[Kind, ...] = ()
    howmany: int = 1
    input_block: int = 0
    output_block: int = 0
    in_place: bool = False
    form: Form = Form.MANY
    call: Call = Call.EXECUTE
    group: Group = Group.WORLD
    squares_previous: bool = False  # The input is the square of the previous problem's output.
    slack: int = 0  # Real numbers to allocate beyond alloc_local.

    @property
    def is_line(self) -> bool:
        return len(self.n) == 1

    @property
    def input_axis(self) -> int:
        """The axis along which the input is cut."""
        return int(self.type != Type.TRANSPOSE and not self.is_line and Flag.TRANSPOSED_IN in self.flags)

    @property
    def output_axis(self) -> int:
        return int(self.type == Type.TRANSPOSE or (not self.is_line and Flag.TRANSPOSED_OUT in self.flags))

    @property
    def stored(self) -> tuple[int, ...]:
        """The shape that the local_size functions take."""
        n = tuple(max(extent, 1) for extent in self.n)  # FFTW divides by these.
        return (*n[:-1], n[-1] // 2 + 1) if self.type in (Type.R2C, Type.C2R) else n

    @property
    def parts(self) -> int:
        """The real numbers in an element."""
        return 1 if self.type in (Type.R2R, Type.TRANSPOSE) else 2

    @property
    def keeps_input(self) -> bool:
        if self.in_place:
            return False
        destroys = Flag.DESTROY_INPUT in self.flags or self.type == Type.C2R or Kind.HC2R in self.kinds
        return Flag.PRESERVE_INPUT in self.flags or not destroys

    def for_fftw(self) -> "Problem":
        """FFTW overruns alloc_local if an extent is 1, and its serial new-array calls take no MPI plans."""
        whole = 0 if self.type == Type.SIZES_ONLY else self.row(0) * self.stored[0]
        return dataclasses.replace(self, call=min(self.call, Call.NEW_ARRAYS), slack=2 * whole)

    def row(self, axis: int) -> int:
        """The real numbers for each index of the axis that is cut."""
        others = math.prod(self.stored[:axis] + self.stored[axis + 1 :])
        return others * self.howmany * self.parts

    def input(self, generator: np.random.Generator) -> NDArray[np.float64]:
        """The whole input, in the order of the ranks. The padding of real rows is not a number."""
        if self.type == Type.SIZES_ONLY or 0 in self.n:
            return np.zeros(0)
        if self.type not in (Type.R2C, Type.C2R):
            return generator.uniform(-1, 1, math.prod(self.n) * self.howmany * self.parts)
        values = generator.uniform(-1, 1, (*self.n, self.howmany))
        if self.type == Type.C2R:
            values = np.fft.rfftn(values, axes=range(len(self.n)))
            return np.ascontiguousarray(values.swapaxes(0, self.input_axis)).view(np.float64).ravel()
        padded = np.full((*self.n[:-1], 2 * self.stored[-1], self.howmany), np.nan)
        padded[..., : self.n[-1], :] = values
        return (padded if len(self.n) == 2 else padded.swapaxes(0, self.input_axis)).ravel()

    def line(self, offset: int) -> str:
        """The members of `Problem` in calls.c. `offset` is the place of the input in its file."""
        blocks = [[0, 0], [0, 0]]  # For the sizes of the input and of the output: the blocks of axes 0 and 1.
        for side in blocks:
            side[self.output_axis] = self.output_block
            side[self.input_axis] = self.input_block
        blocks[1][self.output_axis] = self.output_block
        lists = [(*items, *[3] * MOST_AXES)[:MOST_AXES] for items in (self.n, self.stored, self.kinds)]
        numbers = [self.type, self.form, self.call, self.group, self.in_place, len(self.n), self.howmany]
        numbers += [self.input_block, self.output_block, self.sign, self.flags, self.parts, self.input_axis]
        numbers += [self.row(self.input_axis), -1 if self.squares_previous else offset, self.slack]
        return " ".join(str(int(number)) for items in (numbers, *lists, *blocks) for number in items)


def draw_one(draw: random.Random, ranks: int) -> Problem:
    def sometimes(chance: float, flag: Flag) -> Flag:
        return flag if draw.random() < chance else Flag(0)

    kind = draw.choice([Type.DFT, Type.DFT, Type.R2C, Type.C2R, Type.R2R, Type.R2R, Type.TRANSPOSE])
    axes = draw.choices([1, 2, 3, 4, 5], [12 if kind == Type.DFT else 1, 8, 8, 3, 1])[0]
    axes = 2 if kind == Type.TRANSPOSE else axes
    longest = [0, draw.choice([40, 3000]), 40, 14, 7, 5][axes]
    flags = Flag.ESTIMATE | sometimes(0.1, Flag.UNALIGNED)
    flags |= draw.choice([Flag(0), Flag(0), Flag.DESTROY_INPUT, Flag.PRESERVE_INPUT])
    if axes > 1:
        flags |= sometimes(0.35, Flag.TRANSPOSED_IN) | sometimes(0.35, Flag.TRANSPOSED_OUT)
    problem = Problem(
        kind,
        tuple(draw.randint(1, longest) for _ in range(axes)),
        flags,
        sign=draw.choice([-1, 1]),
        kinds=tuple(draw.choices(list(Kind), k=axes)) if kind == Type.R2R else (),
        in_place=draw.random() < 0.5,
        form=draw.choice([Form.MANY, *Form]),
        call=draw.choice(list(Call)),
        group=draw.choices(list(Group), [4, 1, 1])[0],
    )
    if problem.form != Form.MANY:
        return problem

    def block(axis: int) -> int:
        """The default, or one that is large enough, or seldom one that is too small."""
        length = problem.stored[axis]
        least = math.ceil(length / ranks)
        return draw.choices([0, draw.randint(least, length + 1), least - 1], [8, 8, 1])[0] if axes > 1 else 0

    return dataclasses.replace(
        problem,
        howmany=draw.choice([1, 2, 3, 7]),
        input_block=block(problem.input_axis),
        output_block=block(problem.output_axis),
    )


def fftw_is_reliable(p: Problem) -> bool:
    """False where FFTW 3.3.10 contradicts its own manual or its own sizes, so that it is no reference."""
    # Given one block for all of axis 1, it tells every rank that it owns that block.
    sides = [(p.input_axis, p.input_block), (p.output_axis, p.output_block)]
    if any(axis == 1 and block >= p.stored[1] for axis, block in sides):
        return False
    if p.type == Type.C2R and p.input_axis == p.output_axis and p.input_block != p.output_block:
        return False
    if p.type == Type.R2R and p.is_line:  # It has plans for these, but not in the blocks of local_size_1d.
        return False
    if 1 not in p.n or p.type in (Type.R2R, Type.TRANSPOSE):
        return True
    # It drops axes of length 1, and then transposes other axes than the first two, or has no plan.
    transposed = p.input_axis or p.output_axis
    return p.n[-1] > 1 and p.n[0] > 1 and not (p.type == Type.DFT and transposed and p.n[1] == 1)


def convolution(line: Problem, draw: random.Random) -> Iterator[Problem]:
    """Convolves a line with itself, through an order that each library chooses."""
    yield dataclasses.replace(line, flags=line.flags | Flag.SCRAMBLED_OUT)
    flags = line.flags | Flag.SCRAMBLED_IN | draw.choices([Flag(0), Flag.SCRAMBLED_OUT], [4, 1])[0]
    yield dataclasses.replace(line, flags=flags, sign=-line.sign, squares_previous=True)


def sizes_only(draw: random.Random) -> Problem:
    """Sizes cost nothing to ask for, so these go up to 2^40."""
    axes = draw.choice([1, 1, 2, 3])
    factors = [2, 2, 2, 3, 3, 4, 5, 5, 7, 10, 11, 13]
    n = tuple(math.prod(draw.choices(factors, k=draw.randint(1, 10 // axes))) for _ in range(axes))
    flags = draw.choice(
        [Flag(0), Flag.SCRAMBLED_IN, Flag.SCRAMBLED_OUT, Flag.SCRAMBLED_IN | Flag.SCRAMBLED_OUT]
    )
    return Problem(Type.SIZES_ONLY, n, flags, sign=draw.choice([-1, 1]), howmany=draw.choice([1, 1, 2, 9]))


# What small drawn problems do not reach: long lines, several tiles, and arguments that describe no array.
CHOSEN = [
    Problem(Type.DFT, (1 << 16,), in_place=True),
    Problem(Type.DFT, (100_000,), sign=1),
    Problem(Type.R2R, (3600,), kinds=(Kind.REDFT10,), howmany=2),  # Up to 5 ranks get equal blocks of this.
    Problem(Type.R2R, (3600,), kinds=(Kind.R2HC,), in_place=True),
    Problem(Type.DFT, (48, 50, 36), Flag.ESTIMATE | Flag.TRANSPOSED_OUT),
    Problem(Type.R2C, (40, 64, 45), in_place=True),
    Problem(Type.C2R, (300, 256), Flag.ESTIMATE | Flag.TRANSPOSED_IN, in_place=True),
    Problem(Type.TRANSPOSE, (257, 300), in_place=True),
    Problem(Type.R2C, (8, 6), Flag(0)),  # FFTW_MEASURE
    Problem(Type.DFT, (8, 6), Flag.ESTIMATE | Flag.SCRAMBLED_OUT),
    Problem(Type.DFT, (0, 6)),
    Problem(Type.R2C, (6, 0)),
    Problem(Type.TRANSPOSE, (4, 0)),
]


def draw_problems(seed: str, ranks: int, count: int) -> list[Problem]:
    draw = random.Random(seed)
    problems = [*CHOSEN, *(sizes_only(draw) for _ in range(count))]
    drawn = filter(fftw_is_reliable, (draw_one(draw, ranks) for _ in itertools.count()))
    for problem in itertools.islice(drawn, count):
        scrambles = problem.type == Type.DFT and problem.is_line and draw.random() < 0.5
        problems += convolution(problem, draw) if scrambles else [problem]
    return problems
