"""The record that `cw_gauge_save` writes. docs/formats.md describes its bytes."""

import enum
import struct
import zlib
from collections.abc import Iterable

from cellwright_models.errors import InputError
from cellwright_models.fixed.varints import decode_varints, encode_varints
from cellwright_models.in_c import Shared

STATE_FORMAT: Shared[int] = 1
"""The first byte of a saved record."""
HEADER, CRC = struct.Struct("<BH"), struct.Struct("<I")
"""The header has the format and the length of the body."""
DAMAGED, UNKNOWN_FORMAT = "the saved state is damaged", "the saved state is in a format that it does not know"
OUT_OF_RANGE = "a value is out of range"
CRC_BYTES: Shared[int] = CRC.size
"""The length of the CRC-32 that ends a record, a block of the event log or a serial frame."""


class Error(enum.IntEnum):
    """Functions return 0 or a count on success, and one of these on failure."""

    CORRUPT = -1
    """The bytes are damaged, erased or cut short."""
    VERSION = -2
    """The bytes are in a format that this runtime does not know."""
    SPACE = -3
    """The buffer is too small."""
    TAG = -4
    """This gauge has no value with that tag."""
    RANGE = -5
    """The value is not one that the gauge can hold."""


def write_record(values: Iterable[tuple[int, int]]) -> bytes:
    """From pairs of a tag and its value."""
    body = encode_varints([number for pair in values for number in pair])
    content = HEADER.pack(STATE_FORMAT, len(body)) + body
    return content + CRC.pack(zlib.crc32(content))


def read_record(record: bytes) -> list[tuple[int, int]]:
    """Bytes after the record are passed over."""
    version, length = HEADER.unpack_from(record.ljust(HEADER.size))
    end = HEADER.size + length
    if record[end : end + CRC.size] != CRC.pack(zlib.crc32(record[:end])):
        raise InputError(f"{DAMAGED}.")
    if version != STATE_FORMAT:
        raise InputError(f"{UNKNOWN_FORMAT}.")
    numbers = decode_varints(body := record[HEADER.size : end])
    if len(numbers) % 2 or encode_varints(numbers) != body:
        raise InputError(f"{DAMAGED}.")
    return list(zip(numbers[::2], numbers[1::2], strict=True))
