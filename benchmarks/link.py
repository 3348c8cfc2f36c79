"""A replay over a modelled 115,200 baud line, and the size of the whole application on a Cortex-M0."""

import argparse
import queue
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import cellwright
from cellwright.report import plain_text
from cellwright_hil.bench import Bench
from cellwright_hil.boards import find_board
from cellwright_hil.project import build, project_files

BYTES_PER_S, RECEIVE_BYTES = 11_520, 256


def _carry(read: Callable[[], bytes], write: Callable[[bytes], object], room: int | None) -> None:
    """Each byte takes its time on the wire. Bytes beyond the receiver's `room` are lost."""
    wire: queue.Queue[tuple[float, bytes]] = queue.Queue()

    def deliver() -> None:
        with suppress(OSError, ValueError):
            while True:
                due, frame = wire.get()
                time.sleep(max(due - time.monotonic(), 0))
                write(frame)

    threading.Thread(target=deliver, daemon=True).start()
    free_at = 0.0
    with suppress(OSError, ValueError):
        while chunk := read():
            waiting = max(free_at - time.monotonic(), 0) * BYTES_PER_S
            chunk = chunk[: max(room - int(waiting), 0)] if room else chunk
            for start in range(0, len(chunk), 16):
                free_at = max(free_at, time.monotonic()) + len(piece := chunk[start : start + 16]) / BYTES_PER_S
                wire.put((free_at, piece))


@contextmanager
def slow_line(image: Path) -> Iterator[str]:
    """The URL of a host build behind the line."""
    pipe = subprocess.PIPE
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        subprocess.Popen(image, bufsize=0, stdin=pipe, stdout=pipe) as board,
    ):

        def serve() -> None:
            line, source, sink = server.accept()[0], board.stdout, board.stdin
            assert source
            assert sink
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=_carry, args=(lambda: source.read(4096), line.sendall, None), daemon=True).start()
            _carry(lambda: line.recv(4096), sink.write, RECEIVE_BYTES)

        threading.Thread(target=serve, daemon=True).start()
        try:
            yield f"socket://127.0.0.1:{server.getsockname()[1]}"
        finally:
            board.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gauge")
    parser.add_argument("log")
    arguments = parser.parse_args()
    gauge, log = cellwright.load_gauge(arguments.gauge), cellwright.read_log(arguments.log).rows(slice(5000))
    with slow_line(build(project_files(gauge), find_board("host"))) as url:
        print(*plain_text.replay(Bench(port=url).replay(gauge, log)).lines, sep="\n")
    subprocess.run(["arm-none-eabi-size", build(project_files(gauge, live=True), find_board("stm32f072"))], check=True)


if __name__ == "__main__":
    main()
