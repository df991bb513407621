"""Hindcasts by every inflow method of every hourly flood, with its dates held out of every fit."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ...arrays import DAY, HOUR, Bools, Floats, Times
from ...inflow.calibration.fits import Calibration
from ...inflow.calibration.model_fit import reconstruct_hourly_series
from ...inflow.forcing_track import build_forcing_track
from ...inflow.forecast import forecast_inflow
from ...inflow.inputs import HydrologicInputs
from ...inflow.model import InflowModel
from ...inflow.runoff.storage_function import simulate_runoff_mm_h
from ...records.passages import OFFSETS_H, SCORING_MASK, Passage
from ...som.track_map import PUBLISHED_MAP_SIZE
from ...workspace.inflow_methods import INFLOW_METHODS, forecast_inflow_by_method
from ..hydrograph_scores import align_forecast_cms, compute_band_coverage, score_hydrograph
from ..score_rows import Row, Score, iter_score_rows
from .issued import PUBLISHED_METHOD

Curves = dict[str, tuple[int, ...]]
Hindcast = tuple[str, str, Floats]  # case, method, and rows of central, low and high on the passage's hours
HELD_OUT_HALF_WINDOW = 5 * DAY
FORECAST_LEADS_H, UPDATE_LEAD_H = (48, 24), 6
ERROR_METRICS = ("peak_error", "timing_error_h", "volume_error")
# These hydrographs are so close to the measured series that they may not be redistributed.
NON_REDISTRIBUTABLE_CASES = ("measured-rain", "update-6h", "rebuilt")


def is_in_zone(model: InflowModel, passage: Passage) -> bool:
    """Return whether the storm of `passage` crossed the zone of the track map."""
    return passage.track.storm_id in model.maps[PUBLISHED_MAP_SIZE].members


def hindcast_held_out_flood(
    model: InflowModel, calibration: Calibration, flood: Passage
) -> tuple[list[Row], Curves]:
    """Refit without `flood`, and return its score rows and its predicted hydrographs by "CASE/METHOD"."""
    fit = calibration.fit(partial(_is_outside_flood_window, flood), include_updating=False)
    held_out_model = replace(model, fits=(fit,) * len(model.fits))
    if is_in_zone(model, flood):
        hindcasts = [
            *_hindcast_all_methods(held_out_model, flood),
            *_hindcast_from_measurements(held_out_model, flood),
            *_hindcast_with_updating(model, flood),
        ]
    else:
        hindcasts = list(_hindcast_outside_zone(held_out_model, flood))
    curves = {
        f"{case}/{method}": tuple(np.rint(series[0][SCORING_MASK]).astype(int).tolist())
        for case, method, series in hindcasts
        if case not in NON_REDISTRIBUTABLE_CASES
    }
    return [_score_hindcast(flood, *hindcast) for hindcast in hindcasts], curves


def summarize_held_out_scores(rows: pd.DataFrame) -> Iterator[Score]:
    """Yield the scores of each case over all floods, then those of each flood as the case "CASE/FLOOD"."""
    if rows.empty:
        return
    for (case, method), floods in rows.groupby(["case", "method"], sort=False):
        summary = {
            "floods": len(floods),
            "hours": floods["hours"].sum(),
            "median_nse": floods["nse"].median(),
            "median_kge": floods["kge"].median(),
            "mean_rmse_cms": floods["rmse_cms"].mean(),
            **{f"median_{error}": floods[error].abs().median() for error in ERROR_METRICS},
            "band_coverage": np.average(floods["band_coverage"], weights=floods["hours"]),
        }
        yield from iter_score_rows(method, case, summary)
    for row in rows.melt(["method", "case", "flood"]).itertuples():
        yield row.method, f"{row.case}/{row.flood}", row.variable, row.value


def _is_outside_flood_window(flood: Passage, times: Times) -> Bools:
    return np.asarray(abs(times - flood.approach.time) > HELD_OUT_HALF_WINDOW)


def _hindcast_all_methods(model: InflowModel, flood: Passage) -> Iterator[Hindcast]:
    replay = build_forcing_track(flood.track, model.site)
    inputs_by_case = {
        "replay": (replay, HydrologicInputs(flood.rain_total_mm)),
        "track-only": (replay, HydrologicInputs()),
    }
    for lead_h in FORECAST_LEADS_H:
        fix_times = flood.track.time[flood.track.time <= flood.approach.time - lead_h * HOUR]
        if len(fix_times) > 1:
            inputs_by_case[f"forecast-{lead_h}h"] = (
                build_forcing_track(flood.track, model.site, fix_times[-1]),
                HydrologicInputs(),
            )
    for case, (forcing_track, hydrologic_inputs) in inputs_by_case.items():
        series = {
            method_name: align_forecast_cms(
                forecast_inflow_by_method(method_name, model, forcing_track, hydrologic_inputs), flood
            )
            for method_name in INFLOW_METHODS
        }
        series["blend"] = (series["default"] + series[PUBLISHED_METHOD]) / 2
        yield from ((case, method, values) for method, values in series.items())


def _hindcast_from_measurements(model: InflowModel, flood: Passage) -> Iterator[Hindcast]:
    fit, site, no_band = model.fits[0], model.site, np.full((2, len(OFFSETS_H)), np.nan)
    rain_mm, _ = reconstruct_hourly_series(fit, site, flood)
    routed_cms = fit.base_cms + simulate_runoff_mm_h(fit.gauged_storage, rain_mm[None]) * site.cms_per_mm_h
    yield "measured-rain", "storage-function", np.vstack([routed_cms, no_band])
    if flood.inflow_days:
        _, rebuilt_cms = reconstruct_hourly_series(fit, site, _aggregate_rain_to_days(flood))
        yield "rebuilt", "default", np.vstack([rebuilt_cms, no_band])


def _hindcast_with_updating(model: InflowModel, flood: Passage) -> Iterator[Hindcast]:
    """Hindcast with and without readings, using the season's fold: only those fits calibrate the updating."""
    forcing_track = build_forcing_track(
        flood.track, model.site, flood.approach.time - UPDATE_LEAD_H * HOUR, replay=True
    )
    is_past = OFFSETS_H <= -UPDATE_LEAD_H
    readings = pd.DataFrame({"rain_mm": flood.rain_mm, "inflow_cms": flood.inflow_cms}, flood.time)[is_past]
    for method, measured in (("default", readings), ("not-updated", None)):
        forecast = forecast_inflow(
            model, forcing_track, HydrologicInputs(flood.rain_total_mm, measured=measured)
        )
        yield "update-6h", method, np.where(is_past, np.nan, align_forecast_cms(forecast, flood))


