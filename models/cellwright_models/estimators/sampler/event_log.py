"""The event log's blocks, as the firmware writes them and the host reads them. docs/formats.md describes them."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Bytes, Ints, compiled
from cellwright_models.errors import InputError
from cellwright_models.estimators import clock
from cellwright_models.estimators.sampler import CHANNELS, Parameters
from cellwright_models.fixed.varints import VARINT_BYTES, encode_varints, get_varint
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.saved_state import CRC_BYTES
from cellwright_models.in_c import Shared
from cellwright_models.logs.samples import MISSING, Samples, is_present

SIGNATURE, FORMAT = b"\xce\x11\xe7", 1
LOG_OPENING: Shared[tuple[int, ...]] = (*SIGNATURE, FORMAT)
"""The first bytes of each block of the event log. The last of them is the format."""
HEADER_BYTES: Shared[int] = len(LOG_OPENING) + 2
"""Those of a block of the event log: its opening, and the length of its body."""
LONGEST_RECORD: Shared[int] = 1 + 2 * VARINT_BYTES + 3 * 5
"""In bytes: a head, a time and a charge of 64 bits, and a code of 35 bits for each channel."""
USUAL_BLOCK_BYTES = 512
BREAK: Shared[int] = 8
"""This bit in the head of a record marks a break in time."""
UNKNOWN_BREAK_MS: Shared[int] = 3_600_000
"""The length that the event log gives a step back in time or a reset."""
MOST_DAMAGED = 10_000
# Columns of a table of records. Each channel's value follows them.
BROKEN, TIME_MS, CHARGE_UAH, FIRST_VALUE = range(4)


@dataclass(frozen=True, eq=False)
class Block:
    records: Ints
    """The first is the state that the block starts from."""
    voltage_bound_uV: int


def write_event_log(
    parameters: Parameters, samples: Samples, estimates: Estimates, block_bytes: int = USUAL_BLOCK_BYTES
) -> bytes:
    """What the firmware writes for those samples, with one flush at the end."""
    steps = [each.step for each in parameters.levels]
    blocks, body, written = [], b"", [0, 0, *[MISSING] * len(CHANNELS)]
    for broken, *state in _records(samples, estimates).tolist():
        if HEADER_BYTES + len(body) + LONGEST_RECORD + CRC_BYTES > block_bytes:
            blocks.append(_sealed(body))
            body = b""
        if not body:
            channels = (number for pair in zip(steps, written[2:], strict=True) for number in pair)
            body = encode_varints([*written[:2], parameters.levels[0].hysteresis, *channels])
        time_ms, charge_uAh, *changes = (new - old for new, old in zip(state, written, strict=True))
        head = BREAK * broken + sum(bool(change) << channel for channel, change in enumerate(changes))
        # Most changes are whole steps, which are sent as a count of them.
        codes = [
            2 * (change // step) if change % step == 0 and -(2**31) <= change < 2**31 else 2 * change + 1
            for change, step in zip(changes, steps, strict=True)
            if change
        ]
        body, written = body + encode_varints([head, time_ms, charge_uAh, *codes]), state
    return b"".join([*blocks, _sealed(body)])


def _records(samples: Samples, estimates: Estimates) -> Ints:
    flags, interval_ms = estimates["clock_flags"][:, 0], clock.intervals_ms(samples)
    away_ms = np.where(flags == clock.Flag.GAP, interval_ms, 1000 * clock.away_s(samples, flags))
    passed_ms = np.select(
        [np.arange(len(flags)) == 0, flags == 0, away_ms > 0], [0, interval_ms, away_ms], UNKNOWN_BREAK_MS
    )
    present = is_present(np.column_stack([samples.readings[each.name] for each in CHANNELS]))
    time_ms, values = np.cumsum(passed_ms), np.where(present, estimates["event_value"], MISSING)
    eventful = (flags != 0) | estimates["event_kind"].any(axis=1)
    # The last sample before a break, and the last of all, close the count.
    closing = np.append(flags[1:] != 0, True) & (time_ms > np.maximum.accumulate(time_ms * eventful))
    return np.column_stack([flags != 0, time_ms, estimates["charge_uAh"] - estimates["charge_uAh"][0], values])[
        eventful | closing
    ]


def _sealed(body: bytes) -> bytes:
    content = SIGNATURE + bytes([FORMAT]) + len(body).to_bytes(2, "little") + body
    return content + zlib.crc32(content).to_bytes(CRC_BYTES, "little")


def read_blocks(content: bytes) -> Iterator[Block | None]:
    """None stands for a damaged one. Bytes between blocks, such as erased flash, are passed over."""
    start, damaged = content.find(SIGNATURE), 0
    while start >= 0:
        stop = start + HEADER_BYTES + int.from_bytes(content[start + 4 : start + HEADER_BYTES], "little")
        if zlib.crc32(content[start:stop]).to_bytes(CRC_BYTES, "little") != content[stop : stop + CRC_BYTES]:
            if (damaged := damaged + 1) > MOST_DAMAGED:
                raise InputError(f"it has more than {MOST_DAMAGED:,} damaged blocks. Copy it again, as binary.")
            yield None
            start = content.find(SIGNATURE, start + 1)
            continue
        if content[start + 3] != FORMAT:
            raise InputError(f"event log format {content[start + 3]} is not {FORMAT}. Upgrade Cellwright.")
        records, bound_uV = _parse(np.frombuffer(content[start + HEADER_BYTES : stop], np.uint8))
        yield Block(records, bound_uV) if len(records) else None
        start = content.find(SIGNATURE, stop + CRC_BYTES)


@compiled
def _parse(body: Bytes) -> tuple[Ints, int]:
    """No records, if the body is malformed."""
    opening, place = np.empty(9, np.int64), 0
    for i in range(len(opening)):
        opening[i], place = get_varint(body, place)
    steps, records, count = opening[3::2], np.zeros((len(body) // 3 + 2, FIRST_VALUE + 3), np.int64), 1
    records[0, TIME_MS:FIRST_VALUE], records[0, FIRST_VALUE:] = opening[:2], opening[4::2]
    while place < len(body):
        record, count = records[count], count + 1
        record[:] = records[count - 2]
        head, place = get_varint(body, place)
        passed_ms, place = get_varint(body, place)
        moved_uAh, place = get_varint(body, place)
        if not 0 <= head < 2 * BREAK or not 0 <= passed_ms < 2**40 or (moved_uAh and not passed_ms):
            return records[:0], 0
        record[:FIRST_VALUE] = (head // BREAK, record[TIME_MS] + passed_ms, record[CHARGE_UAH] + moved_uAh)
        for channel in range(3):
            if (head >> channel) & 1:
                code, place = get_varint(body, place)
                record[FIRST_VALUE + channel] += code >> 1 if code & 1 else (code >> 1) * steps[channel]
    return records[: count if place == len(body) else 0], steps[0] + opening[2]
