"""`cellwright doctor`"""

from collections.abc import Mapping

from cellwright.results import Finding
from cellwright_hil.boards import all_boards
from cellwright_hil.emulation.cores import CORES
from cellwright_hil.tools import find_tool, zig_compiler
from cellwright_models.errors import InputError
from cellwright_models.network import oracle


def doctor() -> list[Finding]:
    """Which jobs this machine has the tools for."""
    findings = []
    for board in all_boards().values():
        if board.compiler is None:
            continue
        emulator = {board.emulator: board.emulator_version} if board.emulator else {}
        if board.cpu == "host" and zig_compiler():
            findings.append(Finding(f"replay on {board.name}, {board.runs_on}, built by ziglang", True))
        elif board.start:
            findings.append(_check(f"replay on {board.name}, {board.runs_on}", {board.compiler: None, **emulator}))
        if board.uploads:
            findings.append(
                _check(f"flash {board.name}", dict.fromkeys(filter(None, [board.compiler, board.uploader])))
            )
    findings += [_check(f"profile on {cpu}", {core.compiler: None}) for cpu, core in CORES.items()]
    no_wheel = "" if oracle.is_available() else "The tflite-micro wheel exists for x86-64 Linux only."
    return [*findings, Finding("check networks against TFLite Micro", not no_wheel, no_wheel)]


def _check(job: str, oldest_versions: Mapping[str, str | None]) -> Finding:
    try:
        for tool, version in oldest_versions.items():
            find_tool(tool, version)
    except InputError as error:
        return Finding(job, False, str(error))
    return Finding(job, True)
