"""Reproduction of the inflow paper's reported values, claims and test storms with a fitted reservoir."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from ..arrays import HOUR, Floats, compute_hours_between
from ..inflow.model import Flood, InflowModel, StormRecord
from ..published.inflow_fcc.forecast import (
    FCC_VARIANTS,
    find_flood_cells,
    match_floods,
    predict_fcc_inflow_cms,
)
from ..published.inflow_fcc.map_view import MapSettings, MapView, build_map_view
from ..published.inflow_fcc.reported_values import (
    DRAWDOWN_LEVELS_M,
    LARGE_PEAK_CMS,
    MIN_FLOOD_PEAK_CMS,
    TRACK_ERROR_KM,
)
from ..records.passages import OFFSETS_H, SCORING_MASK
from ..reservoir.peaks import get_peak
from ..reservoir.reservoir import Reservoir
from ..reservoir.routing import HOUR_S
from ..reservoir.storage import StorageCurve
from ..som.fcc import SCHEMES, compute_fcc, compute_peak_timing
from ..som.track_map import PUBLISHED_MAP_SIZE
from ..tracks.embedded import load_embedded_archive
from ..workspace.scenario import Scenario

STORAGE_FUNCTION_METHOD = "storage-function"  # The paper's baseline, which is given the measured hourly rain.
STUDY_HOURS = OFFSETS_H[SCORING_MASK].astype(float)
_DRAWDOWN_RELEASES_CMS = (1000, 300)


@dataclass(frozen=True, eq=False)
class StormCaseStudy:
    """One test storm. `inflow_cms` is by method, on `STUDY_HOURS`, from the best track and the rain total."""

    map_view: MapView
    scenario: Scenario
    record: StormRecord
    inflow_cms: dict[str, Floats]


def reproduce_reported_values(reservoir: Reservoir) -> dict[str, tuple[float, ...]]:
    """Compute each key of `REPORTED_VALUES`, from the floods that reach `MIN_FLOOD_PEAK_CMS`."""
    model = reservoir.model
    cells = find_flood_cells(model.maps[PUBLISHED_MAP_SIZE], model)
    assignments = [
        (cell, flood)
        for cell, flood in zip(cells, model.floods, strict=True)
        if get_flood_peak_cms(flood, model) >= MIN_FLOOD_PEAK_CMS
    ]
    floods = [flood for _, flood in assignments]
    large_flood_cells = {
        cell for cell, flood in assignments if get_flood_peak_cms(flood, model) > LARGE_PEAK_CMS
    }
    peak_hours = [compute_peak_timing(flood.curve, flood.timing, 1).tp_h for flood in floods]
    values: dict[str, tuple[float, ...]] = {
        "floods": (len(floods),),
        "hourly_floods": (sum(flood.record.hourly for flood in floods),),
        "seasons": _get_range([flood.record.track.season for flood in floods]),
        "training_tracks": (len(model.maps[PUBLISHED_MAP_SIZE].members),),
        "test_floods": (reservoir.skill.get_metrics("replay")["floods"],),
        "grid_squares": (len(model.grid.cells),),
        "qp_cms": _get_range([get_flood_peak_cms(flood, model) for flood in floods]),
        "tp_h": _get_range([hours for hours in peak_hours if hours is not None]),
        "zone_h": (float(np.mean([flood.timing.exit_h - flood.timing.entry_h for flood in floods])),),
        "effect_h": (float(np.mean([_compute_duration_h(flood, 3) for flood in floods])),),
        "large_cells": (len(large_flood_cells),),
    }
    max_duration_cell, _ = max(assignments, key=lambda assignment: _compute_duration_h(assignment[1], 1))
    cell_floods = [flood for cell, flood in assignments if cell == max_duration_cell]
    for scheme in SCHEMES:
        values[f"td_{scheme}_h"] = _get_range([_compute_duration_h(flood, scheme) for flood in cell_floods])
    return values if reservoir.curve is None else values | _reproduce_storage_values(reservoir.curve)


def compute_fcc_scatter(model: InflowModel, scheme: int) -> float:
    """Return the RMS deviation of FCCs from their cell's mean, as a fraction of the volume."""
    deviations = []
    for floods in build_map_view(model, MapSettings()).floods:
        if len(floods) > 1:
            curves = np.array([compute_fcc(flood.curve, flood.timing, scheme).cumulative for flood in floods])
            deviations.append(curves - curves.mean(axis=0))
    return float(np.sqrt(np.mean(np.concatenate(deviations) ** 2)))


