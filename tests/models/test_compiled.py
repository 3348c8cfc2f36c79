import subprocess
import sys

import pytest

CALLER = """
from cellwright_models.arrays import compiled
from toy.callee import GAIN, offset

@compiled
def outer(value):
    return GAIN * value + offset()
"""
CALLEE = """
from cellwright_models.arrays import compiled

GAIN = {gain}

@compiled
def offset():
    return {offset}
"""
PROGRAM = "from toy.caller import outer; print(outer(10), sum(outer.stats.cache_hits.values()))"


@pytest.fixture
def result_and_cache_hits(tmp_path):
    (package := tmp_path / "toy").mkdir()
    (package / "caller.py").write_text(CALLER)

    def run(gain, offset, program=PROGRAM):
        (package / "callee.py").write_text(CALLEE.format(gain=gain, offset=offset))
        return subprocess.check_output([sys.executable, "-B", "-c", program], cwd=tmp_path, text=True).split()

    return run


def test_machine_code_is_reused_until_a_function_or_a_constant_in_another_file_changes(result_and_cache_hits):
    assert result_and_cache_hits(2, 1) == ["21", "0"]
    assert result_and_cache_hits(2, 1) == ["21", "1"]
    assert result_and_cache_hits(3, 5) == ["35", "0"]


def test_old_machine_code_is_not_used_after_the_new_failed_to_reach_the_disk(result_and_cache_hits):
    losing = "from numba.core.caching import IndexDataCacheFile as F; F._save_data = lambda *_: None; "
    result_and_cache_hits(2, 1)
    result_and_cache_hits(3, 5, losing + PROGRAM)
    assert result_and_cache_hits(3, 5) == ["35", "0"]
