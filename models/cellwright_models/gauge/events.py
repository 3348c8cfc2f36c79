"""What the outputs of any gauge say about events."""

from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.registry import Layout


def raises_events(layout: Layout) -> bool:
    return any(output.is_event for output in layout.outputs)


def events_raised(estimates: Estimates) -> int:
    """As of the last row. A gauge with no sampler raises none."""
    return int(estimates["event_count"][-1, 0]) if "event_count" in estimates else 0
