"""The agency selector and the Analogs page."""

import pytest

from pages.common.state import session, storms
from pages.common.widgets.sidebar import show_agency_selector
from tests.pages.support import get_scenario, open_function, run_page
from tests.track_forecast.synthetic_tracks import (
    make_bulletin,
    make_storm_with_bulletins,
    make_straight_track,
)


def open_agency_selector(*bulletins):
    def select_storm():
        storms.select_track(make_storm_with_bulletins(*bulletins))
        session.update_settings(mode="forecast", at=None)

    page = open_function(select_storm)
    page.session_state["function"] = show_agency_selector
    return run_page(page)


def test_agency_selector_requires_two_agencies_and_updates_scenario():
    assert not open_agency_selector(make_bulletin("CWA")).selectbox
    page = open_agency_selector(make_bulletin("CWA"), make_bulletin("JMA"))
    for selected, expected_agency in (("JMA", "JMA"), ("", None)):
        page.selectbox[0].set_value(selected).run()
        assert get_scenario(page).agency == expected_agency


@pytest.mark.slow
@pytest.mark.parametrize("view", ["floods", "rain", "warping"])
@pytest.mark.parametrize("search", ["ahead", "paper"])
def test_analogs_page_draws_chart_in_every_tab(open_page, search, view):
    page = open_page("analogs", search=search, view=view, by_strength="true")
    assert page.get("plotly_chart") and len(page.dataframe[0].value) == 10


def test_single_fix_track_supports_default_search_but_not_ahead(open_page):
    page = open_page("analogs", make_straight_track([0]))
    assert page.dataframe
    page.button_group("analog_method").set_value("ahead").run()
    assert not page.exception and "only one fix" in page.markdown[0].value
