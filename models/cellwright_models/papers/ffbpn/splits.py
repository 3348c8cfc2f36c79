"""Which rows the 3-5-5-1 network is fitted on, chosen on and tested on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellwright_models.arrays import Floats, Ints
from cellwright_models.errors import InputError
from cellwright_models.logs.cycles import complete_records
from cellwright_models.logs.log import Log
from cellwright_models.logs.records import Record
from cellwright_models.logs.samples import is_present, to_counts
from cellwright_models.logs.truth import record_soc
from cellwright_models.papers.ffbpn.reference import INPUTS
from cellwright_models.settings import Cell

TEST_SHARE = 0.15
VALIDATE_EVERY = 5
LEAST_ROWS = 60


@dataclass(frozen=True, eq=False)
class Rows:
    readings: Ints
    soc: Floats

    def __len__(self) -> int:
        return len(self.soc)

    def take(self, indices: Ints) -> "Rows":
        return Rows(self.readings[indices], self.soc[indices])


@dataclass(frozen=True)
class Split:
    train: Rows
    validation: Rows
    test: Rows
    description: str


def labelled_rows(log: Log, records: Sequence[Record]) -> list[Rows]:
    """For each record, its rows that have all three readings."""
    readings = np.stack([to_counts(log, each) for each in INPUTS], axis=1)
    present = is_present(readings)
    for column, each in zip(present.T, INPUTS, strict=True):
        if not column.any():
            raise InputError(f"{log.name}: it has no {each.column.split('_')[0]}, which the ffbpn recipe needs.")
    return [
        Rows(readings[record.rows], record_soc(log, record)).take(np.flatnonzero(present[record.rows].all(axis=1)))
        for record in records
    ]


def join(parts: Sequence[Rows]) -> Rows:
    return Rows(np.concatenate([each.readings for each in parts]), np.concatenate([each.soc for each in parts]))


def numbered_charge(log: Log, number: int, cell: Cell) -> Rows:
    """The log's charge of that number, counted from 1. It must run from empty to full."""
    charges = [record for record in log.records if record.kind == "charge"]
    if len(charges) < number or charges[number - 1] not in complete_records(log, cell):
        raise InputError(f"{log.name}: its charge number {number} is missing, or does not run from empty to full.")
    return labelled_rows(log, [charges[number - 1]])[0]


def split_second_charge(logs: Sequence[Log], cell: Cell, random: np.random.Generator) -> Split:
    """The paper's protocol: one charge, with its rows split 80/10/10 at random."""
    rows = join([numbered_charge(log, 2, cell) for log in logs])
    if len(rows) < LEAST_ROWS:
        raise InputError(f"{logs[0].name}: its second charge has only {len(rows)} usable rows. Log more often.")
    train, validation, test = np.split(
        random.permutation(len(rows)), [round(len(rows) * share) for share in (0.8, 0.9)]
    )
    return Split(rows.take(train), rows.take(validation), rows.take(test), "random rows of the second charge")


def split_whole_life(logs: Sequence[Log], cell: Cell) -> Split:
    """Whole records only. The test is the last of several logs, or the latest records of a single one."""
    train: list[Rows] = []
    validation: list[Rows] = []
    test: list[Rows] = []
    for number, log in enumerate(logs, 1):
        records = complete_records(log, cell)
        if not records:
            raise InputError(
                f"{log.name}: no charge or discharge runs between {cell.empty_voltage_v:g} V and "
                f"{cell.full_voltage_v:g} V{' with about the stated capacity' if cell.capacity_ah else ''}, so true "
                "SOC is unknown. Check the recipe's [cell] table."
            )
        labelled = list(zip(records, labelled_rows(log, records), strict=True))
        for kind in ("charge", "discharge"):
            parts = [rows for record, rows in labelled if record.kind == kind and len(rows)]
            if len(logs) > 1:
                kept = 0 if number == len(logs) else len(parts)
            else:
                kept = len(parts) - (max(1, round(len(parts) * TEST_SHARE)) if len(parts) >= 3 else 0)
            test += parts[kept:]
            for i, rows in enumerate(parts[:kept]):
                (validation if i % VALIDATE_EVERY == 1 else train).append(rows)
    if not (validation and test and sum(map(len, train)) >= LEAST_ROWS):
        raise InputError(f"{logs[0].name}: too little to train, validate and test on. Give at least three full cycles.")
    held_out = logs[-1].name if len(logs) > 1 else f"the last {len(test)} complete records"
    return Split(join(train), join(validation), join(test), held_out)
