"""However the one recording is written, it reads the same, or the doubt is named."""

from datetime import datetime

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cellwright
from cellwright import InputError
from support.tables import CURRENT_A as AMPS
from support.tables import HEADER, ROWS, assert_is_the_recording, dates, durations, text
from support.tables import TEMPERATURE_DEGC as DEGC
from support.tables import TIME_S as SECONDS
from support.tables import VOLTAGE_V as VOLTS

CLEAN = text()
WORDS = np.select([AMPS > 0, AMPS < 0], ["C", "D"], "R").tolist()
EPOCH = 1_700_000_000


def timed(cells, name="Time", separator=";"):
    return text([name, *HEADER[1:]], (cells, VOLTS, AMPS, DEGC), separator)


@given(
    st.sampled_from(",;\t|"),
    st.booleans(),
    st.sampled_from([str, str.upper, str.lower]),
    st.sampled_from(["{}", " {} ", '"{}"']),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    st.sampled_from(["", "Cell 7, 18650\n\n", 'sep=;\nA 5" title\nRated,3.7,2.9\n']),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_any_mix_of_habits_gives_the_same_log(read_text, separator, commas, case, wrap, line_end, title, encoding):
    commas = commas and (separator != "," or wrap == '"{}"')
    rows = [
        [wrap.format(case(cell.replace(".", "," if commas else "."))) for cell in line.split(",")]
        for line in CLEAN.splitlines()
    ]
    content = (title + "".join(separator.join(row) + "\n" for row in rows)).replace("\n", line_end)
    assert_is_the_recording(read_text(content.encode(encoding)))


SAME = {
    "units in brackets": text(
        ["t [min]", "U [mV]", "I [mA]", "T [K]"], (SECONDS / 60, 1000 * VOLTS, 1000 * AMPS, DEGC + 273.15)
    ),
    "units after slashes": text(
        ["time/h", "U/V", "I/\u00b5A", "temp/\u00b0F"], (SECONDS / 3600, VOLTS, 1e6 * AMPS, DEGC * 1.8 + 32)
    ),
    "a micro sign in Latin-1": text(
        [*HEADER[:2], "Current (\u00b5A)", HEADER[3]], (SECONDS, VOLTS, 1e6 * AMPS, DEGC)
    ).encode("cp1252"),
    "units run on": text(
        ["millis", "vbat_mv", "currentmA", "tempC"], (1000 * SECONDS, 1000 * VOLTS, 1000 * AMPS, DEGC)
    ),
    "no units": text(["time", "voltage", "current", "temperature"]),
    "a row of units": "Zeit,Spannung,Strom,Temperatur\n"
    + text(["s", "V", "mA", "\u00b0C"], (SECONDS, VOLTS, 1000 * AMPS, DEGC)),
    "foreign names": text(["Zeit [s]", "Spannung [V]", "Strom [A]", "Temperatur [C]"]),
    "spaces between": text(["time_s", "voltage_v", "current_a", "temp_c"], separator=" "),
    "positive discharges": text(columns=(SECONDS, VOLTS, -AMPS, DEGC)),
    "a direction column": text([*HEADER, "State"], (SECONDS, VOLTS, abs(AMPS), DEGC, WORDS)),
    "newest first": "".join(CLEAN.splitlines(True)[:1] + CLEAN.splitlines(True)[:0:-1]),
    "the header again, and a footer": CLEAN.replace("\n1000,", f"\n{','.join(HEADER)}\n,,,\n1000,") + "End of test\n",
    "thousands with commas": timed([f"{each:,.0f}" for each in SECONDS], "Time (s)"),
    "thousands with dots": timed([f"{each:,.0f}" for each in SECONDS], "Time (s)").translate({44: 46, 46: 44}),
    "thousands with spaces": timed([f"{each + 5000:,.0f}".replace(",", " ") for each in SECONDS], "Time (s)"),
    "units twice": CLEAN.replace("\n", "\ns,V,A,C\n", 1),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "unix seconds": timed(EPOCH + SECONDS, "timestamp"),
    "unix milliseconds": timed(1000 * (EPOCH + SECONDS), "timestamp"),
    "hours past 24": timed(durations(90_000)),
    "time of day": timed(dates("%H:%M:%S")),
    "date and time apart": text(
        ["Date", "Time", *HEADER[1:]], (dates("%d/%m/%Y"), dates("%I:%M:%S %p"), VOLTS, AMPS, DEGC)
    ),
    **{
        pattern: timed(dates(pattern))
        for pattern in (
            "%Y-%m-%d %H:%M:%S",
            "%Y-%m-%dT%H:%M:%S.%fZ",
            "%Y-%m-%dT%H:%M:%S+02:00",
            "%Y/%m/%d %H:%M:%S",
            "%d.%m.%Y %H:%M:%S,000",
            "%m/%d/%Y %I:%M:%S %p",
            "%d/%m/%y %H:%M:%S",
            "%d-%b-%Y %H:%M:%S",
            "%B %d, %Y %H:%M:%S",
        )
    },
    "one day either way round": timed(dates("%d/%m/%Y %H:%M:%S", datetime(2024, 3, 4, 9))),
}


@pytest.mark.parametrize("form", SAME)
def test_another_way_of_writing_gives_the_same_log(read_text, form):
    assert_is_the_recording(read_text(SAME[form]))


VENDORS = {
    "Arbin": text(
        ["Data_Point", "Test_Time(s)", "Step_Time(s)", "Current(A)", "Voltage(V)", "Aux_Temperature_1(C)"],
        (1, SECONDS, SECONDS % 600, AMPS, VOLTS, DEGC),
    ),
    "Neware": "Cycle Index,Cap.\n,Step Index,Step Type\n"
    + text(
        ["", "", "DataPoint", "Time", "Total Time", "Current(mA)", "Voltage(V)", "T1(?)"],
        ("", "", 1, "00:00:01", durations(), 1000 * AMPS, VOLTS, DEGC),
    ).replace("\n,,1,", "\n,2,2,Rest,9:00:00,7,7,7\n,,1,", 9),
    "Maccor": "Name:\tA\x04\n\n"
    + text(
        ["Rec", "TestTime", "StepTime", "Current [A]", "Voltage [V]", "Md", "DPT Time", "Temp 1"],
        (1, SECONDS / 60, 0, abs(AMPS), VOLTS, WORDS, dates("%m/%d/%Y %I:%M:%S %p"), DEGC),
        "\t",
    ),
    "BioLogic": "EC-Lab ASCII FILE\n\n"
    + text(
        ["mode", "time/s", "control/mA", "Ewe/V", "<I>/mA", "Temperature/\u00b0C"],
        (1, SECONDS, 7, VOLTS, 1000 * AMPS, DEGC),
        "\t",
    ).replace(".", ","),
    "Digatron": "Cells, 1\n\0\nStatus,Prog Time,Voltage,Current,Temperature,\n"
    + text(["", "", "[V]", "[A]", "[C]", ""], ("DCH", durations(7000), VOLTS, AMPS, DEGC, "")),
    "BaSyTec": "~Resultfile\n~\n"
    + text(
        ["~Time[h]", "DataSet", "Command", "U[V]", "I[A]", "T1[\u00b0C]"],
        (SECONDS / 3600, 1, "Pause", VOLTS, AMPS, DEGC),
        "\t",
    ),
    "Novonix": "[Summary]\n[Data]\n"
    + text(
        ["Run Time (h)", "Step Time (h)", "Current (A)", "Potential (V)", "Temperature (\u00b0C)"],
        (SECONDS / 3600, 0, AMPS, VOLTS, DEGC),
    ),
    "SCUT": text(
        ["time", "hv_voltage", "hv_current", "bcell_maxTemp", "bcell_minTemp"],
        (dates("%-m%d%H%M%S", datetime(2023, 12, 31, 23, 50)), VOLTS, -AMPS, DEGC + 1, DEGC - 1),
    ),
    "Battery Data Format": text(["test_time_second", "voltage_volt", "current_ampere", "temperature_t1_celsius"]),
}


@pytest.mark.parametrize("vendor", VENDORS)
def test_a_vendors_export_is_recognised(read_text, vendor):
    log = read_text(VENDORS[vendor])
    assert log.origin["format"].startswith(vendor)
    assert_is_the_recording(log)


TWO_DAYS = [f"0{1 + i // 120}/02/2024 10:{i % 120 // 6:02}:{i % 6}0" for i in range(ROWS)]
DOUBTS = {
    "current=": (text([*HEADER[:2], "Strom", HEADER[3]]), {"columns": {"current": "strom"}}),
    "no single voltage": (
        text([*HEADER, HEADER[1]], (SECONDS, VOLTS, AMPS, DEGC, 2 * VOLTS)),
        {"columns": {"voltage": "2"}},
    ),
    "columns without names": (text([]), {"columns": {"time": "1", "voltage": "2", "current": "3", "temperature": "4"}}),
    "--unit current=mA": (
        text([*HEADER[:2], "current", HEADER[3]], (SECONDS, VOLTS, 1000 * AMPS, DEGC)),
        {"units": {"current": "mA"}},
    ),
    "--unit voltage=mV": (
        text([HEADER[0], "voltage", *HEADER[2:]], (SECONDS, 1000 * VOLTS, AMPS, DEGC)),
        {"units": {"voltage": "mV"}},
    ),
    "--unit time=ms": (timed(1000 * SECONDS), {"units": {"time": "ms"}}),
    "--unit time=h": (timed(SECONDS / 3600), {"units": {"time": "h"}}),
    "--unit time=days": (
        timed([repr(45_000 + each / 86_400) for each in SECONDS.tolist()]),
        {"units": {"time": "days"}},
    ),
    "no unit of current": (CLEAN.replace("(A)", "(Ampers)"), {"units": {"current": "A"}}),
    "--column direction": (
        text([*HEADER, "Richtung"], (SECONDS, VOLTS, abs(AMPS), DEGC, WORDS)),
        {"columns": {"direction": "Richtung"}},
    ),
    "shows the opposite": (
        text(
            ["Test Time / s", "Voltage / V", "Current / A", "Surface Temperature / degC"], (SECONDS, VOLTS, -AMPS, DEGC)
        ),
        {"positive": "discharge"},
    ),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_a_doubt_is_named_and_an_option_settles_it(read_text, doubt):
    content, options = DOUBTS[doubt]
    with pytest.raises(InputError, match=rf"cell\[1\]\.csv: .*{doubt}"):
        read_text(content)
    assert_is_the_recording(read_text(content, **options))


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("", "empty"),
        (CLEAN.splitlines()[0], "empty"),
        (CLEAN.replace(".", ","), "commas are both the separator and the decimal mark"),
        ("t [s];U [mV];I [mA]\n1;3,700;1,500\n2;3,710;1,500\n", "comma in 1,500 may be"),
        (timed([f"{each:g} s" for each in SECONDS]), "cannot read '0 s' as a time"),
        (timed([each[3:] for each in durations()]), "h:mm or mm:ss"),
        (timed(TWO_DAYS), "--date-order"),
        (timed(np.random.default_rng(0).permutation(SECONDS), "Time (s)"), "Sort the rows"),
        (text(columns=(SECONDS, "3.7", "1.5", DEGC)), "does not show which way"),
        (text(columns=(SECONDS, [f"{each} V" for each in VOLTS], AMPS, DEGC)), "row 1 of 'Voltage .* holds '4.0 V'"),
        (text(columns=(SECONDS, 1000 * VOLTS, AMPS, DEGC)), "no value of 'Voltage .* is possible in V"),
    ],
)
def test_what_cannot_be_settled_is_refused_by_its_cause(read_text, content, named):
    with pytest.raises(InputError, match=named):
        read_text(content)


