"""Check the data table of every chart on every tab of every page, with the method expander open."""

import pytest

from app import PAGES
from core.io.gauges.reader import GAUGE_TEMPLATE
from core.workspace.exercise import generate_case_code
from pages.common.widgets import charts
from tests.charts import assert_table_matches_traces

pytestmark = pytest.mark.slow

# These pages draw no chart until the user acts, and each has its own test.
SCRIPTS_WITHOUT_INITIAL_CHARTS = {"watch", "exercise", "data", "own_reservoir"}
SCRIPTS = [
    page.script
    for pages in PAGES.values()
    for page in pages
    if page.script not in SCRIPTS_WITHOUT_INITIAL_CHARTS
]
NON_DEFAULT_PARAMS = {
    "storm": "Megi 2016",
    "mode": "forecast",
    "reveal": "true",
    "north": "50",
    "threshold2": "3000",
    "schedule": "2016-09-26T00:00_400",
    "beside": "fcc-best-3",
}
TAB_KEYS = {"storm": "storm_tab", "skill": "subject"}


@pytest.fixture
def displayed_charts(no_records, monkeypatch):
    """Return a list to which each chart is appended when a page displays it."""
    displayed = []
    monkeypatch.setattr(charts, "_show_export_button", lambda chart, *_: displayed.append(chart))
    return displayed


def visit_tabs(page, script):
    for index in range(max(len(page.main.tabs), 1)):
        page.session_state["how_it_works"] = index == 0
        if index:
            tab_key = TAB_KEYS.get(script, "view")
            page.session_state[f"view/{script}"] |= {tab_key: page.main.tabs[index].label}
        assert not page.run().exception


def assert_charts_match_tables(displayed_charts, *expected_series):
    assert displayed_charts
    for chart in displayed_charts:
        assert_table_matches_traces(chart)
    assert set(expected_series) <= {name for chart in displayed_charts for name in chart.table["series"]}


@pytest.mark.parametrize("script", SCRIPTS)
def test_chart_tables_contain_every_plotted_series(open_page, displayed_charts, script):
    visit_tabs(open_page(script, **NON_DEFAULT_PARAMS), script)
    assert_charts_match_tables(displayed_charts)


def test_recorded_watch_chart_tables_contain_every_plotted_series(open_page, displayed_charts):
    page = open_page("watch")
    next(button for button in page.button if "recorded watch" in button.label).click().run()
    page.session_state["view/watch"] |= {"view": "log"}
    next(field for field in page.run().text_input if field.label.startswith("Release")).set_value("400").run()
    next(button for button in page.button if button.label == "Add to the log").click().run()
    page.session_state["view/watch"] |= {"view": "review"}
    assert not page.run().exception
    assert_charts_match_tables(displayed_charts, "Newest forecast", "Decided release")


def test_exercise_chart_tables_contain_every_plotted_series(open_page, displayed_charts):
    open_page("exercise", case=generate_case_code("Soudelor 2015"))
    assert_charts_match_tables(displayed_charts, "Predicted inflow", "Forecast track")


def test_gauge_file_chart_table_contains_every_plotted_series(open_page, displayed_charts):
    page = open_page("own_reservoir")
    uploader = next(
        uploader for uploader in page.file_uploader if uploader.label == "Rain and inflow records"
    )
    uploader.set_value([("gauge.csv", GAUGE_TEMPLATE.encode(), "text/csv")]).run()
    file_selector = next(selector for selector in page.selectbox if selector.options == ["gauge.csv"])
    assert not file_selector.select_index(0).run().exception
    assert_charts_match_tables(displayed_charts, "Rain")


def test_data_page_has_no_chart(open_page, displayed_charts):
    page = open_page("data")
    visit_tabs(page, "data")
    assert not displayed_charts
    assert not page.get("plotly_chart")
