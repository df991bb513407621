"""Corrections of a bulletin that arrive by a feed or by the fix editor."""

from dataclasses import replace

import numpy as np

from core.io.tracks.editing import apply_track_edits
from core.workspace.log.file_inputs import add_storm
from core.workspace.log.track_inputs import add_track, edit_track
from core.workspace.workspace import Workspace
from tests.io.tracks.files import parse_single_track
from tests.workspace.inputs import CASES_DIRECTORY


def read_bulletin(name):
    return parse_single_track((CASES_DIRECTORY / f"bulletin-{name}.csv").read_bytes())


def test_feed_applies_and_reports_each_correction():
    workspace, results = Workspace(), []
    for name in ("first", "corrected", "first", "first"):
        (message,) = add_storm(workspace, [(read_bulletin(name), {"source": "CWA", "is_feed": True})])
        results.append((workspace.log.storm.lat[-1], message.code == "storm_corrected"))
    assert results == [(27.5, False), (25.5, True), (27.5, True), (27.5, False)]
    assert len(workspace.log.entries) == 3


def test_edit_track_clears_forecast_wind():
    workspace = Workspace()
    add_track(workspace, read_bulletin("first"), source="first.csv")
    storm = workspace.log.storm
    edited = replace(storm, wind_ms=np.array([50, 45, np.nan]))
    edit_track(workspace, storm, apply_track_edits(storm, edited))
    np.testing.assert_array_equal(workspace.log.storm.wind_ms, edited.wind_ms)


def test_edit_of_only_fix_retains_bulletin():
    workspace = Workspace()
    add_track(workspace, read_bulletin("first"), source="first.csv")
    storm = workspace.log.storm
    edit_track(workspace, storm, apply_track_edits(storm, replace(storm, lat=np.array([21.6, 24.5, 27.5]))))
    assert workspace.log.storm.lat.tolist() == [21.6, 24.5, 27.5]
