"""Each command's arguments and help. It is a thin layer over the public function of the same name."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import cellwright
from cellwright.cli.console import perform
from cellwright.cli.options import (
    LOG_HELP,
    Backend,
    Board,
    Capacity,
    Cpu,
    Folder,
    Force,
    Gauge,
    Json,
    Log,
    Optimize,
    Page,
    Recipe,
    Subject,
    Tflm,
    ranges,
    reads_logs,
)
from cellwright.defaults import DEFAULT_RECIPE
from cellwright.progress import Progress
from cellwright.report import plain_text
from cellwright.report.plain_text import Report

if TYPE_CHECKING:
    from cellwright_models.logs.options import LogOptions


app = typer.Typer(
    help="Turn battery logs into an integer C fuel gauge, and check it on the chip against Python.",
    epilog="Exit status: 0 success, 1 a check failed, 2 bad input or a missing tool.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"cellwright {cellwright.__version__}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Typer takes the options that stand before a command from this signature."""


@app.command(epilog="Example: cellwright demo")
@reads_logs
def demo(
    options: "LogOptions",
    log: Annotated[str | None, typer.Argument(metavar="[LOG]", help="Default: a bundled, simulated cell.")] = None,
    board: Board = "stm32f405",
    report: Page = None,
    json: Json = False,
) -> None:
    """Train, build, replay and profile, in one go."""
    perform(
        json,
        lambda progress: plain_text.demo(
            cellwright.demo(log, board=board, report=report, options=options, progress=progress), report
        ),
    )


@app.command(epilog="Example: cellwright download nasa")
def download(
    dataset: Annotated[str, typer.Argument(metavar="DATASET", help="nasa (200 MiB).")],
    url: Annotated[str | None, typer.Option(help="A mirror of the archive.")] = None,
    sha256: Annotated[str | None, typer.Option(help="The mirror's checksum, if it was repacked.")] = None,
    json: Json = False,
) -> None:
    """Fetch and verify a data set, into CELLWRIGHT_DATA."""
    perform(
        json,
        lambda progress: plain_text.download(cellwright.download(dataset, url=url, sha256=sha256, progress=progress)),
    )


@app.command(epilog="Example: cellwright inspect test.csv")
@reads_logs
def inspect(
    options: "LogOptions",
    logs: Annotated[list[str], typer.Argument(metavar="LOG...", help=LOG_HELP)],
    json: Json = False,
) -> None:
    """Show what was read and repaired, and what a log can train."""
    perform(json, lambda _: plain_text.inspection(cellwright.inspect(logs, options)))


