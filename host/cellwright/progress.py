"""How long work says what it is doing."""

from collections.abc import Callable

Progress = Callable[[str], None]


def silent(_: str) -> None:
    """The default for `progress`."""


def under(progress: Progress, heading: str) -> Progress:
    return lambda text: progress(f"{heading}: {text}")
