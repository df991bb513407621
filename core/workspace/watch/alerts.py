"""Assess every active storm at each update, and select the one that a new watch follows."""

from dataclasses import dataclass, replace

from ...arrays import HOUR
from ...errors import InputError
from ...language import WARNING, Message, tr
from ...times import format_iso_minute
from ...tracks.approach import MAX_RAIN_DISTANCE_KM, find_closest_approach
from ...tracks.archive import Archive
from ...tracks.track import Track
from ..building import build_scenario
from ..gauges import STALE_TRACK_H
from ..log.entries import REFERENCE_KINDS
from ..log.input_log import InputLog
from ..workspace import Workspace
from .assessment import Assessment, ScenarioBuilder, assess_storm, is_track_expired
from .feeds import FeedResults, add_catchment_data, add_feed_results, compute_rain_distance_km, is_rain_source
from .following import get_reservoir_settings

_STORM_SELECTED = Message(
    "This watch follows {storm}, which is the most likely to bring a flood, or else comes closest. "
    "Also active: {others}.",
    "storm_selected",
    WARNING,
)
_STORM_NAME_UNUSED = Message(
    "This event follows {storm}, so it cannot follow {other}. Start another event for it.",
    "storm_name_unused",
    WARNING,
)
STORM_NOT_FOUND = Message("No storm is followed yet. {reason}", "storm_not_found", WARNING)


@dataclass(frozen=True, eq=False)
class Assessments:
    """The assessment of a watch's own storm, if it has one, and of the others, most threatening first."""

    followed: Assessment | None
    others: list[Assessment]

    @property
    def all(self) -> list[Assessment]:
        """`followed`, then `others`."""
        return self.others if self.followed is None else [self.followed, *self.others]

    def is_greater_threat(self, other: Assessment) -> bool:
        """Return whether `other` has a forecast, and a higher flood probability than `followed`."""
        followed_probability = None if self.followed is None else self.followed.probability
        return other.probability is not None and (
            followed_probability is None or other.probability > followed_probability
        )


def update_watch(workspace: Workspace, results: FeedResults, storm_name: str | None = None) -> list[Message]:
    """Add `results` to `workspace`, and return the messages.

    A workspace with no storm follows `storm_name`, or else the storm with the highest flood probability.
    Any other retains its storm.
    """
    storm, messages = workspace.log.storm, []
    try:
        named_storm = None if storm_name is None else _find_active_storm(results, storm_name)
    except InputError as error:
        named_storm = None
        if storm is None and results.storms:
            messages.append(STORM_NOT_FOUND.with_values(reason=error.message))
    if storm is None and storm_name is None:
        storm, messages = _select_storm(workspace, results)
    elif storm is None:
        storm = named_storm
    elif named_storm is not None and named_storm is not results.find_storm(storm):
        messages.append(_STORM_NAME_UNUSED.with_values(storm=storm.label, other=named_storm.label))
    return messages + add_feed_results(workspace, results, storm)


def assess_active_storms(
    workspace: Workspace, results: FeedResults, build: ScenarioBuilder = build_scenario
) -> Assessments:
    """Assess the storm of `workspace` and every other in `results`, at the time of the poll.

    `build` makes the scenario of `workspace`.
    """
    storm = workspace.log.storm
    listed = results.find_storm(storm)
    others = [track for track in results.storms if track is not listed]
    assessments = [assess_storm(_build_trial(workspace, results, track), results.time) for track in others]
    reservoir = workspace.reservoir
    assessments.sort(
        key=lambda assessment: (
            -(assessment.probability or 0),
            find_closest_approach(assessment.storm, reservoir.lat, reservoir.lon).distance_km,
        )
    )
    if storm is None:
        return Assessments(None, assessments)
    followed = assess_storm(workspace, results.time, build)
    is_delisted = results.has_storm_list and listed is None
    return Assessments(_reject_withdrawn_forecast(followed) if is_delisted else followed, assessments)


def _find_active_storm(results: FeedResults, name: str) -> Track:
    """Return the storm in `results` with this name or id. Raise `InputError` if there is none."""
    return Archive("", tr("CWA's active storms"), tuple(results.storms)).find(name)


def _select_storm(workspace: Workspace, results: FeedResults) -> tuple[Track | None, list[Message]]:
    """Return the most threatening storm that has not expired, and a message if there was a choice."""
    storms = [track for track in results.storms if not is_track_expired(track, results.time)]
    if len(storms) < 2:
        return next(iter(storms), None), []
    ranked = (assessment.storm for assessment in assess_active_storms(workspace, results).others)
    selected, *others = (track for track in ranked if track in storms)
    labels = ", ".join(track.label for track in others)
    return selected, [_STORM_SELECTED.with_values(storm=selected.label, others=labels)]


def _build_trial(workspace: Workspace, results: FeedResults, storm: Track) -> Workspace:
    """Return an unsaved workspace of `storm`, with the reservoir settings of `workspace`.

    The readings and the feeds' rain forecast describe the catchment, so they are used only for a storm that
    brings its rain. Otherwise a distant storm would be reported with the probability of another's flood.
    """
    trial = Workspace(
        InputLog(base_track=storm),
        base_settings=get_reservoir_settings(workspace),
        reservoir_loader=workspace.reservoir_loader,
        min_entry_id=workspace.log.revision + 1,
    )
    is_in_range = compute_rain_distance_km(storm, workspace.reservoir, results.time) < MAX_RAIN_DISTANCE_KM
    if is_in_range and is_rain_source(storm, workspace, results):
        kinds = ("readings", *REFERENCE_KINDS)
        entries = tuple(entry for entry in workspace.log.entries if entry.kind in kinds)
        trial.log = replace(trial.log, entries=entries)
        add_catchment_data(trial, results)
    return trial


def _reject_withdrawn_forecast(assessment: Assessment) -> Assessment:
    """Fail the `assessment` of a delisted storm whose track became stale before its closest approach.

    That approach did not take place. A storm that had passed remains valid, since its flood can outlast it.
    """
    storm, time, scenario = assessment.storm, assessment.time, assessment.scenario
    stale_time = storm.last_observed_time + STALE_TRACK_H * HOUR
    if scenario is None or time <= stale_time or scenario.forcing_track.approach.time <= stale_time:
        return assessment
    failure = Message(
        "CWA no longer lists it, so its track forecast of {time} UTC is out of date.",
        time=format_iso_minute(storm.last_observed_time),
    )
    return Assessment(storm, time, failure=failure)