@pytest.mark.parametrize("hours", [0.5, 1, 2, 6])
def test_a_spreadsheets_dates_hours_apart_are_not_taken_for_seconds(read_text, hours):
    content = timed([f"{45_000 + row * hours / 24:.5f}" for row in range(ROWS)])
    with pytest.raises(InputError, match="--unit time=days"):
        read_text(content)
    time_s = read_text(content, units={"time": "days"}, positive="charge").time_s
    np.testing.assert_allclose(np.diff(time_s), 3600 * hours, atol=1)


def test_tenths_of_a_second_since_midnight_are_seconds(read_text):
    time_s = read_text(timed([f"{45_000 + row / 10:.1f}" for row in range(ROWS)])).time_s
    np.testing.assert_allclose(np.diff(time_s), 0.1)


@pytest.mark.parametrize("step_s", [0.125, 0.25, 0.5])
def test_a_days_log_in_seconds_is_not_taken_for_dates(read_text, step_s):
    time_s = np.arange(0, 86_400, step_s)
    content = "time,voltage,current\n" + "".join(f"{each},3.7,-0.1\n" for each in time_s)
    np.testing.assert_equal(read_text(content, positive="charge").time_s, time_s)


@pytest.mark.parametrize(("order", "days"), [("dmy", 1), ("mdy", 31)])
def test_the_date_order_can_be_given(read_text, order, days):
    assert read_text(timed(TWO_DAYS), date_order=order).time_s[120] == days * 86_400


