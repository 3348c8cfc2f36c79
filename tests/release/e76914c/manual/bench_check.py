"""A user's test, written from docs/bench.md of release e76914c and from nothing else."""

from pathlib import Path

import cellwright

STORED = Path(__file__).resolve().parents[1]


def test_the_firmware_matches_python(cellwright_bench):
    gauge = cellwright.load_gauge(STORED / "gauges/ffbpn")
    log = cellwright.read_log(STORED / "logs/large-cell.bdf.csv.gz")
    verdict = cellwright_bench.replay(gauge, log, max_rmse=5, min_compression=1.5)
    assert verdict.passed, verdict.failures

    with cellwright_bench.connect(gauge) as device:
        new = device.save()
        device.set("charge_uAh", 123456)
        changed = device.save()
        device.reset()
        assert device.save() == new != changed
        device.restore(changed)
        assert device.save() == changed
        assert device.events()
        assert callable(device.feed)
