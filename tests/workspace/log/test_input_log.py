"""Which of several inputs for one key is in force."""

import zipfile

import numpy as np
import pytest

import core as tf
from core.geo import compute_distance_km
from core.io.tracks.reader import read_tracks
from core.tracks.merging import diff_tracks
from core.workspace.log.entries import Reading
from core.workspace.log.gauge_inputs import add_readings
from core.workspace.log.recording import confirm_entry
from core.workspace.log.setting_inputs import add_settings
from core.workspace.log.track_inputs import add_track
from core.workspace.workspace import Workspace
from tests.io.tracks.files import make_zip
from tests.workspace.inputs import (
    CASES_DIRECTORY,
    LAST_FIX,
    TRACK_FILE,
)


def test_storm_prefers_zip_member_with_later_name(tmp_path):
    members = {
        f"{name}.csv": (CASES_DIRECTORY / f"bulletin-{case}.csv").read_bytes()
        for name, case in (("0900", "corrected"), ("0830", "first"))
    }
    (tmp_path / "bulletins.zip").write_bytes(make_zip(members))
    assert tf.storm(tmp_path / "bulletins.zip").lat.tolist() == [21.5, 23.5, 25.5]


@pytest.mark.slow
def test_add_track_applies_real_cwa_revisions(samples):
    zip_path = samples.parent / "facts" / "cwa-bulletins-2024.zip"
    workspaces, revised = {}, {}
    with zipfile.ZipFile(zip_path) as archive:
        responses = [
            archive.read(name) for name in sorted(archive.namelist()) if name[5:10] in ("07-24", "10-25")
        ]
    tracks = [track for response in responses for track in read_tracks(response).tracks if track.bulletins]
    for track in tracks:
        workspace = workspaces.setdefault(track.name, Workspace())
        before = workspace.log.storm
        add_track(workspace, track, source="CWA", is_feed=True)
        storm = workspace.log.storm
        assert diff_tracks(storm, track) is None
        if (
            before is not None
            and before.last_observed_time == storm.last_observed_time
            and diff_tracks(storm, before)
        ):
            revised[track.name] = before, storm
    before, after = revised["Trami"]
    assert set(revised) == {"Gaemi", "Trami"}
    shift_km = compute_distance_km(before.lat, before.lon, after.lat, after.lon)
    assert shift_km.max() == pytest.approx(164, abs=1)


@pytest.mark.parametrize("is_typed", [True, False])
def test_feed_does_not_replace_typed_or_confirmed_reading(is_typed):
    workspace, time = Workspace(), int(LAST_FIX.astype(np.int64))
    add_track(workspace, tf.storm(TRACK_FILE), source="track")

    def add_level(level_m, **origin):
        add_readings(workspace, [Reading(time, "level_m", level_m)], **origin)
        return workspace.log.get_readings_table("shihmen")["level_m"].item()

    feed_origin = {"source": "WRA", "is_feed": True}
    assert [add_level(244, **feed_origin), add_level(243, **feed_origin)] == [244, 243]
    if is_typed:
        add_level(243, source="typed")
    else:
        confirm_entry(workspace, workspace.log.revision)
    assert add_level(230, **feed_origin) == 243
    entry_count = len(workspace.log.entries)
    add_level(230, **feed_origin)
    assert len(workspace.log.entries) == entry_count


def test_add_settings_retains_last_two_consecutive_edits():
    workspace = Workspace(is_watch=False)
    add_track(workspace, tf.storm(TRACK_FILE), source="track")
    for rain_mm in range(100, 600, 10):
        add_settings(workspace, {"rain": str(rain_mm)})
    assert [entry.payload.text for entry in workspace.log.inputs[1:]] == ["580", "590"]
