"""A flagged reading on the Watch page, from its upload to its confirmation."""

import pytest

from tests.workspace.inputs import CASES_DIRECTORY, TRACK_FILE

pytestmark = pytest.mark.browser


def test_flagged_level_changes_order_only_once_confirmed(tab):
    page = tab.open("watch").page
    page.locator("input[type=file]").set_input_files(
        [TRACK_FILE, CASES_DIRECTORY / "readings-level-slip.csv"]
    )
    text = tab.wait_until_idle().click("Add to the watch").text
    assert "Release 760 m³/s" in text and "The level of 231.74 m" in text and "241.74 m, is estimated" in text
    page.get_by_text("Chart of the flagged readings").click()
    assert "Flagged, and not used" in tab.wait_until_idle().text
    assert "To confirm" in tab.open_tab("Inputs").text

    text = tab.click("Confirm").text
    assert "Close the gates" in text and "is flagged" not in text and "To confirm" not in text
    assert "The level, 231.74 m, is the reading" in tab.open("reservoir").text
