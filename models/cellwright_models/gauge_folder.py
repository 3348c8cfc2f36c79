"""The stored form of a gauge: gauge.json and .tflite files in one folder. See docs/formats.md."""

import hashlib
import json
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from cellwright_models.errors import InputError, check_format
from cellwright_models.estimator import Model
from cellwright_models.gauge import Gauge
from cellwright_models.network.tflite_reader import read_tflite
from cellwright_models.recipe import parse_recipe
from cellwright_models.registry import ESTIMATORS, lay_out
from cellwright_models.settings import Table, validate
from cellwright_models.staging import Staged, staging

FORMAT = 1
MANIFEST = "gauge.json"
FILE_NAMES = {MANIFEST} | {f"{name}.tflite" for estimator in ESTIMATORS.values() for name in estimator.networks}
_LOADED_FROM: WeakKeyDictionary[Gauge, Path] = WeakKeyDictionary()


class _Manifest(Table):
    format: int
    recipe: dict[str, Any]
    parameters: dict[str, dict[str, Any]]
    files: dict[str, str]
    data: list[dict[str, Any]]
    scores: dict[str, dict[str, Any]]
    baselines: dict[str, dict[str, Any]]


def save_gauge(gauge: Gauge, folder: str | Path) -> None:
    """Write the folder whole or not at all. An older gauge there is replaced; anything else is refused."""
    check_replaceable(Path(folder))
    with staging() as staged:
        write_gauge(gauge, staged.add(Path(folder)))


def write_gauge(gauge: Gauge, staged: Staged) -> None:
    manifest = _Manifest(
        format=FORMAT,
        recipe=gauge.recipe.to_dict(),
        parameters={name: model.parameters.model_dump(mode="json") for name, model in gauge.models.items()},
        files={name: hashlib.sha256(content).hexdigest() for name, content in gauge.network_files.items()},
        data=list(gauge.data),
        scores={name: dict(model.scores) for name, model in gauge.models.items() if model.scores},
        baselines={name: dict(model.baselines) for name, model in gauge.models.items() if model.baselines},
    ).model_dump(mode="json")
    text = json.dumps(manifest | {"checksum": _checksum(manifest)}, indent=2) + "\n"

    with staged.writing() as folder:
        folder.mkdir()
        for name, content in {MANIFEST: text.encode(), **gauge.network_files}.items():
            (folder / name).write_bytes(content)


def check_replaceable(folder: Path) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder}: this is a file, and a gauge is a folder. Choose another name.")
    names = {path.name for path in folder.iterdir()}
    if foreign := sorted(names - FILE_NAMES if MANIFEST in names else names):
        raise InputError(f"{folder}: it holds {foreign[0]}, which a new gauge would erase. Choose another folder.")


def load_gauge(folder: str | Path) -> Gauge:
    path = Path(folder, MANIFEST)
    if not path.is_file():
        raise InputError(f"{folder}: not a gauge, as it has no {MANIFEST}. Make one with `cellwright train`.")
    manifest = _read_manifest(path)
    recipe = parse_recipe(manifest.recipe, f"{path}: recipe")
    models = {}
    for estimator in lay_out(recipe.settings).estimators:
        name = estimator.name
        parameters = validate(estimator.parameters, manifest.parameters.get(name), f"{path}: parameters.{name}")
        networks = {}
        for network in (each for each in estimator.networks if f"{each}.tflite" in manifest.files):
            file = path.with_name(f"{network}.tflite")
            content = file.read_bytes() if file.is_file() else b""
            if hashlib.sha256(content).hexdigest() != manifest.files[file.name]:
                raise _corrupt(file, "the file is missing or does not match its checksum")
            networks[network] = read_tflite(content, str(file))
        models[name] = Model(parameters, networks, manifest.scores.get(name, {}), manifest.baselines.get(name, {}))
    gauge = Gauge(recipe, models, tuple(manifest.data))
    _LOADED_FROM[gauge] = Path(folder).resolve()
    return gauge


def folder_of(gauge: Gauge) -> Path | None:
    """Where it was loaded from. A gauge that was trained, or made from another, has no folder."""
    return _LOADED_FROM.get(gauge)


def _read_manifest(path: Path) -> _Manifest:
    try:
        stored = json.loads(path.read_bytes())
    except (RecursionError, ValueError) as error:
        raise _corrupt(path, f"not JSON ({error})") from None
    if not isinstance(stored, dict) or not isinstance(stored.get("format"), int):
        raise _corrupt(path, "it names no format version")
    check_format(stored, FORMAT, "gauge", path)
    if stored.pop("checksum", None) != _checksum(stored):
        raise _corrupt(path, "it does not match its checksum")
    return validate(_Manifest, stored, str(path))


def _checksum(manifest: dict[str, Any]) -> str:
    """Of the values, not the text, so that changed line ends or indentation do no harm."""
    return hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()


def _corrupt(path: Path, cause: str) -> InputError:
    return InputError(f"{path}: the gauge is corrupt: {cause}. Restore it from a copy, or train it again.")
