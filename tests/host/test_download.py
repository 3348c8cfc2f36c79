import hashlib
import io
import threading
from contextlib import ExitStack
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import cellwright
from support.cells import ROWS, cycles, write_mat
from support.disks import files_of_at_most
from support.program import assert_refused, run_program
from support.tables import zipped


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A loopback server with an archive shaped like NASA's: zips in a zip, with one cell twice."""
    cell = {name: write_mat(io.BytesIO(), cycles(1), name).getvalue() for name in ("B0005", "B0025", "B0026")}
    first = zipped({"B0005.mat": cell["B0005"], "README.txt": b"notes"})
    second = zipped({"B0025.mat": cell["B0025"], "../../B0026.mat": cell["B0026"]})
    archive = zipped(
        {"5. Set/1.zip": first, "5. Set/2.zip": second, "5. Set/3.zip": zipped({"B0025.mat": cell["B0025"]})}
    )
    (tmp_path / "set.zip").write_bytes(archive)
    monkeypatch.setenv("CELLWRIGHT_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/set.zip", hashlib.sha256(archive).hexdigest()
        server.shutdown()


def test_the_set_is_unpacked_into_its_folder_and_fetched_only_once(mirror, tmp_path):
    url, sha256 = mirror
    assert cellwright.download("nasa", url=url, sha256=sha256).cells == ["B0005", "B0025", "B0026"]
    assert {path.parent for path in tmp_path.rglob("*.mat")} == {tmp_path / "data" / "nasa"}
    (tmp_path / "set.zip").unlink()
    (tmp_path / "data/nasa/B0005.mat").unlink()
    assert cellwright.download("nasa", url=url, sha256=sha256).kept == ["B0025", "B0026"]
    assert len(cellwright.read_log(tmp_path / "data/nasa/B0005.mat")) == 2 * ROWS


def test_an_archive_that_is_not_nasas_is_discarded(mirror, tmp_path):
    assert_refused(run_program("download", "nasa", "--url", mirror[0]), "SHA-256")
    assert not (tmp_path / "data").exists()


def test_a_failed_download_is_one_line(mirror):
    assert_refused(run_program("download", "nasa", "--url", mirror[0] + ".gone"), "404")


def test_a_full_disk_leaves_no_cell_and_is_not_taken_for_a_failed_download(mirror, tmp_path):
    url, sha256 = mirror
    with pytest.raises(cellwright.InputError, match="CELLWRIGHT_DATA"), files_of_at_most(64):
        cellwright.download("nasa", url=url, sha256=sha256)
    assert not (tmp_path / "data").exists()

    def fill_the_disk_at_the_last_cell(text):
        if "B0026" in text:
            limits.enter_context(files_of_at_most(64))

    with pytest.raises(cellwright.InputError, match=r"B0026\.mat.*Make room"), ExitStack() as limits:
        cellwright.download("nasa", url=url, sha256=sha256, progress=fill_the_disk_at_the_last_cell)
    assert [path.name for path in (tmp_path / "data" / "nasa").iterdir()] == ["battery-data-set.zip"]
