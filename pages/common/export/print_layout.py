"""Lay out a figure for a journal page.

The layout uses units in which all text is `TEXT_PX` high, and is then scaled to the requested size. Lines,
markers and margins therefore stay proportional to the text.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from core.errors import InputError
from core.language import Message
from core.reporting.charts import theme
from core.reporting.charts.layout import (
    LEGEND_SYMBOL_PX,
    FigureSpec,
    count_legend_lines,
    detach_heading,
    get_axes,
    wrap_labels,
)
from pages.common.export.typefaces import TYPEFACES, Typeface

MM_PER_INCH, PT_PER_INCH = 25.4, 72
TEXT_PX = 12
PADDING_PX = 4
LABEL_MARGIN_PX = 26  # above the plot, for the names of panels and of guide lines
LEGEND_LINE_PX = 19
DEFAULT_LEGEND_ROW_COUNT = 2  # Each further row adds `LEGEND_LINE_PX` to the figure's height.
AXIS_MARGIN_PX = 50  # tick labels and axis title
TEXT_COLOUR, CREDIT_COLOUR = "#000000", "#555555"

JOURNAL_WIDTHS_MM = {
    89: Message("Nature journals, one column"),
    183: Message("Nature journals, two columns"),
    90: Message("Elsevier journals, one column"),
    140: Message("Elsevier journals, one and a half columns"),
    190: Message("Elsevier journals, two columns"),
    160: Message("A4 report, between 25 mm margins"),
}
SIDE_RANGE_MM = (40, 400)
FONT_RANGE_PT = (5, 24)
DPI_OPTIONS = (300, 600, 1200)
MIN_WIDTH_EM = 18  # below this, the axes leave no room for the plot

Window = tuple[datetime, datetime] | tuple[float, float]

_AXIS = {
    "automargin": True,
    "showline": True,
    "linecolor": TEXT_COLOUR,
    "ticks": "outside",
    "zeroline": False,
}
_TEMPLATE = {
    "layout": {
        "colorway": theme.CATEGORICAL,
        "xaxis": _AXIS | {"showgrid": False, "gridcolor": "#E8E8E8", "title": {"standoff": 6}},
        "yaxis": _AXIS | {"gridcolor": "#E8E8E8", "title": {"standoff": 6}},
    }
}


@dataclass(frozen=True)
class PrintSettings:
    """The size and typography of a figure for print. Invalid values raise `InputError`.

    Without `height_mm`, the plot has the same height in lines of text as on screen. `window` is the range of
    the x axis.
    """

    width_mm: float = 183
    height_mm: float | None = None
    font_pt: float = 8
    typeface: str = "sans"
    with_title: bool = True
    window: Window | None = None

    def __post_init__(self) -> None:
        minimum, maximum = SIDE_RANGE_MM
        if not all(
            minimum <= side <= maximum for side in (self.width_mm, self.height_mm) if side is not None
        ):
            raise InputError(
                "The width and the height must be from {minimum} to {maximum} mm.",
                minimum=minimum,
                maximum=maximum,
            )
        minimum, maximum = FONT_RANGE_PT
        if not minimum <= self.font_pt <= maximum:
            raise InputError(
                "The font size must be from {minimum} to {maximum} pt.", minimum=minimum, maximum=maximum
            )
        if self.width_mm / self.mm_per_px < MIN_WIDTH_EM * TEXT_PX:
            raise InputError(
                "Text of {size:g} pt leaves no room for the chart in {width:g} mm. "
                "Choose a smaller font or a wider figure.",
                size=self.font_pt,
                width=self.width_mm,
            )
        if self.window is not None and self.window[0] == self.window[1]:
            raise InputError("The window starts and ends at the same point. Move one of its ends.")

    @property
    def mm_per_px(self) -> float:
        """The scale at which text of `TEXT_PX` prints at `font_pt`."""
        return self.font_pt * MM_PER_INCH / PT_PER_INCH / TEXT_PX


@dataclass(frozen=True)
class PrintLayout:
    """A Plotly `spec` with its physical size. `windowed_axes` are the axes whose range the settings fix."""

    spec: FigureSpec
    width_mm: float
    height_mm: float
    mm_per_px: float
    typeface: Typeface
    windowed_axes: tuple[str, ...]


def build_print_layout(figure: go.Figure, settings: PrintSettings) -> PrintLayout:
    """Return the layout of `figure` for `settings`. Raises `InputError` if the height is too small."""
    typeface, width_px = TYPEFACES[settings.typeface], settings.width_mm / settings.mm_per_px
    plot = detach_heading(figure, LABEL_MARGIN_PX)
    spec = _normalize_fonts({"data": plot.spec["data"], "layout": plot.spec["layout"]})
    layout = spec["layout"]
    _remove_interactive_controls(spec)
    wrap_labels(spec, (width_px - 2 * LEGEND_SYMBOL_PX) / TEXT_PX, typeface.measure_width_em)

    heading = (
        _format_heading_lines(plot.title, plot.credit, width_px, typeface) if settings.with_title else []
    )
    heading_px = round(len(heading) * TEXT_PX * theme.LINE_SPACING)
    plot_px = theme.TILED_ASPECT_RATIO * width_px + 2 * AXIS_MARGIN_PX if plot.is_tiled else layout["height"]
    legend_px = LEGEND_LINE_PX * max(
        _count_legend_rows(spec, width_px, typeface) - DEFAULT_LEGEND_ROW_COUNT, 0
    )
    height_mm = settings.height_mm or round((heading_px + plot_px + legend_px) * settings.mm_per_px)
    height_px = height_mm / settings.mm_per_px
    if height_px < heading_px + legend_px + 3 * AXIS_MARGIN_PX:
        raise InputError(
            "A height of {height:g} mm leaves no room for the chart. "
            "Choose a taller figure or a smaller font, or leave out the title.",
            height=height_mm,
        )

    font = {"family": typeface.css_family, "size": TEXT_PX, "color": TEXT_COLOUR}
    layout["margin"]["t"] += heading_px
    layout |= {"width": width_px, "height": height_px, "template": _TEMPLATE, "font": font}
    layout |= {"paper_bgcolor": "white", "plot_bgcolor": "white"}
    if heading:
        title_position = {
            "x": PADDING_PX / width_px,
            "y": 1 - (PADDING_PX + TEXT_PX) / height_px,
            "yanchor": "bottom",
        }
        layout["title"] = title_position | {"text": "<br>".join(heading), "font": font}

    windowed_axes = () if settings.window is None else tuple(_get_x_extents(figure))
    for name in windowed_axes:
        layout.setdefault(name, {}).update(range=list(settings.window or ()), autorange=False)
    return PrintLayout(spec, settings.width_mm, height_mm, settings.mm_per_px, typeface, windowed_axes)


def get_full_window(figure: go.Figure) -> Window | None:
    """Return the x range of the data, in the chart's time zone; None for maps and non-temporal bar charts."""
    ends = [end for extent in _get_x_extents(figure).values() for end in extent]
    return (min(ends), max(ends)) if len(set(ends)) > 1 else None


