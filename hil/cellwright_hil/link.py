"""Requests and replies over a line that may lose, damage or repeat bytes. See docs/protocol.md."""

import time
import zlib
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import serial
from cobs import cobs

from cellwright_codegen.protocol import REFUSAL, REPLY, REPORT
from cellwright_models.errors import InputError
from cellwright_models.gauge.saved_state import CRC_BYTES

READ_BYTES = 4096
PATIENCE_S = 4.0
"""How long a request may stay unanswered."""
RETRY_S = (0.05, 1.0)
"""The wait before sending again follows the usual round trip, within these limits."""


def encode_frame(content: bytes) -> bytes:
    return bytes(cobs.encode(content + zlib.crc32(content).to_bytes(CRC_BYTES, "little"))) + b"\0"


def decode_frame(frame: bytes) -> bytes | None:
    """The content of a frame without its final zero, or None if it is damaged."""
    try:
        decoded: bytes = cobs.decode(frame)
    except cobs.DecodeError:
        return None
    content = decoded[:-CRC_BYTES]
    return content if content and zlib.crc32(content).to_bytes(CRC_BYTES, "little") == decoded[-CRC_BYTES:] else None


@dataclass(frozen=True)
class Reply:
    payload: bytes
    refused: bool


@dataclass(frozen=True)
class _Request:
    message: int
    sequence: int
    frame: bytes


class Link:
    """Go-back-N. The board runs each request once, in order, however often it is sent."""

    def __init__(self, port: serial.Serial, name: str) -> None:
        self.name = name
        self.bytes_sent = self.bytes_received = self.retries = 0
        self.reports: deque[bytes] = deque()
        """A live board sends these unasked, while it is watched."""
        self._port = port
        self._unanswered: deque[_Request] = deque()
        self._frames: deque[bytes] = deque()
        self._partial = b""
        self._sequence = 0
        self._round_trip_s = RETRY_S[0]
        self._heard = False

    def send(self, message: int, payload: bytes = b"") -> None:
        request = _Request(message, self._sequence, encode_frame(bytes([message, self._sequence]) + payload))
        self._sequence = (self._sequence + 1) % 256
        self._unanswered.append(request)
        # Before first contact, a zero ends whatever the board has half received.
        self._write(request.frame if self._heard else b"\0" + request.frame)

    def receive(self, patience_s: float = PATIENCE_S) -> Reply:
        """The reply to the oldest unanswered request."""
        started = time.monotonic()
        wait_s = min(max(4 * self._round_trip_s, RETRY_S[0]), RETRY_S[1])
        retries_before = self.retries
        while (reply := self._await_reply(time.monotonic() + wait_s)) is None:
            if time.monotonic() - started > patience_s:
                raise InputError(
                    f"{self.name}: the board stopped answering. Check its cable and power."
                    if self._heard
                    else f"{self.name}: no answer in {patience_s:g} s. Check the wiring, and that the board has the "
                    "bench firmware (a replay without --no-flash puts it there)."
                )
            self.retries += 1
            self._write(b"\0" + b"".join(request.frame for request in self._unanswered))
            wait_s = min(2 * wait_s, RETRY_S[1])
        if self.retries == retries_before:
            self._round_trip_s += (time.monotonic() - started - self._round_trip_s) / 8
        self._unanswered.popleft()
        self._heard = True
        return reply

    def _await_reply(self, deadline: float) -> Reply | None:
        request = self._unanswered[0]
        while True:
            while self._frames:
                content = self._frames.popleft()
                # Until first contact, a refusal can only be left over from an earlier run.
                refused = self._heard and content[:2] == bytes([REFUSAL, request.sequence])
                if refused or content[:2] == bytes([request.message | REPLY, request.sequence]):
                    return Reply(content[2:], refused)
            if (left_s := deadline - time.monotonic()) <= 0:
                return None
            self._take_in(left_s)

    def listen(self, seconds: float, most: int) -> Iterator[bytes]:
        """The reports that have come and that come in that time, but no longer than for `most` of them."""
        deadline = time.monotonic() + seconds
        while self.reports or (most > 0 and time.monotonic() < deadline):
            if self.reports:
                most -= 1
                yield self.reports.popleft()
            else:
                self._take_in(max(deadline - time.monotonic(), 0))

    def _take_in(self, timeout_s: float) -> None:
        *frames, self._partial = (self._partial[-READ_BYTES:] + self._read(timeout_s)).split(b"\0")
        for content in filter(None, map(decode_frame, frames)):
            if content[0] == REPORT and len(content) > 3:
                self.reports.append(content[1:])
            else:
                self._frames.append(content)

    def _read(self, timeout_s: float) -> bytes:
        """Wait for one byte, then take all that is there."""
        try:
            self._port.timeout = timeout_s
            received = self._port.read(1)
            self._port.timeout = 0
            received += self._port.read(READ_BYTES)
        except OSError as error:
            raise self._unplugged(error) from None
        self.bytes_received += len(received)
        return received

    def _write(self, content: bytes) -> None:
        try:
            self._port.write(content)
        except OSError as error:
            raise self._unplugged(error) from None
        self.bytes_sent += len(content)

    def _unplugged(self, error: OSError) -> InputError:
        return InputError(f"{self.name}: the connection to the board was lost ({error}). Check its cable and power.")
