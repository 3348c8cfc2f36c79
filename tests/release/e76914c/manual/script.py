"""A user's script, written from the manual of release e76914c and from nothing else. Run it in an empty folder."""

import json
import math
import subprocess
import sys
from pathlib import Path

import cellwright

STORED = Path(__file__).resolve().parents[1]
GAUGES, LOGS = STORED / "gauges", STORED / "logs"
DRIVE, STATION, LARGE_CELL = (LOGS / f"{name}.bdf.csv.gz" for name in ("drive", "station", "large-cell"))
FUNCTIONS = """demo download inspect diagnose convert train tune configure evaluate run generate replay monitor
compile_network export profile reproduce doctor read_log read_logs load_gauge"""
VERDICT_KEYS = """passed failures first_difference deviation soc_error samples events reference_events compression_ratio
compression_ratio_bytes mean_cycles most_cycles samples_per_second bytes_per_sample_sent bytes_per_sample_received
retries"""
COLUMNS = {
    "soc": "Test Time / s, SOC / %, SOC Bound / %, Display SOC / %, Charge Left / Ah, Time To Empty / s, "
    "Time To Full / s, Current Offset / A, SOC Flags / 1, Net Capacity / Ah, Clock Flags / 1",
    "capacity": "Capacity / Ah, Capacity Bound / Ah, Health / %, Resistance / ohm, Cycles Used / cycles, "
    "Capacity Flags / 1, Remaining Life / cycles, Remaining Life Low / cycles, Remaining Life High / cycles, "
    "Event Count / 1, Voltage Event / 1, Voltage Event Value / V, Voltage Event Tick / s",
    "qgan": "Model Voltage / V, Voltage In 10 s / V, Charge Limit / A, Discharge Limit / A",
    "everything": "Usable Energy / Wh, Pack Capacity / Ah, Pack Flags / 1, Spread / mV, Hourly Spread / mV, "
    "Spread Forecast 1 h / mV, Spread Warning / 1, Time to Spread Limit / h, Warming Up / h, Weak Cell / 1, "
    "Weak Cell Cause / 1, Weak Cell Offset / mV, Weak Cell Resistance / mOhm, Bad Sensor / 1",
}


def command(*words, status=0):
    program = [sys.executable, "-m", "cellwright", *map(str, words), "--json"]
    result = subprocess.run(program, capture_output=True, text=True)
    assert result.returncode == status, result.stdout + result.stderr
    return json.loads(result.stdout)


def is_refused(function, *arguments):
    try:
        function(*arguments)
    except cellwright.InputError:
        return True
    return False


def first_line(path):
    return Path(path).read_text(encoding="utf-8").splitlines()[0]


def read_and_convert():
    """logs.md"""
    Path("table.csv").write_text("time;voltage;Strom\n" + "".join(f"{10 * k};3,{900 - k};1800\n" for k in range(61)))
    options = cellwright.LogOptions(
        columns={"current": "Strom"}, units={"current": "mA"}, positive="discharge", decimal=",", date_order="dmy"
    )
    log = cellwright.read_log("table.csv", options=options)
    cellwright.convert(log, "table.bdf.csv")
    assert first_line("table.bdf.csv") == "Test Time / s,Voltage / V,Current / A"
    assert is_refused(cellwright.convert, log, "table.bdf.csv")
    assert math.isclose(cellwright.run("panasonic", "table.bdf.csv").columns["Net Capacity / Ah"][-1], -0.3)
    assert len(cellwright.read_logs(DRIVE)) == len(cellwright.inspect(DRIVE)) == 1


def run_gauges():
    """commands.md, and each recipe's table of outputs"""
    for name, labels in COLUMNS.items():
        log = LOGS / "pack-cycles.bdf.csv.gz" if name == "everything" else DRIVE
        columns = cellwright.run(cellwright.load_gauge(GAUGES / name), log, "estimates.csv").columns
        assert set(labels.split(", ")) <= set(columns) & set(first_line("estimates.csv").split(","))
    assert 30 < cellwright.run(GAUGES / "soc", DRIVE).columns["SOC / %"][-1] < 50  # The simulated cell ends at 40 %.
    assert is_refused(cellwright.run, GAUGES / "soc", DRIVE, "table.csv")
    assert is_refused(cellwright.load_gauge, "no such gauge")

    cellwright.run("nasa", "table.bdf.csv", "events.cwe")
    assert math.isclose(cellwright.run("nasa", "events.cwe").columns["Net Capacity / Ah"][-1], -0.3, abs_tol=1e-4)


