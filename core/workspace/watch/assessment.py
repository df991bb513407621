"""The probability that a storm floods the reservoir from now on, or the reason that it is unknown."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ...errors import InputError
from ...language import Message
from ...times import floor_to_hour, format_iso_minute
from ...tracks.track import Track
from ..building import build_scenario
from ..gauges import MAX_TRACK_AGE
from ..scenario import Scenario
from ..workspace import Workspace

ScenarioBuilder = Callable[[Workspace], Scenario]


class CachingScenarioBuilder:
    """A `ScenarioBuilder` whose scenarios reuse the previous one's results where the inputs are equal."""

    def __init__(self) -> None:
        self._previous: Scenario | None = None

    def __call__(self, workspace: Workspace) -> Scenario:
        """Return the scenario of all the inputs of `workspace`."""
        scenario = build_scenario(workspace)
        self._previous = scenario if self._previous is None else scenario.reuse_results(self._previous)
        return scenario


@dataclass(frozen=True, eq=False)
class Assessment:
    """A storm's exceedance probability after `time`. Without a `scenario`, it has the `failure` instead."""

    storm: Track
    time: np.datetime64
    scenario: Scenario | None = None
    probability: float | None = None
    failure: Message | None = None

    def has_alert(self, alert_probability: float) -> bool:
        """Return whether `probability` is known, and at least `alert_probability`."""
        return self.probability is not None and self.probability >= alert_probability


def assess_storm(
    workspace: Workspace, time: np.datetime64, build: ScenarioBuilder = build_scenario
) -> Assessment:
    """Assess the storm of `workspace` for the hours after `time`, which may be after its newest input.

    `build` makes the scenario, so that a caller can reuse cached results.
    """
    storm = workspace.log.storm
    assert storm is not None
    try:
        if is_track_expired(storm, time):
            raise InputError(
                "Its last fix, of {time} UTC, is over five days old.",
                time=format_iso_minute(storm.last_observed_time),
            )
        scenario = build(workspace)
        if (probability := _compute_current_probability(scenario, time)) is None:
            raise InputError(
                "Its inputs reach only to {time} UTC, and the hours of their forecast have passed.",
                time=format_iso_minute(scenario.now),
            )
    except InputError as error:
        return Assessment(storm, time, failure=error.message)
    return Assessment(storm, time, scenario, probability)


def is_track_expired(storm: Track, time: np.datetime64) -> bool:
    """Return whether the last fix of `storm` is too old at `time` to forecast from."""
    return bool(time - storm.last_observed_time > MAX_TRACK_AGE)


def _compute_current_probability(scenario: Scenario, time: np.datetime64) -> float | None:
    """Return the probability of exceeding the threshold after `time`; `None` if the forecast has ended.

    The published methods have no ensemble, so the probability is always that of the default method. Raise
    `InputError` if the forecast of `scenario` cannot be made.
    """
    inflow = scenario.inflow()
    if not inflow.has_band:
        inflow = scenario.but(method="default").inflow()
    now = max(floor_to_hour(time), scenario.now)
    inflow = replace(inflow, forcing_track=replace(inflow.forcing_track, now=now))
    return (
        inflow.compute_exceedance_probability(scenario.thresholds_cms[0]) if inflow.is_future.any() else None
    )
