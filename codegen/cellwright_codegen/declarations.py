"""Constants, flags and structs as a C header, made from their Python declarations.

The string under each declaration becomes its comment, and one that has none is refused.
"""

import ast
import importlib.util
import inspect
import itertools
import pkgutil
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import numpy as np
from pydantic.fields import FieldInfo

from cellwright_codegen.c_text import comment, render
from cellwright_models.gauge.estimator import Estimator
from cellwright_models.in_c import CEnum, InC
from cellwright_models.settings import Pointed, Table

LARGEST_PLAIN_LITERAL = 2**15 - 1
"""A larger number does not fit an int of 16 bits, so its macro states its type."""
NARROW_TYPES = ("bool", "int8_t", "uint8_t", "int16_t", "uint16_t")


@dataclass(frozen=True)
class _Line:
    """One line of C, and the sentences that go above it."""

    code: str
    meaning: str


@dataclass(frozen=True)
class _Block:
    """An enum or a struct."""

    name: str | None
    meaning: str
    members: Sequence[_Line]


@dataclass(frozen=True)
class Declarations:
    """What goes into the header `cw_<name>_config.h`. It is the same in every gauge."""

    name: str
    prefix: str
    """Of the constants' macros."""
    modules: tuple[str, ...] = ()
    """Those whose `Shared` constants it has."""
    enums: tuple[CEnum, ...] = ()
    tables: tuple[type[Table], ...] = ()
    """Each becomes a struct, and so do the tables within it."""
    estimator: Estimator[Any, Any] | None = None
    """The one whose parameters are the last of the tables."""

    @property
    def file(self) -> str:
        return f"cw_{self.name}_config.h"


def declarations_of(estimator: Estimator[Any, Any]) -> Declarations:
    modules = _modules_that_share(estimator.constants_in) if estimator.constants_in else ()
    prefix = f"CW_{estimator.name.upper()}_"
    return Declarations(estimator.name, prefix, modules, estimator.enums, (estimator.parameters,), estimator)


def declaration_headers(parts: Iterable[Declarations]) -> dict[str, str]:
    """The text of each, by its file's name."""
    return {part.file: _header(part) for part in parts}


def _header(part: Declarations) -> str:
    tables = list(dict.fromkeys(within for table in part.tables for within in _tables_within(table)))
    # A table that several estimators use has a part of its own, and they include its header.
    borrowed = {table: table.c_header for table in tables if table.c_header and part.estimator}
    return render(
        "cw_config.h",
        name=part.name,
        includes=sorted({"cw_types.h", *borrowed.values()}) if part.estimator else (),
        constants=_constants(part.prefix, part.modules),
        enums=[_enum(each) for each in part.enums],
        structs=[_struct(part, table) for table in tables if table not in borrowed],
        comment=comment,
    )


def _required(meaning: str | None, place: str) -> str:
    if not meaning:
        raise ValueError(f"{place} goes into C, so it needs a string under it that gives its meaning and unit")
    if "*/" in meaning or "/*" in meaning:
        raise ValueError(f"the string under {place} would break the C comment that it becomes")
    return " ".join(meaning.split())


def _assignments(body: Sequence[ast.stmt]) -> Iterator[tuple[str, str, str | None]]:
    """For each name that is assigned: the name, the text of its annotation, and the string under it."""
    for statement, following in itertools.zip_longest(body, body[1:]):
        under = following.value if isinstance(following, ast.Expr) else None
        meaning = str(under.value) if isinstance(under, ast.Constant) else None
        if isinstance(statement, ast.AnnAssign):
            yield ast.unparse(statement.target), ast.unparse(statement.annotation), meaning
        elif isinstance(statement, ast.Assign):
            yield ast.unparse(statement.targets[0]), "", meaning


@cache
def _constants(prefix: str, modules: tuple[str, ...]) -> tuple[_Line, ...]:
    macros: dict[str, _Line] = {}
    for module in map(importlib.import_module, modules):
        for name, annotation, meaning in _assignments(ast.parse(inspect.getsource(module)).body):
            if annotation.startswith("Shared["):
                if name in macros:
                    raise ValueError(f"{module.__name__} shares two constants called {name}")
                code = f"#define {prefix}{name} {_macro_value(getattr(module, name))}"
                macros[name] = _Line(code, _required(meaning, f"{module.__name__}.{name}"))
    return tuple(macros.values())


@cache
def _modules_that_share(package: str) -> tuple[str, ...]:
    """The others are not imported, as they may need a training library."""
    found = pkgutil.iter_modules(getattr(importlib.import_module(package), "__path__", []), f"{package}.")
    specs = (importlib.util.find_spec(each.name) for each in found)
    sharing = (each for each in specs if each and each.origin and "Shared[" in Path(each.origin).read_text("utf-8"))
    return (package, *(each.name for each in sharing))


def _macro_value(value: int | tuple[int, ...]) -> str:
    if isinstance(value, tuple):
        return "{" + ", ".join(str(each) for each in value) + "}"
    if value == -(2**31):
        return "INT32_MIN"
    size = abs(value)
    text = str(size) if size <= LARGEST_PLAIN_LITERAL else f"INT{32 if size < 2**31 else 64}_C({size})"
    return f"(-{text})" if value < 0 else text


