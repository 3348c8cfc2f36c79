import pytest

import cellwright
from cellwright_hil.emulation.machine import Machine
from scripts.replays.pinned import STORED
from support.needs import need_cpu

# Ten turns of a loop, between a push and a pop.
COUNTED = r"""
__attribute__((naked)) void work(void) {
    __asm__(".syntax unified\n push {r4, lr}\n sub sp, #40\n movs r4, #10\n"
            "1: ldr r0, [sp]\n subs r4, #1\n bne 1b\n add sp, #40\n pop {r4, pc}");
}
"""


@pytest.mark.parametrize(("cpu", "return_cycles"), [("cortex-m0", 6), ("cortex-m3", 5), ("cortex-m4", 5)])
def test_a_known_routine_costs_what_the_manuals_say(cpu, return_cycles):
    need_cpu(cpu)
    machine = Machine(cpu, {"work.c": COUNTED}, "void work(void);\nvoid run(void) { work(); }\n")
    cost = machine.measure("run")
    assert cost.instructions == 3 + 10 * 3 + 2
    assert cost.cycles == (3 + 1 + 1) + 10 * (2 + 1) + (9 * 3 + 1) + 1 + return_cycles
    assert (machine.flash_bytes, machine.stack_bytes("run")) == (16, 48)


def test_the_int8_network_of_a_gauge_takes_at_most_160_instructions_on_the_m4(int8_gauge, tmp_path):
    need_cpu("cortex-m4")
    (tmp_path / "net.tflite").write_bytes(int8_gauge.network_files["ffbpn.tflite"])
    assert 45 / 2 < cellwright.profile(tmp_path / "net.tflite", "cortex-m4").instructions <= 160


@pytest.mark.parametrize("cpu", ["cortex-m0", "cortex-m3", "cortex-m4", "rv32imc", "host"])
def test_a_gauges_busiest_update_costs_more_than_its_network(gauge_folder, cpu):
    need_cpu(cpu)
    whole, network = (cellwright.profile(each, cpu) for each in (gauge_folder, gauge_folder / "ffbpn.tflite"))
    assert whole.most_instructions > network.instructions > whole.instructions
    assert whole.flash_bytes > network.flash_bytes
    assert whole.ram_bytes > whole.stack_bytes > network.stack_bytes


@pytest.mark.parametrize(("name", "network"), [("pack", "soc"), ("qgan", "generator"), ("event-capacity", "crossings")])
def test_with_no_log_a_gauge_is_profiled_on_inputs_that_run_its_network(name, network):
    need_cpu("cortex-m4")
    folder = STORED / "gauges" / name
    whole, alone = (cellwright.profile(each, "cortex-m4") for each in (folder, folder / f"{network}.tflite"))
    assert whole.most_instructions > alone.instructions
    assert whole.stack_bytes > alone.stack_bytes


def test_a_profile_says_when_its_log_never_gave_an_estimate(simulated_log):
    need_cpu("cortex-m4")
    (note,) = cellwright.profile(STORED / "gauges" / "fleet", "cortex-m4", log=simulated_log.rows(slice(20))).notes
    assert "never gave an estimate of SOC" in note
