"""What a library's user reads: which headers are public, the generated ones among them, and the README."""

import re
from collections.abc import Iterable, Mapping

from cellwright_codegen.c_text import render
from cellwright_codegen.runtime import optional_headers, read_sources
from cellwright_models.fixed.varints import encode_varints
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import SOC, Output, Saved
from cellwright_models.gauge.exercise import new_script
from cellwright_models.gauge.registry import Layout

STATE_FRAME_BYTES = 7
"""The format, the length and the CRC."""
HEADERS_OF_EVERY_GAUGE = {
    "cw_gauge.h": "The calls that start, feed, read, set, save and restore a gauge.",
    "cw_values.h": "Each member of a sample and of an estimate, their flags, and the tags of what can be set.",
}


def public_headers(layout: Layout, name: str) -> list[str]:
    return [f"{name}.h", *HEADERS_OF_EVERY_GAUGE, *optional_headers(layout)]


def main_output(layout: Layout) -> Output | None:
    """The one for an example to show: SOC, or else the first single value that can be unknown."""
    estimated = (each for each in layout.outputs if each.unknown is not None and len(each.columns) == 1)
    return min(estimated, key=lambda each: each.name != SOC.name, default=None)


def gauge_header(gauge: Gauge, name: str, layout_id: str) -> str:
    """The one header that an application includes."""
    purposes, example = _purposes(gauge.layout), _example(gauge, name)
    return render("gauge.h", name=name, gauge=gauge, purposes=purposes, example=example, layout_id=layout_id)


def readme(gauge: Gauge, name: str) -> str:
    return render("README.md", name=name, gauge=gauge, purposes=_purposes(gauge.layout), example=_example(gauge, name))


def values_header(gauge: Gauge, declarations: Iterable[str]) -> str:
    """`declarations` are the estimators' public flags, constants and structs, as C."""
    layout = gauge.layout
    outputs = {f"estimate.{each.name}": each for each in layout.outputs}
    members = [outputs[each.path] for each in layout.state.members(gauge.sizes) if each.path in outputs]
    return render(
        "cw_values.h",
        layout=layout,
        sizes=sample_sizes(gauge),
        members=members,
        declarations=declarations,
        state_bytes=_state_bytes(layout.saved),
    )


def sample_sizes(gauge: Gauge) -> Mapping[str, int]:
    """The lengths of the arrays in a sample. The gauge's other sizes are private."""
    return {each.length: gauge.sizes[each.length] for each in gauge.layout.inputs if each.length}


def _purposes(layout: Layout) -> dict[str, str]:
    """What each public header is for. A hand-written one says that in its first sentence."""
    sources = read_sources()
    return HEADERS_OF_EVERY_GAUGE | {each: _first_sentence(each, sources[each]) for each in optional_headers(layout)}


def _first_sentence(header: str, text: str) -> str:
    if not (opening := re.match(r"/\* (.+?\.)\s", text, re.DOTALL)):
        raise ValueError(f"{header} is public, so it must open with a comment that says what it is for")
    return opening[1].replace("\n *", "")


def _example(gauge: Gauge, name: str) -> str:
    usual = new_script(gauge).fed()
    readings = {each.name: usual[each.name] for each in gauge.layout.inputs if not each.length and usual[each.name]}
    arrays = {each.name: usual[each.name] for each in gauge.layout.inputs if each.length}
    return render("example.c", name=name, readings=readings, arrays=arrays, shown=main_output(gauge.layout))


def _state_bytes(saved: Iterable[Saved]) -> int:
    longest = [number for each in saved for number in (each.tag, max(each.high, -1 - each.low))]
    return STATE_FRAME_BYTES + len(encode_varints(longest))
