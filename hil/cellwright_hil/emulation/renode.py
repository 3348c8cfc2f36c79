"""Runs an STM32 image in Renode, with a pty for its line. As a program, it joins that to standard input and output."""

import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import serial

from cellwright_hil.tools import die_with_parent, find_tool
from cellwright_models.errors import InputError


@dataclass(frozen=True)
class Renode:
    process: subprocess.Popen[str]
    line: Path

    def do(self, *commands: str) -> None:
        """Returns once the monitor has carried them out."""
        assert self.process.stdin
        assert self.process.stdout
        # The monitor echoes what it reads, so the sign of the end is one that it must work out.
        self.process.stdin.write("".join(f"{each}\n" for each in (*commands, "python \"print('fini' + 'shed')\"")))
        self.process.stdin.flush()
        fatal = ""
        for said in self.process.stdout:
            fatal += said if fatal or "Fatal error" in said else ""
            if "There was an error" in said or "No such command" in said:
                raise InputError(f"Renode: {said.strip()} {self.process.stdout.readline().strip()}")
            if "finished" in said:
                return
        raise InputError(f"Renode has stopped. {fatal[:300]}")


@contextmanager
def start_renode(platform: Path, uart: str, image: Path) -> Iterator[Renode]:
    """The machine is loaded, and paused."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        shutil.copy(platform, folder / "platform.repl")
        shutil.copy(image, folder / "image.elf")
        command = [find_tool("renode"), "--disable-gui", "--console", "--plain", "--config", str(folder / "config")]
        pipe = subprocess.PIPE
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True, preexec_fn=die_with_parent
        ) as process:
            try:
                renode = Renode(process, folder / "line")
                renode.do(
                    "logLevel 3",
                    "mach create",
                    f'machine LoadPlatformDescription "{folder}/platform.repl"',
                    f'emulation CreateUartPtyTerminal "line" "{renode.line}" true',
                    f"connector Connect sysbus.{uart} line",
                    f"sysbus LoadELF @{folder}/image.elf",
                    'macro reset "cpu VectorTableOffset 0x08000000"',
                    "runMacro $reset",
                )
                yield renode
            finally:
                process.kill()


def main(platform: str, uart: str, image: str) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with start_renode(Path(platform), uart, Path(image)) as renode, serial.Serial(str(renode.line)) as line:
        renode.do("start")
        targets = {0: line.fileno(), line.fileno(): 1}
        while True:
            for source in select.select(list(targets), [], [])[0]:
                os.write(targets[source], os.read(source, 4096) or sys.exit())


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except InputError as error:
        sys.exit(str(error))
