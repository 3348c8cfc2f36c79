"""Reads the flight recorder's buffer, and explains the corrections in it. docs/formats.md describes the bytes."""

import struct
from dataclasses import dataclass, replace

import numpy as np

from cellwright_models.arrays import Bytes, Ints, compiled
from cellwright_models.errors import InputError
from cellwright_models.estimators.soc.parameters import Flag
from cellwright_models.fixed.varints import get_varint
from cellwright_models.in_c import Shared

SIGNATURE = b"\xce\x11\xd0"
HEADER, CHECKED_FROM = struct.Struct("<3sBIII8sHB"), 12
VERSIONS = {1: struct.Struct("<B"), 2: struct.Struct("<II")}
"""By format, what follows the header: the runtime's version, and from format 2 the name of the state's layout."""
MOST_SIGNATURES, LEAST_INPUTS = 64, 4
RESULTS = ("soc_centipercent", "soc_bound_centipercent", "display_centipercent", "soc_flags")
DUMP_OPENING: Shared[tuple[int, ...]] = (*SIGNATURE, max(VERSIONS))
"""The first bytes of each half of a dump. The last of them is the format."""
DUMP_HEADER_BYTES: Shared[int] = HEADER.size + VERSIONS[max(VERSIONS)].size
"""Those before the first record of each half."""
FNV_START: Shared[int] = 2_166_136_261
"""The offset basis of the FNV-1a checksum of a dump."""
FNV_PRIME: Shared[int] = 16_777_619
"""Its multiplier."""
FRAME_ENDED: Shared[int] = 16
"""This bit in the first byte of a dump's record says that the voltage was consulted."""
SLEPT: Shared[int] = 32
"""This one says that the length of a sleep follows."""
SNAPSHOT: Shared[int] = 64
"""This one says that a snapshot follows."""
# Columns of a table of records. The sample's members follow the results, and the first of them is the time.
KINDS, STATE_AT, SLEEP_S, SOC, BOUND, DISPLAY, FLAGS, TIME_MS = range(8)
LEAST_CORRECTION = 50
"""In centipercent. The voltage nudges SOC at every frame, and smaller nudges are not listed."""


@dataclass(frozen=True, eq=False)
class Dump:
    gauge_hash: str
    runtime_version: str
    state_layout: str | None
    """None in format 1."""
    records: Ints
    snapshots: dict[int, bytes]
    """The gauge's state before some of the records, the first among them."""
    damaged: bool


@dataclass(frozen=True)
class Correction:
    row: int
    soc_before: float | None
    soc_after: float
    reason: str


@compiled
def _fnv(content: Bytes) -> int:
    checksum = FNV_START
    for byte in content:
        checksum = (checksum ^ byte) * FNV_PRIME & 0xFFFF_FFFF
    return checksum


