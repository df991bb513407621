"""Hindcasts from agency bulletins as issued, for storms with and without floods.

A case is CWA's last six-hourly bulletin issued between `lead_h` and `lead_h` + 12 hours before the closest
approach. It uses the real-time fixes, sizes and bulletins available then, and the fit without its season. The
records of those years are daily, so the scored quantities are the volume over the scored days, and whether
any of those days was a flood.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...arrays import HOUR, Floats, Times, compute_hours_between
from ...inflow.forcing_track import build_forcing_track
from ...inflow.forecast import InflowForecast, forecast_inflow
from ...inflow.inputs import HydrologicInputs
from ...inflow.model import InflowModel
from ...records.passages import MIN_SCORED_DAY_COUNT, NEARBY_DISTANCE_KM, SECONDS_PER_HOUR, Passage
from ...records.site import Site
from ...reservoir.skill import ISSUED_LEADS_H, PROBABILITY_BIN_EDGES
from ...tracks.track import Track
from ...workspace.inflow_methods import forecast_inflow_by_method
from ..hydrograph_scores import (
    compute_brier_score,
    compute_crps,
    compute_daily_means_cms,
    count_covered_values,
    get_measured_means_cms,
)
from ..official_tracks import BASELINE_AGENCY
from ..score_rows import Row, Score, iter_score_rows

BULLETIN_INTERVAL_H, LEAD_WINDOW_H = 6, 12
PUBLISHED_METHOD = "fcc-mean-3"
MILLION_M3_PER_CMS_DAY = 0.0864


@dataclass(frozen=True, eq=False)
class IssuedCase:
    """One storm at one lead. `climatology_cms` has the daily means of the other seasons' scored storms."""

    storm: Track
    passage: Passage
    lead_h: int
    issue_time: np.datetime64
    climatology_cms: list[Floats]


def score_issued_forecasts(
    model: InflowModel, passages: Sequence[Passage], storms: Sequence[Track]
) -> Iterator[Score]:
    """Yield volume CRPS, Brier score and coverage by case and method, then flood probability scores."""
    cases = list_issued_cases(model, passages, storms)
    rows = pd.DataFrame([row for case in cases for row in hindcast_issued_case(model, case)])
    if rows.empty:
        return
    rows_by_lead = rows.sort_values("lead_h", kind="stable")
    for (case, method), group in rows_by_lead.groupby(["case", "method"], sort=False):
        summary = {
            "storms": len(group),
            "volume_crps_million_m3": group["crps_million_m3"].mean(),
            "flood_brier_score": _compute_flood_brier_score(group),
            "band_coverage": group["covered_day_count"].sum(skipna=False) / group["day_count"].sum(),
            "volume_coverage": group["volume_coverage"].mean(),
        }
        yield from iter_score_rows(method, case, summary)
    yield from _score_flood_probabilities(rows[~rows["has_rain_total"]])


def list_issued_cases(
    model: InflowModel, passages: Sequence[Passage], storms: Sequence[Track]
) -> list[IssuedCase]:
    """Return a case for each storm and lead in `ISSUED_LEADS_H` with a bulletin and sufficient records."""
    passage_by_storm, cases = _match_passages(model, passages, storms), []
    for storm, passage in passage_by_storm.items():
        climatology_cms = [
            get_measured_means_cms(other_passage)
            for other_storm, other_passage in passage_by_storm.items()
            if other_storm.season != storm.season
        ]
        issue_times = _list_issue_times(storm)
        leads_h = compute_hours_between(issue_times, passage.approach.time)
        for lead_h in ISSUED_LEADS_H:
            eligible_times = issue_times[(leads_h >= lead_h) & (leads_h <= lead_h + LEAD_WINDOW_H)]
            if climatology_cms and len(eligible_times):
                cases.append(IssuedCase(storm, passage, lead_h, eligible_times.max(), climatology_cms))
    return cases


def hindcast_issued_case(model: InflowModel, case: IssuedCase) -> Iterator[Row]:
    """Yield a row of scores for each method and for climatology.

    If the rain total was measured, the default and published methods are also run with it as an input.
    """
    measured_cms = get_measured_means_cms(case.passage)
    for method, has_rain_total, forecast in _iter_forecasts(model, case):
        member_days_cms = compute_daily_means_cms(forecast, case.passage)
        scores = _score_members(
            member_days_cms.mean(axis=1), member_days_cms.max(axis=1), measured_cms, model.site
        )
        covered_count = count_covered_values(member_days_cms, measured_cms) if forecast.has_band else np.nan
        yield _label_row(case, method, has_rain_total) | scores | {"covered_day_count": covered_count}
    means_cms, max_daily_cms = np.array([(days.mean(), days.max()) for days in case.climatology_cms]).T
    scores = _score_members(means_cms, max_daily_cms, measured_cms, model.site)
    yield _label_row(case, "climatology", has_rain_total=False) | scores | {"covered_day_count": np.nan}


