"""Separate a figure from its heading, and wrap its labels for a narrow screen.

Plotly never wraps text. These functions operate on the figure's dictionary, which avoids Plotly's validation.
"""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

from . import theme

FigureSpec = dict[str, Any]  # the result of `Figure.to_dict`

TOOLBAR_PX = 30
# Gap between the tick labels and the axis title. Streamlit's default is too wide for a phone.
STANDOFF_PX = 13
PLOTLY_HEIGHT_PX = 450
PLOTLY_TOP_PX = 100
# On a 390 px screen: the chart width, the legend font size, and the width of a legend symbol.
PHONE_CHART_WIDTH_PX, LEGEND_FONT_PX, LEGEND_SYMBOL_PX = 340, 12, 45


@dataclass(frozen=True)
class DetachedFigure:
    """A figure's `spec` without its heading, and its `title` and `credit` as plain text.

    `is_tiled` is the argument of `theme.apply_layout`.
    """

    spec: FigureSpec
    title: str
    credit: str
    is_tiled: bool


def detach_heading(figure: go.Figure, top_px: int) -> DetachedFigure:
    """Remove the heading from a copy of `figure`, and set the top margin to `top_px`.

    The height of the plot area is preserved.
    """
    spec = figure.to_dict()
    layout = spec["layout"]
    title_markup = layout.pop("title", {}).get("text", "")
    meta = layout.get("meta") or {}
    margin = layout.setdefault("margin", {})
    layout["height"] = layout.get("height", PLOTLY_HEIGHT_PX) - margin.get("t", PLOTLY_TOP_PX) + top_px
    margin["t"] = top_px
    return DetachedFigure(
        spec, meta.get("title", strip_markup(title_markup)), meta.get("credit", ""), meta.get("tiled", False)
    )


def prepare_for_screen(figure: go.Figure) -> DetachedFigure:
    """Detach the heading, reserve a margin for the toolbar, and wrap labels to the width of a phone."""
    detached = detach_heading(figure, TOOLBAR_PX)
    wrap_labels(detached.spec, (PHONE_CHART_WIDTH_PX - LEGEND_SYMBOL_PX) / LEGEND_FONT_PX)
    for axis in get_axes(detached.spec, "xy").values():
        axis.get("title", {}).setdefault("standoff", STANDOFF_PX)
    return detached


def wrap_labels(
    spec: FigureSpec, max_width_em: float, measure_em: Callable[[str], float] = theme.estimate_width_em
) -> None:
    """Wrap the legend entries and axis titles of `spec` to `max_width_em`, in place. Markup is skipped."""
    titles = [axis["title"] for axis in get_axes(spec, "xy").values() if "title" in axis]
    for element, key in [
        *((trace, "name") for trace in spec["data"]),
        *((title, "text") for title in titles),
    ]:
        text = element.get(key) or ""
        if "<" not in text and measure_em(text) > max_width_em:
            element[key] = "<br>".join(
                map(theme.escape_markup, theme.wrap_text(html.unescape(text), max_width_em, measure_em))
            )


def count_legend_lines(spec: FigureSpec) -> int:
    """Count the text lines of the legend when its entries are stacked vertically."""
    legend_traces = [trace for trace in spec["data"] if trace.get("showlegend", True) and trace.get("name")]
    if not spec["layout"].get("showlegend", len(legend_traces) > 1):
        return 0
    return sum(1 + trace["name"].count("<br>") for trace in legend_traces)


def get_axes(spec: FigureSpec, axis_letters: str) -> dict[str, dict[str, Any]]:
    """Return the axes of `spec` in `axis_letters` (such as "xy"), by layout key (such as "xaxis2")."""
    return {
        name: axis for name, axis in spec["layout"].items() if re.fullmatch(rf"[{axis_letters}]axis\d*", name)
    }


def strip_markup(text: str) -> str:
    """Convert Plotly's HTML markup to plain text."""
    return html.unescape(re.sub(r"<[^>]*>", "", text.replace("<br>", " ")))
