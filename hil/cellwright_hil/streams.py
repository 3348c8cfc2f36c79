"""The delta coding of samples on their way to a board, and of estimates on their way back."""

import numpy as np

from cellwright_codegen.protocol import GROUP_FIELDS
from cellwright_models.arrays import Bytes, Ints, compiled
from cellwright_models.fixed.varints import MORE, get_varint, put_varints
from cellwright_models.logs.samples import Samples


def encode_samples(samples: Samples) -> tuple[bytes, Ints]:
    """The stream, and the place at which each sample ends. Changes wrap at 32 bits."""
    changes = np.diff(samples.table(), axis=0, prepend=0)
    changes[:, 0] = np.diff(changes[:, 0], prepend=0)
    content, ends = put_varints(changes.astype(np.int32).astype(np.int64).ravel())
    return content.tobytes(), ends[changes.shape[1] - 1 :: changes.shape[1]]


@compiled
def _get_estimates(content: Bytes, rows: int, fields: int) -> tuple[Ints, bool]:
    values, current, place = np.empty((rows, fields), np.int64), np.zeros(fields, np.int64), 0
    for row in range(rows):
        first, mask = 0, MORE
        while mask & MORE:
            if place >= len(content):
                return values, False
            mask, place = int(content[place]), place + 1
            for bit in range(GROUP_FIELDS):
                if mask >> bit & 1:
                    if first + bit >= fields:
                        return values, False
                    change, place = get_varint(content, place)
                    current[first + bit] += change
            first += GROUP_FIELDS
        values[row] = current
    return values, place == len(content)


def decode_estimates(content: bytes, rows: int, fields: int) -> Ints | None:
    """As (rows, fields), or None unless the stream holds exactly that."""
    values, exact = _get_estimates(np.frombuffer(content, np.uint8), rows, fields)
    return values if exact else None
