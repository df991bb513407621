"""Scores of daily mean inflow and of rain totals. Each storm is predicted by the fit without its season."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ...inflow.forcing_track import build_forcing_track
from ...inflow.forecast import forecast_inflow
from ...inflow.inputs import HydrologicInputs
from ...inflow.model import InflowModel
from ...inflow.rain.storm_state import compute_storm_state
from ...records.passages import NEARBY_DISTANCE_KM, TOTALS_MASK, Passage
from ..hydrograph_scores import (
    compute_daily_means_cms,
    count_covered_values,
    get_measured_means_cms,
    score_hydrograph,
)
from ..score_rows import Row, Score, iter_score_rows


def score_daily_means(
    model: InflowModel, floods: Sequence[Passage], no_flood_passages: Sequence[Passage]
) -> Iterator[Score]:
    """Yield the scores of daily mean inflow, with and without the measured rain total.

    A false alarm is a central forecast that reaches the flood threshold in one of `no_flood_passages`.
    """
    rows = pd.DataFrame(
        [row for storm in (*floods, *no_flood_passages) for row in _iter_daily_rows(model, storm)]
    )
    if rows.empty:
        return
    for case, storms in rows.groupby("case"):
        summary = _summarize_coverage(storms)
        if storms["is_flood"].all():
            summary |= {
                "median_nse": storms["nse"].median(),
                "mean_rmse_cms": storms["rmse_cms"].mean(),
                "median_peak_error": storms["peak_error"].abs().median(),
                "median_volume_error": storms["volume_error"].abs().median(),
            }
        else:
            summary["false_alarms"] = (storms["peak_cms"] >= model.site.flood_cms).sum()
        yield from iter_score_rows("default", case, summary)
    track_only_rows = rows[~rows["has_rain_total"]]
    yield from iter_score_rows("default", "all-storms-track-only", _summarize_coverage(track_only_rows))


def score_rain_totals(model: InflowModel, passages: Sequence[Passage]) -> Iterator[Score]:
    """Yield the R² and RMSE of rain totals from best tracks, for storms within `NEARBY_DISTANCE_KM`."""
    nearby_passages = [
        passage
        for passage in passages
        if passage.approach.distance_km < NEARBY_DISTANCE_KM and np.isfinite(passage.rain_total_mm)
    ]
    mapped_mm = [_predict_rain_total_mm(model, passage) for passage in nearby_passages]
    measured_mm = pd.Series([passage.rain_total_mm for passage in nearby_passages], dtype=float)
    mse = ((measured_mm - mapped_mm) ** 2).mean()
    summary = {
        "storms": len(nearby_passages),
        "r2": 1 - mse / measured_mm.var(ddof=0),
        "rmse_mm": np.sqrt(mse),
    }
    yield from iter_score_rows("default", "rain-total", summary)


def _predict_rain_total_mm(model: InflowModel, passage: Passage) -> float:
    state = compute_storm_state(passage.track, passage.time[TOTALS_MASK], model.site)
    return float(model.select_fit(passage.track).predict_rain_mm(state).sum())


def _summarize_coverage(rows: pd.DataFrame) -> dict[str, float]:
    return {"storms": len(rows), "band_coverage": rows["covered_day_count"].sum() / rows["day_count"].sum()}


def _iter_daily_rows(model: InflowModel, passage: Passage) -> Iterator[Row]:
    """Yield a row for the forecast from the measured rain total, if any, and one for the track alone."""
    base_case = "daily-floods" if passage.is_flood else "no-flood"
    forcing_track, measured = build_forcing_track(passage.track, model.site), get_measured_means_cms(passage)
    for total_mm in (passage.rain_total_mm, None) if np.isfinite(passage.rain_total_mm) else (None,):
        forecast = forecast_inflow(model, forcing_track, HydrologicInputs(total_mm))
        member_days_cms = compute_daily_means_cms(forecast, passage)
        row = {
            "case": f"{base_case}-track-only" if total_mm is None else base_case,
            "is_flood": passage.is_flood,
            "has_rain_total": total_mm is not None,
            "day_count": len(measured),
            "covered_day_count": count_covered_values(member_days_cms, measured),
            "peak_cms": forecast.peak_cms,
        }
        yield row | (score_hydrograph(member_days_cms[0], measured) if passage.is_flood else {})
