"""The dialog that a chart's Export button opens, with downloads of its data and of a figure for print."""

import hashlib
import json
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import plotly.graph_objects as go
import plotly.io
import streamlit as st

from core.errors import InputError
from core.language import tr
from core.reporting.charts.chart import Chart
from core.reporting.exports.charts import render_chart_html
from pages.common.export.print_files import PrintedFigure, build_printed_figure
from pages.common.export.print_layout import (
    DPI_OPTIONS,
    FONT_RANGE_PT,
    JOURNAL_WIDTHS_MM,
    SIDE_RANGE_MM,
    PrintLayout,
    PrintSettings,
    Window,
    build_print_layout,
    get_full_window,
)
from pages.common.export.typefaces import TYPEFACES
from pages.common.widgets.files import show_csv_button, show_download_button
from pages.common.widgets.text import escape_markdown

CUSTOM_WIDTH = 0
DEFAULT_CUSTOM_WIDTH_MM = 120.0
# A numeric range slider has steps of 1, or `SLIDER_STEP_COUNT` steps if its span is shorter than this.
MIN_SPAN_FOR_UNIT_STEP, SLIDER_STEP_COUNT = 20, 100
_DRAWING_SCRIPT = (Path(__file__).parent / "print_drawing.js").read_text("utf-8")


def show_export_form(chart: Chart, stem: str, chart_key: str) -> None:
    """Draw the export controls and the preview of `chart`.

    `stem` is the base name of the files, and `chart_key` is the key of the chart's container on the page.
    """
    controls, preview = st.columns([2, 3], gap="medium")
    with controls:
        st.markdown(tr("**Data**"))
        with st.container(horizontal=True):
            show_csv_button("CSV", f"{stem} data", lambda: chart.table)
            show_download_button("HTML", f"{stem}.html", lambda: render_chart_html(chart.figure))
        st.markdown(tr("**Figure for print**"))
    try:
        with controls:
            settings, dpi = _show_print_settings(chart.figure, chart_key)
        with preview:
            printed_figure = _render_in_browser(build_print_layout(chart.figure, settings), chart_key)
            if printed_figure is not None:
                _show_downloads(printed_figure, f"{stem}-{settings.width_mm:g}mm", settings.font_pt, dpi)
    except InputError as error:
        preview.error(escape_markdown(str(error)))


def _show_print_settings(figure: go.Figure, chart_key: str) -> tuple[PrintSettings, int]:
    """Draw the print controls, and return the settings and the resolution in dpi.

    The values persist from one chart to the next, so that the figures of a paper match.
    """

    def build_widget_arguments(name: str) -> dict[str, Any]:
        return {"key": f"print_{name}", "persist_state": "session"}

    defaults = PrintSettings()
    widths = [*JOURNAL_WIDTHS_MM, CUSTOM_WIDTH]
    width_mm: float = st.selectbox(
        tr("Width"),
        widths,
        widths.index(int(defaults.width_mm)),
        format_func=_format_width,
        **build_widget_arguments("journal"),
    )
    minimum, maximum = map(float, SIDE_RANGE_MM)
    with st.container(horizontal=True):
        if width_mm == CUSTOM_WIDTH:
            width_mm = st.number_input(
                tr("Width, mm"),
                minimum,
                maximum,
                DEFAULT_CUSTOM_WIDTH_MM,
                1.0,
                "%g",
                **build_widget_arguments("width"),
            )
        height_mm = st.number_input(
            tr("Height, mm"),
            minimum,
            maximum,
            None,
            1.0,
            "%g",
            placeholder=tr("Automatic"),
            **build_widget_arguments("height"),
        )
        minimum, maximum = map(float, FONT_RANGE_PT)
        font_pt = st.number_input(
            tr("Font size, pt"),
            minimum,
            maximum,
            float(defaults.font_pt),
            0.5,
            "%g",
            **build_widget_arguments("font"),
        )
    with st.container(horizontal=True):
        typeface = st.selectbox(
            tr("Typeface"),
            list(TYPEFACES),
            format_func=lambda key: str(TYPEFACES[key].title),
            **build_widget_arguments("face"),
        )
        dpi = st.selectbox(tr("PNG resolution, dpi"), DPI_OPTIONS, **build_widget_arguments("dpi"))
    window = _show_window_slider(figure, chart_key)
    with_title = st.toggle(tr("Title and credit"), True, **build_widget_arguments("title"))
    return PrintSettings(width_mm, height_mm, font_pt, typeface, with_title, window), dpi


def _format_width(width_mm: int) -> str:
    if width_mm == CUSTOM_WIDTH:
        return tr("Custom width")
    return tr("{width} mm: {journal}", width=width_mm, journal=JOURNAL_WIDTHS_MM[width_mm])


def _show_window_slider(figure: go.Figure, chart_key: str) -> Window | None:
    full_window: Any = get_full_window(figure)
    if full_window is None:
        return None
    key = f"print_window_{chart_key}_{full_window}"
    if isinstance(full_window[0], datetime):
        hourly_options: dict[str, Any] = {"step": timedelta(hours=1), "format": "YYYY-MM-DD HH:mm"}
        window = st.slider(
            tr("Time window"), full_window[0], full_window[1], full_window, key=key, **hourly_options
        )
    else:
        span = full_window[1] - full_window[0]
        step = 1.0 if span >= MIN_SPAN_FOR_UNIT_STEP else span / SLIDER_STEP_COUNT
        window = st.slider(
            tr("Range of the horizontal axis"),
            full_window[0],
            full_window[1],
            full_window,
            step,
            "%g",
            key=key,
        )
    return None if window == full_window else window


def _render_in_browser(layout: PrintLayout, chart_key: str) -> PrintedFigure | None:
    """Send `layout` to the browser for rendering. Returns None until the response to this request arrives."""
    spec = plotly.io.to_json(layout.spec, validate=False)
    font_url = layout.typeface.build_data_url(json.dumps(json.loads(spec), ensure_ascii=False))
    request_id = hashlib.sha256(f"{chart_key}{spec}".encode()).hexdigest()
    component = st.components.v2.component("print_drawing", js=_DRAWING_SCRIPT)
    render_options = {
        "family": layout.typeface.family,
        "chartKey": chart_key,
        "windowedAxes": layout.windowed_axes,
    }
    response = component(
        key="print_drawing",
        data={"requestId": request_id, "spec": spec, "fontUrl": font_url, **render_options},
        on_rendered_change=lambda: None,
    ).get("rendered")
    if not response or response["requestId"] != request_id:
        st.caption(tr("Drawing the figure…"))
        return None
    return build_printed_figure(response["svg"], layout, font_url)


def _show_downloads(printed_figure: PrintedFigure, stem: str, font_pt: float, dpi: int) -> None:
    buttons = st.container(horizontal=True)
    st.caption(
        tr(
            "{width:g} × {height:g} mm, with text of {size:g} pt. "
            "A zoom, and series that you hid on the page, carry over.",
            width=printed_figure.width_mm,
            height=printed_figure.height_mm,
            size=font_pt,
        )
    )
    st.image(printed_figure.svg)
    with buttons:
        show_download_button("PDF", f"{stem}.pdf", printed_figure.to_pdf)
        show_download_button("SVG", f"{stem}.svg", lambda: printed_figure.svg)
        printed_figure.check_dpi(dpi)
        show_download_button("PNG", f"{stem}-{dpi}dpi.png", lambda: printed_figure.to_png(dpi))
