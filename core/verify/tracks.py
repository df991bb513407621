"""The track protocol: fit to 2019, and forecast 2020-2024 from every 6-hourly fix with 24 h of history."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..published.track_lstm.experiments import predict_baselines
from ..track_forecast.cases import LEAD_H, ForecastCases, Prediction, build_cases
from ..track_forecast.model import TrackModel
from ..tracks.archive import Archive
from ..tracks.track import Track
from .score_rows import Score, bootstrap_mean_rows

LAST_FITTED_SEASON, LAST_TEST_SEASON = 2019, 2024
MIN_HISTORY_H = 24
SCORED_LEADS_H = (6, 12, 24, 48, 72, 96, 120)


@dataclass(frozen=True, eq=False)
class TrainTestSplit:
    """The training archive and the six-hourly test tracks."""

    training: Archive
    test_tracks: list[Track]


def split_archive(archive: Archive) -> TrainTestSplit:
    """Split `archive` by season: training up to 2019, and testing on 2020-2024."""
    training = tuple(track for track in archive.tracks if track.season <= LAST_FITTED_SEASON)
    test_tracks = [
        track.select_synoptic_fixes()
        for track in archive.tracks
        if LAST_FITTED_SEASON < track.season <= LAST_TEST_SEASON
    ]
    return TrainTestSplit(
        replace(archive, tracks=training), [track for track in test_tracks if len(track) > 1]
    )


def build_protocol_cases(tracks: Sequence[Track]) -> ForecastCases:
    """Build the cases with at least `MIN_HISTORY_H` of history and one scored lead."""
    cases = build_cases(tracks)
    return cases.take((cases.history_h >= MIN_HISTORY_H) & cases.is_tropical.any(axis=1))


def compute_scored_error_km(cases: ForecastCases, prediction: Prediction) -> Floats:
    """Return the great-circle error (cases, leads), with NaN where the protocol does not score."""
    return np.where(cases.is_tropical[:, : prediction.lead_count], cases.compute_error_km(prediction), np.nan)


def score_track_protocol(split: TrainTestSplit, model: TrackModel) -> Iterator[Score]:
    """Yield all methods' scores on the same cases. `behind_default_km` is an error minus the default's."""
    cases = build_protocol_cases(split.test_tracks)
    baselines = predict_baselines(split.test_tracks, cases, split.training, model)
    metrics = _compute_case_metrics(cases, model.predict(cases), baselines)
    for lead in np.flatnonzero(np.isin(LEAD_H, SCORED_LEADS_H)):
        case = f"{LEAD_H[lead]}h"
        yield "default", case, "cases", float(cases.is_tropical[:, lead].sum())
        for (method, metric), values in metrics.items():
            yield from bootstrap_mean_rows(method, case, metric, values[:, lead], cases.storm_index)


def _compute_case_metrics(
    cases: ForecastCases, default: Prediction, baselines: Mapping[str, Prediction]
) -> dict[tuple[str, str], Floats]:
    """Return arrays (cases, leads) by (method, metric), with NaN where the protocol does not score."""
    default_error_km = compute_scored_error_km(cases, default)
    errors_km = {method: compute_scored_error_km(cases, baseline) for method, baseline in baselines.items()}
    metrics = {("default", "mean_error_km"): default_error_km}
    metrics |= {(method, "mean_error_km"): km for method, km in errors_km.items()}
    metrics |= {(method, "behind_default_km"): km - default_error_km for method, km in errors_km.items()}
    unmasked_metrics = {
        ("default", "inside_radius70"): np.where(default_error_km <= default.radius70_km, 1.0, 0),
        ("default", "radius70_km"): default.radius70_km,
        ("default", "pressure_error_hpa"): abs(default.pressure_hpa - cases.future_hpa),
        ("persistence", "pressure_error_hpa"): abs(cases.past_hpa[:, -1:] - cases.future_hpa),
    }
    nan_if_unscored = np.where(cases.is_tropical, 0, np.nan)
    return metrics | {key: values + nan_if_unscored for key, values in unmasked_metrics.items()}
