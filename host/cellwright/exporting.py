"""`cellwright export`"""

from pathlib import Path

from cellwright.arguments import GaugeSource, as_gauge, gauge_folder
from cellwright.generated_files import write_generated
from cellwright.output_files import writing
from cellwright_models.errors import InputError, missing_extra
from cellwright_models.gauge import Gauge
from cellwright_models.network.lowering import lower
from cellwright_models.network.tflite_reader import load_tflite


def export(subject: GaugeSource, output: str | Path, *, force: bool = False) -> list[Path]:
    """Write each network of a gauge, or one .tflite file, as ONNX into the folder `output`."""
    with writing() as outputs:
        outputs.protect_gauge(subject)
        outputs.protect(subject)
        files = _as_onnx(subject)
        return write_generated(outputs, Path(output), f"export {min(files)}", files, force)


def _as_onnx(subject: GaugeSource) -> dict[str, bytes]:
    with missing_extra("export", "onnx"):
        from cellwright.onnx_export import to_onnx
    if isinstance(subject, Gauge) or gauge_folder(subject).is_dir():
        files = {
            f"{name}.onnx": to_onnx(graph, {"parameters": model.parameters.model_dump_json()})
            for model in as_gauge(subject).models.values()
            for name, graph in model.networks.items()
        }
    else:
        graph = load_tflite(Path(subject))
        lower(graph, str(subject))
        files = {f"{Path(subject).stem}.onnx": to_onnx(graph)}
    if not files:
        raise InputError(f"{subject}: the gauge has no network to export.")
    return files
