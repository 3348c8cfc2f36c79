import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from cellwright_models.errors import InputError
from cellwright_models.gauge_folder import load_gauge, save_gauge
from scripts.replays.pinned import stored_gauge


@pytest.fixture
def copy(gauge_folder, tmp_path):
    return Path(shutil.copytree(gauge_folder, tmp_path / "gauge"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_stored_gauge_of_format_1_is_saved_again_byte_for_byte(gauge, gauge_folder, tmp_path):
    save_gauge(gauge, tmp_path / "again")
    assert json.loads((gauge_folder / "gauge.json").read_text())["format"] == 1
    assert contents(tmp_path / "again") == contents(gauge_folder)


def test_changed_line_ends_and_a_bom_do_no_harm(gauge, copy):
    manifest = copy / "gauge.json"
    manifest.write_bytes(b"\xef\xbb\xbf" + manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert load_gauge(copy).hash == gauge.hash


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("gauge.json", lambda content: content[:200]),
        ("gauge.json", lambda content: b"[]"),
        ("gauge.json", lambda content: b"[" * 100_000),
        ("gauge.json", lambda content: content.replace(b'"step": 10000', b'"step": 10001')),
        ("ffbpn.tflite", lambda content: content[:-1] + bytes([content[-1] ^ 1])),
        ("ffbpn.tflite", lambda content: b""),
    ],
)
def test_a_corrupt_gauge_is_refused_by_file(copy, file, damage):
    (copy / file).write_bytes(damage((copy / file).read_bytes()))
    with pytest.raises(InputError, match=f"{file}: the gauge is corrupt"):
        load_gauge(copy)


def test_a_newer_format_asks_for_an_upgrade(copy):
    (copy / "gauge.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="Upgrade"):
        load_gauge(copy)


def test_saving_replaces_a_gauge_but_never_a_users_file(int8_gauge, copy):
    save_gauge(int8_gauge, copy)
    assert load_gauge(copy).hash == int8_gauge.hash
    (copy / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        save_gauge(int8_gauge, copy)


def test_an_interrupted_save_leaves_the_old_gauge(int8_gauge, copy, monkeypatch):
    before, rename = contents(copy), Path.rename

    def interrupted(path, target):
        if path.name == "new":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        save_gauge(int8_gauge, copy)
    assert contents(copy) == before
    assert list(copy.parent.iterdir()) == [copy]


@pytest.mark.parametrize("name", ["soc", "spread"])
def test_a_parameter_that_a_later_release_adds_changes_the_hash_only_when_it_is_used(name):
    gauge = stored_gauge(name)
    model = gauge.models[name]

    class Later(type(model.parameters)):
        new_gain: int = 256

    def hash_with(**values):
        parameters = Later(**dict(model.parameters), **values)
        return replace(gauge, models=gauge.models | {name: replace(model, parameters=parameters)}).hash

    assert hash_with() == hash_with(new_gain=256) == gauge.hash != hash_with(new_gain=300)
