"""Users' own networks: reads a float model as a stack of layers, and quantizes it."""

from pathlib import Path
from typing import Any

from cellwright.importers.stack import Imported
from cellwright_models.arrays import Floats
from cellwright_models.errors import InputError, missing_extra
from cellwright_models.trees.xgboost_json import Ensemble, read_xgboost

MAX_FILE_BYTES = 2**27
FORMATS = {".keras": "keras", ".h5": "keras", ".onnx": "onnx"}


def is_float_model(model: Any) -> bool:
    return not isinstance(model, str | Path) or Path(model).suffix.lower() in FORMATS


def is_boosted(model: Any) -> bool:
    return isinstance(model, str | Path) and Path(model).suffix.lower() in (".json", ".ubj")


def load_xgboost(path: Path) -> Ensemble:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path}: larger than {MAX_FILE_BYTES >> 20} MiB. Use fewer or shallower trees.")
    return read_xgboost(path.read_bytes(), str(path))


def import_model(model: Any, calibration: Floats) -> Imported:
    """From a Keras or ONNX file, or a torch module. The result is checked against the model on calibration rows."""
    extra = FORMATS[Path(model).suffix.lower()] if isinstance(model, str | Path) else "train"
    place = type(model).__name__ if extra == "train" else str(model)
    if extra != "train" and Path(model).stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{place}: larger than {MAX_FILE_BYTES >> 20} MiB. Use a smaller network.")
    with missing_extra(place, extra):
        try:
            return _import(model, extra, calibration)
        except InputError as error:
            raise InputError(f"{place}: {error}.") from None


def _import(model: Any, extra: str, calibration: Floats) -> Imported:
    if extra == "keras":
        from cellwright.importers.keras_files import import_keras

        return import_keras(Path(model), calibration)
    if extra == "onnx":
        from cellwright.importers.onnx_files import import_onnx

        return import_onnx(Path(model), calibration)
    from cellwright.importers.torch_modules import import_torch

    return import_torch(model, calibration)