@cache
def _enum(declared: CEnum) -> _Block:
    kind = declared.members
    definition = ast.parse(textwrap.dedent(inspect.getsource(kind))).body[0]
    assert isinstance(definition, ast.ClassDef)
    meanings = {name: meaning for name, _, meaning in _assignments(definition.body)}
    members = [
        _Line(f"{declared.prefix}{name} = {member.value}", _required(meanings[name], f"{kind.__name__}.{name}"))
        for name, member in kind.__members__.items()
    ]
    return _Block(declared.tag, _required(ast.get_docstring(definition), kind.__name__), members)


@dataclass(frozen=True)
class _Shape:
    """A field's type, as arrays within arrays of one element."""

    element: Any
    marks: Sequence[Any]
    """Those of the element: its bounds, and its `InC` if it has one."""
    lengths: tuple[int | None, ...] = ()
    """From the outermost array in. None stands for a length that may vary."""


def _shape(annotation: Any, marks: Sequence[Any]) -> _Shape:
    if get_origin(annotation) is Annotated:
        annotation, *extras = get_args(annotation)
        inner = [mark for each in extras for mark in (each.metadata if isinstance(each, FieldInfo) else [each])]
        return _shape(annotation, [*inner, *marks])
    if get_origin(annotation) is not tuple:
        return _Shape(annotation, marks)
    elements, least, most = get_args(annotation), _mark(marks, "min_length"), _mark(marks, "max_length")
    length = len(elements) if ... not in elements else most if least == most else None
    within = _shape(elements[0], ())
    return _Shape(within.element, within.marks, (length, *within.lengths))


def _mark(marks: Sequence[Any], attribute: str) -> Any:
    return next((getattr(each, attribute) for each in reversed(marks) if hasattr(each, attribute)), None)


def _is_table(element: Any) -> bool:
    return isinstance(element, type) and issubclass(element, Table)


def _tables_within(table: type[Table]) -> Iterator[type[Table]]:
    """Each comes after those that it holds, as C needs them."""
    for field in table.model_fields.values():
        if _is_table(element := _shape(field.annotation, field.metadata).element):
            yield from _tables_within(element)
    yield table


def _struct_name(part: Declarations, table: type[Table]) -> str:
    words = (
        "config"
        if part.estimator and table is part.estimator.parameters
        else re.sub(r"(?<=.)(?=[A-Z])", "_", table.__name__).lower()
    )
    return table.c_name or f"cw_{part.name}_{words}"


def _struct(part: Declarations, table: type[Table]) -> _Block:
    """Members keep their Python order. A count waits for the next narrow member, so that it adds no padding."""
    members: list[_Line] = []
    counts: list[_Line] = []
    for name, field in table.model_fields.items():
        place, shape = f"{table.__name__}.{name}", _shape(field.annotation, field.metadata)
        meaning = _required(field.description, place)
        if pointed := next((each for each in field.metadata if isinstance(each, Pointed)), None):
            members.append(_Line(f"const {pointed.ctype} *{name}", meaning))
            if pointed.count:
                count_type = _count_type(_mark(field.metadata, "max_length"), place)
                counts.append(_Line(f"{count_type} {pointed.count}", f"The number of elements in `{name}`."))
            continue
        if None in shape.lengths:
            raise ValueError(f"{place} goes into C, so it needs one length, or the mark Pointed")
        ctype = _struct_name(part, shape.element) if _is_table(shape.element) else _scalar_type(shape, place)
        if ctype in NARROW_TYPES:
            members, counts = members + counts, []
        members.append(_Line(f"{ctype} {name}" + "".join(f"[{each}]" for each in shape.lengths), meaning))
    members += counts
    if not part.estimator or table is not part.estimator.parameters:
        return _Block(_struct_name(part, table), _required(table.__doc__, table.__name__), members)
    members += [_Line(f"cw_network {each}", "The compiled network of that name.") for each in part.estimator.networks]
    members = members or [_Line("uint8_t unused", "It has no parameters, and C has no empty struct.")]
    return _Block(_struct_name(part, table), "What training found. A gauge holds one, as a constant.", members)


def _count_type(most: int | None, place: str) -> str:
    if most is None or most >= 2**16:
        raise ValueError(f"{place} is counted in C, so it needs a max_length of at most 65,535")
    return "uint8_t" if most < 2**8 else "uint16_t"


def _scalar_type(shape: _Shape, place: str) -> str:
    """The bounds must fit the type, or a gauge could hold a value that its C would cut short."""
    if shape.element is bool:
        return "bool"
    if get_origin(shape.element) is Literal:
        low, high = min(get_args(shape.element)), max(get_args(shape.element))
    elif shape.element is int:
        above, low, high, below = (_mark(shape.marks, bound) for bound in ("gt", "ge", "le", "lt"))
        low, high = low if above is None else above + 1, high if below is None else below - 1
    else:
        raise ValueError(f"{place} goes into C, so it must be an int, a bool, a table, or a tuple of one of those")
    ctype = next((each.ctype for each in shape.marks if isinstance(each, InC)), "int32_t")
    limits = np.iinfo(ctype.removesuffix("_t"))
    if low is None or high is None or low < limits.min or high > limits.max:
        raise ValueError(f"{place} has the type {ctype} in C, so it needs two bounds that fit that type")
    return ctype
