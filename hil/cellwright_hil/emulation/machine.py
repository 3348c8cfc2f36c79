"""Compiles C for a core, and calls it in unicorn. A harness file supplies the calls and is left out of every figure."""

import itertools
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import unicorn
from elftools.elf.elffile import ELFFile

from cellwright_hil.emulation.cores import Instruction, find_core
from cellwright_hil.tools import run_tool

HARNESS, CODE, STACK_TOP = 0x0100_0000, 0x1000_0000, 0x3000_0000
STACK_BYTES = 2**25
PAGE = 4096
RETURN_ADDRESS = HARNESS - PAGE

_LINKER_SCRIPT = f"""
SECTIONS {{
    .harness_code {HARNESS:#x} : {{ KEEP(harness.o(.text .text.* .rodata .rodata.*)) }}
    .harness_data ALIGN({PAGE}) : {{ KEEP(harness.o(.data .data.* .sdata* .bss .bss.* .sbss* COMMON)) }}
    .flash {CODE:#x} : {{ *(.text .text.*) *(.rodata .rodata.* .srodata*) *(.init_array*) }}
    .data ALIGN({PAGE}) : {{ *(.data .data.* .sdata*) }}
    .bss : {{ *(.bss .bss.* .sbss* COMMON) }}
    /DISCARD/ : {{ *(.ARM.exidx* .ARM.extab* .eh_frame .note*) }}
}}
"""


@dataclass(frozen=True)
class Cost:
    instructions: int
    cycles: int | None


class Machine:
    def __init__(self, cpu: str, files: Mapping[str, str], harness: str, flags: Sequence[str] = ("-O2",)) -> None:
        self._core = core = find_core(cpu)
        self._blocks: list[tuple[int, int]] | None = None
        self._block_cost = cache(self._cost_of)
        self._emulator: Any = unicorn.Uc(*core.architecture)
        if core.model is not None:
            self._emulator.ctl_set_cpu_model(core.model)
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            self._build(folder, {**files, "harness.c": harness}, flags)
            self._load(folder / "image.elf")
            listing = run_tool(
                [f"{core.prefix}objdump", "-d", "--no-show-raw-insn", "image.elf"], "disassembling", folder
            )
        self._instructions = {
            int(address, 16): Instruction(mnemonic.removesuffix(".w").removesuffix(".n"), operands)
            for address, mnemonic, operands in re.findall(r"^ *([0-9a-f]+):\t(\S+)[ \t]*(.*)$", listing, re.MULTILINE)
        }

    def write(self, symbol: str, content: bytes) -> None:
        self._emulator.mem_write(self._symbols[symbol][0], content)

    def read(self, symbol: str) -> bytes:
        return bytes(self._emulator.mem_read(*self._symbols[symbol]))

    def call(self, function: str) -> None:
        core, emulator = self._core, self._emulator
        if core.return_register is None:
            emulator.mem_write(STACK_TOP - 8, RETURN_ADDRESS.to_bytes(8, "little"))
        else:
            emulator.reg_write(core.return_register, RETURN_ADDRESS | core.is_thumb)
        emulator.reg_write(core.stack_pointer, STACK_TOP - 8 * (core.return_register is None))
        emulator.emu_start(self._symbols[function][0], RETURN_ADDRESS)

    def measure(self, function: str) -> Cost:
        """Call `function` once. Blocks are counted, as unicorn's hook on instructions misses those that IT skips."""
        if self._blocks is None:
            self._blocks = seen = list[tuple[int, int]]()
            self._hook(unicorn.UC_HOOK_BLOCK, lambda _, start, size, __: seen.append((start, size)))
        blocks = self._blocks
        blocks.clear()
        self.call(function)
        instructions, cycles = (sum(part) for part in zip(*itertools.starmap(self._block_cost, blocks), strict=True))
        jumps = 1 + sum(start + size != following for (start, size), (following, _) in itertools.pairwise(blocks))
        return Cost(instructions, cycles + jumps * self._core.taken_branch_cycles if self._core.timing else None)

    def _cost_of(self, start: int, size: int) -> tuple[int, int]:
        inside = [self._instructions[at] for at in range(start, start + size) if at in self._instructions]
        pairs, timing = itertools.pairwise([Instruction("", ""), *inside]), self._core.timing
        return len(inside), sum(timing(each, previous) for previous, each in pairs) if timing else 0

    def stack_bytes(self, function: str) -> int:
        """Call `function` once, and return how far the stack pointer moved below the harness."""
        seen: list[int] = []
        register = self._core.stack_pointer

        def watch(emulator: Any, *_: Any) -> None:
            pointer = emulator.reg_read(register)
            if not seen or pointer < seen[-1]:
                seen.append(pointer)

        hook = self._hook(unicorn.UC_HOOK_CODE, watch)
        self.call(function)
        self._emulator.hook_del(hook)
        self._emulator.ctl_flush_tb()
        return seen[0] - seen[-1]

    def _hook(self, kind: int, callback: Any) -> Any:
        # Code that was translated before a hook was added, or while it was there, would not notice the change.
        hook = self._emulator.hook_add(kind, callback, begin=CODE, end=CODE + self.flash_bytes)
        self._emulator.ctl_flush_tb()
        return hook

    def _build(self, folder: Path, files: Mapping[str, str], flags: Sequence[str]) -> None:
        for name, text in {**files, "image.ld": _LINKER_SCRIPT}.items():
            (folder / Path(name).name).write_text(text, encoding="utf-8")
        sources = [Path(name).name for name in files if name.endswith(".c")]
        compiler = [self._core.compiler, *self._core.flags, *flags]
        run_tool([*compiler, "-ffunction-sections", "-fdata-sections", "-I.", "-c", *sources], "compiling", folder)
        objects = [source.removesuffix("c") + "o" for source in sources]
        linking = ["-nostartfiles", "-Timage.ld", "-Wl,--gc-sections,--entry=0,--build-id=none", "-o", "image.elf"]
        run_tool([*compiler, *linking, *objects, "-lm"], "linking", folder)

    def _load(self, path: Path) -> None:
        with path.open("rb") as file:
            elf: Any = ELFFile(file)
            self._symbols = {
                symbol.name: (symbol["st_value"], symbol["st_size"])
                for symbol in elf.get_section_by_name(".symtab").iter_symbols()
            }
            sections = [section for section in elf.iter_sections() if section["sh_addr"]]
            for start, stop in ((RETURN_ADDRESS, CODE), (CODE, STACK_TOP)):
                end = max(each["sh_addr"] + each["sh_size"] for each in sections if start <= each["sh_addr"] < stop)
                self._emulator.mem_map(start, (end - start) // PAGE * PAGE + PAGE)
            for section in sections:
                self._emulator.mem_write(section["sh_addr"], section.data())
        self._emulator.mem_map(STACK_TOP - STACK_BYTES, STACK_BYTES)
        size = {section.name: int(section["sh_size"]) for section in sections}
        self.flash_bytes = size[".flash"] + size.get(".data", 0)
        self.static_ram_bytes = size.get(".data", 0) + size.get(".bss", 0)