def _format_heading_lines(title: str, credit: str, width_px: float, typeface: Typeface) -> list[str]:
    """Return `title` and `credit` as lines of Plotly markup, wrapped to `width_px`."""
    max_width_em = (width_px - 3 * PADDING_PX) / TEXT_PX
    return [
        f'<span style="color:{colour}">{theme.escape_markup(line)}</span>'
        for text, colour in ((title, TEXT_COLOUR), (credit, CREDIT_COLOUR))
        for line in theme.wrap_text(text, max_width_em, typeface.measure_width_em)
    ]


def _get_x_extents(figure: go.Figure) -> dict[str, list[Any]]:
    """Return the limits of the traces by x axis: the time axes if any, or else the linear numeric axes."""
    layout = figure.layout.to_plotly_json()
    times: dict[str, list[Any]] = {}
    numbers: dict[str, list[Any]] = {}
    for trace in figure.data:
        if trace.type not in ("scatter", "scattergl", "bar") or trace.x is None:
            continue
        name = (trace.xaxis or "x").replace("x", "xaxis")
        values = pd.Series(np.asarray(trace.x)).infer_objects().dropna()
        if values.empty:
            continue
        if pd.api.types.is_datetime64_any_dtype(values):
            times.setdefault(name, []).extend(end.to_pydatetime() for end in (values.min(), values.max()))
        elif pd.api.types.is_numeric_dtype(values) and trace.type != "bar":
            numbers.setdefault(name, []).extend((float(values.min()), float(values.max())))
    axes = get_axes({"layout": layout}, "xy").values()
    is_linear = not any(axis.get("scaleanchor") or axis.get("fixedrange") for axis in axes) and all(
        layout.get(name, {}).get("type", "linear") == "linear" for name in numbers
    )
    return times or (numbers if is_linear else {})


def _remove_interactive_controls(spec: FigureSpec) -> None:
    layout = spec["layout"]
    if layout.pop("sliders", []) + layout.pop("updatemenus", []):
        layout["height"] -= layout["margin"].pop("b", 0)
        layout["margin"]["b"] = PADDING_PX
    for trace in spec["data"]:
        if trace.get("type") == "scattergl":  # WebGL traces export as bitmaps.
            trace["type"] = "scatter"


def _normalize_fonts(node: Any) -> Any:
    """Return a copy of `node` without per-element font sizes, font families or bold tags."""
    if isinstance(node, list):
        return [_normalize_fonts(child) for child in node]
    if isinstance(node, dict):
        copy = {key: _normalize_fonts(value) for key, value in node.items()}
        if isinstance(copy.get("title"), dict):
            copy["title"].setdefault("font", {})["size"] = TEXT_PX  # Plotly would make it a fifth larger
        for key in (key for key in copy if key.endswith("font")):
            copy[key] = {"color": copy[key]["color"]} if "color" in copy[key] else {}
        return copy
    return node.replace("<b>", "").replace("</b>", "") if isinstance(node, str) else node


def _count_legend_rows(spec: FigureSpec, width_px: float, typeface: Typeface) -> int:
    """Estimate the legend's row count. Plotly makes every column as wide as the widest entry."""
    names = [trace.get("name", "") for trace in spec["data"] if trace.get("showlegend", True)]
    widest_em = max(
        (typeface.measure_width_em(line) for name in names for line in name.split("<br>")), default=0
    )
    column_count = max(width_px // (widest_em * TEXT_PX + LEGEND_SYMBOL_PX), 1)
    return int(np.ceil(count_legend_lines(spec) / column_count))
