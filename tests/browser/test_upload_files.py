import pytest

from tests.io.tracks import files

pytestmark = pytest.mark.browser

MARKUP_HEADER = "<b>x</b> **y** :red[z]"


def test_upload_form_corrects_column_and_escapes_markup(tab):
    page = tab.open("data").page
    page.get_by_text("My own file").click()
    tab.wait_until_idle()
    name, template = tab.download("Template to fill in")
    assert name.endswith("template.csv")
    assert files.parse_single_track(template).name == "Example"

    text = files.CSV.replace("lat", MARKUP_HEADER) + "Alba,=1+1,22,125,950,40\n"
    upload = {"name": "mine.csv", "mimeType": "text/csv", "buffer": text.encode()}
    page.locator("input[type=file]").first.set_input_files(upload)
    page.get_by_text("No latitude column").wait_for()
    assert MARKUP_HEADER in tab.wait_until_idle().text.replace("\u2060", "")

    page.get_by_role("combobox", name="Latitude column").click()
    page.get_by_role("option", name=MARKUP_HEADER).click()
    page.get_by_text("your own file").wait_for()
    tab.wait_until_idle().page.get_by_text("Storms: 1").first.click()
    page.get_by_text("Columns:").wait_for()
    assert f"lat = {MARKUP_HEADER}" in tab.wait_until_idle().text.replace("\u2060", "")
    _, repairs = tab.download("Every repair and dropped row")
    assert repairs.decode("utf-8-sig").splitlines()[1].startswith(",6,dropped,'=1+1' is not a time")


def test_invalid_upload_leaves_official_forecast_selected(tab):
    page = tab.open("storm").page
    page.get_by_role("tab", name="Upload a track").click()
    for content, expected in [
        (files.make_cwa_api_response("ALBA"), "now follows Alba 2030"),
        (b"a,b\n1,2", "No latitude"),
    ]:
        upload = {"name": "storm.txt", "mimeType": "text/plain", "buffer": content}
        page.locator("input[type=file]").set_input_files(upload)
        page.get_by_text(expected).wait_for()
        assert "CWA forecast" in tab.wait_until_idle().text
