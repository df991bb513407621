import io
import re

import pandas as pd
import pytest

from core.workspace.exercise import TURN_COUNT, Exercise, load_exercise_cases

pytestmark = pytest.mark.browser

MEGI = load_exercise_cases()["Megi 2016"]
PEAK_INFLOW_CMS = Exercise(MEGI).run.inflow_cms.max()
# Text that identifies the storm: its names, id and dates, measured peak inflow and actual peak release.
STORM_IDENTITY_PATTERN = re.compile(
    rf"Megi|梅姬|{MEGI.flood.record.storm_id}|2016-|\bSep\b|\b2016\b(?!\.\d)|4,268|4267\.6|3,985|3985\.4",
    re.I,
)


def create_class_link(teacher):
    teacher.open("exercise").page.get_by_text("For teachers").click()
    teacher.wait_until_idle().page.get_by_role("combobox", name="Storm").press_sequentially("Megi")
    teacher.page.get_by_role("option", name="Megi 2016").click()
    return teacher.page.get_by_test_id("stCode").inner_text().strip()


def assert_storm_is_hidden(student, frames):
    """Assert that the page, its URL and the WebSocket `frames` do not identify the storm."""
    websocket_text = " ".join(word.decode() for frame in frames for word in re.findall(rb"[ -~]{4,}", frame))
    assert "Gate exercise" in websocket_text
    assert not re.search(rf"Megi 2016|{MEGI.flood.record.storm_id}|2016-09", websocket_text)
    assert not STORM_IDENTITY_PATTERN.search(
        f"{student.page.url} {student.page.title()} {student.page.inner_text('body')}"
    )


def assert_downloads_hide_storm(student):
    for chart_index in range(2):
        student.page.get_by_role("button", name="Export").nth(chart_index).click()
        name, content = student.wait_until_idle().download("CSV")
        table = pd.read_csv(io.BytesIO(content))
        assert not STORM_IDENTITY_PATTERN.search(f"{name} {' '.join(table['series'].unique())}")
        assert set(table) <= {"series", "hour", "flow_cms", "level_m", "lat", "lon"}
        if "hour" in table:
            assert table.loc[table["series"] == "Inflow so far", "hour"].max() == 36
            assert round(PEAK_INFLOW_CMS, 2) not in table["flow_cms"].to_numpy()
        student.page.get_by_role("dialog").get_by_role("button", name="Close").click()
        student.wait_until_idle()


def test_exercise_link_hides_storm_until_last_decision(tab, create_tab, server):
    link = create_class_link(tab)
    assert re.fullmatch(rf"{server}/exercise\?case=[0-9a-f]+", link)
    student, frames = create_tab(server), []
    student.page.on(
        "websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame))
    )
    student.open(link.removeprefix(f"{server}/"))

    for step in range(TURN_COUNT):
        student.page.get_by_text(f"Decision {step + 1} of {TURN_COUNT}").wait_for()
        student.wait_until_idle()
        if step == 6:
            student.page.reload()
            student.page.get_by_text("Decision 7 of").wait_for()
            assert_downloads_hide_storm(student.wait_until_idle())
            assert student.page.url == link
        assert_storm_is_hidden(student, frames)
        student.page.get_by_role("spinbutton").fill("2400" if 7 <= step <= 9 else "300")
        student.page.get_by_role("button", name="Confirm and advance").click()

    student.page.get_by_text("The storm was Megi 2016").wait_for()
    assert STORM_IDENTITY_PATTERN.search(student.wait_until_idle().text)
    scores = pd.read_csv(io.BytesIO(student.download("Your scores")[1]))
    assert scores["who"].tolist() == ["student", "plan", "operators", "foresight"]
    decisions = pd.read_csv(io.BytesIO(student.download("Your decisions")[1]))
    assert decisions["ordered_cms"].tolist() == [300] * 7 + [2400] * 3 + [300] * 6

    assert "Decision 1 of" in tab.open(link.removeprefix(f"{server}/")).text
