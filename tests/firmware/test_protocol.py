"""The firmware's end of the protocol, fed raw bytes under ASan and UBSan."""

import subprocess

import numpy as np
import pytest

from cellwright_codegen.protocol import REFUSAL, REPLY, Message
from cellwright_hil.link import decode_frame, encode_frame


@pytest.fixture
def exchange(sanitized, gauge):
    image = sanitized(gauge).firmware

    def send(*pieces):
        printed = subprocess.run([image], input=b"".join(pieces), stdout=subprocess.PIPE, check=True).stdout
        return [decode_frame(each) for each in printed.split(b"\0")[:-1]]

    return send


def frame(*content):
    return encode_frame(bytes(content))


def test_the_greeting_has_the_version_the_window_and_the_hash(exchange, gauge):
    assert exchange(frame(Message.HELLO, 7)) == [bytes([0x81, 7, 1, 2, 120]) + bytes.fromhex(gauge.hash)]


def test_a_request_before_the_greeting_is_refused(exchange):
    assert exchange(frame(Message.SAVE, 3)) == [bytes([REFUSAL, 3, 16])]


def test_a_repeated_request_is_answered_again_but_not_run_again(exchange):
    first, second = frame(Message.SAMPLES, 1, 0, 0, 2, 2, 2, 2), frame(Message.SAMPLES, 2, 4, 0, 2, 2, 2, 2)
    _, *replies = exchange(frame(Message.HELLO, 0), first, second, first, second)
    assert replies[0][2] == replies[1][2] == 4
    assert replies[2:] == replies[:2]


def test_a_request_after_a_lost_one_waits_for_it(exchange):
    replies = exchange(frame(Message.HELLO, 0), frame(Message.SAVE, 2), frame(Message.RESET, 1), frame(Message.SAVE, 2))
    assert [reply[1] for reply in replies] == [0, 1, 2]


def test_no_bytes_crash_the_firmware(exchange):
    random, pieces = np.random.default_rng(0), [frame(Message.HELLO, 255)]
    for sequence in range(5000):
        payload = random.bytes(random.choice([0, 1, 2, 3, 12, 120]))
        message = random.choice([*Message, Message.SAMPLES, Message.SAMPLES, 0, 99])
        if message == Message.SAMPLES and len(payload) > 2:
            pieces.append(frame(Message.HELLO, (sequence - 1) % 256))
            payload = b"\0\0" + payload[2:]
        pieces += [
            random.bytes(random.integers(0, 400)),
            b"\0",
            frame(1, 1, *random.bytes(300)),
            frame(message, sequence % 256, *payload),
        ]
    replies = exchange(*pieces)
    assert len(replies) > 5000
    assert all(reply and reply[0] & REPLY for reply in replies)
