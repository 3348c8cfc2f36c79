"""Cortex-M4 and other cores with the DSP extension: two products in each SMLAD, and a rounding high multiply."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cellwright_codegen.c_text import Code, plus
from cellwright_codegen.network.cpus.cortex_m3 import CortexM3
from cellwright_codegen.network.cpus.portable import Multiply, raised
from cellwright_codegen.network.kernels import INLINED_WEIGHTS, UNROLLED_STAGING, Crossed, Inputs, Kernel, Streams
from cellwright_codegen.network.ranges import sum_bounds
from cellwright_models.arrays import Ints
from cellwright_models.network.fixed_point import wrap32
from cellwright_models.network.program import Dense

FARTHEST_FETCH = 1020
"""Bytes that LDRD can reach from its base."""


def _halves(lower: Ints, upper: Ints) -> Ints:
    return wrap32((lower & 0xFFFF) | (upper << 16))


def _just_computed(step: Dense) -> bool:
    """A few values from the layer before are still in registers, and are best paired from there."""
    return step.source.buffer.role == "scratch" and step.source.size < 8 and step.weights.size <= INLINED_WEIGHTS


def _paired(step: Dense) -> bool:
    """16-bit inputs on a word boundary are pairs as they lie."""
    source = step.source
    aligned = source.buffer.role in ("input", "scratch") and source.start % 2 == source.stride % 2 == 0
    return source.buffer.dtype == "int16" and aligned and source.size >= 8


def _widen(code: Code, source: Inputs, first: int, by_word: bool) -> list[str]:
    """The pairs for terms `first` and the next, which cover four inputs, or fewer at the end."""
    start, count = 2 * first, min(4, source.left - 2 * first)
    values = [f"{source.name}[{start + i}]" for i in range(count)]
    if source.ctype == "int8_t" and count == 4:
        if by_word:
            word = code.let("bytes", f"cw_word({plus(source.name, start)})")
            return [f"cw_even_bytes({word})", f"cw_odd_bytes({word})"]
        values[1:3] = values[2], values[1]

    def pair(i: int) -> str:
        if i + 1 == count:
            return values[i]
        if by_word and source.ctype == "int16_t":
            return f"cw_word({plus(source.name, start + i)})"
        return f"cw_halves({values[i]}, {values[i + 1]})"

    return [pair(i) for i in range(0, count, 2)]


@dataclass(frozen=True)
class Dual(Crossed):
    """Weights are widened to 16 bits ahead of time, so each word goes straight into an SMLAD."""

    mac: str = "cw_smlad"
    fetched: int = 2
    kept_inputs: int = 6

    def suits(self, step: Dense) -> bool:
        return True

    def spare_bits(self, step: Dense) -> int:
        return 8

    def stage(self, code: Code, step: Dense) -> Inputs:
        """With one block of rows each input is used once, so it is widened as it is read."""
        size, source = step.source.size, Inputs(f"{step.source.buffer.dtype}_t", "source", 2, left=step.source.size)
        if _paired(step):
            return replace(source, aligned=True)
        if len(step.bias) <= self.rows and not _just_computed(step):
            return source
        code.line(f"int32_t pairs[{(size + 1) // 2}];")
        # Four inputs make two pairs. Long inputs take a loop of eight at a turn.
        looped = 0 if size <= 4 * UNROLLED_STAGING else size - size % 8
        if looped:
            with code.block(f"for (int i = 0; i < {looped // 2}; i += 4)"):
                rest = replace(source, name=code.let("rest", "source + 2 * i", f"const {source.ctype} *const"))
                for i, pair in enumerate(self.fetch(code, rest, 0, 2) + self.fetch(code, rest, 2, 2)):
                    code.line(f"pairs[{plus('i', i)}] = {pair};")
        for first in range(looped // 2, (size + 1) // 2, 2):
            for i, pair in enumerate(_widen(code, source, first, by_word=not _just_computed(step)), first):
                code.line(f"pairs[{i}] = {pair};")
        return Inputs("int32_t", "pairs", in_registers=size <= self.kept_inputs)

    def fetch(self, code: Code, inputs: Inputs, first: int, count: int) -> list[str]:
        if inputs.per_term == 1:
            return super().fetch(code, inputs, first, count)
        if inputs.aligned and count == 2 and 2 * first + 4 <= min(inputs.left, FARTHEST_FETCH // 2):
            words = code.let("x", f"CW_FETCH2_AT({inputs.name}, {4 * first})", "const cw_words")
            return [f"{words}.a", f"{words}.b"]
        return [code.let("x", pair) for pair in _widen(code, inputs, first, by_word=True)]

    def terms(self, step: Dense, weights: Ints) -> Ints:
        size = weights.shape[1]
        order = np.arange(size + size % 2)
        if step.source.buffer.dtype == "int8":
            # SXTB16 pairs each input with the next but one.
            order[: size - size % 4] = order[: size - size % 4].reshape(-1, 4)[:, [0, 2, 1, 3]].ravel()
        even = np.pad(weights, ((0, 0), (0, size % 2)))[:, order]
        return _halves(even[:, 0::2], even[:, 1::2])


@dataclass(frozen=True)
class Quad(Dual):
    """One byte for each weight: a word holds a pair for each of two rows, and SXTB16 takes them apart."""

    bytes_per_weight: int = 1

    def spare_bits(self, step: Dense) -> int:
        return 0

    def add(self, code: Code, streams: Streams, sums: Sequence[str], inputs: Inputs, first: int, terms: Ints) -> None:
        for start in range(0, len(terms), self.fetched):
            group = terms[start : start + self.fetched]
            xs = self.fetch(code, inputs, first + start, len(group))
            work = [
                (x, sums[row : row + 2], each[row : row + 2])
                for x, each in zip(xs, group, strict=True)
                for row in range(0, len(sums), 2)
            ]
            words = streams.words.read([self.pack(*pair) for _, _, pair in work])
            for (x, totals, _), word in zip(work, words, strict=True):
                for total, weights in zip(totals, self.unpack(word, len(totals)), strict=True):
                    code.line(f"{total} = cw_smlad({total}, {x}, {weights});")

    def pack(self, first: Ints, second: Ints | None = None) -> Ints:
        return first if second is None else wrap32((first & 0x00FF00FF) << 8 | second & 0x00FF00FF)

    def unpack(self, word: str, rows: int) -> list[str]:
        return [word] if rows == 1 else [f"cw_odd_bytes({word})", f"cw_even_bytes({word})"]


@dataclass(frozen=True)
class Stacked(Quad):
    """Saves one SXTB16: the whole word gives 256 times the first row's sum plus the second's, which is known."""

    def suits(self, step: Dense) -> bool:
        low, high = sum_bounds(step)
        return step.weights.min() > -128 and bool(257 * np.maximum(-low, high).max() < 2**31)

    def start(self, code: Code, streams: Streams, bias: Ints) -> list[str]:
        stacked, paired = bias.copy(), bias.shape[1] - bias.shape[1] % 2
        stacked[:, 0:paired:2] = 256 * bias[:, 0:paired:2] + bias[:, 1:paired:2]
        return super().start(code, streams, stacked)

    def pack(self, first: Ints, second: Ints | None = None) -> Ints:
        if second is None:
            return first
        lower, upper = (256 * (wrap32(first << bits) >> 16) + (wrap32(second << bits) >> 16) for bits in (16, 0))
        return _halves(lower, upper)

    def unpack(self, word: str, rows: int) -> list[str]:
        return [word, f"cw_even_bytes({word})"][:rows]

    def finish(self, code: Code, sums: Sequence[str]) -> None:
        for first, second in zip(sums[0::2], sums[1::2], strict=False):
            code.line(f"{first} = ({first} - {second}) >> 8;")


class CortexM4(CortexM3):
    name = "cortex-m4"
    condition = "defined(__GNUC__) && defined(__ARMEL__) && defined(__ARM_FEATURE_DSP) && defined(__thumb2__)"
    headers = (*CortexM3.headers, "cw_net_dsp.h")
    kernels: tuple[Kernel, ...] = (
        Dual(rows=4, unrolled=8, instructions_per_weight=0.7, instructions_per_input=1),
        Stacked(rows=4, unrolled=8, instructions_per_weight=0.9, instructions_per_input=1),
        Quad(rows=4, unrolled=8, instructions_per_weight=1.15, instructions_per_input=1),
    )
    rounds_products = True

    def high(self, multiplier: Ints, lift: int, reach: int) -> Multiply:
        return Multiply((multiplier,), lambda x, m, addend: f"cw_smmla({raised(x, lift)}, {m[0]}, {addend})")

    def rounded_high(self, multiplier: Ints) -> Multiply:
        return Multiply((multiplier,), lambda x, m, addend: f"cw_smmlar({x}, {m[0]}, {addend})")

    def doubling_high(self, multiplier: Ints, lift: int) -> Multiply:
        """Twice the multiplier does not fit a signed word. It is stored less 2^32, and x is added to make up."""
        if multiplier.min() < 1 << 30:
            return super().doubling_high(multiplier, lift)

        def emit(x: str, constants: Sequence[str], addend: str) -> str:
            return f"cw_smmlar({raised(x, lift)}, {constants[0]}, {raised(x, lift)} + {addend})"

        return Multiply((wrap32(2 * multiplier),), emit)
