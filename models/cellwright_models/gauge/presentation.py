"""What an estimator declares about how it is scored and shown."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Presentation:
    pass
