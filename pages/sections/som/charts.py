"""Tiled charts of the SOM's tracks, weights and FCCs, and the chart of a storm's vector on the grid."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.geo import load_land_rings, select_coast_detail
from core.inflow.model import Flood
from core.language import tr
from core.published.inflow_fcc.map_view import MapView
from core.reporting.charts import theme
from core.reporting.charts.chart import (
    RESCALED,
    Chart,
    PlottedSeries,
    Trace,
    build_chart,
    build_series,
    concat_series,
)
from core.reporting.charts.geometry import concat_paths
from core.reporting.charts.map_charts import (
    build_land_trace,
    build_map_layout,
    build_track_series,
    plot_track,
)
from core.reporting.names import format_storm_name
from core.som.fcc import DURATION_FRACTIONS, compute_fcc
from core.som.grid import CROSSED_WEIGHT, FINEST_CELL_DEG, RASTER_SIZE, ZONE_DEG, Grid
from core.tracks.approach import resample_track_hourly
from core.tracks.track import Track
from pages.sections.som.text import SCHEME_NAMES
from pages.sections.som.tile_layout import (
    BACKGROUND_TRACE_OPTIONS,
    TILE_PITCH,
    UNIT_SQUARE,
    TileCurve,
    build_curves_trace,
    build_paths_trace,
    build_tiled_chart,
    compute_tile_origin,
)

TILE_MARGIN_DEG = 2  # Margin east and west of the zone, which widens a tile to suit the page.
TILE_DEG = np.array([ZONE_DEG + 2 * TILE_MARGIN_DEG, ZONE_DEG])
TRACK_STEP_H = 3
FCC_STRIDE = 2  # Stride through `DURATION_FRACTIONS`.
WEIGHT_COLOUR_SCALE = [[0, theme.to_css_rgba(theme.ANALOG, 0)], [1, theme.ANALOG]]


def build_som_tracks_chart(som: MapView, selected_cell: int | None = None) -> Chart:
    """Plot the tracks in each cell of `som` as tiles, outlining `selected_cell` (0-based)."""
    grid, size = som.model.grid, som.track_map.size
    series: list[PlottedSeries | Trace] = [_build_coast_trace(grid, size)]

    def add_tracks(
        name: str, storms: Sequence[tuple[int, Track]], colour: str, **style: Any
    ) -> list[TileCurve]:
        """Add the (cell, track) pairs in `storms` as one series, and return their curves."""
        paths = [_clip_track_to_tile(grid, track) for _, track in storms]
        curves = [
            TileCurve(cell, _to_tile_coordinates(grid, path), format_storm_name(track))
            for (cell, track), path in zip(storms, paths, strict=True)
        ]
        if curves:
            lon, lat = np.concatenate(paths).T
            rows = _build_curve_rows(name, curves, lat=lat, lon=lon).dropna()
            series.append(PlottedSeries(rows, build_curves_trace(size, curves, colour, **style)))
        return curves

    flood_ids = {flood.record.storm_id for floods in som.floods for flood in floods}
    other_storms = [(cell, track) for cell, track in som.other_storms if track.storm_id not in flood_ids]
    add_tracks(tr("Other storms"), other_storms, theme.to_css_rgba(theme.FAINT, 0.6), width=0.6)
    labelled_curves = []
    for name, dash, floods in _group_floods_by_kind(som):
        flood_storms = [(cell, flood.record.track) for cell, flood in floods]
        labelled_curves += add_tracks(name, flood_storms, theme.ANALOG, width=1.5, dash=dash)
    if som.track is not None and som.match is not None and som.match.cell is not None:
        current_storm = [(som.match.cell, som.track)]
        labelled_curves += add_tracks(format_storm_name(som.track), current_storm, theme.LIMIT, width=3)
    titles = (tr("Tracks in each cell"), *_format_axis_titles(grid))
    return build_tiled_chart(som, selected_cell, series, labelled_curves, titles)


def build_som_weights_chart(som: MapView, selected_cell: int | None = None) -> Chart:
    """Plot the weights of each cell of `som` as tiles, outlining `selected_cell` (0-based)."""
    grid, track_map = som.model.grid, som.track_map
    # All tiles form one raster, with a pixel for each square of the finest grid.
    pixels_per_tile = np.rint(TILE_DEG / FINEST_CELL_DEG).astype(int)
    pixels_per_pitch = np.rint(pixels_per_tile * TILE_PITCH).astype(int)
    mosaic = np.full(track_map.size * pixels_per_pitch[::-1], np.nan, dtype="float32")
    for cell, weights in enumerate(track_map.weights):
        corner = compute_tile_origin(track_map.size, cell) + np.array([TILE_MARGIN_DEG / TILE_DEG[0], 0])
        column, row = np.rint(corner * pixels_per_tile).astype(int)
        mosaic[row : row + RASTER_SIZE, column : column + RASTER_SIZE] = weights[grid.raster]
    rows = concat_series(
        _build_grid_rows(grid, weights).assign(cell=cell + 1)
        for cell, weights in enumerate(track_map.weights)
    )
    heatmap = _build_weight_heatmap(mosaic, np.zeros(2), 1 / pixels_per_tile)
    tiles = PlottedSeries(rows, heatmap | {"hoverinfo": "skip", "meta": RESCALED})
    titles = (tr("Weights of each cell"), *_format_axis_titles(grid))
    return build_tiled_chart(
        som, selected_cell, [tiles, _build_coast_trace(grid, track_map.size)], [], titles
    )


def build_som_fcc_chart(som: MapView, scheme: int, selected_cell: int | None = None) -> Chart:
    """Plot each cell's FCCs and their mean under duration `scheme`, outlining `selected_cell` (0-based)."""

    def plot_fccs(name: str, curves: Sequence[TileCurve], colour: str, **style: Any) -> PlottedSeries:
        duration, volume = np.concatenate([curve.points for curve in curves]).T
        rows = _build_curve_rows(name, curves, duration_share=duration, volume_share=volume)
        return PlottedSeries(rows, build_curves_trace(som.track_map.size, curves, colour, **style))

    series, labelled_curves = [], []
    for name, dash, floods in _group_floods_by_kind(som):
        curves = [
            TileCurve(cell, compute_mean_fcc_points([flood], scheme), format_storm_name(flood.record.track))
            for cell, flood in floods
        ]
        if curves:
            series.append(plot_fccs(name, curves, theme.ANALOG, width=1.2, dash=dash))
            labelled_curves += curves
    mean_curves = [
        TileCurve(cell, compute_mean_fcc_points(floods, scheme))
        for cell, floods in enumerate(som.floods)
        if floods
    ]
    series.append(plot_fccs(tr("Cell mean"), mean_curves, theme.PUBLISHED, width=2.5))
    titles = (
        tr("FCCs, scheme {scheme}. {duration}", scheme=scheme, duration=SCHEME_NAMES[scheme]),
        tr("In each tile: fraction of the duration, 0 to 1"),
        tr("Fraction of the volume, 0 to 1"),
    )
    return build_tiled_chart(som, selected_cell, series, labelled_curves, titles)


