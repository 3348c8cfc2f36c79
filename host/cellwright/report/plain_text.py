"""Each command's result, as lines for people and as data for --json.

The program imports this file before it knows the command, so the models are imported only where they are used.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cellwright_models.text_tables import table

if TYPE_CHECKING:
    from cellwright.results import (
        Compiled,
        Demo,
        Download,
        Evaluation,
        Finding,
        Inspection,
        Reproduction,
        ResultTable,
        Run,
        Tuned,
        Watched,
    )
    from cellwright_hil.profile import Profile
    from cellwright_hil.verdict import Verdict
    from cellwright_models.estimators.spread.diagnostics import Diagnostics
    from cellwright_models.gauge import Gauge
    from cellwright_models.gauge.presentation import Scoring
    from cellwright_models.logs.accuracy import Accuracy
    from cellwright_models.logs.log import Log
    from cellwright_models.logs.truth import Basis


@dataclass(frozen=True)
class Report:
    data: object
    """For --json."""
    lines: Iterable[str]
    passed: bool = True


def basis_lines(bases: Iterable[Basis]) -> list[str]:
    """One sentence, or none if no true SOC was used."""
    named = " on some logs, and on others ".join(dict.fromkeys(bases))
    return [f"The truth's basis is {named}."] if named else []


def training(gauge: Gauge, folder: Path | None) -> Report:
    scores = {name: dict(model.scores) for name, model in gauge.models.items() if model.scores}
    presentations = {each.name: each.presentation for each in gauge.layout.estimators}
    lines, bases = [], []
    for log in gauge.data:
        lines += [f"Read {log['name']}: {log['rows']:,} rows", *(f"  {repair}" for repair in log["repairs"])]
    for name, each in scores.items():
        if notes := each.get("notes"):
            lines += [f"Trained {name}: {notes[0]}", *(f"  {note}" for note in notes[1:])]
        used = list(dict.fromkeys(presentations[name].bases(each)))
        lines += [*presentations[name].summary(each), *basis_lines(used)]
        bases += used
    if folder:
        lines.append(f"Saved gauge {gauge.hash} in {folder}")
    data = {"gauge": folder, "gauge_hash": gauge.hash, "logs": gauge.data, "scores": scores, "bases": bases}
    return Report(data, lines)


def tuned(result: Tuned, output: Path) -> Report:
    rows = [
        (
            f"{number}{' (best)' * (each is result.best)}",
            "failed" if each.error is None else f"{each.error:.4g}",
            ", ".join(f"{key} = {value}" for key, value in each.settings.items()) or "as given",
        )
        for number, each in enumerate(result.trials, 1)
    ]
    lines = [
        f"Trials of {result.estimator}, {result.resumed} of them from before, and the error on the data held out:",
        *table(rows),
    ]
    lines.append(f"The best was chosen on that data, so its error flatters. Train with --recipe {output}")
    data = {"output": output, "best": result.best.model_dump(), "trials": [each.model_dump() for each in result.trials]}
    return Report(data, lines)


def configured(gauge: Gauge, folder: Path) -> Report:
    described = gauge.models["pack"].scores["notes"][0]
    return Report(
        {"gauge": folder, "gauge_hash": gauge.hash},
        [f"Saved gauge {gauge.hash}, for a pack of {described}, in {folder}"],
    )


def _findings_of(result: Evaluation) -> list[tuple[Scoring[Any], Any]]:
    from cellwright_models.gauge.registry import registered, scorings

    return [(each, found) for each in scorings(registered().values()) if (found := result.scores.get(each.key))]


def headlines(result: Evaluation) -> list[str]:
    found = [line for scoring, each in _findings_of(result) for line in scoring.headlines(each)]
    return [*found, *basis_lines(result.bases)]


def evaluation(result: Evaluation) -> Report:
    count = len(result.logs)
    lines = [f"{count} log{'s' * (count > 1)} through the compiled C of gauge {result.gauge_hash}."]
    lines += [line for scoring, each in _findings_of(result) for line in scoring.lines(each)]
    lines += [*basis_lines(result.bases), *(f"  {note}" for note in result.notes)]
    data = {"gauge_hash": result.gauge_hash, "logs": result.logs, "notes": result.notes, "bases": result.bases}
    return Report({**data, **result.scores}, lines)


def diagnosed(result: Diagnostics, plots: Path | None) -> Report:
    from cellwright_models.estimators.spread.presentation import diagnostic_lines

    return Report(result, [*diagnostic_lines(asdict(result)), *[f"Wrote the plots to {plots}"] * bool(plots)])


def inspection(results: list[Inspection]) -> Report:
    lines: list[str] = []
    for each in results:
        period = "" if each.period_s is None else f", usually {each.period_s:.4g} s apart"
        lines.append(
            f"{each.name}: {each.origin['format']}, {each.rows:,} rows over {each.duration_s / 3600:,.2f} h{period}"
        )
        rows = []
        for quantity in dict.fromkeys([*each.origin, *each.ranges]):
            span = "{:.6g} to {:.6g}".format(*each.ranges[quantity]) if quantity in each.ranges else ""
            parts = filter(None, (span, each.origin.get(quantity)))
            rows += [(quantity.replace("_", " ").capitalize(), ", from ".join(parts))] * (quantity != "format")
        counter = "" if each.counter_mismatch is None else f"; {each.counter_mismatch:.2%} from the instrument's count"
        rows.append(("Charge", f"{each.charged_ah:.5g} Ah in, {each.discharged_ah:.5g} Ah out{counter}"))
        rows.append(
            (
                "Gaps",
                f"{each.gaps:,}" + f", of {each.gap_s / 3600:,.2f} h in all, with no charge counted" * bool(each.gaps),
            )
        )
        rows.append(("Repeated times", f"{each.repeated_times:,}"))
        for kind in ("charge", "discharge"):
            sizes = [f"{abs(cycle.charge_ah):.4g}" for cycle in each.cycles if cycle.kind == kind]
            shown = ", ".join(sizes if len(sizes) <= 8 else [*sizes[:4], "...", *sizes[-3:]])
            rows.append((f"{kind.capitalize()}s", f"{len(sizes):,}" + f", of {shown} Ah" * bool(sizes)))
        for correction in each.corrections:
            before = "unknown" if correction["soc_before"] is None else f"{correction['soc_before']:.1f}"
            rows.append(
                (
                    f"At {correction['time_s']:,.0f} s",
                    f"SOC {before} to {correction['soc_after']:.1f} %: {correction['reason']}",
                )
            )
        rows += [("Note", repair) for repair in each.repairs]
        rows += [(f"Recipe {name}", f"no: {why}" if why else "can be trained") for name, why in each.recipes.items()]
        lines += [*table(rows), ""]
    return Report({"logs": results}, lines[:-1])


def conversion(log: Log, output: Path) -> Report:
    lines = [f"Wrote {len(log):,} rows of {log.name} to {output}", *(f"  {repair}" for repair in log.repairs)]
    return Report({"output": output, "rows": len(log), "repairs": log.repairs}, lines)


def _accuracy(accuracy: Accuracy | None) -> str:
    if accuracy is None:
        return "not scored: it needs an estimate, and a full charge or discharge in the log"
    figures = f"RMSE {accuracy.rmse:.2f} points, at worst {accuracy.max_error:.2f}, on {accuracy.samples:,} samples"
    return f"{figures}. The truth's basis is {accuracy.basis}"


def run(result: Run, output: Path) -> Report:
    log = result.log
    data = {
        "output": output,
        "samples": len(log),
        "events": result.events,
        "soc_error": result.soc_error,
        "repairs": result.repairs,
    }
    rows = [("SOC against the truth", _accuracy(result.soc_error))] * ("SOC / %" in result.columns)
    rows += [("Events", f"{result.events:,}")] * bool(result.events)
    rows += [("Note", repair) for repair in result.repairs]
    return Report(data, [f"Wrote {len(log):,} rows of {log.name} to {output}", *table(rows)])


def monitored(watched: Watched) -> Report:
    counts = f"{watched.samples:,} samples in {watched.seconds:,.0f} s"
    wakes = f"{watched.samples - watched.by_level:,} by the timer and {watched.by_level:,} by the voltage"
    rows = [(label, "unknown" if value is None else f"{value:.10g}") for label, value in watched.latest.items()]
    troubles = f"{watched.lost} lost on the line, {watched.resets} resets, {watched.saves} saves"
    return Report(watched, [f"{counts}: {wakes}.", f"{troubles}, {watched.failed_saves} failed saves.", *table(rows)])


def replay(verdict: Verdict) -> Report:
    compared = "all that it kept" if verdict.against == "the dump" else "every output"
    if first := verdict.first_difference:
        agreement = f"first differs on sample {first.sample:,} (at {first.time_s:.3f} s), in {first.output}"
    elif largest := {label: value for label, value in verdict.deviation.items() if value}:
        agreement = "within tolerance: " + ", ".join(f"{label} by {value:g}" for label, value in largest.items())
    else:
        agreement = f"identical, on {compared} of every sample"
    sampling = (
        ("Events", f"{verdict.events:,} (reference: {verdict.reference_events:,})"),
        (
            "Compression",
            f"{verdict.compression_ratio:.1f} values for each event; {verdict.compression_ratio_bytes:.1f} in bytes",
        ),
    )
    rows = [
        (f"Against {verdict.against}", agreement),
        *[("SOC against the truth", _accuracy(verdict.soc_error))] * ("SOC / %" in verdict.deviation),
        *(sampling if verdict.events or verdict.reference_events else ()),
        *(
            [("Cycles", f"{verdict.mean_cycles:,.0f} an update; at most {verdict.most_cycles:,}")]
            if verdict.mean_cycles
            else ()
        ),
        (
            "Link",
            f"{verdict.samples_per_second:,.0f} samples/s; {verdict.bytes_per_sample_sent:.1f} bytes a sample sent, "
            f"{verdict.bytes_per_sample_received:.1f} received; {verdict.retries} retries",
        ),
        *(("Note", repair) for repair in verdict.repairs),
        *(("Failed", failure) for failure in verdict.failures),
    ]
    heading = f"{verdict.samples:,} samples of {verdict.log} on {verdict.board}, {verdict.runs_on}"
    heading += f"; but {verdict.caveat}" if verdict.caveat else ""
    return Report(
        verdict.to_dict(), [f"{'PASSED' if verdict.passed else 'FAILED'}: {heading}", *table(rows)], verdict.passed
    )


def profile(result: Profile) -> Report:
    most = f" (at most {result.most_instructions:,})" if result.most_instructions != result.instructions else ""
    rows = [
        ("Instructions", f"{result.instructions:,}{most}"),
        ("Cycles", "not estimated for this CPU" if result.cycles is None else f"about {result.cycles:,}"),
        ("Flash", f"{result.flash_bytes:,} bytes"),
        ("RAM", f"{result.ram_bytes:,} bytes, of which {result.stack_bytes:,} are stack"),
        *(("Note", note) for note in result.notes),
    ]
    return Report(result, [f"One call on {result.cpu}, built with -O2 and counted in an emulator:", *table(rows)])


def demo(result: Demo, page: Path | None) -> Report:
    parts = {
        "training": training(result.gauge, None),
        "replay": replay(result.verdict),
        "profile": profile(result.profile),
    }
    lines = [*result.remarks, ""]
    for part in parts.values():
        lines += [*part.lines, ""]
    if result.simulated:
        lines += ["To repeat this on a cell that NASA measured:", f"  {result.nasa_command}"]
    lines += [f"Open {page} for the plots."] * bool(page)
    data = {"passed": result.verdict.passed, "simulated": result.simulated, "nasa_command": result.nasa_command}
    return Report(data | {name: part.data for name, part in parts.items()}, lines, result.verdict.passed)


def result_rows(each: ResultTable) -> list[list[str]]:
    columns = list(dict.fromkeys(column for row in each.rows.values() for column in row))
    rows = [
        [name, *(f"{row[column]:.{each.decimals.get(column, 5)}f}" if column in row else "" for column in columns)]
        for name, row in each.rows.items()
    ]
    return [["", *columns], *rows]


def reproduction(result: Reproduction) -> Report:
    lines = [result.paper]
    for each in result.tables.values():
        lines += ["", each.title, *table(result_rows(each), numeric=True)]
    return Report(result, [*lines, "", *result.notes, *basis_lines(result.bases)])


def generated(files: list[Path], folder: Path) -> Report:
    return Report(
        {"output": folder, "files": files}, [f"Wrote {len(files)} files to {folder}. Build them with `pio run` there."]
    )


def exported(files: list[Path]) -> Report:
    return Report({"files": files}, [f"Wrote {path}" for path in files])


def compiled(result: Compiled) -> Report:
    lines = [*exported(result.files).lines, *result.notes]
    if result.losses:
        rows = [
            [name, f"{loss.rms_error:.4g}", f"{loss.max_error:.4g}", f"{100 * loss.share_of_range:.2f}"]
            for name, loss in result.losses.items()
        ]
        lines.append(f"Quantized to {result.precision}. Error against the float model, on calibration data held out:")
        lines += table([["", "RMS", "largest", "RMS, % of range"], *rows], numeric=True)
    return Report(result, lines)


def download(result: Download) -> Report:
    kept = f" {len(result.kept)} were there already, and were left alone." if result.kept else ""
    return Report(result, [f"{len(result.cells)} cells are in {result.folder}.{kept}", f"Credit: {result.credit}."])


def findings(results: list[Finding]) -> Report:
    rows = [("ok" if each.usable else "missing", each.job, each.advice) for each in results]
    return Report({"findings": results}, table(rows))
