import subprocess
import sys

import pytest

from cellwright_models.errors import InputError
from cellwright_models.gauge.recipe import BUILT_IN, load_recipe, parse_recipe


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_built_in_recipe_survives_being_stored(name):
    recipe = load_recipe(name)
    assert parse_recipe(recipe.to_dict(), "stored") == recipe


def test_a_recipe_saved_on_windows_is_read(tmp_path):
    (tmp_path / "mine.toml").write_bytes(b"\xef\xbb\xbf[cell]\r\ncapacity_ah = 2.5\r\n")
    assert load_recipe(tmp_path / "mine.toml").cell.capacity_ah == 2.5


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[cell]\ncapacity = 2", "cell.capacity"),
        ("[cell]\ncapacity_ah = nan", "finite"),
        ("[cell]\nempty_voltage_v = 5", "below full_voltage_v"),
        ("[estimators.kalman]", "'kalman'"),
        ("[estimators.ffbpn]\nprecision = 'int4'", "precision"),
        ("[estimators.sampler]\nvoltage_step_v = 0", "voltage_step_v"),
        ("format = 2", "format"),
        ("[cell", "TOML"),
    ],
)
def test_a_faulty_recipe_is_refused_by_file_and_key(tmp_path, text, named):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"mine.toml.*{named}"):
        load_recipe(tmp_path / "mine.toml")


def test_loading_the_estimators_loads_no_library_that_only_training_needs():
    program = "import sys, cellwright_models.gauge.registry as registry; registry.registered(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"scipy.signal", "scipy.linalg", "scipy.optimize", "torch", "xgboost", "statsmodels"} & set(loaded)