def build_track_vector_chart(grid: Grid, track: Track) -> Chart:
    """Map `track` over the squares of `grid`, shaded by their weights in the track's vector."""
    storm, origin = format_storm_name(track), np.array([grid.west, grid.south])
    rows = _build_grid_rows(grid, grid.encode_track(track))
    raster = rows["weight"].to_numpy()[grid.raster]
    outlines = [(UNIT_SQUARE * width + (x, y)) * FINEST_CELL_DEG + origin for x, y, width in grid.cells]
    series: list[PlottedSeries | Trace] = [
        build_land_trace(select_coast_detail(*grid.centre)),
        PlottedSeries(rows, _build_weight_heatmap(raster, origin, np.full(2, FINEST_CELL_DEG))),
        build_paths_trace(outlines, theme.FAINT, width=0.6) | BACKGROUND_TRACE_OPTIONS,
        plot_track(build_track_series(track, storm), theme.LIMIT),
    ]
    lon, lat = (np.array([edge, edge + ZONE_DEG]) for edge in origin)
    layout = build_map_layout(lon, lat, constrain="domain", showgrid=False)
    title = tr("{storm} as a vector of {count} grid squares", storm=storm, count=len(grid.cells))
    return build_chart(series, layout, title, tr("Track: {source}", source=track.source_label), 600)


def compute_mean_fcc_points(floods: Sequence[Flood], scheme: int) -> Floats:
    """Return the mean FCC of `floods` under `scheme`, as rows of (duration fraction, volume fraction)."""
    mean = np.mean([compute_fcc(flood.curve, flood.timing, scheme).cumulative for flood in floods], axis=0)
    return np.column_stack([DURATION_FRACTIONS, mean])[::FCC_STRIDE].round(4)


