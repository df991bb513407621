"""Uploading CWA's rain grids on the Inflow page."""

import pytest

from pages.common.state import gauge_uploads, link
from pages.common.state.gauge_uploads import RAIN_UPLOAD_KEY
from tests.io.rain_grids.files import build_rain_grid_issue
from tests.pages.support import BrowserTab, upload_gauge_file, upload_track_file
from tests.workspace.inputs import LAST_FIX, TRACK_FILE, build_rain_csv

pytestmark = pytest.mark.slow


def upload_rain_files(files):
    for name, data in files.items():
        upload_gauge_file(RAIN_UPLOAD_KEY, *gauge_uploads.bundle_rain_grids(name, data))


def get_total_mm(tab):
    return tab.state.scenario.hydrologic_inputs.rain_forecast.sum().item()


def test_successive_grids_form_one_upload_that_a_link_restores():
    tab = BrowserTab()
    tab.call(upload_track_file, TRACK_FILE.name, TRACK_FILE.read_bytes())
    tab.call(upload_rain_files, build_rain_grid_issue(LAST_FIX, [6, 60, 120]))
    assert get_total_mm(tab) == pytest.approx(186)
    grids_link = tab.copy_link()

    for first_total_mm in (12, 6):  # A corrected grid wins, also if it repeats an earlier one.
        tab.call(upload_rain_files, build_rain_grid_issue(LAST_FIX, [first_total_mm]))
        assert get_total_mm(tab) == pytest.approx(180 + first_total_mm)
    tab.call(upload_rain_files, {"rain.csv": build_rain_csv(10)})
    assert get_total_mm(tab) == 240

    other_tab = BrowserTab(tab.owner)
    other_tab.call(link.open_link, grids_link)
    assert get_total_mm(other_tab) == pytest.approx(186)
    tab.call(gauge_uploads.remove_upload, RAIN_UPLOAD_KEY)
    assert tab.state.scenario.hydrologic_inputs.rain_forecast is None
