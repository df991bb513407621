"""The view of a storm (the settings `at`, `mode` and `reveal`): its default, and the tracks that it shows."""

from ..reservoir.reservoir import Reservoir
from ..track_forecast.forecast import TrackForecast
from ..tracks.approach import is_live, select_default_issue_time
from ..tracks.track import Track
from .scenario import Scenario
from .settings import SETTINGS


def get_visible_forecast(scenario: Scenario) -> TrackForecast | None:
    """Return the official or model forecast; `None` in a replay, or for one fix with no bulletin."""
    if scenario.is_replay or (len(scenario.history) < 2 and scenario.get_official_forecast() is None):
        return None
    return scenario.forecast()


def get_visible_history(scenario: Scenario) -> Track:
    """Return the observed fixes up to now, or in a replay all of them."""
    return scenario.storm.get_history() if scenario.is_replay else scenario.history


def get_visible_future(scenario: Scenario) -> Track | None:
    """Return the observed fixes from now on; `None` if the outcome is hidden or there is no later fix."""
    if scenario.observed_outcome is None or len(scenario.observed_outcome.future_track) < 2:
        return None
    return scenario.observed_outcome.future_track


def get_initial_view_params(storm: Track, reservoir: Reservoir) -> dict[str, str]:
    """Return the texts of the parameters "at" and "mode" with which the dashboard opens `storm`.

    A live storm is forecast from its newest input, and a past one is replayed.
    """
    if is_live(storm, reservoir.lat, reservoir.lon):
        return {"at": "latest", "mode": "forecast"}
    issue_time = select_default_issue_time(storm, reservoir.lat, reservoir.lon)
    return {"at": str(SETTINGS["at"].format(issue_time)), "mode": "replay"}
