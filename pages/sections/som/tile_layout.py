"""Layout of a chart that has one tile for each SOM cell.

All tiles use one pair of axes, which renders many times faster than sixteen subplots. Within a tile, both
coordinates run from 0 to 1.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from core.arrays import Floats
from core.language import join_sentences, tr
from core.published.inflow_fcc.map_view import MapView
from core.reporting.charts import theme
from core.reporting.charts.chart import (
    BACKDROP,
    RESCALED,
    Chart,
    PlottedSeries,
    Trace,
    build_figure,
    build_table,
)
from core.reporting.charts.geometry import concat_paths
from core.reporting.names import translate_name
from pages.sections.som.text import format_training_summary

# The (x, y) distance between tile origins. The gap between tiles is three squares of the finest grid.
TILE_PITCH = np.array([59 / 56, 43 / 40])
UNIT_SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)])
BACKGROUND_TRACE_OPTIONS = {"meta": BACKDROP, "showlegend": False}
LABEL_BACKGROUND_COLOUR = "#4A5560"  # White text is legible on it in both themes.
_CLICK_TARGETS = np.array([(0.25, 0.25), (0.25, 0.75), (0.75, 0.25), (0.75, 0.75)])
_MAX_SIZE_WITH_FLOOD_COUNTS = 5  # On a phone, the tiles of a larger map have space only for the cell number.
_HOVER_TARGETS_PER_CURVE = 5
_BLANK_AXIS: dict[str, Any] = {
    "showticklabels": False,
    "ticks": "",
    "showline": False,
    "showgrid": False,
    "zeroline": False,
    "fixedrange": True,
}


@dataclass(frozen=True, eq=False)
class TileCurve:
    """A polyline of `points`, in the tile coordinates of `cell`, with optional `hover_text`."""

    cell: int
    points: Floats
    hover_text: str = ""


def compute_tile_origin(size: int, cell: int) -> Floats:
    """Return the lower left corner of the tile of `cell`. Cells are numbered by row from the top left."""
    row, column = divmod(cell, size)
    return np.asarray(TILE_PITCH * (column, size - 1 - row))


def build_paths_trace(paths: Sequence[Any], colour: str, **style: Any) -> Trace:
    """Build one line trace from several (x, y) `paths`, without hover text."""
    x, y = concat_paths(paths).T
    line_style = {"color": colour, **style}
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "hoverinfo": "skip", "line": line_style}


def build_curves_trace(size: int, curves: Sequence[TileCurve], colour: str, **style: Any) -> Trace:
    """Build one line trace with each of `curves` offset to its tile in a `size` × `size` map."""
    paths = [curve.points + compute_tile_origin(size, curve.cell) for curve in curves]
    return build_paths_trace(paths, colour, **style) | {"meta": RESCALED}


def build_tiled_chart(
    som: MapView,
    selected_cell: int | None,
    series: Sequence[PlottedSeries | Trace],
    labelled_curves: Sequence[TileCurve],
    titles: tuple[str, str, str],
) -> Chart:
    """Build a chart of `series` with tile outlines, cell labels and click targets.

    `titles` holds the chart, x-axis and y-axis titles. The `customdata` of a clicked point is its 1-based
    cell number.
    """
    size, (title, x_title, y_title) = som.track_map.size, titles
    backdrops = [
        *_build_outline_traces(som, selected_cell),
        _build_pointer_target_trace(size, labelled_curves),
    ]
    right, top = (size - 1) * TILE_PITCH + 1
    layout = {
        "xaxis": _BLANK_AXIS | {"title": x_title, "range": [-0.02, right + 0.02]},
        "yaxis": _BLANK_AXIS | {"title": y_title, "range": [-0.02, top + 0.02]},
        "annotations": [_build_cell_label(size, cell, len(floods)) for cell, floods in enumerate(som.floods)],
        "hovermode": "closest",
        "hoverdistance": -1,
    }
    credit = format_som_credit(som)
    if size <= _MAX_SIZE_WITH_FLOOD_COUNTS:
        label_caption = tr("Each label gives the cell, and its number of floods in brackets.")
        credit = join_sentences([label_caption, credit])
    figure = build_figure([*series, *backdrops], layout, title, credit, 760, is_tiled=True)
    return Chart(build_table(series), figure)


def format_som_credit(som: MapView) -> str:
    """Return the credit line of a SOM chart: the training settings and the data sources."""
    sources = {
        "tracks": som.training_storms[0].source_label,
        "gauges": translate_name(som.model.site.credit),
    }
    return join_sentences(
        [format_training_summary(som), tr("Tracks: {tracks}. Gauges: {gauges}.", **sources)]
    )


def _build_cell_label(size: int, cell: int, flood_count: int) -> dict[str, Any]:
    """Return the label as an annotation, which is above every trace and is not dimmed by a selection."""
    x, y = compute_tile_origin(size, cell)
    return {
        "x": x,
        "y": y + 1,
        "xanchor": "left",
        "yanchor": "top",
        "text": f"<b>{cell + 1}</b> ({flood_count})"
        if size <= _MAX_SIZE_WITH_FLOOD_COUNTS
        else f"<b>{cell + 1}</b>",
        "showarrow": False,
        "bgcolor": LABEL_BACKGROUND_COLOUR,
        "font": {"size": 11, "color": "white"},
    }


def _build_pointer_target_trace(size: int, labelled_curves: Sequence[TileCurve]) -> Trace:
    """Return transparent markers in each tile and along `labelled_curves`; only markers are clickable."""
    targets = [
        TileCurve(cell, _CLICK_TARGETS, tr("Cell {cell}", cell=cell + 1)) for cell in range(size * size)
    ]
    for curve in (curve for curve in labelled_curves if len(curve.points)):
        points = curve.points[np.isfinite(curve.points[:, 0])]
        sample_indices = (
            np.linspace(0, len(points) - 1, _HOVER_TARGETS_PER_CURVE + 2)[1:-1].round().astype(int)
        )
        targets.append(TileCurve(curve.cell, points[sample_indices], curve.hover_text))
    x, y = (
        np.concatenate([target.points + compute_tile_origin(size, target.cell) for target in targets])
        .round(3)
        .T
    )
    point_counts = [len(target.points) for target in targets]
    return BACKGROUND_TRACE_OPTIONS | {
        "type": "scatter",
        "mode": "markers",
        "x": x,
        "y": y,
        "customdata": np.repeat([target.cell + 1 for target in targets], point_counts)[:, None].tolist(),
        "hovertext": np.repeat([theme.escape_markup(target.hover_text) for target in targets], point_counts),
        "hoverinfo": "text",
        "marker": {"color": "rgba(0,0,0,0)"},
    }


def _build_outline_traces(som: MapView, selected_cell: int | None) -> Iterator[Trace]:
    """Yield the outlines of all tiles, then the highlighted ones of `selected_cell` and the storm's cell."""
    size = som.track_map.size
    outlines = [TileCurve(cell, UNIT_SQUARE) for cell in range(size * size)]
    yield build_curves_trace(size, outlines, theme.FAINT, width=1) | BACKGROUND_TRACE_OPTIONS
    storm_cell = None if som.match is None else som.match.cell
    for cell, name, colour, style in (
        (selected_cell, tr("Selected cell"), theme.FORECAST, {"width": 6}),
        (storm_cell, tr("The storm's cell"), theme.LIMIT, {"width": 2.5, "dash": "dash"}),
    ):
        if cell is not None:
            yield build_curves_trace(size, [outlines[cell]], colour, **style) | {
                "name": name,
                "meta": BACKDROP,
            }
