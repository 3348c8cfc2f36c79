"""`cellwright generate`"""

from pathlib import Path

from cellwright.arguments import GaugeSource, as_gauge, as_path
from cellwright.generated_files import write_generated
from cellwright.output_files import writing
from cellwright_codegen.backends import Backend
from cellwright_codegen.library import DEFAULT_NAME
from cellwright_hil.project import project_files


def generate(
    gauge: GaugeSource,
    output: str | Path,
    *,
    name: str = DEFAULT_NAME,
    backend: Backend = "native",
    tflm: str | Path | None = None,
    live: bool = False,
    force: bool = False,
) -> list[Path]:
    """Write the gauge as a C library and PlatformIO project. `name` is that of its `cw_config` in C.

    With `live`, the firmware also measures for itself.
    With the tflm back end, the project builds only if `tflm` names a TFLite Micro. The library needs no such path.
    """
    with writing() as outputs:
        outputs.protect_gauge(gauge)
        files = project_files(as_gauge(gauge), name, backend, as_path(tflm), live=live)
        return write_generated(outputs, Path(output), "gauge", files, force)
