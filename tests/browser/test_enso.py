import io

import pandas as pd
import pytest

from core.enso.groups import list_episode_groups
from core.tracks.table import build_fix_table
from tests.published.enso_triplots.reanalysis import make_wind_dataset

pytestmark = pytest.mark.browser


@pytest.mark.parametrize("tab", ["dark"], indirect=True)
def test_enso_page_selects_episode_and_classifies_upload(tab, archive, tmp_path):
    tab.open("enso")
    bar = tab.page.locator(".barlayer .point").nth(4)
    bar.scroll_into_view_if_needed()
    box = bar.bounding_box()
    tab.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, delay=100)
    tab.page.get_by_text("these 30 El Niño storms").wait_for()
    assert "1997-98" in tab.wait_until_idle().page.url

    la_nina_group = next(group for group in list_episode_groups(archive) if group.label == "La Niña 2010-11")
    columns = ["storm_id", "time", "lat", "lon", "pressure_hpa", "wind_ms"]
    build_fix_table(la_nina_group.tracks)[columns].to_csv(tmp_path / "storms.csv", index=False)
    tab.open_tab("Classify").page.get_by_role("radio", name="Upload").click()
    tab.wait_until_idle().page.locator("input[type=file]").set_input_files(tmp_path / "storms.csv")
    tab.page.get_by_text("the phase looks like La Niña").wait_for()
    scores = pd.read_csv(io.BytesIO(tab.wait_until_idle().download("Each storm's score")[1]))
    assert list(scores["storm_id"]) == [track.storm_id for track in la_nina_group.tracks]


def test_wind_files_replace_storm_motion_until_removed(tab, tmp_path):
    make_wind_dataset("1997-01-01", 60, "MS").to_netcdf(tmp_path / "winds.nc")
    tab.open("enso?view=Tri-plots").page.get_by_text("Features and winds").click()
    tab.page.locator("input[type=file]").set_input_files(tmp_path / "winds.nc")
    tab.page.get_by_text("cover 2 of the 24 episodes").wait_for()
    tab.open_tab("Tracks").open_tab("Tri-plots").page.reload()
    tab.page.get_by_text("cover 2 of the 24 episodes").wait_for()
    tab.wait_until_idle()
    assert "your 300 hPa files" in tab.text

    tab.page.get_by_text("Features and winds").click()
    tab.page.get_by_role("button", name="Remove the wind files").click()
    tab.page.get_by_text("the storm's own motion").locator("visible=true").first.wait_for()