def _match_passages(
    model: InflowModel, passages: Sequence[Passage], storms: Sequence[Track]
) -> dict[Track, Passage]:
    """Return the passage of each of the real-time `storms` that came nearby and has enough scored days."""
    passage_by_id = {
        passage.track.storm_id: passage
        for passage in passages
        if passage.approach.distance_km < NEARBY_DISTANCE_KM
        and len(passage.scored_days) >= MIN_SCORED_DAY_COUNT
    }
    records = ((storm, model.find_record(storm.get_history())) for storm in storms)
    return {
        storm: passage_by_id[record.storm_id]
        for storm, record in records
        if record and record.storm_id in passage_by_id
    }


def _list_issue_times(storm: Track) -> Times:
    """Return the times of CWA's six-hourly bulletins that have at least an hour of fixes before them."""
    times = np.array(
        [bulletin.issue_time for bulletin in storm.bulletins if bulletin.agency == BASELINE_AGENCY],
        dtype="datetime64[s]",
    )
    is_synoptic = times.astype(np.int64) % (BULLETIN_INTERVAL_H * SECONDS_PER_HOUR) == 0
    return np.asarray(times[is_synoptic & (times >= storm.time[0] + HOUR)])


def _iter_forecasts(model: InflowModel, case: IssuedCase) -> Iterator[tuple[str, bool, InflowForecast]]:
    """Yield (method, whether it was given the rain total, forecast) for each forecast of `case`."""
    consensus = build_forcing_track(case.storm, model.site, case.issue_time)
    forcing_tracks = {
        "default": consensus,
        "cwa-track": build_forcing_track(case.storm, model.site, case.issue_time, agency=BASELINE_AGENCY),
        "own-track": build_forcing_track(replace(case.storm, bulletins=()), model.site, case.issue_time),
    }
    track_only, total_mm = HydrologicInputs(), case.passage.rain_total_mm
    for method, forcing_track in forcing_tracks.items():
        yield method, False, forecast_inflow(model, forcing_track, track_only)
    yield PUBLISHED_METHOD, False, forecast_inflow_by_method(PUBLISHED_METHOD, model, consensus, track_only)
    if np.isfinite(total_mm):
        for method in ("default", PUBLISHED_METHOD):
            yield (
                method,
                True,
                forecast_inflow_by_method(method, model, consensus, HydrologicInputs(total_mm)),
            )


def _label_row(case: IssuedCase, method: str, has_rain_total: bool) -> Row:
    name = f"issued-{case.lead_h}h" + ("-total" if has_rain_total else "")
    return {"case": name, "method": method, "lead_h": case.lead_h, "has_rain_total": has_rain_total}


def _score_members(means_cms: Floats, max_daily_cms: Floats, measured_cms: Floats, site: Site) -> Row:
    """Score each member's mean and maximum daily inflow, both (members,), against `measured_cms` (days,)."""
    day_count, measured_mean_cms = len(measured_cms), measured_cms.mean()
    return {
        "day_count": day_count,
        "crps_million_m3": compute_crps(means_cms, measured_mean_cms) * day_count * MILLION_M3_PER_CMS_DAY,
        "volume_coverage": count_covered_values(means_cms, measured_mean_cms)
        if len(means_cms) > 1
        else np.nan,
        "flood_probability": (max_daily_cms >= site.daily_flood_cms).mean(),
        "is_flood": measured_cms.max() >= site.daily_flood_cms,
    }


def _compute_flood_brier_score(rows: pd.DataFrame) -> float:
    return compute_brier_score(rows["flood_probability"].to_numpy(), rows["is_flood"].to_numpy(float))


def _score_flood_probabilities(rows: pd.DataFrame) -> Iterator[Score]:
    """Yield Brier scores over all leads, then the reliability diagram as cases "flood-chance/FROM-TO"."""
    for method, group in rows.groupby("method", sort=False):
        summary = {"forecasts": len(group), "flood_brier_score": _compute_flood_brier_score(group)}
        yield from iter_score_rows(method, "flood-chance", summary)
    default_rows = rows[rows["method"] == "default"]
    bin_indices = np.digitize(default_rows["flood_probability"], PROBABILITY_BIN_EDGES[1:-1])
    for index, group in default_rows.groupby(bin_indices):
        case = f"flood-chance/{PROBABILITY_BIN_EDGES[index]:g}-{PROBABILITY_BIN_EDGES[index + 1]:g}"
        summary = {
            "forecasts": len(group),
            "mean_chance": group["flood_probability"].mean(),
            "flood_share": group["is_flood"].mean(),
        }
        yield from iter_score_rows("default", case, summary)
