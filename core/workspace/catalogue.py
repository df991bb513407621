"""The event catalogue: one row for each recorded storm. docs/events.md describes the columns."""

from functools import lru_cache

import numpy as np
import pandas as pd

from ..arrays import HOUR, Floats
from ..enso.episodes import get_phases
from ..errors import InputError
from ..inflow.model import InflowModel, StormRecord
from ..records.frequency import (
    MAX_EXTRAPOLATION_FACTOR,
    MIN_RECORD_YEARS,
    compute_design_floods,
    compute_return_period_y,
)
from ..records.passages import OFFSETS_H, SECONDS_PER_HOUR, TOTALS_MASK
from ..records.storm_metadata import get_bundled_volumes_m3, load_cwa_classes
from ..reservoir.peaks import get_frequency_sample_cms, get_peak, list_annual_maxima
from ..som.track_map import PUBLISHED_MAP_SIZE
from ..tracks.intensity import fill_missing_pressure_hpa, fill_missing_wind_ms
from .scenario import Scenario

CATALOGUE_COLUMNS = [
    *("storm_id", "name", "season", "closest_time", "closest_km", "rain_mm", "peak_cms", "peak_kind"),
    *("volume_m3", "cwa_class", "return_period_y", "name_zh", "closest_lat", "closest_lon", "wind_ms"),
    *("pressure_hpa", "gale_radius_km", "som_cell", "enso_phase", "outcome", "peak_low_cms"),
    *("peak_high_cms", "volume_kind", "runoff_ratio"),
]
_INTEGER_COLUMNS = [
    *("closest_km", "rain_mm", "peak_cms", "peak_low_cms", "peak_high_cms", "volume_m3", "wind_ms"),
    *("pressure_hpa", "gale_radius_km", "som_cell"),
]
MIN_RAIN_FOR_RATIO_MM = 100  # below this, base flow makes up much of the volume
M3_PER_MM_KM2 = 1000
# Intensity and size are maxima over this period before the closest approach, since landfall weakens a storm.
APPROACH_H = 24
DESIGN_RETURN_PERIODS_Y = (2, 5, 10, 20, 50, 100, 200)


def build_event_catalogue(model: InflowModel) -> pd.DataFrame:
    """Return a row for each storm in `model`, sorted by closest approach, with `CATALOGUE_COLUMNS`.

    It needs no gauge records. The result is a copy, which the caller may modify.
    """
    return _build_cached_catalogue(model).copy()


def build_design_flood_table(model: InflowModel, distribution: str) -> pd.DataFrame:
    """Return the peak inflow in m³/s, with its bootstrap interval, for each of `DESIGN_RETURN_PERIODS_Y`.

    `distribution` is fitted to the annual maxima. The column `beyond_record` marks return periods that the
    record is too short to support. Raise `InputError` if the record has too few years for a fit.
    """
    maxima_cms = get_frequency_sample_cms(model)
    if maxima_cms is None:
        raise InputError(
            "Flood frequency needs {min_years} years of inflow records. Those of {reservoir} cover {years}.",
            min_years=MIN_RECORD_YEARS,
            reservoir=model.site.name,
            years=len(list_annual_maxima(model)),
        )
    table = compute_design_floods(maxima_cms, np.array(DESIGN_RETURN_PERIODS_Y), distribution).round()
    return table.assign(beyond_record=table["return_period_y"] > MAX_EXTRAPOLATION_FACTOR * len(maxima_cms))


def find_concurrent_storm_ids(scenario: Scenario) -> set[str]:
    """Return the ids of the scenario's storm, matched by time, and of storms that may share its flood."""
    archive = scenario.reservoir.model.archive
    return {
        archive.tracks[index].storm_id
        for index in np.flatnonzero(archive.mask_concurrent_storms(scenario.storm))
    }


def find_hidden_storm_ids(scenario: Scenario) -> set[str]:
    """Return the ids of the storms whose records would reveal the outcome of this forecast."""
    return find_concurrent_storm_ids(scenario) if scenario.observed_outcome is None else set()


