"""Where data sets are kept, and whom to credit for them."""

import os
from pathlib import Path

import platformdirs

from cellwright_models.errors import InputError

SIMULATED_LOG = Path(__file__).parent / "bundled" / "simulated-cell.bdf.csv.gz"

NASA_CREDIT = "B. Saha and K. Goebel (2007), Battery Data Set, NASA Prognostics Data Repository"
PANASONIC_CREDIT = "P. Kollmeyer (2018), doi:10.17632/wykht8y7tg.1, CC BY 4.0"
VEHICLES = {
    "car 2": "packs-baticm/car2_processed.zip",
    "car 4": "packs-baticm/car4_processed.zip",
    "vehicle 1": "fleet-scut/vehicle#1.zip",
    "vehicle 10": "fleet-scut/vehicle#10.zip",
}
VEHICLES_CREDIT = "Vehicles: Nie et al., Energy 323 (2025) 135754; Translab, South China University of Technology."


def data_folder() -> Path:
    return Path(os.environ.get("CELLWRIGHT_DATA") or platformdirs.user_cache_path("cellwright") / "data")


def nasa_cell(cell: str) -> Path:
    path = data_folder() / "nasa" / f"{cell}.mat"
    if not path.is_file():
        raise InputError(f"{path}: not found. Run `cellwright download nasa`, or set CELLWRIGHT_DATA.")
    return path


def panasonic_drives() -> tuple[list[Path], list[Path]]:
    """The files to train on, which are the mixed cycles, and those to test on."""
    folder = data_folder() / "panasonic-18650pf" / "1hz"
    files = sorted(folder.glob("*.parquet"))
    training = [file for file in files if "Cycle" in file.name or "_NN_" in file.name]
    if not 0 < len(training) < len(files):
        raise InputError(f"{folder}: the drive cycles of {PANASONIC_CREDIT} are not there, as Parquet.")
    return training, [file for file in files if file not in training]
