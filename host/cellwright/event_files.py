"""The event log that `run` writes, in the sampler's format."""

from cellwright_models.errors import InputError
from cellwright_models.estimators import sampler
from cellwright_models.estimators.sampler.event_log import write_event_log
from cellwright_models.gauge import Gauge
from cellwright_models.gauge.estimator import Estimates
from cellwright_models.gauge.events import raises_events
from cellwright_models.logs.samples import Samples

SUFFIX = ".cwe"


def check_raises_events(gauge: Gauge) -> None:
    if not raises_events(gauge.layout):
        raise InputError("an event log needs a gauge that raises events. Add [estimators.sampler] to its recipe.")


def event_log_of(gauge: Gauge, samples: Samples, estimates: Estimates) -> bytes:
    return write_event_log(gauge.models[sampler.ESTIMATOR.name].parameters, samples, estimates)
