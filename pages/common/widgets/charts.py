"""Display charts and maps. This code runs on every rerun, so expensive exports are deferred to a click."""

import html
import zlib
from itertools import count
from typing import Any

import plotly.graph_objects as go
import pydeck
import streamlit as st
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from streamlit.errors import StreamlitDuplicateElementKey

from core.language import tr
from core.reporting.charts.chart import Chart
from core.reporting.charts.layout import DetachedFigure, FigureSpec, count_legend_lines, prepare_for_screen
from core.reporting.charts.maps import encode_land_json, with_land_url
from core.reporting.exports.charts import build_file_stem

# The Export button replaces the mode bar's image download.
PLOTLY_CONFIG = {"displaylogo": False, "modeBarButtonsToRemove": ["toImage", "select2d", "lasso2d"]}
# On a narrow screen, pictures.html increases a chart's height in steps of its legend's line count.
LEGEND_LINES_PER_STEP, MAX_LEGEND_STEPS = 3, 5
# A relative URL also works under a base path.
LAND_URL = "land.json"
LAND_MAX_AGE_S = 86_400


class _ValidatedFigure(go.Figure):  # type: ignore[misc]
    """Wraps the `spec` of a figure that is already validated. Streamlit would validate a dictionary again."""

    def __init__(self, spec: FigureSpec) -> None:
        super().__init__()
        self._validated_spec = spec

    def to_dict(self) -> FigureSpec:
        return self._validated_spec


def show_chart(chart: Chart, name: str, **options: Any) -> Any:
    """Draw `chart` with its title, credit and Export button.

    `name` identifies the storm and the content, and is the base name of exported files. `options` are passed
    to `st.plotly_chart`, whose result is returned.
    """
    screen_figure, stem = prepare_for_screen(chart.figure), build_file_stem(name)
    container, key = _create_container(stem, screen_figure)
    with container:
        # The title is HTML, because Plotly's title does not wrap.
        st.html(
            f'<div class="chart-title">{html.escape(screen_figure.title)}</div>'
            f'<div class="chart-credit">{html.escape(screen_figure.credit)}</div>'
        )
        options.setdefault("key", f"plot-{key}")
        event = st.plotly_chart(_ValidatedFigure(screen_figure.spec), config=PLOTLY_CONFIG, **options)
        _show_export_button(chart, stem, key)
    return event


def show_map(deck: pydeck.Deck, key: str, height: int = 420, **options: Any) -> Any:
    """Draw `deck`, whose view persists across reruns. `options` are passed to `st.pydeck_chart`.

    The app must have the route of `build_land_route`, so that the browser fetches the coastline only once.
    """
    return st.pydeck_chart(with_land_url(deck, LAND_URL), key=key, height=height, **options)


def build_land_route() -> Route:
    """Return the route for `st.App` that serves the land polygons at `LAND_URL`, under any base path."""

    def serve_land(_: Request) -> Response:
        headers = {"Cache-Control": f"max-age={LAND_MAX_AGE_S}"}
        return Response(encode_land_json(), headers=headers, media_type="application/json")

    return Route(f"/{{base_path:path}}{LAND_URL}", serve_land)


def _create_container(stem: str, screen_figure: DetachedFigure) -> tuple[Any, str]:
    """Return the chart's container and its key, which is unique even if charts share `stem`.

    pictures.html uses the key as a CSS class.
    """
    steps = min(count_legend_lines(screen_figure.spec) // LEGEND_LINES_PER_STEP, MAX_LEGEND_STEPS)
    style_suffix = f"legend{steps}-tiled" if screen_figure.is_tiled else f"legend{steps}"
    for duplicate_index in count():
        key = f"chart-{zlib.crc32(stem.encode()):x}-{duplicate_index}-{style_suffix}"
        try:
            return st.container(key=key, gap=None), key
        except StreamlitDuplicateElementKey:
            continue
    raise AssertionError


@st.fragment
def _show_export_button(chart: Chart, stem: str, key: str) -> None:
    """Draw the Export button in a fragment, so that opening the dialog does not rerun the page."""
    if st.button(tr("Export"), key=f"export-{key}", type="tertiary", icon=":material/download:"):
        from pages.common.export.dialog import show_export_form

        st.dialog(tr("Export this chart"), width="large")(show_export_form)(chart, stem, key)
