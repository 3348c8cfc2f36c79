"""Cases that the mutation run found missing, and that the release cannot vouch for. The Python reference does."""

import numpy as np
import pytest

from scripts.replays.pinned import LOG_OF, later_files, replay_cases, stored_gauge
from scripts.replays.reference import play_reference

FILES = {f"{name}/{file.name}": (name, file) for name in LOG_OF for file in later_files(name)}


@pytest.mark.parametrize("key", FILES)
def test_the_c_equals_the_reference_after_every_call(library, key):
    name, file = FILES[key]
    cases = replay_cases(name, file)
    found, expected = library(name).play(cases), play_reference(stored_gauge(name), cases)
    np.testing.assert_equal(found.results, expected.results)
    np.testing.assert_equal(found.estimates, expected.estimates)
    assert found.records == expected.records
