import subprocess
import sys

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


def test_machine_code_is_reused_until_a_function_or_a_constant_in_another_file_changes(tmp_path):
    (package := tmp_path / "toy").mkdir()
    (package / "caller.py").write_text(CALLER)

    def result_and_cache_hits(gain, offset):
        (package / "callee.py").write_text(CALLEE.format(gain=gain, offset=offset))
        return subprocess.check_output([sys.executable, "-B", "-c", PROGRAM], cwd=tmp_path, text=True).split()

    assert result_and_cache_hits(2, 1) == ["21", "0"]
    assert result_and_cache_hits(2, 1) == ["21", "1"]
    assert result_and_cache_hits(3, 5) == ["35", "0"]
