"""Preparation of a training experiment, and of its baselines, from a storm and an archive."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from ...analogs.search import find_analogs
from ...arrays import compute_hours_between
from ...errors import InputError
from ...track_forecast.baselines import (
    ANALOG_MEAN_COUNT,
    predict_analog_mean,
    predict_cliper,
    predict_persistence,
)
from ...track_forecast.cases import STEP_H, ForecastCases, Prediction, build_cases, build_latest_case
from ...track_forecast.model import TrackModel, load_bundled_model, require_pytorch
from ...tracks.archive import Archive
from ...tracks.track import Track
from .recipe import build_states
from .runs import Experiment, TrainingPlan

MAX_ISSUE_TIMES = 120
# Commas also separate counts. No count is under 5 or starts with 0, so these commas are thousands separators.
_THOUSANDS_SEPARATOR = re.compile(r"(?<![0-9])([1-4]|[0-9]+(?=,0)),([0-9]{3})(?![0-9])")


def parse_analog_counts(text: str) -> tuple[int, ...]:
    """Parse `text` such as "50, 100 250,1,000" into sorted, distinct counts."""
    text = _THOUSANDS_SEPARATOR.sub(r"\1\2", unicodedata.normalize("NFKC", text))
    tokens = re.findall(r"[^\s,;、]+", text)
    for token in tokens:
        if not re.fullmatch(r"[0-9]{1,9}", token):
            raise InputError(
                "'{token}' is not a whole number. Write the counts like 50, 100, 250.", token=token[:20]
            )
    return tuple(sorted(set(map(int, tokens))))


def prepare_experiment(
    track: Track,
    issue_time: np.datetime64 | None,
    archive: Archive,
    plan: TrainingPlan,
    model: TrackModel | None = None,
) -> Experiment:
    """Select analogs from `track` up to `issue_time`. Later fixes, one every 6 h, are used only for scoring.

    The default method excludes analogs of the storm's own season, as its initial weights did. Raises
    `InputError` if `archive` has fewer usable analogs than `plan` needs.
    """
    if plan.method == "default":
        require_pytorch()
    history, full_track = track.get_history(issue_time), track.get_history()
    build_latest_case(history)  # Raises InputError if the history has one fix.
    allowed = archive.seasons != history.season if plan.method == "default" else None
    analogs = find_analogs(history, archive, max(plan.counts), plan.method, allowed=allowed).analogs
    if len(analogs) < max(plan.counts):
        raise InputError(
            "{archive} has only {available:,} usable analogs, not {count:,}. Use fewer, or a larger archive.",
            archive=archive.credit,
            available=len(analogs),
            count=max(plan.counts),
        )
    periods = compute_hours_between(history.time[-1], full_track.time) // STEP_H
    period, first_fix = np.unique(periods, return_index=True)
    issue_indices = first_fix[period >= 0][:MAX_ISSUE_TIMES]
    return Experiment(
        plan,
        history,
        build_cases([full_track], [issue_indices]),
        build_states(full_track)[issue_indices],
        tuple(analog.track.take(slice(analog.start, None)) for analog in analogs),
        model or load_bundled_model(history.season),
        archive.credit,
    )


def predict_baselines(
    tracks: Sequence[Track], cases: ForecastCases, archive: Archive, model: TrackModel
) -> dict[str, Prediction]:
    """Predict `cases`, issued from `tracks`, by each baseline. Analogs are searched at every issue time."""
    searches = (
        find_analogs(tracks[storm_index].get_history(time), archive, ANALOG_MEAN_COUNT)
        for storm_index, time in zip(cases.storm_index, cases.time, strict=True)
    )
    return {
        "persistence": predict_persistence(cases),
        "cliper": predict_cliper(cases, model.cliper),
        "analog_mean": predict_analog_mean(
            cases, ([analog.following_segment for analog in search.analogs] for search in searches)
        ),
    }
