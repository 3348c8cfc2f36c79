import shutil
import subprocess
from pathlib import Path

import pytest

import cellwright
from cellwright_hil.bench import Bench
from cellwright_hil.boards import FIRMWARE, all_boards, find_board
from cellwright_hil.project import build, project_files
from support.circuit_cell import drive
from support.needs import need_board

STACK_BYTES = 1200
STM32 = [name for name, board in all_boards().items() if board.cpu.startswith("cortex")]


@pytest.mark.parametrize("name", ["stm32f100", "stm32f072", "esp32c3"])
def test_an_emulated_board_equals_the_reference(name, soc_gauge):
    need_board(name)
    verdict = cellwright.replay(soc_gauge, drive(5)[0].rows(slice(300)), board=name)
    assert (verdict.failures, max(verdict.deviation.values())) == ((), 0)


@pytest.mark.parametrize("name", STM32)
def test_live_firmware_builds_with_no_warning(name, gauge):
    need_board("stm32f405")
    image = build(project_files(gauge, live=True), find_board(name))
    assert "warning" not in (image.parents[3] / "build.log").read_text()


def test_the_capacity_gauge_and_its_application_fit_a_small_cortex_m0(capacity_gauge):
    need_board("stm32f405")
    image = build(project_files(capacity_gauge, live=True), find_board("stm32f072"))
    text, data, bss = map(int, subprocess.check_output(["arm-none-eabi-size", image], text=True).split()[6:9])
    assert text + data <= 32_000
    assert data + bss <= 4000 - STACK_BYTES


def test_a_damaged_esp32_image_is_refused(gauge, simulated_log, tmp_path):
    need_board("esp32c3")
    image = bytearray(build(project_files(gauge), find_board("esp32c3")).read_bytes())
    image[200] ^= 1
    (tmp_path / "damaged.bin").write_bytes(image)
    with pytest.raises(cellwright.InputError, match="esptool does not take"):
        cellwright.replay(gauge, simulated_log, board="esp32c3", firmware=tmp_path / "damaged.bin")


@pytest.fixture
def own_board(tmp_path):
    need_board("host")
    folder = Path(shutil.copytree(FIRMWARE / "boards" / "host", tmp_path / "my boards" / "mine"))
    (folder / "board.ini").write_text((folder / "board.ini").read_text().replace("env:host", "env:mine"))
    return folder


def test_a_users_own_board_is_built_and_reports_its_cycles(own_board, gauge, simulated_log):
    source = (own_board / "board.c").read_text()
    counting = "cw_board_cycles(void) {\n    static uint32_t count = UINT32_MAX - 999;\n    return count += 70;"
    (own_board / "board.c").write_text(source.replace("cw_board_cycles(void) {\n    return 0;", counting))
    verdict = cellwright.replay(gauge, simulated_log, board=str(own_board))
    assert (verdict.passed, verdict.mean_cycles, verdict.most_cycles) == (True, 70, 70)


@pytest.mark.parametrize("text", ["[env:other]\n", "not a declaration", "[env:mine]\nextends = env:mine\n"])
def test_a_bad_declaration_is_named(own_board, text):
    (own_board / "board.ini").write_text(text)
    with pytest.raises(cellwright.InputError, match=r"board\.ini"):
        find_board(str(own_board))


def test_a_board_that_needs_the_registry_says_how_to_flash_it(gauge):
    with (
        pytest.raises(cellwright.InputError, match="pio run -e esp32_devkit"),
        Bench("esp32_devkit", "COM3", True).connect(gauge),
    ):
        pass
