"""Charts of the floods in one SOM cell, with a legend entry for each flood."""

from collections.abc import Iterator, Sequence
from itertools import cycle, product
from typing import Any

from core.geo import select_coast_detail
from core.inflow.model import Flood
from core.language import tr
from core.published.inflow_fcc.map_view import MapView
from core.reporting.charts import theme
from core.reporting.charts.chart import (
    Chart,
    PlottedSeries,
    build_chart,
    build_series,
    plot_line,
    plot_series,
)
from core.reporting.charts.map_charts import build_land_trace, build_map_layout, build_track_series
from core.reporting.names import format_storm_name
from core.som.grid import ZONE_DEG
from core.tracks.track import Track
from pages.sections.som.charts import TILE_MARGIN_DEG, compute_mean_fcc_points
from pages.sections.som.tile_layout import format_som_credit

_LINE_DASHES = theme.DASHES[:4]


def build_cell_tracks_chart(som: MapView, cell: int) -> Chart:
    """Map the tracks of the floods in `cell` (0-based), and the current storm's track if there is one."""

    def plot_storm(track: Track, colour: str, **style: Any) -> PlottedSeries:
        rows = build_track_series(track, format_storm_name(track))
        return plot_line(rows, "lon", "lat", colour, width=4 if track is som.track else 1.6, **style)

    series = [
        plot_storm(flood.record.track, colour, dash=dash)
        for flood, colour, dash in _assign_line_styles(som.floods[cell])
    ]
    if som.track is not None:
        series.append(plot_storm(som.track, theme.LIMIT))
    grid = som.model.grid
    lon = [grid.west - TILE_MARGIN_DEG, grid.west + ZONE_DEG + TILE_MARGIN_DEG]
    layout = build_map_layout(lon, [grid.south, grid.south + ZONE_DEG], constrain="domain")
    land = build_land_trace(select_coast_detail(*grid.centre))
    title = tr("Tracks of the floods in cell {cell}", cell=cell + 1)
    return build_chart([land, *series], layout, title, format_som_credit(som), 540)


def build_cell_fcc_chart(som: MapView, cell: int, scheme: int) -> Chart:
    """Plot the FCCs of the floods in `cell` (0-based) and their mean, under duration `scheme`."""

    def plot_mean_fcc(name: str, floods: Sequence[Flood], **style: Any) -> PlottedSeries:
        duration, volume = compute_mean_fcc_points(floods, scheme).T
        rows = build_series(name, duration_share=duration, volume_share=volume)
        return plot_series(rows, "duration_share", "volume_share", mode="lines", line=style)

    series = [
        plot_mean_fcc(_format_flood_name(flood), [flood], color=colour, dash=dash, width=1.6)
        for flood, colour, dash in _assign_line_styles(som.floods[cell])
    ]
    series.append(plot_mean_fcc(tr("Cell mean"), som.floods[cell], color=theme.PUBLISHED, width=4))
    layout = {
        "xaxis": {"title": tr("Fraction of the duration")},
        "yaxis": {"title": tr("Fraction of the volume")},
        "hoverlabel": {"namelength": -1},
    }
    title = tr("FCCs of cell {cell}, scheme {scheme}", cell=cell + 1, scheme=scheme)
    return build_chart(series, layout, title, format_som_credit(som), 480)


def _format_flood_name(flood: Flood) -> str:
    label = format_storm_name(flood.record.track)
    return label if flood.record.hourly else tr("{storm} (rebuilt)", storm=label)


def _assign_line_styles(floods: Sequence[Flood]) -> Iterator[tuple[Flood, str, str]]:
    styles = cycle(product(_LINE_DASHES, theme.CATEGORICAL))
    return ((flood, colour, dash) for flood, (dash, colour) in zip(floods, styles, strict=False))
