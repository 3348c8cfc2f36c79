"""Opens the serial line to a board: a real port, or an image that is started for the purpose."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import serial
from serial.tools.list_ports import comports

from cellwright_hil.boards import IMAGE, Board
from cellwright_hil.tools import die_with_parent
from cellwright_models.errors import InputError

BAUD = 115_200
WRITE_TIMEOUT_S = 5
PASSES_SOCKETS = os.name != "nt"
"""Windows cannot make a socket a program's standard input."""


def find_port(board: Board | None) -> str:
    """The one USB serial port that may be this board's."""
    vendors = board.usb_vendors if board else ()
    ports = sorted(each.device for each in comports() if each.vid and (not vendors or each.vid in vendors))
    if len(ports) != 1:
        found = f"it may be on {' or '.join(ports)}" if ports else "none of the USB serial ports is one that it uses"
        raise InputError(f"{board.name if board else 'the board'}: {found}. Name its port with --port.")
    return ports[0]


def _wait_for(opening: Callable[[], None], patience_s: float) -> None:
    """A USB port goes away when its board is flashed, and takes a while to return."""
    deadline = time.monotonic() + patience_s
    while time.monotonic() < deadline:
        with suppress(OSError):
            return opening()
        time.sleep(0.1)
    return opening()


@contextmanager
def open_port(url: str, board: Board | None = None, patience_s: float = 0) -> Iterator[serial.Serial]:
    try:
        port = serial.serial_for_url(
            url, baudrate=BAUD, timeout=0, write_timeout=WRITE_TIMEOUT_S, exclusive=True, do_not_open=True
        )
        port.dtr = port.rts = board is None or board.dtr_and_rts
        _wait_for(port.open, patience_s)
    except (OSError, ValueError) as error:
        raise InputError(f"{url}: cannot open the port ({error}). Check the cable and the port's name.") from None
    with port:
        if url.lower().startswith("socket://"):
            with socket.fromfd(port.fileno(), socket.AF_INET, socket.SOCK_STREAM) as same_socket:
                _send_at_once(same_socket)
        yield port


@contextmanager
def start_board(board: Board, image: Path) -> Iterator[serial.Serial]:
    """Run the image with one end of a loopback connection as its serial line. It never outlives the block."""
    command = [word.replace(IMAGE, str(image.resolve())) for word in board.start]
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        open_port(f"socket://127.0.0.1:{server.getsockname()[1]}") as port,
        tempfile.TemporaryFile("w+", errors="replace") as complaints,
    ):
        line = server.accept()[0]
        server.close()
        _send_at_once(line)
        process = _start(command, line, complaints)
        try:
            yield port
        except InputError as error:
            complaints.seek(0)
            if said := next((text.strip() for text in complaints if any(map(str.isalpha, text))), None):
                raise InputError(f"{error} {Path(command[0]).name} said: {said}") from None
            raise
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(2)
            process.kill()
            process.wait()


def _start(command: list[str], line: socket.socket, complaints: IO[str]) -> "subprocess.Popen[bytes]":
    """The process takes over `line`."""
    if PASSES_SOCKETS:
        with line:
            end = line.fileno()
            return subprocess.Popen(command, stdin=end, stdout=end, stderr=complaints, preexec_fn=die_with_parent)
    process = subprocess.Popen(command, bufsize=0, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=complaints)
    with line:
        ends = ((line.makefile("rb", 0), process.stdin), (process.stdout, line.makefile("wb", 0)))
    for source, target in ends:
        threading.Thread(target=_relay, args=(source, target), daemon=True).start()
    return process


def _relay(source: IO[bytes], target: IO[bytes]) -> None:
    with source, target, suppress(OSError):
        shutil.copyfileobj(source, target)


def _send_at_once(connection: socket.socket) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
