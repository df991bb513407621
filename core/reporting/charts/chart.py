"""Charts whose traces are derived from one tidy table, which is also their CSV export.

A builder states its data once, as the rows of each series (`build_series`). A `plot_*` function names the
columns to draw, and `build_chart` derives both the table and the figure from the results:

    rows = build_series("Inflow", time=time, inflow_cms=inflow_cms)
    build_chart([plot_line(rows, "time", "inflow_cms", colour)], layout, title, credit, time_zone=time_zone)

Traces and shapes are plain dictionaries, which Plotly validates once, when the figure is built.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from ...language import tr
from ...times import UTC_DISPLAY_ZONE, DisplayZone
from . import theme

Trace = dict[str, Any]

# Values of a trace's `meta` that mark it as not derived from the table.
BACKDROP = "backdrop"  # coasts, frames and labels, which are not in the table
RESCALED = "rescaled"  # drawn at transformed coordinates, as in a SOM tile
DEFAULT_HEIGHT_PX = 420


@dataclass(frozen=True, eq=False, repr=False)
class Chart:
    """A Plotly `figure` and the tidy `table` that it draws, which is also its CSV export.

    The `series` column holds the name of each trace, except for backdrops. The other columns are named by
    quantity and unit, as in `inflow_cms`. Times are UTC.
    """

    table: pd.DataFrame
    figure: go.Figure

    def __repr__(self) -> str:
        return f"<Chart {self.figure.layout.title.text}: {len(self.table):,} rows>"


@dataclass(frozen=True, eq=False)
class PlottedSeries:
    """The table `rows` of one series, and the `properties` of its trace, which may be columns of `rows`."""

    rows: pd.DataFrame
    properties: Trace

    @property
    def name(self) -> str:
        """The value of the `series` column, or "" if there are no rows."""
        return str(self.rows["series"].iloc[0]) if len(self.rows) else ""

    def with_properties(self, **properties: Any) -> "PlottedSeries":
        """Return a copy whose trace has `properties` added or replaced."""
        return PlottedSeries(self.rows, self.properties | properties)

    def to_trace(self, time_zone: DisplayZone = UTC_DISPLAY_ZONE) -> Trace:
        """Build the trace, with its name and text columns escaped, and its time columns in `time_zone`."""
        trace = {
            key: _to_display_values(value, time_zone) if isinstance(value, pd.Series) else value
            for key, value in self.properties.items()
        }
        return trace | {"name": theme.escape_markup(self.name)}


def build_series(name: str, /, **columns: Any) -> pd.DataFrame:
    """Return the table rows of the series `name`."""
    return pd.DataFrame({"series": name, **columns})


def concat_series(series_tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate `series_tables` into one table. Columns that a series lacks are NaN."""
    return pd.concat(series_tables, ignore_index=True)


def plot_series(rows: pd.DataFrame, x: str, y: str, **properties: Any) -> PlottedSeries:
    """Plot column `y` of `rows` against column `x`. `properties` are Plotly's; `type` defaults to scatter."""
    return PlottedSeries(rows, {"type": "scatter", "x": rows[x], "y": rows[y], **properties})


def plot_line(rows: pd.DataFrame, x: str, y: str, colour: str, **style: Any) -> PlottedSeries:
    """Plot a line with the line properties `style`. `y` is rounded to 2 decimals, for the hover labels."""
    line = plot_series(rows, x, y, mode="lines", line={"color": colour, **style})
    return line.with_properties(y=line.properties["y"].to_numpy().round(2))


def plot_markers(
    rows: pd.DataFrame, x: str, y: str, colour: str = theme.MEASURED, **marker: Any
) -> PlottedSeries:
    """Plot a marker per row. `marker` overrides the marker properties."""
    return plot_series(rows, x, y, mode="markers", marker={"color": colour, "size": 5, **marker})


