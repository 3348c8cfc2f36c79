"""Live mode on an STM32F072 in Renode: a NASA discharge goes into its ADC, and the chip is reset midway."""

import itertools
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import cellwright
from cellwright.datasets import data_folder
from cellwright_codegen.protocol import ReportFlag
from cellwright_hil.boards import find_board
from cellwright_hil.emulation.renode import Renode, start_renode
from cellwright_hil.link import Link
from cellwright_hil.ports import open_port
from cellwright_hil.project import build, project_files
from cellwright_hil.watching import Reading, watch
from cellwright_models.errors import InputError
from cellwright_models.gauge import Gauge
from cellwright_models.logs.log import Log

BOARD, ADC_HZ = find_board("stm32f072"), 10


@dataclass(frozen=True)
class Story:
    readings: list[Reading]
    by_level: int


def set_pins(renode: Renode, voltage_v: float, current_a: float, degc: float) -> None:
    """As the default calibration expects them."""
    pins_mv = {0: 500 * voltage_v, 1: 1650 + 200 * current_a, 4: 500 + 10 * degc}
    renode.do(*(f"adc SetDefaultValue {each:.1f} {channel}" for channel, each in pins_mv.items()))


def discharge() -> Log:
    log = cellwright.read_log(data_folder() / "nasa" / "B0005.mat")
    return log.rows(next(each for each in log.records if each.kind == "discharge").rows)


def run_live(gauge: Gauge, log: Log, step_s: float = 5) -> Story:
    """The pins follow the log in steps."""
    image = build(project_files(gauge, live=True), BOARD)
    times_s = np.arange(log.time_s[0], log.time_s[-1], step_s)
    rows = np.column_stack(
        [np.interp(times_s, log.time_s, each) for each in (log.voltage_v, log.current_a, log.temperature_degc)]
    )
    readings: list[Reading] = []
    with start_renode(BOARD.folder / "platform.repl", "usart1", image) as renode, open_port(str(renode.line)) as port:

        def until_heard() -> None:
            heard = len(readings)
            for _ in itertools.takewhile(lambda _: len(readings) == heard, range(600)):
                renode.do('emulation RunFor "0.05"')
                time.sleep(0.02)

        def feed() -> None:
            try:
                renode.do("emulation SetGlobalAdvanceImmediately true", 'emulation SetGlobalQuantum "0.02"')
                set_pins(renode, *rows[0])
                until_heard()
                for number, row in enumerate(rows):
                    set_pins(renode, *row)
                    if number == len(rows) // 2:
                        time.sleep(0.3)
                        renode.do("machine Reset")
                        set_pins(renode, *row)
                        until_heard()
                    renode.do(f'emulation RunFor "{step_s}"')
                time.sleep(0.3)
            finally:
                renode.process.kill()

        with ThreadPoolExecutor(1) as pool:
            feeding = pool.submit(feed)
            with suppress(InputError):  # The end of the log unplugs the board.
                for reading in watch(Link(port, BOARD.name), gauge, np.inf):
                    readings.append(reading)
            feeding.result()
    return Story(readings, sum(each.flags & ReportFlag.BY_LEVEL for each in readings))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        recipe = Path(folder, "counter.toml")
        recipe.write_text("[estimators.sampler]\n")
        story = run_live(cellwright.train(log := discharge(), recipe=recipe), log)
    seconds, by_timer = np.ptp(log.time_s), len(story.readings) - story.by_level
    print(f"In {seconds:,.0f} s the core woke {by_timer:,} times by the timer and {story.by_level:,} by the voltage.")
    print(f"Sampling at {ADC_HZ} Hz would wake it {ADC_HZ * seconds:,.0f} times.")


if __name__ == "__main__":
    main()
