import os
from pathlib import Path

import pytest
from hypothesis import settings

import cellwright
from cellwright.datasets import SIMULATED_LOG, data_folder
from cellwright_hil.bench import Bench
from cellwright_hil.boards import find_board
from cellwright_hil.project import build, project_files
from support import ageing_cell, packs
from support.circuit_cell import CAPACITY_AH, NMC_V, SOCS, drive
from support.needs import need_tools

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI nothing may be missing, so a skip is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome, report.longrepr = "failed", f"skipped with CI=true: {report.longrepr[-1]}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CELLWRIGHT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("PLATFORMIO_SETTING_ENABLE_TELEMETRY", "no")
        patch.setenv("PLATFORMIO_DISABLE_UPGRADE_CHECK", "true")
        yield


@pytest.fixture(scope="session")
def data():
    def find(name):
        path = data_folder() / name
        if not path.exists():
            pytest.skip(f"{name} is not in CELLWRIGHT_DATA")
        return path

    return find


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def gauge_folder():
    return ROOT / "examples" / "simulated-gauge"


@pytest.fixture(scope="session")
def gauge(gauge_folder):
    return cellwright.load_gauge(gauge_folder)


@pytest.fixture(scope="session")
def simulated_log():
    return cellwright.read_log(SIMULATED_LOG)


@pytest.fixture(scope="session")
def int8_gauge(simulated_log, tmp_path_factory):
    recipe = tmp_path_factory.mktemp("recipe") / "int8.toml"
    recipe.write_text('[estimators.ffbpn]\nprecision = "int8"\ninfer = "sample"\nrestarts = 2\n')
    return cellwright.train(simulated_log, recipe=recipe)


@pytest.fixture(scope="session")
def sanitized():
    """A bench on the host build of a gauge, under ASan and UBSan and with warnings as errors."""
    need_tools("gcc")

    def bench(gauge):
        files = project_files(gauge)
        flags = "custom_flags = -Werror -g -fsanitize=address,undefined -fno-sanitize-recover=all"
        board = "firmware/boards/host/board.ini"
        assert "custom_flags =" in files[board]
        files[board] = files[board].replace("custom_flags =", flags)
        return Bench("host", firmware=build(files, find_board("host")))

    return bench


@pytest.fixture(scope="session")
def train_soc(tmp_path_factory):
    """A short training on drive cycles of the simulated circuit cell."""
    recipe = tmp_path_factory.mktemp("recipe") / "soc.toml"

    def train(steps=2500, **cell):
        recipe.write_text(f"[estimators.soc]\nsteps = {steps}\n")
        return cellwright.train([drive(seed, **cell)[0] for seed in range(4)], recipe=recipe, capacity_ah=CAPACITY_AH)

    return train


@pytest.fixture(scope="session")
def soc_gauge(train_soc):
    return train_soc()


@pytest.fixture(scope="session")
def lives():
    """Three simulated cells, which last 60, 50 and 43 cycles."""
    return [ageing_cell.life(fade_ah, 62) for fade_ah in (0.01, 0.012, 0.014)]


@pytest.fixture(scope="session")
def capacity_gauge(lives):
    return ageing_cell.train(lives, sampler={}, life={}, soc={"steps": 1500})


@pytest.fixture(scope="session")
def table_gauge(tmp_path_factory):
    """Of the simulated circuit cell, from its rested voltages alone."""
    recipe = tmp_path_factory.mktemp("recipe") / "table.toml"
    recipe.write_text("[cell]\nresistance_ohm = 0.05\n[estimators.life]\n[estimators.soc]\nsteps = 2000\n")
    return cellwright.train(recipe=recipe, capacity_ah=CAPACITY_AH, ocv=list(zip(SOCS, NMC_V, strict=True)))


@pytest.fixture(scope="session")
def pack_gauge(table_gauge):
    return cellwright.configure(table_gauge, packs.SETTINGS)
