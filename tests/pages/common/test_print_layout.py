from datetime import datetime

import numpy as np
import plotly.graph_objects as go
import pytest

from core.errors import InputError
from core.reporting.charts import theme
from core.reporting.charts.layout import prepare_for_screen
from pages.common.export.print_files import PrintedFigure, build_printed_figure
from pages.common.export.print_layout import PrintSettings, build_print_layout, get_full_window

TIME = np.datetime64("2015-08-06T00", "s") + np.arange(49).astype("timedelta64[h]")


@pytest.fixture
def figure():
    traces = [
        go.Scatter(x=TIME, y=np.arange(49), name="Flow"),
        go.Scatter(x=[120, 125], y=[1, 2], xaxis="x2"),
    ]
    return theme.apply_layout(go.Figure(traces), "A <b> title", "A credit")


def test_screen_and_print_layouts_do_not_mutate_figure(figure):
    before = figure.to_json()
    assert prepare_for_screen(figure).title == "A <b> title"
    assert "A &lt;b&gt; title" in build_print_layout(figure, PrintSettings()).spec["layout"]["title"]["text"]
    assert figure.to_json() == before


def test_print_window_changes_only_the_time_axis(figure):
    assert get_full_window(figure) == (datetime(2015, 8, 6), datetime(2015, 8, 8))
    window = (datetime(2015, 8, 7), datetime(2015, 8, 8))
    layout = build_print_layout(figure, PrintSettings(window=window)).spec["layout"]
    assert tuple(layout["xaxis"]["range"]) == window
    assert "range" not in layout.get("xaxis2", {})


def test_window_is_defined_for_hour_axis_but_not_for_map():
    hours = go.Figure(go.Scatter(x=[-48, 48], y=[1, 2]))
    assert get_full_window(hours) == (-48, 48)
    assert get_full_window(hours.update_yaxes(scaleanchor="x")) is None


@pytest.mark.parametrize(
    "settings",
    [{"width_mm": 5000}, {"font_pt": 1}, {"width_mm": 40, "font_pt": 20}, {"height_mm": 40, "font_pt": 12}],
)
def test_print_layout_rejects_invalid_sizes(figure, settings):
    with pytest.raises(InputError):
        build_print_layout(figure, PrintSettings(**settings))


def test_png_export_rejects_excessive_pixel_count():
    with pytest.raises(InputError, match="million pixels"):
        PrintedFigure("", 400, 400).to_png(1200)


@pytest.mark.parametrize("svg_content", ['<image href="picture.png"/>', "<script/>", "<g>"])
def test_print_export_rejects_unsafe_or_malformed_svg(figure, svg_content):
    with pytest.raises(InputError, match="did not draw"):
        build_printed_figure(
            f'<svg xmlns="http://www.w3.org/2000/svg">{svg_content}</svg>',
            build_print_layout(figure, PrintSettings()),
            "",
        )
