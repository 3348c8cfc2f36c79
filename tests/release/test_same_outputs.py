"""What release e76914c stored gives today the outputs that it gave then, on every sample."""

import numpy as np
import pytest

import cellwright
from release.stored import assert_columns_equal, restoring, stored_json
from scripts.replays import pinned
from scripts.replays.pinned import LOG_OF, STORED, log_case, log_file, stored_gauge
from scripts.replays.steps import Call

REPLAYS = {f"{name}/{file.name}": (name, file) for name in LOG_OF for file in pinned.replay_files(name)}


@pytest.mark.parametrize("name", ["nasa", "panasonic"])
def test_a_bundled_gauge_keeps_its_hash(name):
    assert cellwright.load_gauge(name).hash == stored_json("bundled-hashes.json")[name]


def test_configure_makes_the_same_pack_gauge():
    gauge = cellwright.configure(stored_gauge("capacity"), STORED / "pack.toml")
    assert gauge.hash == stored_json("hashes.json")["pack"]


@pytest.mark.parametrize("name", LOG_OF)
def test_the_reference_gives_the_pinned_outputs(name):
    assert_columns_equal(cellwright.run(STORED / "gauges" / name, log_file(name)).columns, f"outputs/{name}.csv.xz")


@pytest.mark.parametrize("name", LOG_OF)
def test_the_c_gives_the_pinned_outputs(library, name):
    case = log_case(name)
    is_sample = np.concatenate([np.full(len(each), each.call == Call.UPDATE) for each in case.steps])
    estimates = {output: values[is_sample] for output, values in library(name).play([case]).estimates.items()}
    time = {"Test Time / s": cellwright.read_log(log_file(name)).time_s.round(6)}
    assert_columns_equal(time | stored_gauge(name).columns(estimates), f"outputs/{name}.csv.xz")


@pytest.mark.parametrize("replay", REPLAYS)
def test_the_c_gives_the_pinned_outputs_through_faults_resets_sleeps_and_sets(library, replay):
    name, file = REPLAYS[replay]
    digests = library(name).play(pinned.replay_cases(name, file)).digests()
    assert pinned.unexpected_digests(file, digests) == set()


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("state/*.state")))
def test_a_restored_gauge_goes_on_as_it_did(library, name):
    case = restoring(name, (STORED / f"state/{name}.state").read_bytes(), stored_json(f"state/{name}.json")["row"])
    assert_columns_equal(stored_gauge(name).columns(library(name).play([case]).estimates), f"state/{name}.csv.xz")


@pytest.mark.parametrize("name", ["soc", "pack", "everything"])
def test_a_dump_replays_from_its_recorded_state(name):
    verdict = cellwright.replay(STORED / "gauges" / name, STORED / f"recordings/{name}.cwd", board="host", state=True)
    assert verdict.passed, verdict.failures
