"""Where data sets are kept, and `cellwright download`."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from cellwright.arguments import Progress, silent
from cellwright.output_files import writing
from cellwright.readers.containers import Walk
from cellwright_models.errors import InputError
from cellwright_models.shortages import naming_shortages
from cellwright_models.staging import making_folder

SIMULATED_LOG = Path(__file__).parent / "bundled" / "simulated-cell.bdf.csv.gz"

NASA_URL = "https://phm-datasets.s3.amazonaws.com/NASA/5.+Battery+Data+Set.zip"
NASA_SHA256 = "82302a7db4fc1b34e0b6676326610438d43b816bdf11a69d1d012a464ef2f92e"
NASA_CREDIT = "B. Saha and K. Goebel (2007), Battery Data Set, NASA Prognostics Data Repository"
PANASONIC_CREDIT = "P. Kollmeyer (2018), doi:10.17632/wykht8y7tg.1, CC BY 4.0"
VEHICLES = {
    "car 2": "packs-baticm/car2_processed.zip",
    "car 4": "packs-baticm/car4_processed.zip",
    "vehicle 1": "fleet-scut/vehicle#1.zip",
    "vehicle 10": "fleet-scut/vehicle#10.zip",
}
VEHICLES_CREDIT = "Vehicles: Nie et al., Energy 323 (2025) 135754; Translab, South China University of Technology."


@dataclass(frozen=True)
class Download:
    folder: Path
    cells: list[str]
    kept: list[str]
    """Cells whose file was there already, and was left alone."""
    credit: str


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


def download(
    dataset: str, *, url: str | None = None, sha256: str | None = None, progress: Progress = silent
) -> Download:
    """Fetch and verify the archive unless it is cached, and unpack a .mat file for each cell."""
    if dataset != "nasa":
        raise InputError(f"no data set is called {dataset!r}. The one on offer is nasa.")
    folder = data_folder() / "nasa"
    with naming_shortages(folder, "CELLWRIGHT_DATA"), making_folder(folder):
        archive = _fetch(url or NASA_URL, sha256 or NASA_SHA256, folder, progress)
    present = {path.stem for path in folder.glob("*.mat")}
    cells = set()

    def is_new(cell: str) -> bool:
        """NASA's archive has some cells twice."""
        is_first = cell not in cells
        cells.add(cell)
        return is_first and cell not in present

    with writing() as outputs:
        for member in Walk(is_new).members(archive, "", str(archive)):
            if member.name.endswith(".mat"):
                progress(f"Unpacking {member.name}")
                with outputs.new_file(folder / member.name).writing() as path:
                    shutil.copyfile(member.path, path)
    return Download(folder, sorted(cells), sorted(cells & present), NASA_CREDIT)


def _fetch(url: str, sha256: str, folder: Path, progress: Progress) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    try:
        fetcher = pooch.HTTPDownloader(progressbar=_Counter(progress), chunk_size=2**20)
        return Path(pooch.retrieve(url, f"sha256:{sha256}", "battery-data-set.zip", folder, downloader=fetcher))
    except OSError as error:
        raise InputError(f"{url}: the download failed ({error}). Try again, or name a mirror with --url.") from None
    except ValueError:
        raise InputError(f"{url}: the download does not have the SHA-256 {sha256}, and was discarded.") from None


@dataclass
class _Counter:
    """A progress bar as pooch expects one."""

    progress: Progress
    total: int = 0
    done: int = 0

    def update(self, size: int) -> None:
        self.done += size
        self.progress(f"Downloading: {min(self.done, self.total) >> 20} of {self.total >> 20} MiB")

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        self.progress("Verifying the download")
