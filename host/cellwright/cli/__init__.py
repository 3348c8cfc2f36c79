"""The `cellwright` program. It imports nothing heavy until a command runs, so that help is quick."""

from cellwright.cli.program import app, main

__all__ = ["app", "main"]
