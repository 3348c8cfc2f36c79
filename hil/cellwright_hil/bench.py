"""The bench: gets a gauge onto a board, streams a log through it, and gives the verdict."""

import hashlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from cellwright_codegen.backends import Backend
from cellwright_hil.boards import Board, find_board
from cellwright_hil.device import Device
from cellwright_hil.dumps import Recording, recording_in
from cellwright_hil.faults import with_faults
from cellwright_hil.link import Link
from cellwright_hil.ports import find_port, open_port, start_board
from cellwright_hil.project import build, project_files, upload
from cellwright_hil.tools import find_tool
from cellwright_hil.verdict import EVENT_BYTES, SAMPLE_BYTES, Comparison, Gates, Verdict, compare, compare_records
from cellwright_models.errors import InputError
from cellwright_models.gauge import Gauge, score_estimates
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.events import events_raised
from cellwright_models.gauge.playing import Played, play, with_restarts
from cellwright_models.gauge.snapshots import snapshot_bytes
from cellwright_models.logs.log import Log
from cellwright_models.logs.samples import Samples

BOOT_PATIENCE_S, RETURN_PATIENCE_S = 30.0, 10.0


@dataclass(frozen=True)
class Bench:
    board: str = "host"
    port: str | None = None
    """A pyserial URL, a port's name, or "auto". Without one, the bench starts the board's emulator if it has one."""
    flash: bool = False
    """Put the gauge on the board at `port` first."""
    firmware: Path | None = None
    """An image for the emulator to run, in place of one built from the gauge."""
    backend: Backend = "native"
    tflm: Path | None = None
    """The user's TFLite Micro, for that back end."""
    progress: Callable[[str], None] = lambda _: None

    @contextmanager
    def connect(self, gauge: Gauge, snapshots: Sequence[bytes] = ()) -> Iterator[Device]:
        board = find_board(self.board)
        if self.port is None and board.start:
            if self.flash:
                raise InputError("there is no board to flash. Name its serial port with --port, or give --port auto.")
            if self.firmware is not None and not self.firmware.is_file():
                raise InputError(f"{self.firmware}: no such firmware image.")
            if board.emulator:
                find_tool(board.emulator, board.emulator_version)
            self.progress(f"Building for {board.name}")
            image = self.firmware or build(self._project(gauge, board, snapshots), board)
            with start_board(board, image) as port:
                yield Device(Link(port, board.name), gauge, BOOT_PATIENCE_S, image)
            return
        if self.firmware is not None:
            raise InputError("--firmware is for emulators. Flash the image yourself, then replay with --no-flash.")
        name = find_port(board) if self.port in (None, "auto") else str(self.port)
        flashed = None
        if self.flash:
            self.progress(f"Flashing {board.name}")
            flashed = upload(self._project(gauge, board, snapshots), board, name)
        with open_port(name, board, RETURN_PATIENCE_S * self.flash) as port:
            yield Device(Link(port, name), gauge, image=flashed)

    def _project(self, gauge: Gauge, board: Board, snapshots: Sequence[bytes]) -> dict[str, str]:
        if self.backend == "tflm" and self.tflm is None:
            raise InputError("the tflm back end builds against your TFLite Micro. Name its folder with --tflm.")
        return project_files(gauge, backend=self.backend, tflm=self.tflm, boards=[board], snapshots=snapshots)

    def _check_run(self, log: Log, state: bool, faults: Sequence[str], resets: int, pace: float | None) -> None:
        is_real = self.port or not find_board(self.board).start
        if state and (self.firmware or (is_real and not self.flash)):
            raise InputError("--state builds the dump's state into the firmware. Use an emulator, or flash the board.")
        if state and (faults or resets or pace):
            raise InputError("--state repeats a dump as it is, so it takes no --fault, --resets or --pace.")
        if not 0 <= resets < len(log) or not (pace is None or 0 < pace < math.inf):
            raise InputError("--resets must be fewer than the log's rows, and --pace above 0.")

    def _feeder(self, device: Device, log: Log, pace: float | None) -> Callable[[Samples], Estimates]:
        """Feeds the log's parts in turn, and shows how far it is through the whole."""
        fed = 0

        def show(share: float, count: int) -> None:
            self.progress(f"Streaming {log.name}: {(fed + share * count) / len(log):.0%}")

        def feed(samples: Samples) -> Estimates:
            nonlocal fed
            estimates = device.feed(samples, partial(show, count=len(samples)), pace)
            fed += len(samples)
            return estimates

        return feed

    def replay(
        self,
        gauge: Gauge,
        log: Log,
        max_rmse: float | None = None,
        min_compression: float | None = None,
        state: bool = False,
        *,
        faults: Sequence[str] = (),
        resets: int = 0,
        pace: float | None = None,
    ) -> Verdict:
        """`max_rmse` is in points of SOC. With `state`, the log is a dump, and the board must repeat what that kept."""
        recording, truth = recording_in(log, gauge) if state else None, gauge.truth(log)
        samples = with_faults(recording.samples if recording else gauge.samples(log), faults)
        self._check_run(log, state, faults, resets, pace)
        gates = Gates(max_rmse, min_compression)
        gates.check(gauge, log, truth)

        snapshots, steps = list(recording.snapshots.values()) if recording else [], with_restarts(samples, resets)
        with self.connect(gauge, [snapshot_bytes(gauge, each) for each in snapshots]) as device:
            device.reset()
            device.cycles()
            feed, started = self._feeder(device, log, pace), time.perf_counter()
            board = Played(recording.repeat(device.reset, feed), {}) if recording else play(device, steps, feed)
            seconds = time.perf_counter() - started
            reported_events = events_raised(device.events())
            total_cycles, most_cycles = device.cycles()
        python = gauge.reference()
        if recording:
            reference = Played(recording.repeat(lambda number: python.reset(snapshots[number]), python.feed), {})
        else:
            reference = play(python, steps)

        estimates, comparison = board.estimates, _compare(gauge, log, board, reference, recording)
        failures = comparison.failures
        if reported_events != (counted := events_raised(reference.estimates)):
            failures.insert(0, f"the board raised {reported_events:,} events, and the reference {counted:,}")
        # The gauge's own count starts again at each reset.
        events, reference_events = (
            int(np.count_nonzero(each.estimates.get("event_kind", 0))) for each in (board, reference)
        )
        accuracy = score_estimates(estimates, truth)
        ratio = estimates["event_kind"].size / events if events else 1.0
        failures += gates.failures(samples, accuracy, ratio)

        return Verdict(
            passed=not failures,
            failures=tuple(failures),
            gauge_hash=gauge.hash,
            log=log.name,
            repairs=gauge.remarks(log),
            against="the dump" if recording else "the reference",
            board=self.board,
            runs_on=self.port or find_board(self.board).runs_on,
            samples=len(log),
            soc_error=accuracy,
            never_known=gauge.layout.never_known(estimates),
            deviation=comparison.deviation,
            first_difference=comparison.first_difference,
            events=events,
            reference_events=reference_events,
            compression_ratio=ratio,
            compression_ratio_bytes=len(log) * SAMPLE_BYTES / (events * EVENT_BYTES) if events else 1.0,
            samples_per_second=len(log) / seconds,
            bytes_per_sample_sent=device.link.bytes_sent / len(log),
            bytes_per_sample_received=device.link.bytes_received / len(log),
            mean_cycles=total_cycles / len(log) or None,
            most_cycles=most_cycles or None,
            retries=device.link.retries,
            estimates=estimates,
            reference=reference.estimates | (recording.results if recording else {}),
            firmware_sha256=hashlib.sha256(device.image.read_bytes()).hexdigest() if device.image else None,
        )


def _compare(gauge: Gauge, log: Log, board: Played, reference: Played, recording: Recording | None) -> Comparison:
    found = compare(gauge.layout, log, board.estimates, reference.estimates, "the reference")
    found = replace(found, failures=found.failures + compare_records(gauge.layout, board.records, reference.records))
    if recording is None:
        return found
    kept = compare(gauge.layout, log, board.estimates, recording.results, "the dump")
    return Comparison(
        found.deviation | kept.deviation,
        kept.first_difference or found.first_difference,
        kept.failures + (recording.cause_of_differences() if kept.failures else []) + found.failures,
    )
