"""Runs an ESP32-C3's flash image in unicorn, with UART0 on standard input and output.

It shows that the image and its instructions are right. The ROM, clocks and watchdogs are not modelled.
"""

import os
import struct
import subprocess
import sys
from pathlib import Path
from typing import Any

import unicorn

MEMORIES = {0x4038_0000: 0x2_0000, 0x3FCA_0000: 0x2_0000, 0x6000_8000: 0x1000, 0x6001_F000: 0x1000}
UART, FIFO, STATUS, FIFO_BYTES = 0x6000_0000, 0x00, 0x1C, 128
HEADER_BYTES = 24


class Uart:
    def __init__(self) -> None:
        self._received, self._sending, self._idle_polls = bytearray(), bytearray(), 0

    def read(self, _: Any, offset: int, _size: int, _data: Any) -> int:
        if offset == FIFO:
            return self._received.pop(0)
        self._idle_polls = 0 if self._received else self._idle_polls + 1
        if self._idle_polls > 2:  # The firmware has nothing to do but wait.
            self._received += os.read(0, FIFO_BYTES) or sys.exit()
        return len(self._received) if offset == STATUS else 0

    def write(self, _: Any, offset: int, _size: int, value: int, _data: Any) -> None:
        self._idle_polls = 0
        if offset == FIFO:
            self._sending.append(value & 0xFF)
            if value == 0:
                os.write(1, self._sending)
                self._sending.clear()


def run(path: Path) -> None:
    said = subprocess.run([sys.executable, "-m", "esptool", "image-info", path], capture_output=True, text=True).stdout
    if "ESP32-C3" not in said or "(valid)" not in said or "invalid" in said:
        sys.exit(f"esptool does not take {path.name} for a sound ESP32-C3 image.")
    image, place, uart = path.read_bytes(), HEADER_BYTES, Uart()
    chip: Any = unicorn.Uc(unicorn.UC_ARCH_RISCV, unicorn.UC_MODE_RISCV32)
    for address, size in MEMORIES.items():
        chip.mem_map(address, size)
    for _ in range(image[1]):
        address, size = struct.unpack_from("<II", image, place)
        chip.mem_write(address, image[place + 8 : place + 8 + size])
        place += 8 + size
    chip.mmio_map(UART, 0x1000, uart.read, None, uart.write, None)
    chip.emu_start(int.from_bytes(image[4:8], "little"), 0)


if __name__ == "__main__":
    run(Path(sys.argv[1]))
