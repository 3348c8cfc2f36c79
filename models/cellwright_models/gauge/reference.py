"""The Python reference of a running gauge. It has the calls of cw_gauge.h, and must give what they give."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cellwright_models.errors import InputError
from cellwright_models.gauge.estimator import RESTORED, Estimates, Model, keep_last
from cellwright_models.gauge.registry import lay_out
from cellwright_models.gauge.saved_state import OUT_OF_RANGE, read_record, write_record
from cellwright_models.gauge.state import Snapshot, read_member, write_member
from cellwright_models.logs.samples import UNKNOWN_SLEEP_S, Samples


class Reference:
    def __init__(self, models: Mapping[str, Model[Any]]) -> None:
        self._layout = lay_out(models)
        self._parts = [(estimator, models[estimator.name]) for estimator in self._layout.estimators]
        self.reset()

    def reset(self, snapshot: Snapshot | None = None) -> None:
        """To a gauge that knows nothing, or to the state in a snapshot."""
        self._state = state = self._layout.state.new()
        for output in self._layout.outputs:
            state.estimate[output.name] = output.after_init
        for estimator, model in self._parts:
            if estimator.start:
                estimator.start(model, state)
        for path, values in (snapshot or {}).items():
            write_member(state, path, values)

    def feed(self, samples: Samples) -> Estimates:
        """Every output after each sample. The gauge goes on from where it was."""
        state, outputs = self._state, self._layout.outputs
        if len(samples) == 0:
            return {name: values[:0] for name, values in self.estimate().items()}
        estimates: Estimates = {}
        as_fed = samples = self._following_on(samples)
        for estimator, model in self._parts:
            estimates |= estimator.run(model, state, as_fed if estimator.sees_pack else samples, estimates)
            for outer, outer_model in self._parts if estimator is self._layout.estimators[0] else ():
                if outer.enter:
                    samples, found = outer.enter(outer_model, state, samples, estimates)
                    estimates |= found
        estimates = {output.name: estimates[output.name] for output in outputs}
        keep_last(state.estimate, estimates)
        return estimates

    def estimate(self) -> Estimates:
        """The present outputs, as one row."""
        return {output.name: np.array(self._state.estimate[output.name], ndmin=2) for output in self._layout.outputs}

    def sleep(self, duration_s: int) -> None:
        """Sleeps add up until the next sample."""
        clock = self._state.clock
        if duration_s > 0:
            clock.slept_s = min(duration_s + (clock.slept_s if clock.slept else 0), UNKNOWN_SLEEP_S)
            clock.slept = True

    def set(self, name: str, value: int) -> None:
        """A value that could not take effect is refused, and nothing changes."""
        saved = self._layout.find_saved(name)
        if not saved.allows(value) or not all(
            estimator.accepts(model, self._state, name, value) for estimator, model in self._parts if estimator.accepts
        ):
            raise InputError(f"{name}: {OUT_OF_RANGE}.")
        write_member(self._state, saved.member, value)
        self._announce(name)

    def save(self) -> bytes:
        return write_record(
            (saved.tag, saved.within_range(read_member(self._state, saved.member))) for saved in self._layout.saved
        )

    def restore(self, record: bytes) -> None:
        """Tags of other estimators are passed over. After an error, nothing has changed."""
        by_tag = {saved.tag: saved for saved in self._layout.saved}
        values = [(by_tag[tag], value) for tag, value in read_record(record) if tag in by_tag]
        if not all(saved.allows(value) for saved, value in values):
            raise InputError(f"{OUT_OF_RANGE}.")
        for saved, value in values:
            write_member(self._state, saved.member, value)
        self._announce(RESTORED)

    def _following_on(self, samples: Samples) -> Samples:
        """The samples as this gauge meets them: after its last tick, and after any sleep that was declared."""
        clock = self._state.clock
        self.sleep(int(samples.sleep_s[0]))
        sleep_s = np.insert(samples.sleep_s[1:], 0, clock.slept_s if clock.slept else 0)
        return replace(samples, sleep_s=sleep_s, tick_before_ms=int(clock.tick_ms))

    def _announce(self, name: str) -> None:
        for estimator, model in self._parts:
            if estimator.changed:
                estimator.changed(model, self._state, name)
