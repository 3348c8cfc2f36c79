"""`cellwright compile`"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cellwright.generated_files import write_generated
from cellwright.importers import is_boosted, is_float_model, load_xgboost
from cellwright.importers.quantizing import Choice, Loss, quantize_model
from cellwright.output_files import writing
from cellwright_codegen.backends import Backend, network_files
from cellwright_codegen.boosted import compile_trees
from cellwright_codegen.network import Goal
from cellwright_codegen.network.cpus import find_cpu
from cellwright_models.errors import InputError
from cellwright_models.network.quantizer import Precision
from cellwright_models.network.tflite_reader import load_tflite
from cellwright_models.network.tflite_writer import write_tflite
from cellwright_models.trees.xgboost_json import Ensemble


@dataclass(frozen=True)
class Compiled:
    files: list[Path]
    precision: Precision | None = None
    """That which a float model was quantized to."""
    losses: dict[Precision, Loss] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def compile_network(
    network: Any,
    output: str | Path,
    *,
    cpu: str,
    name: str = "net",
    optimize: Goal = "speed",
    backend: Backend = "native",
    calibration: Any = None,
    precision: Choice = "auto",
    force: bool = False,
) -> Compiled:
    """Write `name`.h, its source and the headers that they need into the folder `output`.

    `network` is a quantized .tflite file, or a float model: a Keras or ONNX file, or a torch module. A float model is
    quantized on `calibration`, and saved as `name`.tflite too. Or it is the .json of an XGBoost model.
    """
    folder = Path(output)
    with writing() as outputs:
        outputs.protect(network, calibration)
        # The other files' names are known only after the work, and are checked then.
        for suffix in (".h", ".c", *[".tflite"] * is_float_model(network)):
            outputs.check_not_an_input(folder / f"{name}{suffix}")

        def write(files: Mapping[str, str | bytes]) -> list[Path]:
            return write_generated(outputs, folder, f"network {name}", files, force)

        if is_boosted(network):
            if calibration is not None or precision != "auto" or backend != "native":
                raise InputError(f"{network}: --calibration, --precision and --backend are for networks, not trees.")
            find_cpu(cpu)
            trees = compile_trees(ensemble := load_xgboost(Path(network)), name, optimize)
            return Compiled(write(trees.files), notes=_notes_on(ensemble, trees.largest_error))
        quantized = quantize_model(network, calibration, precision) if is_float_model(network) else None
        if quantized is None and (calibration is not None or precision != "auto"):
            raise InputError(f"{network}: --calibration and --precision are for a .keras, .h5 or .onnx file.")
        graph = quantized.graph if quantized else load_tflite(Path(network))
        place = str(network) if isinstance(network, str | Path) else name
        files: dict[str, str | bytes] = {**network_files(graph, name, backend, [cpu], optimize, place)}
        if quantized is None:
            return Compiled(write(files))
        return Compiled(write(files | {f"{name}.tflite": write_tflite(graph)}), quantized.precision, quantized.losses)


def _notes_on(ensemble: Ensemble, largest_error: float) -> tuple[str, ...]:
    notes = [f"Every branch is XGBoost's. Rounded leaves move a margin by {largest_error:.2g} at most."]
    notes += [f"It gives margins: apply the {ensemble.link} link for XGBoost's prediction."] * bool(ensemble.link)
    notes += [f"It stops at the best round, {ensemble.rounds}, as the saved estimator does."] * bool(ensemble.rounds)
    return tuple(notes)
