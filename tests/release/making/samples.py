"""Writes what a user keeps beside a gauge, and the outputs that the release gives for all that is stored."""

import io
import json
import lzma
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

import polars as pl

import cellwright
from cellwright_models.gauge.recipe import load_recipe
from release.stored import restoring
from scripts.replays.pinned import LOG_OF, STORED, log_case, log_file, stored_gauge
from scripts.replays.player import build_library, write_steps
from scripts.replays.records import decode_records
from scripts.replays.steps import Call, Case, feeding, step

SOC, DISPLAY, CAPACITY, SLEEP_UNKNOWN = 3, 5, 8, 2**32 - 1
SAVED_AT = {
    "soc": 900,
    "qgan": 900,
    "capacity": 1400,
    "pack": 800,
    "everything": 1200,
    "spread": 265,
    "fleet": 1200,
    "event-capacity": 400,
}
"""The row of its log before which each gauge is saved."""


def store(name, content):
    (STORED / name).parent.mkdir(parents=True, exist_ok=True)
    with (STORED / name).open("xb") as file:
        file.write(lzma.compress(content, preset=9 | lzma.PRESET_EXTREME) if name.endswith(".xz") else content)


def store_json(name, values):
    store(name, f"{json.dumps(values, indent=1)}\n".encode())


def store_as_read(name, scratch):
    """The columns that the release reads from that file."""
    cellwright.convert(STORED / name, scratch / "read.bdf.csv", force=True)
    store(f"{name}.csv.xz", (scratch / "read.bdf.csv").read_bytes())


def outputs(scratch):
    store_json("hashes.json", {name: stored_gauge(name).hash for name in LOG_OF})
    store_json("bundled-hashes.json", {name: cellwright.load_gauge(name).hash for name in ("nasa", "panasonic")})
    for name in LOG_OF:
        cellwright.run(stored_gauge(name), log_file(name), scratch / "outputs.csv")
        store(f"outputs/{name}.csv.xz", (scratch / "outputs.csv").read_bytes())


def saved_states(scratch):
    for name, row in SAVED_AT.items():
        library = build_library(gauge := stored_gauge(name), scratch / name, ["-O1"])
        (values,) = library.play([Case(name, (*log_case(name).first(row).steps, step(Call.SAVE)))]).records
        store(f"state/{name}.state", record := (library.folder / "records").read_bytes())
        store_json(f"state/{name}.json", {"row": row, "tags": values})
        columns = gauge.columns(library.play([restoring(name, record, row)]).estimates)
        store(f"state/{name}.csv.xz", pl.DataFrame(columns, nan_to_null=True).write_csv().encode())


def run_application(name, scratch):
    """Sets, sleeps and a reboot fall among the last samples, which the dump keeps."""
    library = build_library(gauge := stored_gauge(name), scratch / name, ["-O1"])
    samples = gauge.samples(cellwright.read_log(log_file(name)))
    late = [
        [step(Call.SET, SOC, 7000)],
        [step(Call.SLEEP, 900)],
        [step(Call.SET, CAPACITY, 1_750_000) if "capacity" in gauge.models else step(Call.SET, DISPLAY, 5000)],
        [step(Call.REBOOT), step(Call.SLEEP, 7200)],
        [step(Call.SLEEP, SLEEP_UNKNOWN)],
    ]
    between = {len(samples) - 35 * (len(late) - k): each for k, each in enumerate(late)}
    write_steps(steps := library.folder / "steps", [Case(name, feeding(samples, between))])
    program = library.link(Path(__file__).with_name("application.c"))
    subprocess.run([program], input=steps.read_bytes(), cwd=library.folder, check=True)
    return library.folder


def recordings(scratch):
    folders = {name: run_application(name, scratch) for name in ("soc", "pack", "everything")}
    for name, folder in folders.items():
        store(f"recordings/{name}.cwd", (folder / "dump.cwd").read_bytes())
        store_as_read(f"recordings/{name}.cwd", scratch)
    store("recordings/pack.cwe", (folders["pack"] / "events.cwe").read_bytes())
    store_as_read("recordings/pack.cwe", scratch)
    store("recordings/everything.flash", (folders["everything"] / "flash.bin").read_bytes())
    store_json("recordings/everything.flash.json", *decode_records((folders["everything"] / "last.state").read_bytes()))


def search(scratch):
    (STORED / "search").mkdir()
    cellwright.tune(log_file("spread"), STORED / "search/tuned.toml", recipe=STORED / "recipes/to-tune.toml", trials=4)


def settings(scratch):
    recipes = [*sorted(STORED.glob("recipes/*.toml")), STORED / "search/tuned.toml"]
    store_json("settings.json", {each.relative_to(STORED).as_posix(): load_recipe(each).to_dict() for each in recipes})


def generated(scratch):
    files = cellwright.generate(stored_gauge("ffbpn"), folder := scratch / "generated")
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for path in sorted(files):
            member = tarfile.TarInfo(path.relative_to(folder).as_posix())
            member.size = path.stat().st_size
            archive.addfile(member, io.BytesIO(path.read_bytes()))
    store("generated/files.tar.xz", packed.getvalue())
    shutil.copy(folder / ".cellwright.json", STORED / "generated")


MAKERS = {
    "outputs": outputs,
    "state": saved_states,
    "recordings": recordings,
    "search": search,
    "settings.json": settings,
    "generated": generated,
}

if __name__ == "__main__":
    for made, make in MAKERS.items():
        if not (STORED / made).exists():
            with tempfile.TemporaryDirectory() as folder:
                make(Path(folder))