def _hindcast_outside_zone(model: InflowModel, flood: Passage) -> Iterator[Hindcast]:
    replay = build_forcing_track(flood.track, model.site)
    for case, total_mm in (("monsoon", flood.rain_total_mm), ("monsoon-track-only", None)):
        forecast = forecast_inflow(model, replay, HydrologicInputs(total_mm))
        yield case, "default", align_forecast_cms(forecast, flood)


def _aggregate_rain_to_days(flood: Passage) -> Passage:
    rain = np.nan_to_num(flood.disaggregate_rain_mm(np.ones(len(OFFSETS_H))))
    rain_days = [(hours, float(rain[hours].sum())) for hours, _ in flood.inflow_days]
    return replace(flood, rain_mm=np.full_like(rain, np.nan), rain_days=rain_days)


def _score_hindcast(flood: Passage, case: str, method: str, series: Floats) -> Row:
    central, low, high = series
    measured = np.where(np.isnan(central), np.nan, flood.scored_cms)
    coverage = np.nan if np.isnan(low).all() else compute_band_coverage(low, high, measured)
    metadata = {
        "method": method,
        "case": case,
        "flood": flood.track.label,
        "hours": np.isfinite(measured).sum(),
    }
    return metadata | score_hydrograph(central, measured) | {"band_coverage": coverage}
