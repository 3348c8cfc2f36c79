"""A gauge as a C library: its data generated, beside a copy of the hand-written runtime."""

import hashlib
import re
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellwright_codegen.backends import Backend, network_files
from cellwright_codegen.c_text import INDENT, WIDTH, array, check_name, literal, render
from cellwright_codegen.dbc import write_dbc
from cellwright_codegen.manifests import manifests
from cellwright_codegen.runtime import optional_parts, runtime_files, runtime_version
from cellwright_codegen.self_test import self_test
from cellwright_models.fixed.varints import encode_varints
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import Model, Output, Saved
from cellwright_models.gauge.registry import Layout
from cellwright_models.gauge.snapshots import current_layout
from cellwright_models.network.graph import Graph, packed_offsets
from cellwright_models.settings import Pointed, Table

UNSTAMPED = "#define CW_RUNTIME_VERSION 0\n"
DEFAULT_NAME = "my_cell"
STATE_FRAME_BYTES = 7
"""The format, the length and the CRC."""


def generate_library(
    gauge: Gauge, name: str = DEFAULT_NAME, backend: Backend = "native", snapshots: Sequence[bytes] = ()
) -> dict[str, str]:
    """The text of each file, by its path. The same gauge always gives the same bytes.

    `snapshots` are states from a dump, as cw_snapshot_read() takes them, for the bench to start from.
    """
    check_name(name, longest=32)
    layout = gauge.layout
    files = runtime_files(layout)
    version, test = runtime_version(), self_test(gauge)
    files["cw_types.h"] = files["cw_types.h"].replace(UNSTAMPED, f"#define CW_RUNTIME_VERSION 0x{version}\n")
    files["cw_names.h"] = _names(name, files)
    headers = [f"{part}.h" for part in optional_parts(layout)]

    networks = {network: graph for model in gauge.models.values() for network, graph in model.networks.items()}
    seldom = {network for each in layout.estimators if each.infers_seldom for network in each.networks}
    for network, graph in networks.items():
        files |= network_files(graph, f"{name}_{network}", backend, goal="balanced" if network in seldom else "speed")

    layout_words = " ".join([version, *gauge.models, *map(str, gauge.sizes.values())])
    outputs = {output.name: output for output in layout.outputs}
    state_members = list(layout.state.members(gauge.sizes))
    values = {
        "name": name,
        "gauge": gauge,
        "headers": headers,
        "layout_id": hashlib.sha256(layout_words.encode()).hexdigest()[:7],
        "self_test": test,
        "self_test_array": array("uint8_t", "cw_script", test.script),
        "layout": layout,
        "runtime_version": version,
        "state_layout": current_layout()[0],
        "state_bytes": _state_bytes(layout.saved),
        "snapshots": snapshots,
        "snapshot_array": array("uint8_t", "cw_snapshots", snapshots),
        "networks": networks,
        "packed": {network: _packed(graph) for network, graph in networks.items() if len(graph.inputs) > 1},
        "inputs": _input_elements(gauge),
        "report": _report(layout),
        "configs": {estimator: _config(name, model) for estimator, model in gauge.models.items()},
        "members": [
            outputs[each.path.partition(".")[2]] for each in state_members if each.path.startswith("estimate.")
        ],
        "outputs": _elements(layout.outputs),
        "events": _elements(output for output in layout.outputs if output.is_event),
    }
    for file, template in {"cw_layout.h": "cw_layout.h", f"{name}.h": "gauge.h", f"{name}.c": "gauge.c"}.items():
        files[file] = render(template, **values)
    if "cw_soc_snapshot.h" in files:
        files["cw_members.h"] = render("cw_members.h", snapshot_members=state_members)

    # With the headers beside the sources, each of two gauges finds its own.
    placed = {f"src/{file}": text for file, text in files.items()}
    return placed | manifests(gauge, name) | {f"{name}.dbc": write_dbc(layout)}


def _names(name: str, runtime: dict[str, str]) -> str:
    sources = "\n".join(text for file, text in runtime.items() if file.endswith(".c"))
    functions = sorted(set(re.findall(r"^(?!.*\b(?:static|typedef)\b)\w[\w *]*\b(cw_\w+)\(", sources, re.MULTILINE)))
    return render("cw_names.h", name=name, functions=functions)


def _elements(outputs: Iterable[Output]) -> list[tuple[str, str]]:
    return [
        (f"{output.name}[{i}]" if len(output.columns) > 1 else output.name, output.ctype)
        for output in outputs
        for i in range(len(output.columns))
    ]


def _input_elements(gauge: Gauge) -> list[tuple[str, str]]:
    elements = [("time_ms", "uint32_t")]
    for each in gauge.layout.inputs:
        array = [(f"{each.name}[{i}]", "uint16_t") for i in range(gauge.sizes[each.length])] if each.length else []
        elements += array or [(each.name, "int32_t")]
    return elements


def _report(layout: Layout) -> dict[str, int]:
    """What a live board sends of each sample, and the most bytes that its varints take."""
    inputs = ["uint32_t", *("int32_t" for each in layout.inputs if not each.length)]
    outputs = [ctype for _, ctype in _elements(each for each in layout.outputs if not each.is_bulky)]
    size = sum(8 * np.dtype(ctype[:-2]).itemsize // 7 + 1 for ctype in inputs + outputs)
    return {"inputs": len(inputs), "outputs": len(outputs), "bytes": size}


def _packed(graph: Graph) -> tuple[str, list[str]]:
    """A network with states, as cw_network calls it: its type, and its arguments within two buffers."""
    ends = (("input", graph.inputs), ("output", graph.outputs))
    return f"{graph.inputs[0].dtype}_t", [f"{name} + {at}" for name, each in ends for at in packed_offsets(each)[:-1]]


def _state_bytes(saved: Iterable[Saved]) -> int:
    longest = [number for each in saved for number in (each.tag, max(each.high, -1 - each.low))]
    return STATE_FRAME_BYTES + len(encode_varints(longest))


def _config(name: str, model: Model[Any]) -> str:
    pointers = {
        network: {graph.inputs[0].dtype: f"cw_step_{network}" if graph.inputs[1:] else f"{name}_{network}_invoke"}
        for network, graph in model.networks.items()
    }
    return _initializer(_members(model.parameters) | pointers, "")


@dataclass(frozen=True)
class _Array:
    ctype: str
    values: Sequence[Any]


def _members(table: Table) -> dict[str, Any]:
    members = dict(table)
    for name, field in type(table).model_fields.items():
        for mark in (each for each in field.metadata if isinstance(each, Pointed)):
            members[name] = _Array(mark.ctype, members[name]) if members[name] else "NULL"
            if mark.count:
                members[mark.count] = len(getattr(table, name))
    return members


def _initializer(value: Any, indent: str) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | str):
        return literal(value) if isinstance(value, int) else value
    if isinstance(value, _Array):
        return f"(const {value.ctype}[]){_initializer(value.values, indent)}"
    if isinstance(value, Table):
        return _initializer(_members(value), indent)
    inner = indent + INDENT
    if isinstance(value, dict):
        texts = [f".{key} = {_initializer(each, inner)}" for key, each in value.items()]
    else:
        texts = [_initializer(each, inner) for each in value]
    if indent and not any("{" in text for text in texts):
        if len(line := ", ".join(texts)) + len(indent) < WIDTH - 20:
            return f"{{{line}}}"
        if not isinstance(value, dict):
            texts = [each.rstrip(",") for each in textwrap.wrap(line, WIDTH - len(inner), break_on_hyphens=False)]
    return "{\n" + "".join(f"{inner}{text},\n" for text in texts) + f"{indent}}}"
