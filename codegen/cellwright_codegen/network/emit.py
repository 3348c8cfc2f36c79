"""Emits one CPU's path: a function for each kernel, and the function that calls them in order."""

from collections.abc import Sequence
from contextlib import nullcontext

from cellwright_codegen.c_text import Code, declaration, inert, plus
from cellwright_codegen.network.cpus.portable import Cpu
from cellwright_codegen.network.dense import choose_kernel, emit_dense
from cellwright_codegen.network.elementwise import emit_loop
from cellwright_codegen.network.fusion import Loop, Stage, views_of
from cellwright_codegen.network.interface import argument_names, signature
from cellwright_codegen.network.kernels import INLINED_WEIGHTS
from cellwright_codegen.network.memory import Memory
from cellwright_codegen.network.unit import Unit
from cellwright_models.network.program import Dense, Program, View, leaves

WIDENING_BUDGET = 16 * 1024
"""Bytes of flash that a network may spend on weights stored wider for speed. It is less than an interpreter's code."""


def emit_variant(
    name: str, program: Program, stages: Sequence[Stage], memory: Memory, cpu: Cpu, small: bool, widen: bool
) -> str:
    unit, names, main = Unit(name, cpu, small), argument_names(program), Code()
    widened = _widened_layers(stages) if widen else set()
    functions: dict[tuple[str, ...], str] = {}

    def base(view: View) -> tuple[str, int]:
        """The array that holds a view, and where in it the view starts."""
        buffer = view.buffer
        if buffer.data is not None:
            return unit.array("constant", f"{buffer.dtype}_t", buffer.data), view.start
        return names.get(buffer, f"scratch_{buffer.dtype}"), memory.offsets.get(buffer, 0) + view.start

    def pointer(array: str, start: int, stride: int) -> str:
        return plus(array, start) + (f" + turn * {stride}" if stride else "")

    def dense_function(code: Code, step: Dense) -> dict[str, str]:
        tables = emit_dense(code, unit, step, choose_kernel(unit, step, step in widened))
        return {
            f"const {step.source.buffer.dtype}_t *source": pointer(*base(step.source), step.source.stride),
            f"{step.target.buffer.dtype}_t *target": pointer(*base(step.target), step.target.stride),
        } | tables

    def loop_function(code: Code, loop: Loop) -> dict[str, str]:
        """Views into one array share a parameter, so that one register can address them all."""
        arrays = {(base(view)[0], view.stride): view.buffer.dtype for view in views_of(loop)}
        labels = {
            key: key[0].removeprefix(f"{name}_").removeprefix("state->")
            + f"_by{abs(key[1])}" * bool(key[1])
            + "_back" * (key[1] < 0)
            for key in arrays
        }
        targets = (step.target for step in loop.maps if step.target.buffer not in loop.in_registers)
        written = {(base(view)[0], view.stride) for view in targets}
        # A pointer that moves backward must start inside its array.
        origins = {key: min(base(v)[1] for v in views_of(loop) if (base(v)[0], v.stride) == key) for key in arrays}

        def element(view: View, index: str) -> str:
            key = (base(view)[0], view.stride)
            return f"{labels[key]}[{plus(index, base(view)[1] - origins[key])}]"

        emit_loop(code, unit, loop, element)
        return {
            f"{'' if key in written else 'const '}{dtype}_t *{labels[key]}": pointer(key[0], origins[key], key[1])
            for key, dtype in arrays.items()
        }

    for dtype, size in sorted(memory.sizes.items()):
        main.line(f"{dtype}_t scratch_{dtype}[{size}] CW_WORD_ALIGNED;")
    read = {view.buffer for leaf in leaves(program.steps) for view in leaf.sources}
    for unused in [names[buffer] for buffer in program.inputs if buffer not in read]:
        main.line(f"(void){unused};")
    for stage in stages:
        with main.block(f"for (int turn = 0; turn < {stage.rounds}; ++turn)") if stage.rounds > 1 else nullcontext():
            for kernel in stage.kernels:
                code = Code()
                arguments = dense_function(code, kernel) if isinstance(kernel, Dense) else loop_function(code, kernel)
                inlined = small or isinstance(kernel, Loop) or kernel.weights.size <= INLINED_WEIGHTS
                # Layers of one shape often differ only in their tables, and then share a function.
                text = (*arguments, *code.lines)
                if inlined or text not in functions:
                    functions[text] = main.fresh(f"{name}_{kernel.name}_")
                    opening = declaration(
                        f"{'CW_INLINE' if inlined else 'CW_NOINLINE'} void {functions[text]}", arguments
                    )
                    unit.definitions.append("\n".join([_describe(kernel), f"{opening} {{", *code.lines, "}"]))
                main.line(f"{functions[text]}({', '.join(arguments.values())});")
    return "\n\n".join([*unit.definitions, "\n".join([f"{signature(name, program)} {{", *main.lines, "}"])])


def _widened_layers(stages: Sequence[Stage]) -> set[Dense]:
    """Spend the budget on the layers that run most often, and then on the smallest."""
    layers = [(stage.rounds, each) for stage in stages for each in stage.kernels if isinstance(each, Dense)]
    widened, spent = set(), 0
    for _, layer in sorted(layers, key=lambda pair: (-pair[0], pair[1].weights.size)):
        if spent + layer.weights.size <= WIDENING_BUDGET:
            spent += layer.weights.size
            widened.add(layer)
    return widened


def _describe(kernel: Dense | Loop) -> str:
    if isinstance(kernel, Loop):
        return f'/* {kernel.maps[-1].target.size} values of "{inert(kernel.maps[-1].target.buffer.name)}". */'
    rows, columns = kernel.weights.shape
    return f'/* {columns} inputs to {rows} values, for "{inert(kernel.target.buffer.name)}". */'
