"""A gauge as a C library: its data generated, beside a copy of the hand-written runtime."""

import hashlib
import re
from collections.abc import Mapping, Sequence

from cellwright_codegen.backends import Backend, network_files
from cellwright_codegen.c_text import array, check_name, render
from cellwright_codegen.dbc import write_dbc
from cellwright_codegen.initializers import config_initializer
from cellwright_codegen.manifests import manifests
from cellwright_codegen.manual import gauge_header, public_headers, readme, sample_sizes, values_header
from cellwright_codegen.network import Goal
from cellwright_codegen.placement import place_files
from cellwright_codegen.publishing import publish_declarations
from cellwright_codegen.runtime import runtime_files, runtime_version
from cellwright_codegen.self_test import self_test
from cellwright_codegen.wire import wire_of
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.snapshots import current_layout
from cellwright_models.network.graph import Graph, packed_offsets

UNSTAMPED = "#define CW_RUNTIME_VERSION 0\n"
DEFAULT_NAME = "my_cell"
LONGEST_NAME = 32
LAYOUT_ID_DIGITS = 7


def generate_library(
    gauge: Gauge, name: str = DEFAULT_NAME, backend: Backend = "native", snapshots: Sequence[bytes] = ()
) -> dict[str, str]:
    """The text of each file, by its path. The same gauge always gives the same bytes.

    `snapshots` are states from a dump, as cw_snapshot_read() takes them, for the bench to start from.
    """
    placed = place_files(library_sources(gauge, name, backend, snapshots), public_headers(gauge.layout, name))
    # The README stays out of the top folder, which may be the user's own project and have one already.
    described = {"src/README.md": readme(gauge, name), f"{name}.dbc": write_dbc(gauge.layout)}
    return placed | described | manifests(gauge, name)


def library_sources(
    gauge: Gauge, name: str = DEFAULT_NAME, backend: Backend = "native", snapshots: Sequence[bytes] = ()
) -> dict[str, str]:
    """The library's C by file name, as it would build in one folder."""
    check_name(name, LONGEST_NAME)
    files, version = runtime_files(gauge.layout), runtime_version()
    layout_words = " ".join([version, *gauge.models, *map(str, gauge.sizes.values())])
    layout_id = hashlib.sha256(layout_words.encode()).hexdigest()[:LAYOUT_ID_DIGITS]

    files["cw_types.h"] = files["cw_types.h"].replace(UNSTAMPED, f"#define CW_RUNTIME_VERSION 0x{version}\n")
    files["cw_names.h"] = _names(name, files)
    published = publish_declarations(gauge.layout, files)
    files |= published.private_headers
    files["cw_values.h"] = values_header(gauge, published.declarations)
    files["cw_layout.h"] = render(
        "cw_layout.h",
        sizes={size: value for size, value in gauge.sizes.items() if size not in sample_sizes(gauge)},
        layout=gauge.layout,
        wire=wire_of(gauge),
        layout_id=layout_id,
        runtime_version=version,
        state_layout=current_layout()[0],
    )
    if "cw_soc_snapshot.h" in files:
        files["cw_members.h"] = render("cw_members.h", snapshot_members=list(gauge.layout.state.members(gauge.sizes)))
    files[f"{name}.h"] = gauge_header(gauge, name, layout_id)
    files[f"{name}.c"] = _gauge_source(gauge, name, snapshots)
    return files | _compiled_networks(gauge, name, backend)


def _names(name: str, runtime: Mapping[str, str]) -> str:
    sources = "\n".join(text for file, text in runtime.items() if file.endswith(".c"))
    functions = sorted(set(re.findall(r"^(?!.*\b(?:static|typedef)\b)\w[\w *]*\b(cw_\w+)\(", sources, re.MULTILINE)))
    return render("cw_names.h", name=name, functions=functions)


def _compiled_networks(gauge: Gauge, name: str, backend: Backend) -> dict[str, str]:
    files: dict[str, str] = {}
    for estimator in gauge.layout.estimators:
        goal: Goal = "balanced" if estimator.infers_seldom else "speed"
        for network, graph in gauge.models[estimator.name].networks.items():
            files |= network_files(graph, f"{name}_{network}", backend, goal=goal)
    return files


def _gauge_source(gauge: Gauge, name: str, snapshots: Sequence[bytes]) -> str:
    networks = {network: graph for model in gauge.models.values() for network, graph in model.networks.items()}
    test = self_test(gauge)
    return render(
        "gauge.c",
        name=name,
        gauge=gauge,
        layout=gauge.layout,
        wire=wire_of(gauge),
        networks=networks,
        packed={network: _packed(graph) for network, graph in networks.items() if len(graph.inputs) > 1},
        configs={estimator: config_initializer(name, model) for estimator, model in gauge.models.items()},
        snapshots=snapshots,
        snapshot_array=array("uint8_t", "cw_snapshots", snapshots),
        self_test=test,
        self_test_array=array("uint8_t", "cw_script", test.script),
    )


def _packed(graph: Graph) -> tuple[str, list[str]]:
    """A network with states, as cw_network calls it: its type, and its arguments within two buffers."""
    ends = (("input", graph.inputs), ("output", graph.outputs))
    return f"{graph.inputs[0].dtype}_t", [f"{name} + {at}" for name, each in ends for at in packed_offsets(each)[:-1]]
