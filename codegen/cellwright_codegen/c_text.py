"""Writing C: names, literals, comments and indented blocks."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2

from cellwright_models.errors import InputError

INDENT = "    "
WIDTH = 100
# A file named after a standard header would hide it, and a gauge's name is itself an identifier.
RESERVED = (
    "assert complex ctype errno features fenv float inttypes limits locale math memory newlib setjmp signal stdarg "
    "stdbool stddef stdint stdio stdlib string strings time unistd wchar wctype "
    "auto bool break case char const continue default do double else enum extern false for goto if inline int long "
    "main register restrict return short signed sizeof static struct switch true typedef union unsigned void "
    "volatile while"
)


def check_name(name: str, longest: int = 48) -> None:
    """`name` will start C identifiers and file names."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or len(name) > longest:
        raise InputError(f"name {name!a}: use up to {longest} ASCII letters, digits and underscores, a letter first.")
    if name.lower() in RESERVED.split() or f"{name.lower()}_".startswith("cw_"):
        raise InputError(f"name {name!a}: C or Cellwright uses it already. Choose another.")


def inert(text: str) -> str:
    """`text` with nothing left that could end a comment, splice a line or form a trigraph."""
    return re.sub(r"[^A-Za-z0-9_:;,.() +-]", "_", text[:60])


def comment(sentences: str, depth: int = 0) -> str:
    """A block comment, wrapped, and indented `depth` times. A user's text must be made `inert` first."""
    indent = INDENT * depth
    lines = textwrap.wrap(sentences, WIDTH - len(f"{indent}/*  */"), break_on_hyphens=False)
    return f"{indent}/* " + f"\n{indent} * ".join(lines) + " */"


def within_comment(text: str, depth: int = 0) -> str:
    """`text` as further lines of a block comment. It must hold no block comment itself."""
    return "\n".join(f" * {INDENT * depth}{line}".rstrip() for line in text.splitlines())


def literal(value: int) -> str:
    if value == -(2**31):
        return "INT32_MIN"
    return str(value) if abs(value) < 2**31 else f"INT64_C({value})"


def plus(text: str, constant: int) -> str:
    return text if constant == 0 else f"{text} {'+' if constant > 0 else '-'} {abs(constant)}"


def grouped(text: str) -> str:
    """`text` in parentheses, unless it is one term."""
    return text if re.fullmatch(r"\w+(\[[^\]]*\]|\.\w+)?", text) else f"({text})"


def declaration(opening: str, parameters: Iterable[str]) -> str:
    """Wrapped between parameters only."""
    text = f"{opening}({', '.join(each.replace(' ', '~') for each in parameters)})"
    return textwrap.fill(text, WIDTH - 2, subsequent_indent=INDENT * 2, break_long_words=False).replace("~", " ")


def array(ctype: str, name: str, lines: Iterable[Iterable[Any]]) -> str:
    """A constant array. Each of `lines` starts on a new line."""
    wrapper = textwrap.TextWrapper(WIDTH, INDENT, INDENT, break_on_hyphens=False)
    text = "{:#x}u".format if ctype == "uint32_t" else literal
    rows = [[text(int(value)) for value in line] for line in lines]
    body = "\n".join(wrapper.fill(", ".join(row) + ",") for row in rows)
    return f"static const {ctype} {name}[{sum(map(len, rows))}] = {{\n{body}\n}};"


class Code:
    """The body of one function."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._depth = 1
        self._first: dict[str, str] = {}
        self._uses: dict[str, int] = {}

    def line(self, text: str) -> None:
        self.lines.append(INDENT * self._depth + text)

    def fresh(self, stem: str) -> str:
        self._uses[stem] = self._uses.get(stem, -1) + 1
        return f"{stem}{self._uses[stem]}"

    def let(self, stem: str, expression: str, ctype: str = "const int32_t") -> str:
        name = self.fresh(stem)
        self.line(f"{ctype} {name} = {expression};")
        return name

    def let_first(self, stem: str, expression: str, ctype: str) -> str:
        """Declared once, at the top of the function."""
        if expression not in self._first:
            self._first[expression] = self.fresh(stem)
            self.lines.insert(0, f"{INDENT}{ctype} {self._first[expression]} = {expression};")
        return self._first[expression]

    @contextmanager
    def block(self, opening: str = "", closing: str = "") -> Iterator[None]:
        self.line(f"{opening} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.line(f"}} {closing}".rstrip())


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
_TEMPLATES.filters |= {"comment": comment, "inert": inert, "literal": literal, "within_comment": within_comment}


def render(template: str, /, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.j2").render(values)
