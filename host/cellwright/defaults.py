"""Defaults that the program and the public functions share."""

DEFAULT_RECIPE = "soc"
