"""The colour palette (Okabe and Ito's, which is safe for colour blindness) and the common chart layout.

Each colour has one meaning in all charts, and is legible in both the light and the dark theme.
"""

import html
import re
from collections.abc import Callable
from typing import Any
from unicodedata import east_asian_width

import plotly.graph_objects as go

MEASURED = "#7F7F7F"  # observations: best tracks, gauges
FORECAST = "#0072B2"  # the default method
PUBLISHED = "#E69F00"  # a method as published
ANALOG = "#009E73"  # past storms
OFFICIAL = "#CC79A7"  # an agency's forecast, the operators' release, the user's scenario
RAIN = "#56B4E9"
LIMIT = "#D55E00"  # thresholds, and the selected item
FAINT = "#A6A6A6"  # baselines, guide lines, coasts
RESERVOIR = "#A0694B"
WARM, COLD = "#D6404E", "#4393C3"  # El Niño and La Niña

# For ordered values, such as analog counts: a section of viridis.
SEQUENTIAL = ("#9063CD", "#3B6FB6", "#21918C", "#5EC962", "#C9B800")
# The same colours for unordered values, with the most distinct first.
CATEGORICAL = SEQUENTIAL[::2] + SEQUENTIAL[1::2]
# Indexed by intensity class.
INTENSITY = ("#A6A6A6", "#F2CF66", "#F5A142", "#E8603C", "#C93A6E", "#A34FD0")
# Line styles that distinguish series of one colour.
DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")

LATIN_LETTER_WIDTH_EM = 0.52  # The mean width, rounded up. A Chinese character is 1 em wide.
TITLE_FONT_PX, CREDIT_FONT_PX = 15, 11
HEADING_WIDTH_PX = 520  # for a standalone figure: in a notebook, an HTML file or the briefing
TILED_ASPECT_RATIO = 0.78  # height / width; duplicated in pictures.html
LINE_SPACING = 1.3  # Plotly's line height
# From the top of the figure to the title's baseline; the top margin without the credit; a line of the credit.
TITLE_BASELINE_PX, BASE_TOP_MARGIN_PX, CREDIT_LINE_PX = 22, 66, 15
# A line may break after a space or a Chinese character, but not before Chinese closing punctuation.
_WRAP_TOKEN = re.compile(
    r"[（「]*(?:[\u2e80-\u9fff]|[^\s\u2e80-\u9fff（「]+|\s)[，。、；：！？）」]*\s*|[（「]+"
)
_LEGEND_BELOW: dict[str, Any] = {
    "orientation": "h",
    "traceorder": "normal",
    "yref": "container",
    "y": 0,
    "yanchor": "bottom",
    "x": 0,
    "xref": "container",
    "maxheight": 0.6,  # of the chart, so that a phone shows every entry without scrolling
}


def to_rgba(colour: str, opacity: float = 1) -> list[int]:
    """Convert a hex `colour` to pydeck's [red, green, blue, alpha], each from 0 to 255."""
    return [*bytes.fromhex(colour[1:]), round(255 * opacity)]


def to_css_rgba(colour: str, opacity: float) -> str:
    """Convert a hex `colour` and an `opacity` from 0 to 1 to a CSS `rgba()` string for Plotly."""
    red, green, blue, _ = to_rgba(colour)
    return f"rgba({red},{green},{blue},{opacity})"


def escape_markup(text: str) -> str:
    """Escape user-supplied `text` for Plotly's titles, trace names and hover templates."""
    return html.escape(text, quote=False).replace("%{", "%&#123;")


def estimate_width_em(text: str) -> float:
    """Estimate the width of `text` in em, without font metrics."""
    return sum(1 if east_asian_width(character) in "WF" else LATIN_LETTER_WIDTH_EM for character in text)


def wrap_text(
    text: str, max_width_em: float, measure_em: Callable[[str], float] = estimate_width_em
) -> list[str]:
    """Wrap English or Chinese `text` to `max_width_em`. A word is split only if it is wider than a line."""
    lines = [""]
    for token in _WRAP_TOKEN.findall(text):
        for piece in [token] if measure_em(token.rstrip()) <= max_width_em else token:
            if lines[-1] and measure_em((lines[-1] + piece).rstrip()) > max_width_em:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines if line.strip()]


def apply_layout(
    figure: go.Figure, title: str, credit: str, height_px: int = 420, is_tiled: bool = False
) -> go.Figure:
    """Add the title, the data credit and a legend below the plot to `figure`, in place, and return it.

    If `is_tiled`, the plot area has the aspect ratio `TILED_ASPECT_RATIO`, on a page and in print.
    """
    title_lines = wrap_text(title, HEADING_WIDTH_PX / TITLE_FONT_PX)
    credit_lines = wrap_text(credit, HEADING_WIDTH_PX / CREDIT_FONT_PX)
    extra_title_px = round(LINE_SPACING * TITLE_FONT_PX * max(len(title_lines) - 1, 0))
    layout = figure.layout
    # Assignment is four times faster than `update_layout`, and this runs for every chart on every rerun.
    layout.meta = {"title": title, "credit": credit, "tiled": is_tiled}
    layout.title = {
        "text": "<br>".join(map(escape_markup, title_lines)),
        "subtitle": {
            "text": "<br>".join(map(escape_markup, credit_lines)),
            "font": {"size": CREDIT_FONT_PX, "color": MEASURED},
        },
        "font": {"size": TITLE_FONT_PX},
        "x": 0,
        "xref": "container",
        "pad": {"l": 6},
        "y": 1 - TITLE_BASELINE_PX / (height_px + extra_title_px),
        "yanchor": "bottom",  # of its first line
    }
    layout.height = height_px + extra_title_px
    top_margin_px = BASE_TOP_MARGIN_PX + extra_title_px + CREDIT_LINE_PX * len(credit_lines)
    layout.margin = {"l": 10, "r": 10, "t": top_margin_px, "b": 10}
    layout.legend = _LEGEND_BELOW | layout.legend.to_plotly_json()
    return figure
