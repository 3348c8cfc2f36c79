"""A fitted estimator's parameters, as the initialiser of its C config struct."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cellwright_codegen.c_text import INDENT, WIDTH, literal
from cellwright_models.gauge.estimator import Model
from cellwright_models.settings import Pointed, Table


def config_initializer(name: str, model: Model[Any]) -> str:
    """`name` is the gauge's, which the functions of its networks start with."""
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
