"""The one list of cases that a mutant must get past. The tests of tests/release check every one of them."""

import json
from functools import cache
from pathlib import Path

import cellwright
from cellwright_models.gauge import Gauge
from cellwright_models.logs.samples import Samples
from scripts.replays.case_files import read_cases
from scripts.replays.steps import Case, feeding, input_names

STORED = Path(__file__).parents[2] / "tests" / "release" / "e76914c"
LATER_CASES = STORED.with_name("later-cases")
"""Cases whose oracle is the Python reference, since the release gave other outputs or was never asked."""
LOG_OF = {
    "soc": "drive",
    "capacity": "ageing",
    "pack": "pack-ride",
    "everything": "pack-cycles",
    "spread": "station",
    "spread-lstm": "station",
    "spread-arma": "station",
    "fleet": "car",
    "fleet-lfp": "car-lfp",
    "qgan": "drive",
    "event-capacity": "discharges",
    "ffbpn": "large-cell",
    "ffbpn-paper": "large-cell",
}
"""Each stored gauge, and the pinned log that takes it through its behaviour."""
CORRECTED = {
    # The release saved an hour's cover beyond its range, and would have refused that record.
    "everything/seed-1.txt.xz": {"tag 33"},
}
"""For a file of cases, the digests that differ from the release's on purpose. `LATER_CASES` has each such case too."""


@cache
def stored_gauge(name: str) -> Gauge:
    return cellwright.load_gauge(STORED / "gauges" / name)


def log_file(name: str) -> Path:
    return STORED / "logs" / f"{LOG_OF[name]}.bdf.csv.gz"


def replay_files(name: str) -> list[Path]:
    return sorted((STORED / "replays" / name).glob("*.txt.xz"))


def later_files(name: str) -> list[Path]:
    return sorted((LATER_CASES / name).glob("*.txt.xz"))


def digest_file(replay_file: Path) -> Path:
    return replay_file.with_name(replay_file.name.replace(".txt.xz", ".json"))


def pinned_digests(replay_file: Path) -> dict[str, str]:
    return json.loads(digest_file(replay_file).read_text())


def unexpected_digests(replay_file: Path, found: dict[str, str]) -> set[str]:
    """Those that differ from the release's, and those that are listed as corrected but do not differ."""
    differing = {name for name, digest in pinned_digests(replay_file).items() if found[name] != digest}
    return differing ^ CORRECTED.get(f"{replay_file.parent.name}/{replay_file.name}", set())


def replay_cases(name: str, replay_file: Path) -> list[Case]:
    return read_cases(replay_file, input_names(stored_gauge(name)))


def stored_samples(name: str) -> Samples:
    return stored_gauge(name).samples(cellwright.read_log(log_file(name)))


def log_case(name: str) -> Case:
    return Case(LOG_OF[name], feeding(stored_samples(name)))


def pinned_cases(name: str) -> list[Case]:
    files = replay_files(name) + later_files(name)
    return [log_case(name), *(case for file in files for case in replay_cases(name, file))]
