"""Replays of the pinned logs through a gauge's C, which the tests and the mutation run share."""
