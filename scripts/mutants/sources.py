"""The C files that are mutated, and the files that must be compiled again after a change to one of them."""

import re
from collections.abc import Mapping
from pathlib import Path

from cellwright_codegen.runtime import RUNTIME, c_files
from cellwright_models.gauge.registry import registered

ARITHMETIC = ("cw_boosted", "cw_divide", "cw_lags", "cw_numbers", "cw_scaling", "cw_trees")
"""The helpers that the estimators compute with."""

COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
_DEFINITION = re.compile(
    r"^#define (?P<macro>\w+)(?:.*\\\n)*.*"
    r"|^(?:typedef )?(?:struct|union|enum)\b[^;{(]*\{(?s:.*?)\}[ \w]*;$"
    r"|^\w[\w *]*?(?P<function>\w+)\([^;{]*\{\n(?s:.*?)^\}",
    re.MULTILINE,
)
_WORD = re.compile(r"\w+")


def mutated_files() -> list[Path]:
    """Headers with no inline function are left out, since they hold little but types, lengths and flags."""
    own = (path for estimator in registered().values() for path in c_files(estimator))
    return [
        path
        for path in sorted(
            [*own, *(each for each in RUNTIME.glob("core/*") if each.stem in ARITHMETIC)], key=lambda each: each.name
        )
        if path.suffix == ".c" or re.search(r"\binline\b", without_comments(path.read_text(encoding="utf-8")))
    ]


def without_comments(text: str) -> str:
    """Every other character keeps its place and its line."""
    return COMMENT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)


class Dependencies:
    """Follows names through a library's headers, since nearly every source includes nearly every header."""

    def __init__(self, files: Mapping[str, str]) -> None:
        texts = {name: without_comments(text) for name, text in files.items()}
        self._words = {name: set(_WORD.findall(text)) for name, text in texts.items() if name.endswith(".c")}
        self._definitions = {
            name: [(each, set(_WORD.findall(each[0]))) for each in _DEFINITION.finditer(text)]
            for name, text in texts.items()
            if name.endswith(".h")
        }

    def affected_by(self, file: str, offset: int) -> list[str]:
        """The sources whose code a change at that place can reach. A change to a type may reach any."""
        if file in self._words:
            return [file]
        changed = {_name(each) for each, _ in self._definitions[file] if each.start() <= offset < each.end()} or {None}
        while None not in changed:
            users = {_name(each) for found in self._definitions.values() for each, words in found if words & changed}
            if users <= changed:
                return [name for name, words in self._words.items() if words & changed]
            changed |= users
        return list(self._words)


def _name(definition: re.Match[str]) -> str | None:
    """None for a type."""
    return definition["macro"] or definition["function"]
