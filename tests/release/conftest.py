from functools import cache

import pytest

from scripts.replays.pinned import stored_gauge
from scripts.replays.player import build_library
from support.needs import need_tools
from support.networks import STRICT

SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all")


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """Gives a stored gauge's C as today's `generate` writes it, built once, under sanitizers and strict warnings."""
    need_tools("gcc")
    return cache(lambda name: build_library(stored_gauge(name), tmp_path_factory.mktemp(name), (*STRICT, *SANITIZERS)))
