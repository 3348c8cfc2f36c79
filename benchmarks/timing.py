"""Times one command of the program, and finds its peak memory."""

import subprocess
import sys
import time

# A child's peak starts from its parent's, so a small parent stands between.
_BETWEEN = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def measure_command(*words: object) -> tuple[float, float]:
    """Seconds, and megabytes."""
    started, command = time.perf_counter(), [sys.executable, "-m", "cellwright", *map(str, words)]
    result = subprocess.run([sys.executable, "-c", _BETWEEN, *command], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return time.perf_counter() - started, int(result.stdout) * 1024 / 1e6
