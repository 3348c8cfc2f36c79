from hypothesis import given
from hypothesis import strategies as st

from cellwright_hil.link import decode_frame, encode_frame
from cellwright_hil.streams import decode_estimates, encode_samples
from cellwright_models.fixed.varints import decode_varints, encode_varints
from support.cells import samples


def test_varints_are_zigzag_in_groups_of_seven_bits():
    assert encode_varints([0, -1, 1, 150]) == bytes([0, 1, 2, 0xAC, 0x02])


@given(st.lists(st.integers(-(2**63), 2**63 - 1)))
def test_varints_survive_the_round_trip(values):
    assert decode_varints(encode_varints(values)) == values


def test_a_steady_sample_takes_four_bytes_even_across_the_ticks_wrap():
    stream, ends = encode_samples(samples([2**32 - 1500, 2**32 - 500, 500]))
    assert stream[ends[1] :] == bytes(4)


@given(st.binary(max_size=40))
def test_any_bytes_decode_to_two_estimates_or_to_none(content):
    values = decode_estimates(content, 2, 9)
    assert values is None or (values.shape == (2, 9) and decode_estimates(content + b"\0", 2, 9) is None)


@given(st.binary(min_size=1, max_size=120), st.data())
def test_a_frame_with_one_byte_changed_is_dropped(content, data):
    frame = bytearray(encode_frame(content)[:-1])
    assert decode_frame(bytes(frame)) == content
    frame[data.draw(st.integers(0, len(frame) - 1))] ^= data.draw(st.integers(1, 255))
    assert decode_frame(bytes(frame)) is None
