"""Ways to form a dense layer's sums, a block of rows at a time. Each CPU offers those that suit it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellwright_codegen.c_text import Code, plus
from cellwright_codegen.network.stream import Stream
from cellwright_models.arrays import Ints
from cellwright_models.network.fixed_point import wrap32
from cellwright_models.network.program import Dense

INLINED_WEIGHTS = 64
"""A layer this small is inlined, since the call would be much of its cost. Others get the registers to themselves."""
UNROLLED_STAGING = 8


@dataclass(frozen=True)
class Streams:
    words: Stream
    bytes: Stream


@dataclass(frozen=True)
class Inputs:
    """The array that a kernel reads its inputs from."""

    ctype: str
    name: str
    per_term: int = 1
    in_registers: bool = False
    """There are so few that the compiler should keep them, and not fetch them for each block."""
    left: int = 0
    """Entries from `name` to the end, where the last term may be short."""
    aligned: bool = False
    """`name` is on a word boundary."""


@dataclass(frozen=True)
class Kernel:
    """One multiply for each int8 weight. It is the base of the others, and works for every layer."""

    rows: int
    """Rows that share each load of an input."""
    unrolled: int
    """Terms in one turn of the inner loop. Up to twice as many need no loop."""
    instructions_per_weight: float
    instructions_per_input: float = 0
    bytes_per_weight: int = 1

    def suits(self, step: Dense) -> bool:
        return True

    def cost(self, step: Dense) -> float:
        return step.weights.size * self.instructions_per_weight + step.source.size * self.instructions_per_input

    def spare_bits(self, step: Dense) -> int:
        """By how many bits the weights can be raised in the form that they are stored in."""
        return 0

    def stage(self, code: Code, step: Dense) -> Inputs:
        """Bring the inputs into the form that the kernel multiplies."""
        return Inputs(f"{step.source.buffer.dtype}_t", "source")

    def terms(self, step: Dense, weights: Ints) -> Ints:
        """The stored weights, as (rows, terms)."""
        return weights

    def start(self, code: Code, streams: Streams, bias: Ints) -> list[str]:
        """Declare the sums of a block, given its bias as (blocks, rows)."""
        whole = bias.shape[1] == streams.words.widest_load
        texts = streams.words.read(list(bias.T), "cw_load_sums" if whole else "")
        return [code.let("sum", text, "int32_t") for text in texts]

    def add(self, code: Code, streams: Streams, sums: Sequence[str], inputs: Inputs, first: int, terms: Ints) -> None:
        """Add `terms`, given as (terms, rows, ...), whose inputs start at index `first` of `inputs`."""
        for index, weights in enumerate(terms, first):
            x = code.let("x", f"{inputs.name}[{index}]")
            for total, weight in zip(sums, streams.bytes.read(list(weights)), strict=True):
                code.line(f"{total} += {weight} * {x};")

    def finish(self, code: Code, sums: Sequence[str]) -> None:
        """Turn the running sums into the rows' true sums."""


@dataclass(frozen=True)
class Crossed(Kernel):
    """Two int8 products from one 32-bit multiply. See cw_mac_crossed()."""

    bytes_per_weight: int = 2
    mac: str = "cw_mac_crossed"
    fetched: int = 0
    """Inputs that the CPU's cw_fetch<n>() loads at once, if it has one."""
    kept_inputs: int = 0
    """Inputs that there are registers to spare for."""

    def suits(self, step: Dense) -> bool:
        # Two products of -128 and -128 would overflow the upper half.
        return step.source.buffer.dtype == "int8" and step.weights.min() > -128

    def stage(self, code: Code, step: Dense) -> Inputs:
        size = step.source.size
        code.line(f"int32_t pairs[{(size + 1) // 2}];")
        if size // 2 <= UNROLLED_STAGING:
            for i in range(size // 2):
                code.line(f"pairs[{i}] = source[{2 * i}] + source[{2 * i + 1}] * 65536;")
        else:
            with code.block(f"for (int i = 0; i < {size // 2}; ++i)"):
                code.line("pairs[i] = source[2 * i] + source[2 * i + 1] * 65536;")
        if size % 2:
            code.line(f"pairs[{size // 2}] = source[{size - 1}];")
        return Inputs("int32_t", "pairs", in_registers=size <= self.kept_inputs)

    def terms(self, step: Dense, weights: Ints) -> Ints:
        even = np.pad(weights, ((0, 0), (0, weights.shape[1] % 2)))
        return wrap32(even[:, 1::2] + (even[:, 0::2] << 16))

    def fetch(self, code: Code, inputs: Inputs, first: int, count: int) -> list[str]:
        if count != self.fetched or inputs.in_registers:
            return [code.let("x", f"{inputs.name}[{first + i}]") for i in range(count)]
        words = code.let("x", f"cw_fetch{count}({plus(inputs.name, first)})", "const cw_words")
        return [f"{words}.{member}" for member in "ab"[:count]]

    def add(self, code: Code, streams: Streams, sums: Sequence[str], inputs: Inputs, first: int, terms: Ints) -> None:
        fetched, widest = max(self.fetched, 1), streams.words.widest_load
        # A lone row takes more terms at a time, so that its loads of weights are full.
        together = max(fetched, widest if len(sums) == 1 else 0)
        for start in range(0, len(terms), together):
            group = terms[start : start + together]
            xs = [
                x
                for i in range(0, len(group), fetched)
                for x in self.fetch(code, inputs, first + start + i, min(fetched, len(group) - i))
            ]
            work = [
                (total, x, each)
                for x, row in zip(xs, group, strict=True)
                for total, each in zip(sums, row, strict=True)
            ]
            batch = widest or len(work)
            for part in (work[i : i + batch] for i in range(0, len(work), batch)):
                for (total, x, _), weight in zip(part, streams.words.read([each[2] for each in part]), strict=True):
                    code.line(f"{total} = {self.mac}({total}, {x}, {weight});")


@dataclass(frozen=True)
class Words(Crossed):
    """A whole word for each weight, which has the layer's scale multiplied in."""

    mac: str = "cw_mac"

    def stage(self, code: Code, step: Dense) -> Inputs:
        code.line("const int32_t only[] = {source[0]};")
        return Inputs("int32_t", "only")

    def terms(self, step: Dense, weights: Ints) -> Ints:
        return weights
