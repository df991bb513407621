"""Fitting of a complete `InflowModel`, including the floods that are reconstructed from daily records."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import starmap
from typing import Any

import numpy as np

from ...arrays import Bools, Floats, Times, compute_hours_between, get_years
from ...errors import InputError
from ...folds import FOLD_COUNT, FULL_FIT_INDEX, get_season_fold
from ...records.passages import OFFSETS_H, SCORING_MASK, DailyValues, Passage
from ...records.site import Site
from ...som.fcc import FloodTiming, find_rain_end_h, find_rise_start_h, fit_flood_curve
from ...som.grid import Grid, build_refined_grid
from ...som.track_map import MAP_SIZES, train_map
from ...tracks.embedded import load_embedded_archive
from ...tracks.serialization import encode_track_json
from ..model import Fit, Flood, InflowModel, StormRecord
from ..parameters import DAILY_SCALING_ITERATIONS, DAILY_SCALING_RELAXATION, RECONSTRUCTED_HOUR_WEIGHT
from ..rain.extremes import compute_extremes
from ..rain.storm_state import compute_storm_state
from ..runoff.storage_function import simulate_runoff_mm_h
from ..runoff.updating import MIN_FLOW_CMS
from .fits import Calibration

# The minimum records for a fit.
MIN_FLOOD_COUNT = 8
MIN_FLOOD_FOLD_COUNT = 2  # cross-validation folds that have a flood
MIN_ZONE_FLOOD_COUNT = 3  # floods whose storms crossed the gridded zone

StarMap = Callable[[Callable[..., Any], Iterable[Sequence[Any]]], Iterable[Any]]


def validate_flood_count(site: Site, passages: Sequence[Passage]) -> None:
    """Raise `InputError` unless `passages` has `MIN_FLOOD_COUNT` floods in `MIN_FLOOD_FOLD_COUNT` folds.

    Only floods with a rain total count. Daily records suffice, although they do not constrain peak sharpness.
    """
    floods = [passage for passage in passages if passage.is_flood and np.isfinite(passage.rain_total_mm)]
    folds = {get_season_fold(flood.track.season) for flood in floods}
    if len(floods) < MIN_FLOOD_COUNT or len(folds) < MIN_FLOOD_FOLD_COUNT:
        raise InputError(
            "The records hold {floods} typhoon floods with both rain and inflow. A fit needs {minimum}, "
            "from at least {seasons} seasons that are not a multiple of five years apart. A flood is a "
            "peak of {flow:g} m³/s or a day's mean of half that: add records, or lower flood_peak_cms.",
            floods=len(floods),
            minimum=MIN_FLOOD_COUNT,
            seasons=MIN_FLOOD_FOLD_COUNT,
            flow=site.flood_cms,
        )


def fit_inflow_model(calibration: Calibration, map_tasks: StarMap = starmap) -> InflowModel:
    """Fit each fold's calibration and the full one, the track grid, the SOMs and the flood curves.

    `map_tasks` has the signature of `itertools.starmap`, and may run in parallel. Raises `InputError` if
    fewer than `MIN_ZONE_FLOOD_COUNT` floods come from storms that crossed the gridded zone.
    """
    site, passages = calibration.site, calibration.passages
    time_filters = [partial(_is_outside_fold, fold) for fold in range(FOLD_COUNT + 1)]
    fits = tuple(map_tasks(calibration.fit, [(time_filter,) for time_filter in time_filters]))
    newer_tracks = (passage.track for passage in passages if _is_newer_than_archive(passage))
    tracks = (*load_embedded_archive().tracks, *newer_tracks)
    grid = build_refined_grid(site.lat, site.lon, tracks)
    vectors = {
        track.storm_id: grid.encode_track(track) for track in tracks if len(grid.find_times_inside(track))
    }
    zone_floods = [
        passage
        for passage in passages
        if passage.is_flood and passage.track.storm_id in vectors and passage.rain_total_mm > 0
    ]
    if len(zone_floods) < MIN_ZONE_FLOOD_COUNT:
        raise InputError(
            "Too few floods come from storms that passed within 5° of the catchment. Check its lat and lon."
        )
    maps = tuple(map_tasks(train_map, [(vectors, size) for size in MAP_SIZES]))
    floods = tuple(
        map_tasks(_fit_flood, [(fits[FULL_FIT_INDEX], site, grid, flood) for flood in zone_floods])
    )
    states = [compute_storm_state(passage.track, passage.time, site) for passage in passages]
    return InflowModel(
        site=site,
        fits=fits,
        last_season=max(passage.track.season for passage in passages),
        grid=grid,
        maps=dict(zip(MAP_SIZES, maps, strict=True)),
        floods=floods,
        recorded={passage.track.storm_id: _build_storm_record(passage) for passage in passages},
        extremes=compute_extremes(states),
    )


def reconstruct_hourly_series(fit: Fit, site: Site, passage: Passage) -> tuple[Floats, Floats]:
    """Return hourly rain (mm) and inflow (m³/s) at `passage.time`, consistent with the daily records.

    Daily rain is disaggregated in proportion to the mapped rain, which also fills unrecorded hours. It is
    routed through `fit.storage`, and the flow is scaled to match each measured daily mean.
    """
    mapped_mm = fit.predict_rain_mm(compute_storm_state(passage.track, passage.time, site))
    rain_mm = passage.disaggregate_rain_mm(mapped_mm)
    rain_mm = np.where(np.isnan(rain_mm), mapped_mm, rain_mm)
    routed_cms = fit.base_cms + simulate_runoff_mm_h(fit.storage, rain_mm[None])[0] * site.cms_per_mm_h
    return rain_mm, scale_to_daily_means(routed_cms, passage.inflow_days)


def scale_to_daily_means(inflow_cms: Floats, days: DailyValues) -> Floats:
    """Scale `inflow_cms`, positive and on a passage's hours, so that it has the mean of each of `days`.

    The log of the factor is interpolated between the days' midpoints and iterated, which avoids steps at
    midnight. A final constant factor per day makes each mean exact.
    """
    if not days:
        return inflow_cms
    midpoints_h = [OFFSETS_H[hours].mean() for hours, _ in days]
    for _ in range(DAILY_SCALING_ITERATIONS):
        log_ratios = [np.log(max(mean, MIN_FLOW_CMS) / inflow_cms[hours].mean()) for hours, mean in days]
        log_factors = np.interp(OFFSETS_H, midpoints_h, log_ratios)
        inflow_cms = inflow_cms * np.exp(DAILY_SCALING_RELAXATION * log_factors)
    for hours, mean in days:
        inflow_cms[hours] *= mean / inflow_cms[hours].mean()
    return inflow_cms


def _is_outside_fold(fold: int, times: Times) -> Bools:
    """Return a mask of the `times` outside the seasons of `fold`; all true for `FULL_FIT_INDEX`."""
    return np.asarray(get_years(times) % FOLD_COUNT != fold)


def _is_newer_than_archive(passage: Passage) -> bool:
    return passage.track.storm_id not in load_embedded_archive().by_id


def _build_storm_record(passage: Passage) -> StormRecord:
    peak_cms, peak_time = passage.peak if passage.has_inflow else (None, None)
    return StormRecord(
        passage.track.storm_id,
        passage.approach.time,
        round(passage.approach.distance_km),
        round(passage.rain_total_mm) if np.isfinite(passage.rain_total_mm) else None,
        None if peak_cms is None else round(peak_cms),
        peak_time,
        passage.is_hourly,
        passage.is_flood,
        passage.is_overshadowed,
        encode_track_json(passage.track).decode() if _is_newer_than_archive(passage) else "",
    )


def _fit_flood(fit: Fit, site: Site, grid: Grid, passage: Passage) -> Flood:
    """Fit the flow characteristic curve and timing of a flood; reconstructed hours fill in its record."""
    rain_mm, inflow_cms = reconstruct_hourly_series(fit, site, passage)
    weights = np.ones(len(inflow_cms))
    if passage.is_hourly:
        is_measured = np.isfinite(passage.inflow_cms)
        inflow_cms = np.where(is_measured, passage.inflow_cms, inflow_cms)
        weights = np.where(is_measured, 1, RECONSTRUCTED_HOUR_WEIGHT)
    zone_times = grid.find_times_inside(passage.track)
    entry_h, exit_h = compute_hours_between(passage.approach.time, zone_times[[0, -1]])
    timing = FloodTiming(entry_h, exit_h, find_rise_start_h(inflow_cms), find_rain_end_h(rain_mm))
    peak_cms = passage.peak[0] if passage.is_hourly else inflow_cms[SCORING_MASK].max()
    return Flood(_build_storm_record(passage), fit_flood_curve(inflow_cms, weights), timing, round(peak_cms))