@app.command(epilog="Example: cellwright diagnose pack.csv -o plots.png")
@reads_logs
def diagnose(
    options: "LogOptions",
    log: Log,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A .png, .svg or .pdf for the plots.")] = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Test a pack's hourly spread for stationarity and correlation."""
    perform(json, lambda _: plain_text.diagnosed(cellwright.diagnose(log, output, options, force=force), output))


@app.command(epilog="Example: cellwright convert test.xlsx -o test.bdf.csv")
@reads_logs
def convert(
    options: "LogOptions",
    log: Log,
    output: Annotated[Path, typer.Option("--output", "-o", help="A .bdf.csv, .bdf.gz or .bdf.parquet file.")],
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a log in the Battery Data Format."""
    perform(json, lambda _: plain_text.conversion(cellwright.convert(log, output, options, force=force), output))


@app.command(epilog="Example: cellwright train logs/*.parquet --capacity-ah 2.9 -o gauge")
@reads_logs
def train(
    options: "LogOptions",
    output: Folder,
    logs: Annotated[list[str] | None, typer.Argument(metavar="[LOG]...", help=LOG_HELP)] = None,
    recipe: Recipe = DEFAULT_RECIPE,
    capacity_ah: Capacity = None,
    ocv: Annotated[Path | None, typer.Option(help="A table of SOC and rested voltage. It needs no logs.")] = None,
    topology: Annotated[list[str] | None, typer.Option(metavar="[NAME=]13s4p", help="For the logs of a pack.")] = None,
    seed: Annotated[int | None, typer.Option(help="Default: the recipe's.")] = None,
    dask: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, for the fleet recipe.")] = None,
    report: Page = None,
    json: Json = False,
) -> None:
    """Fit and quantize a gauge, and score it on held-out data."""

    def job(progress: Progress) -> Report:
        gauge = cellwright.train(
            logs or (),
            output,
            recipe=recipe,
            capacity_ah=capacity_ah,
            ocv=ocv,
            topologies=topology or (),
            seed=seed,
            dask=dask,
            report=report,
            options=options,
            progress=progress,
        )
        return plain_text.training(gauge, output)

    perform(json, job)


@app.command(epilog="Example: cellwright tune logs/*.parquet --recipe qgan --capacity-ah 2.9 -o tuned.toml")
@reads_logs
def tune(
    options: "LogOptions",
    logs: Annotated[list[str], typer.Argument(metavar="LOG...", help=LOG_HELP)],
    output: Annotated[Path, typer.Option("--output", "-o", help="The recipe to write. Its trials are kept beside it.")],
    recipe: Recipe = DEFAULT_RECIPE,
    search: Annotated[Literal["trex", "tpe", "random"], typer.Option(help="trex is the Tyrannosaurus one.")] = "trex",
    trials: Annotated[int, typer.Option(help="The budget, with those of an earlier run.")] = 20,
    vary: Annotated[list[str] | None, typer.Option(metavar="qgan.width=8:48", help="A setting's range.")] = None,
    capacity_ah: Capacity = None,
    seed: Annotated[int, typer.Option(help="Of the search.")] = 0,
    json: Json = False,
) -> None:
    """Search for a recipe's best settings. The same command resumes."""

    def job(progress: Progress) -> Report:
        result = cellwright.tune(
            logs,
            output,
            recipe=recipe,
            search=search,
            trials=trials,
            vary=ranges(vary),
            capacity_ah=capacity_ah,
            seed=seed,
            options=options,
            progress=progress,
        )
        return plain_text.tuned(result, output)

    perform(json, job)


@app.command(epilog="Example: cellwright configure gauge e-bike.toml -o e-bike")
def configure(
    gauge: Gauge,
    settings: Annotated[Path, typer.Argument(metavar="SETTINGS", help="A TOML file that describes the pack.")],
    output: Folder,
    json: Json = False,
) -> None:
    """Make a cell's gauge into a pack's, with no retraining."""
    perform(json, lambda _: plain_text.configured(cellwright.configure(gauge, settings, output), output))


@app.command(epilog="Example: cellwright run gauge B0006.mat -o estimates.csv")
@reads_logs
def run(
    options: "LogOptions",
    gauge: Gauge,
    log: Log,
    output: Annotated[Path, typer.Option("--output", "-o", help="The CSV file to write, or a .cwe event log.")],
    json: Json = False,
) -> None:
    """Write the Python reference's estimates for a log."""
    perform(json, lambda _: plain_text.run(cellwright.run(gauge, log, output, options=options), output))


@app.command(epilog="Example: cellwright evaluate gauge other-logs/*.parquet")
@reads_logs
def evaluate(
    options: "LogOptions",
    gauge: Gauge,
    logs: Annotated[list[str], typer.Argument(metavar="LOG...", help="Logs that the gauge was not trained on.")],
    offset_ma: Annotated[float, typer.Option(help="The current sensor's offset to score under.")] = 50,
    report: Page = None,
    json: Json = False,
) -> None:
    """Score the compiled C beside simpler gauges."""

    def job(progress: Progress) -> Report:
        result = cellwright.evaluate(
            gauge, logs, offset_ma=offset_ma, report=report, options=options, progress=progress
        )
        return plain_text.evaluation(result)

    perform(json, job)


@app.command(epilog="Example: cellwright generate gauge -o lib/my_cell")
def generate(
    gauge: Gauge,
    output: Folder,
    name: Annotated[str, typer.Option(help="The gauge's name in C.")] = "my_cell",
    backend: Backend = "native",
    tflm: Tflm = None,
    live: Annotated[bool, typer.Option("--live", help="Let the firmware measure for itself too.")] = False,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a gauge as a C library and PlatformIO project."""

    def job(_: Progress) -> Report:
        files = cellwright.generate(gauge, output, name=name, backend=backend, tflm=tflm, live=live, force=force)
        return plain_text.generated(files, output)

    perform(json, job)


@app.command(epilog="Example: cellwright replay gauge B0006.mat --board stm32f405")
@reads_logs
def replay(
    options: "LogOptions",
    gauge: Gauge,
    log: Log,
    board: Board = "host",
    port: Annotated[str | None, typer.Option(help="A real board's port, a pyserial URL, or auto.")] = None,
    flash: Annotated[bool | None, typer.Option(help="Flash a real board first, or check the firmware it has.")] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Flash without asking.")] = False,
    firmware: Annotated[Path | None, typer.Option(help="Emulate this image, and build none.")] = None,
    backend: Backend = "native",
    tflm: Tflm = None,
    max_rmse: Annotated[float | None, typer.Option(help="Fail above this SOC error, in points.")] = None,
    min_compression: Annotated[float | None, typer.Option(help="Fail below this many values for each event.")] = None,
    state: Annotated[bool, typer.Option("--state", help="LOG is a dump: start from its state, and repeat it.")] = False,
    fault: Annotated[list[str] | None, typer.Option(metavar="current:stuck", help="Inject a sensor fault.")] = None,
    resets: Annotated[int, typer.Option(help="Save, restart and restore the gauge this many times.")] = 0,
    pace: Annotated[float | None, typer.Option(help="Send samples at this many times real time.")] = None,
    junit: Annotated[Path | None, typer.Option(help="A JUnit XML file for the verdict.")] = None,
    report: Page = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A CSV file for the board's estimates.")] = None,
    json: Json = False,
) -> None:
    """Stream a log through the firmware, and compare it with Python."""

    def job(progress: Progress) -> Report:
        from cellwright.cli.consent import may_flash

        verdict = cellwright.replay(
            gauge,
            log,
            output,
            board=board,
            port=port,
            flash=may_flash(board, port, flash, yes),
            firmware=firmware,
            backend=backend,
            tflm=tflm,
            max_rmse=max_rmse,
            min_compression=min_compression,
            state=state,
            faults=fault or (),
            resets=resets,
            pace=pace,
            junit=junit,
            report=report,
            options=options,
            progress=progress,
        )
        return plain_text.replay(verdict)

    perform(json, job)


@app.command(epilog="Example: cellwright monitor gauge --board nucleo_f072rb -o field.bdf.csv")
def monitor(
    gauge: Gauge,
    board: Annotated[str | None, typer.Option(help="Helps to find the port, and sets its DTR and RTS.")] = None,
    port: Annotated[str | None, typer.Option(help="Its port or pyserial URL. Default: find it.")] = None,
    seconds: Annotated[float, typer.Option(help="Stop after this long, or at Ctrl-C.")] = float("inf"),
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A new CSV file for its samples.")] = None,
    json: Json = False,
) -> None:
    """Show a live board's estimates, and record a log."""
    perform(
        json,
        lambda progress: plain_text.monitored(
            cellwright.monitor(gauge, output, board=board, port=port, seconds=seconds, progress=progress)
        ),
    )


@app.command("compile", epilog="Example: cellwright compile net.tflite --name net --cpu cortex-m4 -o net")
def compile_network(
    network: Annotated[Path, typer.Argument(metavar="NET", help="A .tflite, .keras, .h5, .onnx, or XGBoost .json.")],
    output: Folder,
    cpu: Cpu,
    name: Annotated[str, typer.Option(help="The prefix of its files and C names.")] = "net",
    optimize: Optimize = "speed",
    backend: Backend = "native",
    calibration: Annotated[Path | None, typer.Option(help="Sample inputs for a float model, as .npy or CSV.")] = None,
    precision: Annotated[Literal["auto", "int8", "16x8"], typer.Option(help="What to quantize it to.")] = "auto",
    force: Force = False,
    json: Json = False,
) -> None:
    """Compile one network, or boosted trees, to C."""

    def job(_: Progress) -> Report:
        return plain_text.compiled(
            cellwright.compile_network(
                network,
                output,
                name=name,
                cpu=cpu,
                optimize=optimize,
                backend=backend,
                calibration=calibration,
                precision=precision,
                force=force,
            )
        )

    perform(json, job)


@app.command(epilog="Example: cellwright export gauge -o onnx")
def export(subject: Subject, output: Folder, force: Force = False, json: Json = False) -> None:
    """Write a gauge's networks as ONNX."""
    perform(json, lambda _: plain_text.exported(cellwright.export(subject, output, force=force)))


@app.command(epilog="Example: cellwright profile gauge --cpu cortex-m4")
@reads_logs
def profile(
    options: "LogOptions",
    subject: Subject,
    cpu: Cpu,
    log: Annotated[str | None, typer.Option(help="What to feed a gauge. Default: inputs that suit it.")] = None,
    optimize: Optimize = "speed",
    json: Json = False,
) -> None:
    """Count instructions, cycles, flash and RAM in an emulator."""
    perform(
        json,
        lambda _: plain_text.profile(cellwright.profile(subject, cpu, log=log, options=options, optimize=optimize)),
    )


@app.command(epilog="Example: cellwright reproduce ffbpn")
@reads_logs
def reproduce(
    options: "LogOptions",
    paper: Annotated[str, typer.Argument(metavar="PAPER", help="ffbpn, event-capacity, spread, stacking or qgan.")],
    log: Annotated[str | None, typer.Argument(metavar="[LOG]", help="For spread or stacking: your own data.")] = None,
    board: Annotated[str | None, typer.Option(help="Take the integer results from this board.")] = None,
    report: Page = None,
    json: Json = False,
) -> None:
    """Print a paper's figures beside ours."""
    perform(
        json,
        lambda progress: plain_text.reproduction(
            cellwright.reproduce(paper, log, board=board, report=report, options=options, progress=progress)
        ),
    )


@app.command(epilog="Example: cellwright doctor")
def doctor(json: Json = False) -> None:
    """Say which tools and boards are usable."""
    perform(json, lambda _: plain_text.findings(cellwright.doctor()))


def main() -> None:
    app(prog_name="cellwright")
