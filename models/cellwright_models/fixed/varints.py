"""Signed numbers in groups of seven bits, as saved state, event logs and the serial protocol have them."""

from collections.abc import Sequence

import numpy as np

from cellwright_models.arrays import Bytes, Ints, compiled
from cellwright_models.in_c import Shared

MORE = 0x80
VARINT_BYTES: Shared[int] = 10
"""The length of the longest varint."""


@compiled
def put_varints(values: Ints) -> tuple[Bytes, Ints]:
    """The bytes, and the place at which each value ends."""
    content, ends, size = np.empty(VARINT_BYTES * len(values), np.uint8), np.empty_like(values), 0
    for i, value in enumerate(values):
        bits = (value << 1) ^ (value >> 63)
        while bits & ~0x7F:
            content[size] = (bits & 0x7F) | MORE
            bits, size = (bits >> 7) & ((1 << 57) - 1), size + 1
        content[size] = bits
        ends[i] = size = size + 1
    return content[:size], ends


@compiled
def get_varint(content: Bytes, place: int) -> tuple[int, int]:
    """The value, and the place after it: beyond the content if the varint is cut short."""
    bits = shift = 0
    while place < len(content) and shift < 64:
        byte = int(content[place])
        bits, shift, place = bits | ((byte & 0x7F) << shift), shift + 7, place + 1
        if not byte & MORE:
            return ((bits >> 1) & 0x7FFF_FFFF_FFFF_FFFF) ^ -(bits & 1), place
    return 0, len(content) + 1


def encode_varints(values: Sequence[int]) -> bytes:
    return put_varints(np.array(values, np.int64))[0].tobytes()


def decode_varints(content: bytes) -> list[int]:
    values, place = [], 0
    while place < len(content):
        value, place = get_varint(np.frombuffer(content, np.uint8), place)
        values.append(value)
    return values
