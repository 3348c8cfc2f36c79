"""A gauge that runs on a board, seen through the protocol's messages."""

import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from cellwright_codegen import protocol
from cellwright_codegen.protocol import MORE_OUTPUT, Message, SessionError
from cellwright_hil.link import PATIENCE_S, Link
from cellwright_hil.streams import decode_estimates, encode_samples
from cellwright_models.arrays import Ints
from cellwright_models.errors import CheckError, InputError
from cellwright_models.estimators.clock import intervals_ms
from cellwright_models.fixed.varints import decode_varints, encode_varints
from cellwright_models.gauge import HASH_BYTES, Gauge
from cellwright_models.gauge.estimator import Estimates, Output
from cellwright_models.gauge.saved_state import DAMAGED, OUT_OF_RANGE, UNKNOWN_FORMAT, Error
from cellwright_models.logs.samples import Samples

POSITION_BYTES = 2
SMALLEST_CHUNK = 8
LONGEST_PAUSE_MS = 60_000
# No gauge sends this much for one byte of input. A board that does is not making progress.
MOST_REPLIES_WITHOUT_INPUT = 200


class LostSession(InputError):
    """The board was reset."""


REFUSALS: dict[int, str] = {
    Error.CORRUPT: DAMAGED,
    Error.VERSION: UNKNOWN_FORMAT,
    Error.TAG: "it has no such value",
    Error.RANGE: OUT_OF_RANGE,
    SessionError.NO_SESSION: "it was reset, and has lost its state. Check its power and watchdog",
    SessionError.MALFORMED: "the request is malformed",
}


class Device:
    def __init__(self, link: Link, gauge: Gauge, patience_s: float = PATIENCE_S, image: Path | None = None) -> None:
        """Shakes hands, and makes sure that the board runs this protocol and this gauge."""
        self.link, self.image, self._layout = link, image, gauge.layout
        link.send(Message.HELLO)
        greeting = link.receive(patience_s).payload
        if greeting[:1] != bytes([protocol.VERSION]) or len(greeting) != 3 + HASH_BYTES:
            raise CheckError(
                f"{link.name}: the firmware speaks protocol {int.from_bytes(greeting[:1])}, and this bench speaks "
                f"{protocol.VERSION}. Build and flash it again."
            )
        if (found := greeting[3:].hex()) != gauge.hash:
            raise CheckError(
                f"{link.name}: the gauge hash differs: the firmware has {found}, and the reference is {gauge.hash}. "
                "Put this gauge on the board, or replay the gauge that it was built from."
            )
        self._window = max(greeting[1], 1)
        self._largest_chunk = max(greeting[2] - POSITION_BYTES, SMALLEST_CHUNK)

    def reset(self, snapshot: int | None = None) -> None:
        """To a gauge that knows nothing, or to one of the states that the firmware was built with."""
        self._ask(Message.RESET, b"" if snapshot is None else encode_varints([snapshot]))

    def set(self, name: str, value: int) -> None:
        self._ask(Message.SET, encode_varints([self._layout.find_saved(name).tag, value]))

    def sleep(self, duration_s: int) -> None:
        self._ask(Message.SLEEP, encode_varints([duration_s]))

    def save(self) -> bytes:
        return self._ask(Message.SAVE)

    def restore(self, record: bytes) -> None:
        self._ask(Message.RESTORE, record)

    def events(self) -> Estimates:
        """The count of events and each channel's latest, as one row. Empty for a gauge with no sampler."""
        outputs = [output for output in self._layout.outputs if output.is_event]
        return self._name_columns(np.array([decode_varints(self._ask(Message.EVENTS))]), outputs) if outputs else {}

    def cycles(self) -> list[int]:
        """The cycles of all updates since the last call, and of the longest. Both are 0 on a core with no counter."""
        return decode_varints(self._ask(Message.CYCLES))

    def watch(self) -> None:
        """Asks a live board to report its next 255 samples."""
        self._ask(Message.WATCH)

    def feed(
        self, samples: Samples, progress: Callable[[float], None] = lambda _: None, pace: float | None = None
    ) -> Estimates:
        """The board's outputs after each sample. Its gauge goes on from where it was. A `pace` of 1 is real time."""
        self._ask(Message.HELLO)  # Both streams start afresh.
        stream, ends = encode_samples(samples)
        output, start = bytearray(), 0
        pauses_ms = np.minimum(intervals_ms(samples), LONGEST_PAUSE_MS)
        due_s = time.monotonic() + np.cumsum(pauses_ms) / (1000 * (pace or np.inf))
        for row in [*(range(len(samples)) if pace else np.flatnonzero(samples.sleep_s).tolist()), len(samples)]:
            stop = int(ends[row - 1]) if row else 0
            output += self._pump(stream, start, stop, progress)
            if row < len(samples) and pace:
                time.sleep(max(due_s[row] - time.monotonic(), 0))
            if row < len(samples) and samples.sleep_s[row]:
                self.sleep(int(samples.sleep_s[row]))
            start = stop
        fields = sum(len(each.columns) for each in self._layout.outputs)
        return self._name_columns(decode_estimates(bytes(output), len(samples), fields), self._layout.outputs)

    def _pump(self, stream: bytes, taken: int, stop: int, progress: Callable[[float], None]) -> bytearray:
        """Keep the window full. A board whose reply filled up has taken only part, and the rest is sent again."""
        output, sent, chunk = bytearray(), taken, self._largest_chunk
        offers: deque[tuple[int, int]] = deque()
        more, stalls = False, 0
        while taken < stop or more or offers:
            while len(offers) < self._window and (sent < stop or not offers):
                piece = stream[sent : min(sent + chunk, stop)]
                self.link.send(Message.SAMPLES, (sent % 2**16).to_bytes(POSITION_BYTES, "little") + piece)
                offers.append((sent, len(piece)))
                sent += len(piece)
            reply, (position, size) = self._reply(), offers.popleft()
            count, more = int.from_bytes(reply[:1]) & ~MORE_OUTPUT, int.from_bytes(reply[:1]) >= MORE_OUTPUT
            stalls = 0 if count else stalls + 1
            if count > (size if position == taken else 0) or stalls > MOST_REPLIES_WITHOUT_INPUT:
                raise CheckError(
                    f"{self.link.name}: the firmware's replies do not follow the protocol. Flash it again."
                )
            output += reply[1:]
            if position == taken:
                taken += count
                if count < size:
                    sent, chunk = taken, max(count * 3 // 4, SMALLEST_CHUNK)
                else:
                    chunk = min(chunk + 8, self._largest_chunk)
            if not offers or all(position != taken for position, _ in offers):
                sent = taken
            progress(taken / len(stream))
        return output

    def _ask(self, message: Message, payload: bytes = b"") -> bytes:
        self.link.send(message, payload)
        return self._reply()

    def _reply(self) -> bytes:
        reply = self.link.receive()
        if reply.refused:
            code = -int.from_bytes(reply.payload[:1])
            kind = LostSession if code == SessionError.NO_SESSION else InputError
            raise kind(f"{self.link.name}: the board refused: {REFUSALS.get(code, f'error {-code}')}.")
        return reply.payload

    def _name_columns(self, values: Ints | None, outputs: Sequence[Output]) -> Estimates:
        ends = np.cumsum([len(output.columns) for output in outputs])
        if values is None or values.shape[1] != ends[-1]:
            raise CheckError(f"{self.link.name}: the firmware's outputs are not those of this gauge. Flash it again.")
        return {output.name: part for output, part in zip(outputs, np.split(values, ends[:-1], axis=1), strict=True)}
