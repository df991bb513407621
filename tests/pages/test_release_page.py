"""The Release and Gate exercise pages."""

import pytest

from tests.pages.support import get_scenario, unescape_markdown

pytestmark = pytest.mark.slow


def get_captions(page):
    return [unescape_markdown(caption.value) for caption in page.caption]


def test_edited_limit_is_labelled_and_can_be_reset(open_page):
    page = open_page("reservoir", full_level="244.5", level="244")
    assert "Your own value." in get_captions(page)
    assert "Published." not in get_captions(page)
    page.button(key="reset_full_level_m").click().run()
    assert get_scenario(page).full_level_m is None
    assert "Published." in get_captions(page)


def test_conflicting_limit_is_rejected_without_state_change(open_page):
    page = open_page("reservoir", floor="246")
    assert "must be at or above" in page.info[0].value
    assert page.number_input("floor_m").set_value(241.0).run().number_input("floor_m").value == 241
    assert "must be at or above" in page.number_input("floor_m").set_value(250.0).run().error[0].value
    assert page.number_input("floor_m").value == get_scenario(page).floor_m == 241


def test_invalid_exercise_link_shows_error_and_restart_button(open_page):
    page = open_page("exercise", case="nonsense")
    assert "copied completely" in page.error[0].value
    assert "Decision 1 of 16" in page.button[0].click().run().markdown[0].value
