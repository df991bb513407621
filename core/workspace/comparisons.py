"""Scenarios to compare with a given one: its storm at other times, or another storm at its lead time."""

from ..arrays import HOUR
from ..tracks.approach import find_closest_approach
from ..tracks.track import Track
from .scenario import Scenario

SERIES_BEFORE_APPROACH_H, SERIES_AFTER_APPROACH_H = 96, 12


def list_successive_scenarios(scenario: Scenario) -> list[Scenario]:
    """Return a forecast scenario every six hours, from 96 h before the closest approach to 12 h after it.

    Unless the observed outcome is revealed, the series ends at now.
    """
    observed = scenario.history if scenario.observed_outcome is None else scenario.storm.get_history()
    closest_time = find_closest_approach(observed, scenario.reservoir.lat, scenario.reservoir.lon).time
    times = observed.resample_fixes().time[1:]
    times = times[
        (times >= closest_time - SERIES_BEFORE_APPROACH_H * HOUR)
        & (times <= closest_time + SERIES_AFTER_APPROACH_H * HOUR)
    ]
    return [
        scenario.but(at=time, mode="forecast", reveal=False, inflow_now_cms=None)
        for time in times
        if len(observed.get_history(time)) > 1
    ]


def build_comparison_scenario(scenario: Scenario, storm: Track) -> Scenario:
    """Return a scenario for `storm` with the reservoir, mode, inflow method and seed of `scenario`.

    A forecast has the same lead time before the closest approach, as far as the fixes of `storm` allow.
    """
    replay = Scenario(
        storm,
        mode="replay",
        rain_mm="measured",
        reservoir=scenario.reservoir,
        archive=scenario.archive,
        method=scenario.method,
        seed=scenario.seed,
    )
    if scenario.is_replay:
        return replay
    closest_time = find_closest_approach(storm, scenario.reservoir.lat, scenario.reservoir.lon).time
    fix_times = storm.get_history().time
    target_time = closest_time - (scenario.forcing_track.approach.time - scenario.now)
    second_fix_time = fix_times[:2][-1]  # A track forecast needs two fixes.
    return replay.but(mode="forecast", at=min(max(target_time, second_fix_time), fix_times[-1]), reveal=True)