def plot_band(
    low_rows: pd.DataFrame, high_rows: pd.DataFrame, x: str, y: str, opacity: float = 0.24
) -> list[PlottedSeries]:
    """Shade the area between `low_rows` and `high_rows`. The legend entry has the name of `high_rows`."""
    low, high = (plot_line(rows, x, y, theme.FORECAST, width=0) for rows in (low_rows, high_rows))
    return [
        low.with_properties(showlegend=False),
        high.with_properties(fill="tonexty", fillcolor=theme.to_css_rgba(theme.FORECAST, opacity)),
    ]


def plot_grid(rows: pd.DataFrame, x: str, y: str, z: str, x_count: int, **properties: Any) -> PlottedSeries:
    """Plot column `z` as a heat map. `rows` is a row-major grid with `x_count` values of `x` for each `y`."""
    grid = {
        "x": rows[x].iloc[:x_count],
        "y": rows[y].iloc[::x_count],
        "z": rows[z].to_numpy().reshape(-1, x_count),
    }
    return PlottedSeries(rows, {"type": "heatmap", **grid, **properties})


def build_chart(
    series: Sequence[PlottedSeries | Trace],
    layout: dict[str, Any],
    title: str,
    credit: str,
    height_px: int = DEFAULT_HEIGHT_PX,
    time_zone: DisplayZone = UTC_DISPLAY_ZONE,
) -> Chart:
    """Build the table and the figure of `series`, in that order. A plain `Trace` is a backdrop."""
    return Chart(build_table(series), build_figure(series, layout, title, credit, height_px, time_zone))


def build_table(series: Iterable[PlottedSeries | Trace]) -> pd.DataFrame:
    """Build only the table of `build_chart`, for a builder that rounds it or takes axis ranges from it."""
    return concat_series(item.rows for item in series if isinstance(item, PlottedSeries))


def build_figure(
    series: Iterable[PlottedSeries | Trace],
    layout: dict[str, Any],
    title: str,
    credit: str,
    height_px: int = DEFAULT_HEIGHT_PX,
    time_zone: DisplayZone = UTC_DISPLAY_ZONE,
    is_tiled: bool = False,
) -> go.Figure:
    """Build only the figure of `build_chart`. `is_tiled` is passed to `theme.apply_layout`."""
    traces = [item.to_trace(time_zone) if isinstance(item, PlottedSeries) else item for item in series]
    return theme.apply_layout(go.Figure(traces, layout), title, credit, height_px, is_tiled)


def build_time_axis(time_zone: DisplayZone) -> dict[str, Any]:
    """Build the layout of a time axis, titled with `time_zone` and with localised date formats."""
    return {"title": time_zone.name, "hoverformat": tr("%e %b %H:%M"), "tickformat": tr("%e %b<br>%H:%M")}


def build_time_marker(time_zone: DisplayZone, at: np.datetime64, name: str) -> dict[str, Any]:
    """Build a labelled vertical line at the UTC time `at`, on an axis in `time_zone`."""
    x = str(time_zone.to_local_times(np.array([at]))[0])
    coordinates = {"x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper"}
    label = {"text": name, "textposition": "end", "textangle": 0, "yanchor": "bottom", "xanchor": "left"}
    return {
        "type": "line",
        **coordinates,
        "line": _build_guide_style(theme.FAINT),
        "label": label | {"font": {"size": 11}},
    }


def build_threshold_line(y: float, name: str, yref: str = "y") -> dict[str, Any]:
    """Build a labelled horizontal line at `y` on the axis `yref`."""
    coordinates = {"x0": 0, "x1": 1, "xref": "paper", "y0": y, "y1": y, "yref": yref}
    label = {
        "text": name,
        "textposition": "end",
        "yanchor": "bottom",
        "font": {"size": 11, "color": theme.LIMIT},
    }
    return {"type": "line", **coordinates, "line": _build_guide_style(theme.LIMIT), "label": label}


def _to_display_values(column: pd.Series, time_zone: DisplayZone) -> Any:
    values = column.to_numpy()
    if values.dtype.kind == "M":
        return time_zone.to_local_times(values)
    if values.dtype.kind == "O":
        return [theme.escape_markup(value) if isinstance(value, str) else value for value in values]
    return values


def _build_guide_style(colour: str) -> dict[str, Any]:
    return {"color": colour, "width": 1, "dash": "dash"}