def train_and_configure():
    """recipes.md, spread.md, packs.md and formats.md"""
    Path("recipe.toml").write_text('format = 1\nseed = 0\n[estimators.cells]\n[estimators.spread]\nmodel = "ar"\n')
    gauge = cellwright.train(STATION, "gauge", recipe="recipe.toml")
    assert 3 in cellwright.run(gauge, STATION).columns["Weak Cell / 1"]
    keys = {"format", "recipe", "parameters", "files", "data", "scores", "baselines", "checksum"}
    assert keys <= json.loads(Path("gauge/gauge.json").read_text()).keys()
    cellwright.tune(STATION, "tuned.toml", recipe="recipe.toml", trials=2, search="random")
    trials = json.loads(Path("tuned.toml.trials.json").read_text())
    assert {"format", "search", "trials"} <= trials.keys()
    assert [{"settings", "error"} <= each.keys() for each in trials["trials"]] == [True, True]
    cellwright.diagnose(STATION, "plots.png")
    assert Path("plots.png").read_bytes().startswith(b"\x89PNG")

    Path("e-bike.toml").write_text("series = 13\nparallel = 4\ncharge_voltage_v = 4.2\ncutoff_voltage_v = 3.0\n")
    cellwright.configure(GAUGES / "capacity", "e-bike.toml", "e-bike")
    assert cellwright.run("e-bike", LOGS / "pack-cycles.bdf.csv.gz").columns["Pack Capacity / Ah"][0] == 8


def generate_and_compile():
    """firmware.md, can.md and networks.md"""
    cellwright.generate("panasonic", "my_18650", name="my_18650")
    assert all(Path("my_18650", each).is_file() for each in ("src/my_18650.h", "my_18650.dbc", ".cellwright.json"))
    Path("my_18650/src/my_18650.h").write_text("/* Edited. */")
    assert is_refused(lambda: cellwright.generate("panasonic", "my_18650", name="my_18650"))
    cellwright.generate("panasonic", "my_18650", name="my_18650", force=True)

    cellwright.compile_network(GAUGES / "ffbpn/ffbpn.tflite", "net", name="net", cpu="cortex-m4")
    assert "void net_invoke(const int8_t *input0, int8_t *output0)" in Path("net/net.h").read_text()
    cellwright.export(GAUGES / "ffbpn", "exported")
    assert list(Path("exported").glob("*.onnx"))
    assert cellwright.profile(GAUGES / "ffbpn/ffbpn.tflite", cpu="cortex-m4")
    assert cellwright.doctor()


def replay():
    """bench.md"""
    gauge, log = cellwright.load_gauge(GAUGES / "ffbpn"), cellwright.read_log(LARGE_CELL)
    verdict = cellwright.replay(gauge, log, board="host", max_rmse=5, min_compression=1.5)
    assert verdict.passed, verdict.failures
    verdict = cellwright.replay(gauge, log, board="host", max_rmse=0.01)
    assert not verdict.passed
    assert verdict.failures

    harder = ("--fault", "current:stuck", "--fault", "voltage:missing", "--resets", 2, "--junit", "replay.xml")
    answer = command("replay", GAUGES / "ffbpn", LARGE_CELL, "--board", "host", "-o", "board.csv", *harder)
    assert set(VERDICT_KEYS.split()) <= answer.keys()
    assert (answer["passed"], answer["samples"], answer["first_difference"]) == (True, 700, None)
    assert "<testsuite" in Path("replay.xml").read_text()
    assert first_line("board.csv").startswith("Test Time / s,")

    answer = command("inspect", "no such log", status=2)
    assert answer["passed"] is False
    assert "no such log" in answer["error"]


assert all(callable(getattr(cellwright, name)) for name in FUNCTIONS.split())
assert issubclass(cellwright.CheckError, Exception)
for section in (read_and_convert, run_gauges, train_and_configure, generate_and_compile, replay):
    section()
print("The manual holds.")
