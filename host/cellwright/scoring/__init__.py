"""Scores the compiled C of each kind of gauge, for `evaluate` and the reproductions."""
