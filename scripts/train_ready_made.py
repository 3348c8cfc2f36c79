"""Trains the gauges that ship with the package, from the data sets in CELLWRIGHT_DATA."""

import tempfile
from pathlib import Path

import cellwright
from cellwright.arguments import READY_MADE
from cellwright.datasets import PANASONIC_CREDIT, nasa_cell, panasonic_drives

NASA = "NASA 18650, 2 Ah. Data: B. Saha and K. Goebel (2007), NASA Prognostics Data Repository"
PANASONIC = f"Panasonic 18650PF, 2.9 Ah. Data: {PANASONIC_CREDIT}"


def main() -> None:
    gauges = {
        "nasa": (
            NASA,
            2.0,
            ("sampler", "capacity", "life", "soc"),
            [nasa_cell(each) for each in ("B0005", "B0007", "B0018")],
        ),
        "panasonic": (PANASONIC, 2.9, ("soc",), panasonic_drives()[0]),
    }
    for name, (cell, capacity_ah, estimators, logs) in gauges.items():
        with tempfile.TemporaryDirectory() as folder:
            recipe = Path(folder, "recipe.toml")
            recipe.write_text(f'[cell]\nname = "{cell}"\n' + "".join(f"[estimators.{each}]\n" for each in estimators))
            print(name, cellwright.train(logs, READY_MADE / name, recipe=recipe, capacity_ah=capacity_ah).hash)


if __name__ == "__main__":
    main()
