"""Finds the operators and constants in C text, and draws seeded changes of them."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from scripts.mutants.sources import without_comments

BINARY = {
    "+": ("-",),
    "-": ("+",),
    "*": ("/",),
    "/": ("*",),
    "%": ("/",),
    "<<": (">>",),
    ">>": ("<<",),
    "&": ("|",),
    "|": ("&",),
    "^": ("|",),
    "&&": ("||",),
    "||": ("&&",),
    "==": ("!=",),
    "!=": ("==",),
    "<": ("<=", ">="),
    "<=": ("<", ">"),
    ">": (">=", "<="),
    ">=": (">", "<"),
    "+=": ("-=",),
    "-=": ("+=",),
    "*=": ("/=",),
    "/=": ("*=",),
    "|=": ("&=",),
    "&=": ("|=",),
    "<<=": (">>=",),
    ">>=": ("<<=",),
}
"""clang-format puts space on both sides of these, which tells them from pointers and signs."""
OTHERS = {
    "++": ("--",),
    "--": ("++",),
    "-": ("",),
    "!": ("",),
    "~": ("",),
    "true": ("false",),
    "false": ("true",),
    "cw_min": ("cw_max",),
    "cw_max": ("cw_min",),
}
LEAST_IN_A_FILE = 10

_SKIPPED = r'^#\s*(?:include|if|elif).*|"[^"\n]*"'
_NUMBER = r"(?P<digits>0[xX][0-9a-fA-F]+|\d+)(?P<suffix>[uUlL]*)"
_TOKEN = re.compile(rf"{_SKIPPED}|{_NUMBER}|\w+|->|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|~", re.MULTILINE)


@dataclass(frozen=True)
class Mutation:
    file: str
    offset: int
    line: int
    old: str
    new: str

    def apply(self, text: str) -> str:
        return text[: self.offset] + self.new + text[self.offset + len(self.old) :]

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: `{self.old}` to `{self.new}`"


def sites(path: Path) -> Iterator[list[Mutation]]:
    """For each operator and constant, the mutations that it can have."""
    text = without_comments(path.read_text(encoding="utf-8"))
    for token in _TOKEN.finditer(text):
        line = text.count("\n", 0, token.start()) + 1
        if replacements := _replacements(token, text):
            yield [Mutation(path.name, token.start(), line, token[0], new) for new in replacements]


def draw(files: Sequence[Path], count: int, seed: int) -> list[Mutation]:
    """About `count`, each at a site of its own. Files share them by their sites, but a small file gets some more."""
    generator, found = random.Random(seed), [list(sites(path)) for path in files]
    share = count / sum(map(len, found))
    mutations = []
    for each in found:
        chosen = generator.sample(each, min(max(round(share * len(each)), LEAST_IN_A_FILE), len(each)))
        mutations += sorted(map(generator.choice, chosen), key=lambda mutation: mutation.offset)
    return mutations


def _replacements(token: re.Match[str], text: str) -> Sequence[str]:
    if token["digits"]:
        value, spell = int(token["digits"], 0), hex if "x" in token["digits"].lower() else str
        return [f"{spell(each)}{token['suffix']}" for each in (value + 1, value - 1) if each >= 0]
    is_spaced = text[token.start() - 1].isspace() and text[token.end() : token.end() + 1].isspace()
    return BINARY[token[0]] if is_spaced and token[0] in BINARY else OTHERS.get(token[0], ())
