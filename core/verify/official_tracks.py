"""Scores of the agencies' track forecasts of 2004-2010 as issued, and of their consensus.

A case is a CWA forecast for 24, 48 or 72 h. The consensus uses the bulletins issued by the same time. The
reference is the embedded archive's best track, which is JMA's.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ..arrays import HOUR, Bools, Floats, Times
from ..errors import MissingRecordsError
from ..geo import compute_distance_km
from ..io.tables.files import read_file_bytes
from ..io.tracks.reader import read_tracks
from ..paths import get_data_directory
from ..track_forecast.cone import COVERAGE
from ..track_forecast.official import build_official_forecast
from ..tracks.embedded import load_embedded_archive
from ..tracks.track import Track
from .score_rows import Score, bootstrap_mean_rows

OFFICIAL_LEADS_H = (24, 48, 72)
BASELINE_AGENCY, CONSENSUS = "CWA", "consensus"
# The median distance between real-time fixes and their own best track is far smaller than this.
MAX_MATCH_DISTANCE_KM = 150


def load_issued_storms() -> list[Track]:
    """Load the real-time fixes and bulletins of `forecasts/`, or raise `MissingRecordsError`."""
    files = sorted((get_data_directory() / "forecasts").glob("*.json"))
    if not files:
        raise MissingRecordsError("forecasts")
    return [track for file in files for track in read_tracks(read_file_bytes(file)).tracks]


def compute_official_errors(storms: Sequence[Track]) -> pd.DataFrame:
    """Return a row per forecast position: `method`, `storm`, `season`, `issue_time`, `lead_h` and `error_km`.

    `method` is an agency or "consensus". At lead 0 the error is that of the real-time fix.
    """
    leads_h, rows = np.array([0, *OFFICIAL_LEADS_H]), []
    for storm_index, storm in enumerate(storms):
        if (best_track := _find_best_track(storm)) is None:
            continue
        for method, issue_time, track in _iter_forecasts(storm):
            times = issue_time + leads_h * HOUR
            # An agency is scored only at its own forecast times; the consensus is interpolated.
            has_position = (
                _is_within_track(times, track) if method == CONSENSUS else np.isin(times, track.time)
            )
            if (is_scored := has_position & _is_within_track(times, best_track)).any():
                errors_km = _compute_separation_km(track, best_track, times[is_scored])
                rows += [
                    (method, storm_index, storm.season, issue_time, lead_h, error_km)
                    for lead_h, error_km in zip(leads_h[is_scored], errors_km, strict=True)
                ]
    return pd.DataFrame(rows, columns=["method", "storm", "season", "issue_time", "lead_h", "error_km"])


def score_official_forecasts(errors: pd.DataFrame) -> Iterator[Score]:
    """Yield scores of CWA and the consensus on the same cases, with leave-one-season-out radii."""
    for lead_h in OFFICIAL_LEADS_H:
        case, at_lead = f"issued_{lead_h}h", errors[errors["lead_h"] == lead_h]
        by_method = at_lead.pivot(
            index=["storm", "season", "issue_time"], columns="method", values="error_km"
        )
        paired = by_method[[BASELINE_AGENCY, CONSENSUS]].dropna().reset_index()
        storm_index = paired["storm"].to_numpy()
        yield CONSENSUS, case, "cases", float(len(paired))
        for method in (BASELINE_AGENCY, CONSENSUS):
            error_km = paired[method].to_numpy()
            radius_km = paired["season"].map(
                {
                    season: fit_radius70_km(at_lead[at_lead["season"] != season], method == CONSENSUS)
                    for season in paired["season"].unique()
                }
            )
            yield from bootstrap_mean_rows(method, case, "mean_error_km", error_km, storm_index)
            yield method, case, "median_error_km", float(np.median(error_km))
            yield from bootstrap_mean_rows(
                method, case, "inside_radius70", (error_km <= radius_km).to_numpy(float), storm_index
            )
        gain_km = (paired[BASELINE_AGENCY] - paired[CONSENSUS]).to_numpy()
        yield from bootstrap_mean_rows(CONSENSUS, case, "gain_km", gain_km, storm_index)
        yield CONSENSUS, case, "gain_percent", float(100 * gain_km.mean() / paired[BASELINE_AGENCY].mean())


def fit_radius70_km(errors: pd.DataFrame, consensus: bool) -> float:
    """Return the 70th percentile of the consensus's `errors` if `consensus`, else of all agencies' pooled."""
    return float(errors.loc[(errors["method"] == CONSENSUS) == consensus, "error_km"].quantile(COVERAGE))


def _iter_forecasts(storm: Track) -> Iterator[tuple[str, np.datetime64, Track]]:
    """Yield (method, issue time, track) for every bulletin, then for the consensus at each of CWA's."""
    for bulletin in storm.bulletins:
        yield bulletin.agency, bulletin.issue_time, bulletin.track
    for bulletin in storm.bulletins:
        is_case = bulletin.agency == BASELINE_AGENCY and bulletin.issue_time >= storm.time[0]
        if is_case and (consensus := build_official_forecast(storm.get_snapshot(bulletin.issue_time))):
            yield CONSENSUS, bulletin.issue_time, consensus.path


def _is_within_track(times: Times, track: Track) -> Bools:
    return np.asarray((track.time[0] <= times) & (times <= track.time[-1]))


def _find_best_track(storm: Track) -> Track | None:
    """Match `storm` to a best track by time and position, since agencies number storms differently."""
    distances_km = {}
    archive = load_embedded_archive()
    for index in np.flatnonzero(archive.mask_concurrent_storms(storm)):
        candidate = archive.tracks[index]
        overlap = storm.take((storm.time >= candidate.time[0]) & (storm.time <= candidate.time[-1]))
        if len(overlap):
            same_times = candidate.interpolate_fixes(overlap.time)
            distances_km[candidate] = np.median(
                compute_distance_km(overlap.lat, overlap.lon, same_times.lat, same_times.lon)
            )
    nearest = min(distances_km, key=distances_km.__getitem__, default=None)
    return nearest if nearest is not None and distances_km[nearest] < MAX_MATCH_DISTANCE_KM else None


def _compute_separation_km(first: Track, second: Track, times: Times) -> Floats:
    first_fixes, second_fixes = first.interpolate_fixes(times), second.interpolate_fixes(times)
    return compute_distance_km(first_fixes.lat, first_fixes.lon, second_fixes.lat, second_fixes.lon)
