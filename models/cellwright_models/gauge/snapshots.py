"""Reads the snapshots in a recorder's dump, whichever release wrote them, into this release's state.

A snapshot is only values. Its dump names the layout that they are in, and state_layouts.json describes the layout of
every release, so members are matched by name. After a change to any state or output, add the new layout with
`python -m cellwright_models.gauge.snapshots`.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from cellwright_models.errors import InputError
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.registry import registered
from cellwright_models.gauge.state import Array, Member, Snapshot, Struct, gauge_struct, read_member, stored_type

LAYOUTS = Path(__file__).with_name("state_layouts.json")
LAYOUT_DIGITS = 8
MOST_NAMED = 4


def _described(kind: Any) -> Any:
    """As plain data: a struct is an object, and an array is a list of its fields."""
    if isinstance(kind, Struct):
        return {name: _described(each) for name, each in kind.kinds.items()}
    return [_described(kind.element), *kind[1:]] if isinstance(kind, Array) else kind


def _declared(described: Any) -> Any:
    if isinstance(described, dict):
        return Struct(**{name: _declared(each) for name, each in described.items()})
    return Array(_declared(described[0]), *described[1:]) if isinstance(described, list) else described


@cache
def current_layout() -> tuple[str, dict[str, Any]]:
    """Its name, which is a digest of it, and the outputs and state of each estimator in update order."""
    layout = {
        name: {
            "outputs": {output.name: _described(output.kind) for output in estimator.outputs},
            "state": _described(estimator.state),
        }
        for name, estimator in registered().items()
    }
    return hashlib.sha256(json.dumps(layout).encode()).hexdigest()[:LAYOUT_DIGITS], layout


def stored_layouts() -> dict[str, dict[str, Any]]:
    """Oldest first. The first is that of every dump of format 1."""
    return json.loads(LAYOUTS.read_bytes())


def read_snapshots(gauge: Gauge, layout_name: str | None, snapshots: Sequence[bytes]) -> list[Snapshot]:
    """With no layout's name they are of format 1, which copied the gauge's memory with its padding."""
    known = stored_layouts() | dict([current_layout()])
    if layout_name is not None and layout_name not in known:
        raise InputError(f"its state has layout {layout_name}, which only a later release knows. Upgrade Cellwright")
    layout = known[layout_name or next(iter(known))]
    parts = {name: each for name, each in layout.items() if name in gauge.models}
    recorded = gauge_struct(
        {name: _declared(kind) for each in parts.values() for name, kind in each["outputs"].items()},
        {name: _declared(each["state"]) for name, each in parts.items() if each["state"]},
    )
    members = list(gauge.layout.state.members(gauge.sizes))
    _check_members(members, list(recorded.members(gauge.sizes)))

    stored = recorded.stored_type(gauge.sizes, padded=layout_name is None)
    # Format 1 leaves out the padding after the last estimator's state.
    size = max(offset + kind.itemsize for kind, offset, *_ in (stored.fields or {}).values())
    if odd := [len(each) for each in snapshots if len(each) != size]:
        raise InputError(
            f"its state takes {odd[0]} bytes, and this gauge's took {size}. Record it with unaltered firmware"
        )
    states = (np.frombuffer(each.ljust(stored.itemsize), stored)[0] for each in snapshots)
    return [_checked(gauge, {each.path: read_member(state, each.path) for each in members}) for state in states]


def _check_members(wanted: Sequence[Member], recorded: Sequence[Member]) -> None:
    """A member that this release no longer has is passed over, and one that has grown wider is taken."""
    by_path = {each.path: each for each in recorded}

    def is_recorded(member: Member) -> bool:
        found = by_path.get(member.path)
        if found is None or found.length != member.length:
            return False
        return np.can_cast(stored_type(found.ctype), stored_type(member.ctype))

    if lacking := [each.path for each in wanted if not is_recorded(each)]:
        more = f" and {len(lacking) - MOST_NAMED} more" if len(lacking) > MOST_NAMED else ""
        raise InputError(
            f"this release's gauge keeps {', '.join(lacking[:MOST_NAMED])}{more}, which the recorded state lacks or "
            "has in another form. Use the release that generated the firmware"
        )


def _checked(gauge: Gauge, snapshot: Snapshot) -> Snapshot:
    for estimator in gauge.layout.estimators:
        for member, most in estimator.indices.items():
            if (value := snapshot[path := f"{estimator.name}.{member}"]) > most:
                raise InputError(
                    f"its {path} is {value}, past {most}, so the gauge's memory was overwritten. Record it again"
                )
    return snapshot


def snapshot_bytes(gauge: Gauge, snapshot: Snapshot) -> bytes:
    """As this release's firmware takes it."""
    members = gauge.layout.state.members(gauge.sizes)
    return b"".join(np.asarray(snapshot[each.path]).astype(stored_type(each.ctype)).tobytes() for each in members)


def _as_text(layouts: Mapping[str, Mapping[str, Any]]) -> str:
    """A line for each estimator."""
    blocks = (
        f' "{name}": {{\n' + ",\n".join(f'  "{part}": {json.dumps(each)}' for part, each in layout.items()) + "\n }"
        for name, layout in layouts.items()
    )
    return "{\n" + ",\n".join(blocks) + "\n}\n"


if __name__ == "__main__":
    LAYOUTS.write_text(_as_text(stored_layouts() | dict([current_layout()])), encoding="utf-8")
