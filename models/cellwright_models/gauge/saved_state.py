"""The record that `cw_gauge_save` writes. docs/formats.md describes its bytes."""

import struct
import zlib
from collections.abc import Iterable

from cellwright_models.errors import InputError
from cellwright_models.fixed.varints import decode_varints, encode_varints

FORMAT = 1
HEADER, CRC = struct.Struct("<BH"), struct.Struct("<I")
"""The header has the format and the length of the body."""
DAMAGED, UNKNOWN_FORMAT = "the saved state is damaged", "the saved state is in a format that it does not know"
OUT_OF_RANGE = "a value is out of range"


def write_record(values: Iterable[tuple[int, int]]) -> bytes:
    """From pairs of a tag and its value."""
    body = encode_varints([number for pair in values for number in pair])
    content = HEADER.pack(FORMAT, len(body)) + body
    return content + CRC.pack(zlib.crc32(content))


def read_record(record: bytes) -> list[tuple[int, int]]:
    """Bytes after the record are passed over."""
    version, length = HEADER.unpack_from(record.ljust(HEADER.size))
    end = HEADER.size + length
    if record[end : end + CRC.size] != CRC.pack(zlib.crc32(record[:end])):
        raise InputError(f"{DAMAGED}.")
    if version != FORMAT:
        raise InputError(f"{UNKNOWN_FORMAT}.")
    numbers = decode_varints(body := record[HEADER.size : end])
    if len(numbers) % 2 or encode_varints(numbers) != body:
        raise InputError(f"{DAMAGED}.")
    return list(zip(numbers[::2], numbers[1::2], strict=True))
