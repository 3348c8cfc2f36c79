"""Takes the declarations that an application uses out of the generated private headers, for a public one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from cellwright_codegen.runtime import declared_parts, optional_headers
from cellwright_models.gauge.registry import Layout

ALWAYS_PUBLIC = ("CW_MISSING", "CW_READING_LIMIT")
_DECLARATION = re.compile(r"^(?P<kind>#define|enum|typedef struct) (?P<name>\w+) ", re.MULTILINE)
_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_BLANK_LINE = "\n\n"
"""A generated header has one between its declarations, and none within one or after its comment."""


@dataclass(frozen=True)
class Published:
    declarations: list[str]
    """Each has its comment."""
    private_headers: dict[str, str]
    """The generated headers without them, by name."""


def publish_declarations(layout: Layout, files: Mapping[str, str]) -> Published:
    """Every enum is public. So is a constant or a struct that a comment for the user mentions."""
    meanings = [each.meaning for each in layout.inputs] + [each.meaning for each in layout.outputs]
    comments = [comment for header in optional_headers(layout) for comment in _COMMENT.findall(files[header])]
    mentioned = {*ALWAYS_PUBLIC, *re.findall(r"\w+", " ".join(meanings + comments))}

    def is_public(block: str) -> bool:
        found = _DECLARATION.search(block)
        return found is not None and (found["kind"] == "enum" or found["name"] in mentioned)

    names = (part.file for part in declared_parts(layout.estimators))
    blocks = {name: files[name].split(_BLANK_LINE) for name in names if name in files}
    return Published(
        [block for header in blocks.values() for block in header if is_public(block)],
        {name: _BLANK_LINE.join(block for block in header if not is_public(block)) for name, header in blocks.items()},
    )