def test_a_recipe_describes_unknown_tables_for_its_gauge_and_leaves_known_ones_alone(tmp_path):
    (tmp_path / "recipe.toml").write_text('[log]\ncolumns = {current = "Strom"}\nunits = {current = "mA"}\n')
    (tmp_path / "mine.csv").write_text(text([*HEADER[:2], "Strom", HEADER[3]], (SECONDS, VOLTS, 1000 * AMPS, DEGC)))
    (tmp_path / "lab.csv").write_text(VENDORS["Arbin"])
    cellwright.train(tmp_path / "mine.csv", tmp_path / "gauge", recipe=tmp_path / "recipe.toml")
    for name in ("mine.csv", "lab.csv"):
        assert_is_the_recording(cellwright.run(tmp_path / "gauge", tmp_path / name).log)


def test_a_pack_gives_each_cell_in_order_and_their_sum(read_text):
    header = ["time_s", "current_a", *(f"cell{i}_mv" for i in (10, *range(1, 10)))]
    cells = [1000 * VOLTS + i for i in (10, *range(1, 10))]
    cells[3][5] = 65535
    log = read_text(text(header, (SECONDS, AMPS, *cells)))
    np.testing.assert_allclose(log.extra["cell_voltages"][0], 4 + np.arange(1, 11) / 1000)
    assert np.argwhere(np.isnan(log.extra["cell_voltages"])).tolist() == [[5, 2]]
    assert log.voltage_v[0] == pytest.approx(40.055)


@pytest.mark.filterwarnings("error")
def test_damaged_text_is_read_or_refused_but_never_crashes(read_text):
    random, read = np.random.default_rng(0), 0
    sources = [each if isinstance(each, bytes) else each.encode() for each in (*SAME.values(), *VENDORS.values())]
    for source in sources * 8:
        content = bytearray(source[: random.choice([60, 150, 400, len(source)])])
        for place in random.integers(0, min(len(content), random.choice([120, 10**6])), 3):
            content[place] = random.choice(list(b'\n\r\0,;.:"-e09 \xff'))
        try:
            log = read_text(bytes(content))
        except InputError:
            continue
        read += 1
        assert (np.diff(log.time_s) >= 0).all()
        assert cellwright.inspect(log)[0].rows == len(log.current_a)
    assert read > len(sources)
