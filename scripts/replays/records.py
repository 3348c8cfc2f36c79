"""Saved state, coded as docs/formats.md says. It shares no code with the product, so that it can check the product."""

import struct
import zlib
from collections.abc import Iterator, Mapping

FORMAT = 1
HEADER, CRC = struct.Struct("<BH"), struct.Struct("<I")
GROUP_BITS, MORE = 7, 0x80


def encode_record(values: Mapping[int, int]) -> bytes:
    """From a value for each tag."""
    body = b"".join(_varint(number) for pair in values.items() for number in pair)
    content = HEADER.pack(FORMAT, len(body)) + body
    return content + CRC.pack(zlib.crc32(content))


def decode_records(content: bytes) -> list[dict[int, int]]:
    """Each record's value for each tag. The records follow each other with nothing between."""
    records, start = [], 0
    while start < len(content):
        version, length = HEADER.unpack_from(content, start)
        end = start + HEADER.size + length
        if version != FORMAT or CRC.unpack_from(content, end) != (zlib.crc32(content[start:end]),):
            raise ValueError(f"the record at byte {start} is damaged, or not of format {FORMAT}.")
        numbers = list(_numbers(content[start + HEADER.size : end]))
        records.append(dict(zip(numbers[::2], numbers[1::2], strict=True)))
        start = end + CRC.size
    return records


def _varint(number: int) -> bytes:
    zigzag, groups = 2 * number if number >= 0 else -2 * number - 1, bytearray()
    while zigzag >= MORE:
        zigzag, group = divmod(zigzag, MORE)
        groups.append(group + MORE)
    return bytes([*groups, zigzag])


def _numbers(body: bytes) -> Iterator[int]:
    zigzag = shift = 0
    for byte in body:
        zigzag, shift = zigzag + ((byte % MORE) << shift), shift + GROUP_BITS
        if byte < MORE:
            yield -(zigzag + 1) // 2 if zigzag % 2 else zigzag // 2
            zigzag = shift = 0
