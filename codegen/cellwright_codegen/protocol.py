"""The numbers of the serial protocol, for the bench in Python and for the board's end in C. See docs/protocol.md."""

import enum

from cellwright_models.in_c import Shared

VERSION: Shared[int] = 1
"""It rises when a bench and a board of different releases would no longer understand each other."""
REPLY: Shared[int] = 0x80
"""A reply has its request's message with this bit added."""
REPORT: Shared[int] = 0xC0
"""In place of a message: a live board's report of one sample."""
REFUSAL: Shared[int] = 0xFF
"""In place of a message: the request was refused. One byte follows, which is the error without its sign."""
MORE_OUTPUT: Shared[int] = 0x80
"""This bit of the count of bytes taken says that more of the estimate stream is waiting."""
GROUP_FIELDS: Shared[int] = 7
"""The outputs that share one byte of change bits in the estimate stream."""


class Message(enum.IntEnum):
    """The requests that the bench can send."""

    HELLO = 1
    """Starts a session, and asks for the protocol's version and the gauge's hash."""
    RESET = 2
    """Starts the gauge afresh, or from one of the snapshots that are built in."""
    SAMPLES = 3
    """Carries part of the sample stream. Its reply carries part of the estimate stream."""
    SLEEP = 4
    """Calls cw_gauge_sleep()."""
    SET = 5
    """Calls cw_gauge_set()."""
    SAVE = 6
    """Calls cw_gauge_save()."""
    RESTORE = 7
    """Calls cw_gauge_restore()."""
    EVENTS = 8
    """Asks for the count of events and each channel's latest."""
    CYCLES = 9
    """Asks what the updates since the last such request cost."""
    WATCH = 10
    """Asks a live board to report its next samples."""


class SessionError(enum.IntEnum):
    """Why a request is refused, besides the gauge's own errors."""

    NO_SESSION = -16
    """There has been no HELLO since the board was reset."""
    MALFORMED = -17
    """The message is unknown, or its payload does not fit it."""


class ReportFlag(enum.IntFlag):
    """For cw_bench_report()."""

    BY_LEVEL = 1
    """The sample was taken because a reading crossed a level."""
    SAVED = 2
    """The gauge's state was saved after it."""
    SAVE_FAILED = 4
    """A save was due after it, and failed."""
