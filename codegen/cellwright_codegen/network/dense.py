"""Emits a dense layer: the loops over blocks of rows and over terms, then each row's requantization."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cellwright_codegen.c_text import Code, grouped, literal
from cellwright_codegen.network.affine import affine_rows
from cellwright_codegen.network.elementwise import emit_function
from cellwright_codegen.network.kernels import Inputs, Kernel, Streams, Words
from cellwright_codegen.network.ranges import Value, sum_bounds
from cellwright_codegen.network.requantize import INT32, Plan, general_plan, plan_requantize, shifting_plan
from cellwright_codegen.network.stream import Stream
from cellwright_codegen.network.unit import Unit
from cellwright_models.arrays import Ints
from cellwright_models.network.program import Dense

SMALLEST = Kernel(rows=1, unrolled=1, instructions_per_weight=6)


def choose_kernel(unit: Unit, step: Dense, may_widen: bool) -> Kernel:
    """The cheapest that suits the layer. Unless `may_widen`, a weight must take one byte."""
    if unit.small:
        return SMALLEST
    kernels = [each for each in unit.cpu.kernels if each.suits(step) and (may_widen or each.bytes_per_weight == 1)]
    return min(kernels, key=lambda kernel: kernel.cost(step))


def emit_dense(code: Code, unit: Unit, step: Dense, kernel: Kernel) -> dict[str, str]:
    """The body of a function with the parameters `source` and `target`. Gives its further ones, with their tables."""
    low, high = sum_bounds(step)
    if np.maximum(-low, high).max() > INT32[1]:
        _emit_long_sums(code, unit, step)
        return {}
    weights, bias = step.weights, step.bias
    if unit.small:
        plan = general_plan(step.result, unit.cpu)
    elif affine := affine_rows(step):
        kernel = Words(kernel.rows, kernel.unrolled, kernel.instructions_per_weight)
        weights, bias, plan = affine.factors, affine.constants, shifting_plan(step.result, affine, unit.cpu)
    else:
        plan = plan_requantize(step.result, low, high, unit.cpu, kernel.spare_bits(step))
    lift = np.broadcast_to(plan.lift, bias.shape)
    terms, bias = kernel.terms(step, weights << lift[:, None]), bias << lift

    inputs = kernel.stage(code, step)
    streams = Streams(Stream(code, "words", 0 if unit.small else unit.cpu.widest_load), Stream(code, "weights"))
    tables: dict[str, list[Ints]] = {"words": [], "weights": []}
    rows = np.arange(len(bias))
    in_full_blocks = len(rows) - len(rows) % kernel.rows
    for blocks in (rows[:in_full_blocks].reshape(-1, kernel.rows), rows[None, in_full_blocks:]):
        if blocks.size == 0:
            continue
        looped = len(blocks) > 1
        if looped:
            end = code.let("end", f"target + {blocks.size}", f"const {step.target.buffer.dtype}_t *const")
        with code.block("do", f"while (target != {end});") if looped else code.block():
            sums = kernel.start(code, streams, bias[blocks])
            _add_terms(code, kernel, streams, sums, inputs, terms[blocks])
            kernel.finish(code, sums)
            _store_rows(code, unit, step, plan, streams.words, sums, blocks)
            code.line(f"target += {blocks.shape[1]};")
            for stream in (streams.words, streams.bytes):
                stream.advance()
                if (constants := stream.take()) is not None:
                    tables[stream.cursor].append(constants.ravel())

    return {
        f"const {ctype} *{cursor}": unit.array(cursor, ctype, np.concatenate(tables[cursor]))
        for cursor, ctype in (("words", "int32_t"), ("weights", "int8_t"))
        if tables[cursor]
    }


def _add_terms(code: Code, kernel: Kernel, streams: Streams, sums: Sequence[str], inputs: Inputs, terms: Ints) -> None:
    """`terms` is (blocks, rows, terms)."""
    count = terms.shape[2]
    whole = inputs.left // inputs.per_term if inputs.left else count
    looped = 0 if count <= 2 * kernel.unrolled else whole - whole % kernel.unrolled
    if looped:
        streams.words.advance()
        turns = terms[:, :, :looped].reshape(*terms.shape[:2], -1, kernel.unrolled)
        end, stride = f"{inputs.name} + {looped * inputs.per_term}", kernel.unrolled * inputs.per_term
        opening = f"for (const {inputs.ctype} *next = {inputs.name}; next != {end}; next += {stride})"
        with code.block(opening), streams.words.repeated(), streams.bytes.repeated():
            kernel.add(code, streams, sums, replace(inputs, name="next"), 0, turns.transpose(3, 1, 0, 2))
            streams.words.advance()
            streams.bytes.advance()
    kernel.add(code, streams, sums, inputs, looped, terms[:, :, looped:].transpose(2, 1, 0))


def _store_rows(
    code: Code, unit: Unit, step: Dense, plan: Plan, words: Stream, sums: Sequence[str], blocks: Ints
) -> None:
    # A shift that is the same in every block is part of the instruction. Loading is as cheap as any other literal.
    last = len(plan.constants) - 1
    fixed = [
        not np.ptp(each[blocks], axis=0).any() and (i == last or unit.small) for i, each in enumerate(plan.constants)
    ]
    loaded = [each for each, is_fixed in zip(plan.constants, fixed, strict=True) if not is_fixed]
    together = max(1, words.widest_load // max(1, len(loaded)))
    for first in range(0, len(sums), together):
        places = range(first, min(first + together, len(sums)))
        texts = iter(words.read([each[blocks[:, place]] for place in places for each in loaded]))
        for place in places:
            constants = [
                literal(int(each[blocks[0, place]])) if is_fixed else next(texts)
                for each, is_fixed in zip(plan.constants, fixed, strict=True)
            ]
            _store(code, unit, step, plan.emit(code, sums[place], constants), str(place))


def _store(code: Code, unit: Unit, step: Dense, value: Value, index: str) -> None:
    for function in step.then:
        value = emit_function(code, unit, function, replace(value, text=code.let("y", value.text)))
    code.line(f"target[{index}] = ({step.target.buffer.dtype}_t){grouped(value.text)};")


def _emit_long_sums(code: Code, unit: Unit, step: Dense) -> None:
    """For the rare layer whose sums can pass 32 bits."""
    rows, columns = step.weights.shape
    plan = general_plan(step.result, unit.cpu)
    weights, bias = unit.array("weights", "int8_t", step.weights), unit.array("bias", "int64_t", step.bias)
    with code.block(f"for (int row = 0; row < {rows}; ++row)"):
        code.line(f"int64_t sum = {bias}[row];")
        with code.block(f"for (int i = 0; i < {columns}; ++i)"):
            code.line(f"sum += (int32_t){weights}[row * {columns} + i] * source[i];")
        constants = [f"{unit.array('scale', 'int32_t', each)}[row]" for each in plan.constants]
        _store(code, unit, step, plan.emit(code, "sum" if step.result.scale.wide else "(int32_t)sum", constants), "row")