def _group_floods_by_kind(som: MapView) -> list[tuple[str, str, list[tuple[int, Flood]]]]:
    """Return (name, dash style, [(cell, flood)]) for the measured floods and for the rebuilt floods."""
    cell_floods = [(cell, flood) for cell, floods in enumerate(som.floods) for flood in floods]
    kinds = {
        True: (tr("Flood, measured hourly"), "solid"),
        False: (tr("Flood, rebuilt from daily records"), "dot"),
    }
    return [
        (name, dash, [(cell, flood) for cell, flood in cell_floods if flood.record.hourly == is_hourly])
        for is_hourly, (name, dash) in kinds.items()
    ]


def _build_curve_rows(name: str, curves: Sequence[TileCurve], **values: Floats) -> pd.DataFrame:
    point_counts = [len(curve.points) for curve in curves]
    cells, storms = zip(*((curve.cell + 1, curve.hover_text) for curve in curves), strict=True)
    return build_series(
        name, cell=np.repeat(cells, point_counts), storm=np.repeat(storms, point_counts), **values
    )


def _build_grid_rows(grid: Grid, weights: Floats) -> pd.DataFrame:
    """Return a row for each square of `grid`, located at the square's centre."""
    east, north, width = np.array(grid.cells).T * FINEST_CELL_DEG
    centres = {"lat": grid.south + north + width / 2, "lon": grid.west + east + width / 2}
    return build_series(tr("Weight"), **centres, width_deg=width, weight=weights)


def _format_axis_titles(grid: Grid) -> tuple[str, str]:
    west = grid.west - TILE_MARGIN_DEG
    return (
        tr("In each tile: {west:g} to {east:g} °E", west=west, east=west + TILE_DEG[0]),
        tr("{south:g} to {north:g} °N", south=grid.south, north=grid.south + ZONE_DEG),
    )


def _to_tile_coordinates(grid: Grid, points: Floats) -> Floats:
    """Convert (lon, lat) `points` to fractions of a tile. Points outside the tile become NaN."""
    fractions = (points - (grid.west - TILE_MARGIN_DEG, grid.south)) / TILE_DEG
    return np.where(((fractions >= 0) & (fractions <= 1)).all(axis=1, keepdims=True), fractions, np.nan)


@lru_cache(maxsize=2000)
def _clip_track_to_tile(grid: Grid, track: Track) -> Floats:
    """Return (lon, lat) rows from the first entry into the tile to the last exit; NaN while outside."""
    hourly_track = resample_track_hourly(track)
    points = np.column_stack([hourly_track.lon, hourly_track.lat]).round(3)
    is_inside = np.isfinite(_to_tile_coordinates(grid, points)[:, 0])
    points[~is_inside] = np.nan
    inside_indices = np.flatnonzero(is_inside)
    if not len(inside_indices):  # The track crosses only a corner, between two hourly positions.
        return np.empty((0, 2))
    return np.vstack(
        [points[inside_indices[0] : inside_indices[-1] : TRACK_STEP_H], points[inside_indices[-1]]]
    )


@lru_cache(maxsize=16)
def _build_coast_trace(grid: Grid, size: int) -> Trace:
    coastline = _to_tile_coordinates(grid, concat_paths(load_land_rings(select_coast_detail(*grid.centre))))
    is_inside = np.isfinite(coastline[:, 0])
    coastline = coastline[is_inside | np.roll(is_inside, 1)]  # Retain one NaN after each segment.
    curves = [TileCurve(cell, coastline) for cell in range(size * size)]
    return build_curves_trace(size, curves, theme.MEASURED, width=0.8) | BACKGROUND_TRACE_OPTIONS


def _build_weight_heatmap(weights: Floats, origin: Floats, steps: Floats) -> Trace:
    (x0, y0), (dx, dy) = origin + steps / 2, steps
    return {
        "type": "heatmap",
        "z": weights,
        "x0": x0,
        "y0": y0,
        "dx": dx,
        "dy": dy,
        "zmin": 0,
        "zmax": max(CROSSED_WEIGHT.values()),
        "colorscale": WEIGHT_COLOUR_SCALE,
        "colorbar": {"title": {"text": tr("Weight")}, "thickness": 10, "xpad": 2},
    }
