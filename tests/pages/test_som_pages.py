"""The SOM page and the inflow paper's page."""

import numpy as np
import pytest

from tests.pages.support import get_scenario

pytestmark = pytest.mark.slow


def test_custom_som_does_not_change_inflow_forecast(open_page):
    query_params = {"method": "fcc-mean-3", "view": "quality"}
    before = get_scenario(open_page("som", **query_params)).inflow().inflow_cms
    page = open_page("som", **query_params, seed="3", epochs="2", training_storms="floods")
    assert "changes no forecast" in page.info[0].value
    np.testing.assert_array_equal(get_scenario(page).but().inflow().inflow_cms, before)


@pytest.mark.parametrize("view", ["weights", "fccs", "classes", "vector"])
def test_custom_som_renders_every_view(open_page, view):
    page = open_page("som", view=view, size="7", epochs="1")
    assert page.get("plotly_chart") and not page.error


def test_small_training_set_shows_error_and_preserves_controls(open_page):
    page = open_page("som", training_storms="floods", training_seasons="2020|2021")
    assert "for 16 cells" in page.error[0].value
    assert page.slider(key="training_seasons").value == (2020, 2021)


@pytest.mark.parametrize(
    "query_params",
    [
        {},
        *({"view": "maps", "figure": figure, "floods_only": "true"} for figure in "1236"),
        *({"view": "storms", "test_storm": storm} for storm in ("fitow", "lekima", "aere")),
    ],
)
def test_inflow_study_page_renders_without_records(open_page, no_records, query_params):
    page = open_page("inflow_study", **query_params)
    assert page.get("plotly_chart") and not page.error