def _classify_outcome(record: StormRecord) -> str:
    """Return the value of the column `outcome`. A storm with no inflow record is "unknown", not dry."""
    if record.peak_cms is None:
        return "unknown"
    return "flood" if record.flood else "other-flood" if record.overshadowed else "no-flood"


@lru_cache(maxsize=8)
def _build_cached_catalogue(model: InflowModel) -> pd.DataFrame:
    records = sorted(model.recorded.values(), key=lambda record: record.closest_time)
    table = pd.DataFrame(
        [_build_storm_columns(record) | _build_inflow_columns(record, model) for record in records]
    )
    table = table.join(_build_volume_table(model), on="storm_id").reindex(columns=CATALOGUE_COLUMNS)
    table["cwa_class"] = table["storm_id"].map(load_cwa_classes())
    table["som_cell"] = table["storm_id"].map(model.maps[PUBLISHED_MAP_SIZE].members) + 1
    table["enso_phase"] = get_phases(np.array([record.track.time[0] for record in records]))
    table[_INTEGER_COLUMNS] = table[_INTEGER_COLUMNS].astype(float).round()

    rain_mm = table["rain_mm"].where(table["rain_mm"] >= MIN_RAIN_FOR_RATIO_MM)
    table["runoff_ratio"] = (table["volume_m3"] / (rain_mm * model.site.area_km2 * M3_PER_MM_KM2)).round(2)
    if (maxima_cms := get_frequency_sample_cms(model)) is not None:
        is_comparable = (table["outcome"] == "flood") & (table["peak_kind"] != "daily")
        peaks_cms = table["peak_cms"].where(is_comparable).to_numpy()
        table["return_period_y"] = compute_return_period_y(maxima_cms, peaks_cms).round(1)
    return table


def _build_storm_columns(record: StormRecord) -> dict[str, object]:
    track, closest_time = record.track, record.closest_time
    approach = track.interpolate_fixes(closest_time + HOUR * np.arange(-APPROACH_H, 1))
    return {
        "storm_id": record.storm_id,
        "name": track.name,
        "name_zh": track.name_zh,
        "season": track.season,
        "closest_time": closest_time,
        "closest_km": record.closest_km,
        "closest_lat": round(approach.lat[-1], 2),
        "closest_lon": round(approach.lon[-1], 2),
        "wind_ms": _compute_nanmax(fill_missing_wind_ms(approach)),
        "pressure_hpa": -_compute_nanmax(-fill_missing_pressure_hpa(approach)),
        "gale_radius_km": _compute_nanmax(approach.gale_radius_km),
    }


def _compute_nanmax(values: Floats) -> float:
    """Return the maximum, ignoring NaN; NaN, without a warning, if all `values` are NaN."""
    return float(np.fmax.reduce(values))


def _build_inflow_columns(record: StormRecord, model: InflowModel) -> dict[str, object]:
    columns: dict[str, object] = {"rain_mm": record.rain_total_mm, "outcome": _classify_outcome(record)}
    if peak := get_peak(record, model):
        columns |= {"peak_cms": peak.cms, "peak_low_cms": peak.low_cms, "peak_high_cms": peak.high_cms}
        columns["peak_kind"] = peak.kind
    return columns


def _build_volume_table(model: InflowModel) -> pd.DataFrame:
    """Return each storm's inflow volume: the bundled gauge value, or else that of its fitted hydrograph."""
    volumes = {
        flood.record.storm_id: (
            flood.curve.compute_inflow_cms(OFFSETS_H[TOTALS_MASK]).sum() * SECONDS_PER_HOUR,
            "rebuilt",
        )
        for flood in model.floods
    }
    for storm_id, volume_m3 in get_bundled_volumes_m3(model.site).items():
        if record := model.recorded.get(storm_id):
            volumes[storm_id] = volume_m3, "measured" if record.hourly else "daily"
    return pd.DataFrame.from_dict(volumes, orient="index", columns=["volume_m3", "volume_kind"])