def get_flood_rmse_cms(reservoir: Reservoir) -> pd.DataFrame:
    """Return the RMSE by hourly flood (rows) for each FCC variant, the baseline and the default method."""
    replay, baseline = (
        reservoir.skill.tabulate_by_flood(case)["rmse_cms"] for case in ("replay", "measured-rain")
    )
    return pd.concat([replay, baseline]).unstack("method")[
        [*FCC_VARIANTS, STORAGE_FUNCTION_METHOD, "default"]
    ]


@lru_cache(maxsize=8)
def build_case_study(reservoir: Reservoir, label: str) -> StormCaseStudy:
    """Build the case study of storm `label` from its stored hindcasts.

    A flood with only daily records has none, and is replayed instead.
    """
    track = load_embedded_archive().find(label)
    scenario = Scenario(track, mode="replay", reservoir=reservoir, rain_mm="measured")
    hindcasts, inflow_cms = reservoir.skill.hindcasts.get(track.storm_id, {}), {}
    for method in (*FCC_VARIANTS, "default"):
        if (scored := hindcasts.get(f"replay/{method}")) is not None:
            inflow_cms[method] = np.array(scored, dtype=float)
        else:
            forecast = scenario.but(method=method).inflow()
            hours = compute_hours_between(scenario.forcing_track.approach.time, forecast.time)
            inflow_cms[method] = np.interp(STUDY_HOURS, hours, forecast.inflow_cms).round()
    model = reservoir.model
    map_view = build_map_view(model, MapSettings(), track)
    return StormCaseStudy(map_view, scenario, model.recorded[track.storm_id], inflow_cms)


def simulate_track_error(storm: StormCaseStudy, variant: str) -> pd.DataFrame:
    """Forecast `storm` by `variant` with its track shifted south and north by `TRACK_ERROR_KM`.

    The rain total stays as measured. Peaks are rounded to 10 m³/s.
    """
    model, rows = storm.map_view.model, []
    times = storm.record.closest_time + OFFSETS_H * HOUR
    for north_km in (-TRACK_ERROR_KM, 0, TRACK_ERROR_KM):
        shifted = storm.scenario.but(north_km=north_km)
        forecast = shifted.what_if() or shifted.inflow()
        match = match_floods(model, forecast.forcing_track.track)
        inflow = predict_fcc_inflow_cms(
            model, forecast.forcing_track, match, times, storm.record.rain_total_mm or 0, variant
        )
        cell = None if match.cell is None else match.cell + 1
        rows.append((north_km, cell, round(inflow.max(), -1), OFFSETS_H[inflow.argmax()]))
    return pd.DataFrame(rows, columns=["north_km", "cell", "peak_cms", "peak_h"])


def get_flood_peak_cms(flood: Flood, model: InflowModel) -> float:
    """Return the paper's QP: the event catalogue's peak, which takes published peaks into account."""
    peak = get_peak(flood.record, model)
    return flood.qp_cms if peak is None else peak.cms


def _reproduce_storage_values(curve: StorageCurve) -> dict[str, tuple[float, ...]]:
    """Compute the capacity, and the hours of the paper's drawdown at each of its two releases."""
    full_m3, lowered_m3 = (float(curve.to_volume_m3(level)) for level in DRAWDOWN_LEVELS_M)
    drawdowns_h = {
        f"drawdown_{cms}_h": ((full_m3 - lowered_m3) / cms / HOUR_S,) for cms in _DRAWDOWN_RELEASES_CMS
    }
    return {"capacity_million_m3": (full_m3 / 1e6,), **drawdowns_h}


def _compute_duration_h(flood: Flood, scheme: int) -> float:
    start, end = flood.timing.get_span_h(scheme)
    return end - start


def _get_range(values: list[float]) -> tuple[float, float]:
    return min(values), max(values)