@compiled
def _parse(half: Bytes, place: int, state_bytes: int, inputs: int) -> Ints:
    """No records, if it is malformed."""
    records = np.zeros((len(half) // (1 + inputs) + 1, TIME_MS + inputs), np.int64)
    record, count, interval_ms = np.zeros(TIME_MS + inputs, np.int64), 0, 0
    while place < len(half):
        kinds = np.int64(half[place])
        record[:SOC] = (kinds, place + 1, 0)
        place += 1 + (state_bytes if kinds & SNAPSHOT else 0)
        if kinds & SLEPT:
            record[SLEEP_S], place = get_varint(half, place)
        for i in range(inputs):
            change, place = get_varint(half, place)
            interval_ms += change if i == 0 else 0
            value = record[TIME_MS + i] + (interval_ms if i == 0 else change)
            record[TIME_MS + i] = value % 2**32 if i == 0 else (value + 2**31) % 2**32 - 2**31
        for i in range(len(RESULTS)):
            if kinds >> i & 1:
                change, place = get_varint(half, place)
                record[SOC + i] += change
        records[count], count = record, count + 1
    return records[: count if place == len(half) and records[0, KINDS] & SNAPSHOT else 0]


def _read_half(content: bytes, start: int) -> tuple[int, int, Dump] | None:
    """Its number, its length and what it holds; or None if it is damaged."""
    _, version, used, checksum, number, gauge_hash, state_bytes, inputs = HEADER.unpack_from(content, start)
    half = np.frombuffer(content[start : start + used], np.uint8)
    if not (used == len(half) > HEADER.size and _fnv(half[CHECKED_FROM:]) == checksum):
        return None
    if version not in VERSIONS:
        raise InputError(f"dump format {version} is not one that this release knows. Upgrade Cellwright.")
    first_record = HEADER.size + VERSIONS[version].size
    if inputs < LEAST_INPUTS or not len(records := _parse(half, first_record, state_bytes, inputs)):
        return None
    runtime, *layout = (f"{each:08x}" for each in VERSIONS[version].unpack_from(content, start + HEADER.size))
    rows = np.flatnonzero(records[:, KINDS] & SNAPSHOT).tolist()
    snapshots = {row: half[records[row, STATE_AT] :][:state_bytes].tobytes() for row in rows}
    return number, used, Dump(gauge_hash.hex(), runtime, layout[0] if layout else None, records, snapshots, False)


def _recorder_of(dump: Dump) -> tuple[object, ...]:
    return dump.gauge_hash, dump.runtime_version, dump.state_layout, dump.records.shape[1]


def read_dump(content: bytes) -> Dump:
    """Of two halves that do not follow each other, the later is kept."""
    halves, damaged, start = [], False, content.find(SIGNATURE)
    for _ in range(MOST_SIGNATURES):
        if start < 0 or start + HEADER.size > len(content):
            break
        if found := _read_half(content, start):
            halves.append(found)
        damaged |= not found
        start = content.find(SIGNATURE, start + (found[1] if found else 1))
    if not halves:
        raise InputError("it holds no whole half of a recorder's dump. Copy the buffer again, as binary.")
    *earlier, (number, _, last) = sorted(halves, key=lambda each: each[0])
    if not earlier or earlier[-1][0] != number - 1 or _recorder_of(first := earlier[-1][2]) != _recorder_of(last):
        return replace(last, damaged=damaged)
    snapshots = first.snapshots | {row + len(first.records): state for row, state in last.snapshots.items()}
    return replace(last, records=np.concatenate([first.records, last.records]), snapshots=snapshots, damaged=damaged)


def corrections(dump: Dump) -> list[Correction]:
    """Each sample at which SOC did something other than follow the count, with the gauge's reason."""
    kinds, soc, flags = (dump.records[:, each] for each in (KINDS, SOC, FLAGS))
    before, raised = np.insert(soc[:-1], 0, soc[0]), flags & ~np.insert(flags[:-1], 0, flags[0])
    ended, moved = kinds & FRAME_ENDED > 0, np.abs(soc - before) >= LEAST_CORRECTION
    reasons = {
        "the first estimate": (before < 0) & (soc >= 0),
        "the voltage ruled out the count": ended & (flags & Flag.CORRECTED > 0),
        "a full charge": (raised & Flag.FULL > 0) | (moved & (flags & Flag.FULL > 0)),
        "the cut-off was met, so the display went to 0": raised & Flag.EMPTY > 0,
        "it was set or restored": moved & (kinds & SNAPSHOT > 0),
        "a gap or a sleep": moved & (flags & Flag.TIME_BREAK > 0),
        "the voltage corrected the count": moved & ended,
    }
    which = np.select(list(reasons.values()), range(1, len(reasons) + 1), 0)
    return [
        Correction(
            row + 1, before[row] / 100 if before[row] >= 0 else None, soc[row] / 100, list(reasons)[which[row] - 1]
        )
        for row in np.flatnonzero(which * (soc >= 0)).tolist()
    ]
